// Views of global and on-chip memory, and a core's place in the launch.
#pragma once

#include "language.h"

namespace kopt_model {
struct TensorOperands {
  View left, right;
  bool isComparison;
};
} // namespace kopt_model

namespace AscendC {

enum class TPosition {
  GM,
  A1,
  A2,
  B1,
  B2,
  C1,
  C2,
  CO1,
  CO2,
  VECIN,
  VECOUT,
  VECCALC,
  TSCM,
  LCM = VECCALC
};
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };
enum class CacheRwMode { READ = 1, WRITE, RW };
using QuePosition = TPosition;

constexpr int32_t ONE_BLK_SIZE = 32, ONE_REPEAT_BYTE_SIZE = 256, DEFAULT_BLK_NUM = 8,
                  DEFAULT_REPEAT_STRIDE = 8, MAX_REPEAT_TIMES = 255, BLOCK_CUBE = 16,
                  DEFAULT_BLK_STRIDE = 1, DEFAULT_C0_SIZE = 32, ONE_BYTE_BIT_SIZE = 8;
// How many elements of 8, 16 or 32 bits a block and a repeat hold.
constexpr int32_t B8_BYTE_SIZE = 1, B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4, B64_BYTE_SIZE = 8,
                  B8_DATA_NUM_PER_BLOCK = 32, B16_DATA_NUM_PER_BLOCK = 16,
                  B32_DATA_NUM_PER_BLOCK = 8, B8_DATA_NUM_PER_REPEAT = 256,
                  B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64,
                  ONE_REPEAT_HALF_SIZE = 128, ONE_REPEAT_FLOAT_SIZE = 64, BRCB_BROADCAST_NUMBER = 8;
constexpr uint64_t FULL_MASK = ~uint64_t(0);
struct AscendCUtils {
  static constexpr int32_t GetBitSize(int32_t bytes) { return bytes * ONE_BYTE_BIT_SIZE; }
};
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }

inline int64_t GetBlockIdx() { return kopt_pipe_core(kopt_model::BlockIndex, 0); }
inline int64_t GetBlockNum() { return kopt_pipe_core(kopt_model::BlockCount, 0); }
inline int64_t GetSubBlockIdx() { return kopt_pipe_core(kopt_model::SubIndex, 0); }
inline int64_t GetSubBlockNum() { return kopt_pipe_core(kopt_model::SubCount, 0); }
inline int64_t GetTaskRation() { return GetSubBlockNum(); }
/// The system's part of the workspace comes first, and no kernel touches it.
inline uint8_t *GetUserWorkspace(uint8_t *workspace) { return workspace + (16 << 20); }
inline uint8_t *GetSysWorkSpacePtr() { return nullptr; }
inline void SetSysWorkspace(uint8_t *) {}
inline void SetSysWorkspaceForce(uint8_t *) {}
inline void InitSocState() {}
inline void ICachePreLoad(int64_t) {}
inline void Trap() { __builtin_trap(); }
int64_t GetSystemCycle() __attribute__((const));

template <typename A, typename B>
struct IsSameType : std::is_same<A, B> {};
template <typename A, typename B>
constexpr A Ceil(A a, B b) {
  return (a + b - 1) / b;
}
template <typename A, typename... Others>
constexpr bool SupportType() {
  return (std::is_same_v<A, Others> || ...);
}
template <bool condition, typename A, typename B>
using Conditional = std::conditional<condition, A, B>;
template <typename A, typename B>
constexpr A DivCeil(A a, B b) {
  return Ceil(a, b);
}
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : Ceil(a, b); }
template <typename A, typename B>
constexpr A AlignUp(A a, B b) {
  return Ceil(a, b) * b;
}

constexpr kopt_model::Store storeOf(TPosition position) {
  return position == TPosition::A2    ? kopt_model::L0A
         : position == TPosition::B2  ? kopt_model::L0B
         : position == TPosition::CO1 ? kopt_model::L0C
         : position == TPosition::A1 || position == TPosition::B1 || position == TPosition::C1 ||
                 position == TPosition::C2 || position == TPosition::TSCM
             ? kopt_model::L1
             : kopt_model::UB;
}

/// What `tensor(index)` gives.
template <typename T>
struct Element {
  const void *address;
  int64_t bytes;
  bool isSized;

  operator T() const { return kopt_model::readScalar<T>({address, bytes, isSized}); }
  void operator=(T) const {
    kopt_model::touch(kopt_model::Writes, PIPE_S, {address, bytes, isSized}, {sizeof(T)});
  }
  /// The implicit assignment would copy the reference, and touch neither element.
  void operator=(const Element &other) const { *this = T(other); }
  void operator+=(T value) const { *this = T(*this) + value; }
  void operator-=(T value) const { *this = T(*this) - value; }
  void operator*=(T value) const { *this = T(*this) * value; }
};

template <typename T>
class GlobalTensor {
public:
  using PrimType = T;
  GlobalTensor() {}
  // Member by member, so that an array of tensors can become plain values.
  GlobalTensor(const GlobalTensor &other) { *this = other; }
  GlobalTensor &operator=(const GlobalTensor &other) {
    address = other.address;
    size = other.size;
    isSized = other.isSized;
    return *this;
  }

