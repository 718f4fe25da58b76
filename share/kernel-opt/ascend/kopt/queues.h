// On-chip allocation, and the queues that hide flags.
#pragma once

#include "sync.h"

namespace AscendC {

template <TPosition position = TPosition::VECCALC>
class TBuf {
public:
  template <typename T>
  LocalTensor<T> AllocTensor() const {
    return Get<T>();
  }
  template <typename T>
  void FreeTensor(const LocalTensor<T> &) const {}
  template <typename T>
  LocalTensor<T> Get() const {
    return {start, bytes, storeOf(position)};
  }
  template <typename T>
  LocalTensor<T> Get(uint32_t elements) const {
    return GetWithOffset<T>(elements, 0);
  }
  template <typename T>
  LocalTensor<T> GetWithOffset(uint32_t elements, uint32_t offsetBytes) const {
    return {start + offsetBytes, int64_t(elements) * int64_t(sizeof(T)), storeOf(position)};
  }

  int64_t start = 0, bytes = 0;
};

/// The pipe that moves data from one position to another.
constexpr pipe_t pipeBetween(TPosition from, TPosition to) {
  return from == TPosition::GM             ? PIPE_MTE2
         : from == TPosition::CO1          ? PIPE_FIX
         : storeOf(from) == kopt_model::L1 ? PIPE_MTE1
                                           : PIPE_MTE3;
}

template <TPosition source, TPosition destination, int32_t depth, auto mask = 0>
class TQueBind {
  static constexpr bool isOutward = destination == TPosition::GM;
  static constexpr bool isThrough = source == TPosition::VECIN && destination == TPosition::VECOUT;
  static constexpr kopt_model::Store own = storeOf(isOutward ? source : destination);
  static constexpr pipe_t producer = isThrough               ? PIPE_MTE2
                                     : !isOutward            ? pipeBetween(source, destination)
                                     : own == kopt_model::UB ? PIPE_V
                                                             : PIPE_M;
  static constexpr pipe_t consumer = isOutward || isThrough  ? pipeBetween(source, destination)
                                     : own == kopt_model::UB ? PIPE_V
                                     : own == kopt_model::L1 && destination != TPosition::C2
                                         ? PIPE_MTE1
                                         : PIPE_M;
  static constexpr bool isDocumented =
      isThrough || isOutward || source == TPosition::GM || source == TPosition::CO2 ||
      storeOf(source) != kopt_model::UB || storeOf(destination) != kopt_model::UB;
  /// The documentation does not say which pipes any other queue within UB orders.
  static void queueWithinUB();

public:
  static constexpr kopt_model::Store store = own;
  static constexpr int32_t mostQueued = depth;

  template <typename T>
  LocalTensor<T> AllocTensor() {
    if constexpr (!isDocumented)
      queueWithinUB();
    return {kopt_model::sync(kopt_model::Take, producer, consumer, start), bytes, store, producer};
  }
  template <typename T>
  bool EnQue(const LocalTensor<T> &tensor) {
    kopt_model::sync(kopt_model::Enqueue, producer, consumer, tensor.GetPhyAddr(), start);
    return true;
  }
  template <typename T>
  LocalTensor<T> DeQue() {
    return {kopt_model::sync(kopt_model::Dequeue, producer, consumer, start), bytes, store};
  }
  // With a depth of 0, these two fill in a tensor.
  template <typename T>
  void AllocTensor(LocalTensor<T> &tensor) {
    tensor = AllocTensor<T>();
  }
  template <typename T>
  void DeQue(LocalTensor<T> &tensor) {
    tensor = DeQue<T>();
  }
  template <typename T>
  void FreeTensor(const LocalTensor<T> &tensor) {
    kopt_model::sync(kopt_model::Free, producer, consumer, tensor.GetPhyAddr(), start);
  }
  bool VacantInQue();
  bool HasTensorInQue();
  bool HasIdleBuffer();
  int32_t GetTensorCountInQue();
  /// It waits for the queue's own flags; leaving that order out is safe.
  void FreeAllEvent() {}