  void SetGlobalBuffer(T *buffer, uint64_t elements = 0) {
    address = buffer;
    size = elements;
    isSized = elements != 0;
  }
  GlobalTensor operator[](int64_t offset) const {
    GlobalTensor rest = *this;
    rest.address += offset;
    rest.size -= offset;
    return rest;
  }
  template <typename U>
  GlobalTensor<U> ReinterpretCast() const {
    GlobalTensor<U> other;
    other.address = reinterpret_cast<U *>(address);
    other.size = size * int64_t(sizeof(T)) / int64_t(sizeof(U));
    other.isSized = isSized;
    return other;
  }
  Element<T> operator()(int64_t index) const {
    return {address + index, (size - index) * int64_t(sizeof(T)), isSized};
  }
  T GetValue(int64_t index) const { return (*this)(index); }
  void SetValue(int64_t index, T value) const { (*this)(index) = value; }
  T *GetPhyAddr(int64_t offset = 0) const { return address + offset; }
  uint64_t GetSize() const { return size; }
  template <CacheRwMode = CacheRwMode::RW>
  void SetL2CacheHint(CacheMode) {}

  kopt_model::View view() const { return {address, size * int64_t(sizeof(T)), isSized}; }

  T *address = nullptr;
  int64_t size = 0;
  bool isSized = false;
};

template <typename T>
class LocalTensor {
public:
  using PrimType = T;
  LocalTensor() {}
  /// At a fixed place in its memory.
  LocalTensor(TPosition position, uint32_t offsetBytes, uint32_t elements)
      : LocalTensor(kopt_pipe_buffer(storeOf(position), 0, offsetBytes + elements * sizeof(T)) +
                        offsetBytes,
                    int64_t(elements) * int64_t(sizeof(T)), storeOf(position)) {}
  LocalTensor(int64_t start, int64_t bytes, kopt_model::Store store, pipe_t producer = PIPE_ALL)
      : address(reinterpret_cast<T *>(start)), bytes(bytes), store(store), producer(producer) {}
  LocalTensor(const LocalTensor &other) { *this = other; }
  LocalTensor &operator=(const LocalTensor &other) {
    address = other.address;
    bytes = other.bytes;
    store = other.store;
    producer = other.producer;
    return *this;
  }

  LocalTensor operator[](int64_t offset) const {
    return {reinterpret_cast<int64_t>(address + offset), bytes - offset * int64_t(sizeof(T)), store,
            producer};
  }
  template <typename U>
  LocalTensor<U> ReinterpretCast() const {
    return {reinterpret_cast<int64_t>(address), bytes, store, producer};
  }
  Element<T> operator()(int64_t index) const {
    return {address + index, bytes - index * int64_t(sizeof(T)), true};
  }
  T GetValue(int64_t index) const { return (*this)(index); }
  template <typename U = T>
  void SetValue(int64_t index, U value) const {
    (*this)(index) = static_cast<T>(value);
  }
  uint64_t GetPhyAddr(int64_t offset = 0) const {
    return reinterpret_cast<uint64_t>(address + offset);
  }
  uint32_t GetSize() const { return bytes / int64_t(sizeof(T)); }
  uint32_t GetLength() const { return bytes; }
  void SetSize(uint32_t elements) { bytes = int64_t(elements) * int64_t(sizeof(T)); }

  /// For `sum = a + b` and its kin, which work on as many elements as `sum` has.
  void operator=(const kopt_model::TensorOperands &operands) {
    using namespace kopt_model;
    if (!runs(false))
      return;
    // How much of its operands a comparison takes is not documented.
    bool compares = operands.isComparison;
    touch(Writes, PIPE_V, view(), compares ? anyPart(1) : Span{bytes});
    auto read = [&](const View &from) {
      touch(Reads | SameInstruction, PIPE_V, from,
            compares ? Span{from.bytes, 1, 0, 1, HasUnknownReach} : Span{bytes});
    };
    read(operands.left);
    read(operands.right);
  }
#define KOPT_OPERATOR(symbol, isComparison)                                                        \
  kopt_model::TensorOperands operator symbol(const LocalTensor &other) const {                     \
    return {view(), other.view(), isComparison};                                                   \
  }
  KOPT_OPERATOR(+, false)
  KOPT_OPERATOR(-, false)
  KOPT_OPERATOR(*, false)
  KOPT_OPERATOR(/, false)
  KOPT_OPERATOR(&, false)
  KOPT_OPERATOR(|, false)
  KOPT_OPERATOR(<, true)
  KOPT_OPERATOR(>, true)
  KOPT_OPERATOR(<=, true)
  KOPT_OPERATOR(>=, true)
  KOPT_OPERATOR(==, true)
  KOPT_OPERATOR(!=, true)
#undef KOPT_OPERATOR

  kopt_model::View view() const { return {address, bytes, true}; }
  bool isOnCube() const { return store != kopt_model::UB; }
  /// For an operation that may touch any of it.
  kopt_model::Span anyPart(int64_t sure = 0) const {
    return {bytes, 1, 0, sure, kopt_model::HasUnknownReach};
  }

  T *address = nullptr;
  int64_t bytes = 0;
  kopt_model::Store store = kopt_model::UB;
  /// The pipe that `AllocTensor` has held for it, if it is from there.
  pipe_t producer = PIPE_ALL;
};

enum class CacheLine { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
/// A scalar write that is read elsewhere is `unknown` with or without this call.
template <typename T, CacheLine, DcciDst = DcciDst::CACHELINE_ALL>
inline void DataCacheCleanAndInvalid(const GlobalTensor<T> &) {}
template <typename T>
inline void DataCachePreload(const GlobalTensor<uint64_t> &, T) {}

template <typename... Arguments>
inline void DumpTensor(const Arguments &...) {}
inline void PrintTimeStamp(uint32_t) {}
inline void MetricsProfStart() {}
inline void MetricsProfStop() {}

template <typename... Arguments>
inline void printf(const char *, Arguments...) {}
template <typename... Arguments>
inline void PRINTF(const char *, Arguments...) {}

} // namespace AscendC

using AscendC::GetSysWorkSpacePtr;