  int64_t start = 0, bytes = 0;
};

constexpr bool leavesCore(TPosition position) {
  return position == TPosition::VECOUT || position == TPosition::CO1 || position == TPosition::CO2;
}
constexpr TPosition sourceOf(TPosition position) {
  return leavesCore(position)        ? position
         : position == TPosition::A2 ? TPosition::A1
         : position == TPosition::B2 ? TPosition::B1
         : position == TPosition::C2 ? TPosition::C1
                                     : TPosition::GM;
}

template <TPosition position, int32_t depth, auto mask = 0>
class TQue : public TQueBind<sourceOf(position), leavesCore(position) ? TPosition::GM : position,
                             depth, mask> {};

template <TPosition position, int32_t depth = 1, auto mask = 0>
using TSCM = TQueBind<position, TPosition::TSCM, depth, mask>;

/// What `TPipe` and `TBufPool` share.
class Allocator {
public:
  template <typename Queue>
  bool InitBuffer(Queue &queue, int64_t count, int64_t bytes) {
    // The verifier needs a constant count, and tiling data often chooses between these two.
    queue.start = count == 1   ? kopt_pipe_buffer(Queue::store, 1, bytes)
                  : count == 2 ? kopt_pipe_buffer(Queue::store, 2, bytes)
                               : kopt_pipe_buffer(Queue::store, count, bytes);
    queue.bytes = bytes;
    kopt_model::sync(kopt_model::QueueDepth, 0, 0, queue.start, Queue::mostQueued);
    return true;
  }
  template <TPosition position>
  bool InitBuffer(TBuf<position> &buffer, int64_t bytes) {
    buffer.start = kopt_pipe_buffer(storeOf(position), 1, bytes);
    buffer.bytes = bytes;
    return true;
  }
  template <typename Pool>
  bool InitBufPool(Pool &pool, uint32_t bytes) {
    pool.capacity = bytes;
    kopt_model::sync(kopt_model::ResetBuffers, 0, kopt_model::CreatesPool);
    return true;
  }
  /// Two pools that share their memory are not modelled.
  template <typename Pool, typename Shared>
  bool InitBufPool(Pool &, uint32_t, Shared &);
};

template <TPosition position, uint32_t mostBuffers = 4>
class TBufPool : public Allocator {
public:
  template <typename Buffer, typename... Sizes>
  bool InitBuffer(Buffer &buffer, Sizes... sizes) {
    int64_t factors[] = {int64_t(sizes)...};
    take((sizeof...(sizes) == 2 ? factors[0] : 1) * AlignUp(factors[sizeof...(sizes) - 1], 32));
    return Allocator::InitBuffer(buffer, sizes...);
  }
  template <typename Pool, typename... Shared>
  bool InitBufPool(Pool &pool, uint32_t bytes, Shared &...shared) {
    take(bytes);
    return Allocator::InitBufPool(pool, bytes, shared...);
  }
  void Reset() {
    used = 0;
    kopt_model::sync(kopt_model::ResetBuffers, 0, kopt_model::ResetsPool);
  }

  int64_t capacity = 0;

private:
  /// The buffers would then overlap those outside the pool.
  static void allocationBeyondThePool();
  void take(int64_t bytes) {
    if ((used += bytes) > capacity)
      allocationBeyondThePool();
  }

  int64_t used = 0;
};

class TPipe : public Allocator {
public:
  /// Each pipe allocates from the start of the memories again.
  TPipe() { kopt_model::sync(kopt_model::ResetBuffers, 0, kopt_model::CreatesPipe); }
  ~TPipe() { Destroy(); }

  template <HardEvent event>
  static TEventID AllocEventID() {
    return kopt_model::sync(kopt_model::ReserveId, int(event) / 16, int(event) % 16, 1);
  }
  template <HardEvent event>
  static void ReleaseEventID(TEventID id) {
    kopt_model::sync(kopt_model::ReleaseId, int(event) / 16, int(event) % 16, id);
  }
  static TEventID FetchEventID(HardEvent event) {
    return kopt_model::sync(kopt_model::ReserveId, int(event) / 16, int(event) % 16, 0);
  }
  template <HardEvent event>
  static TEventID FetchEventID() {
    return FetchEventID(event);
  }
  void Init() { Reset(); }
  void Reset() { kopt_model::sync(kopt_model::ResetBuffers, 0, kopt_model::ResetsPipe); }
  void Destroy() { kopt_model::sync(kopt_model::ResetBuffers, 0, kopt_model::DestroysPipe); }
};

/// A pipe has no state here, so any address stands for the kernel's.
inline TPipe *GetTPipePtr() {
  static char only;
  return reinterpret_cast<TPipe *>(&only);
}

} // namespace AscendC

using AscendC::GetTPipePtr;
