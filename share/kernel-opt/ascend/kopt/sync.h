// Synchronisation in a core, between cores and between tasks.
#pragma once

#include "tensors.h"

namespace AscendC {

/// Each is 16 times its first pipe plus its second.
enum class HardEvent : uint8_t {
#define KOPT_EVENT(from, to) from##_##to = 16 * PIPE_##from + PIPE_##to
#define KOPT_EVENTS(a, b) KOPT_EVENT(a, b), KOPT_EVENT(b, a)
  KOPT_EVENTS(S, V),
  KOPT_EVENTS(S, M),
  KOPT_EVENTS(S, MTE1),
  KOPT_EVENTS(S, MTE2),
  KOPT_EVENTS(S, MTE3),
  KOPT_EVENTS(S, FIX),
  KOPT_EVENTS(V, M),
  KOPT_EVENTS(V, MTE1),
  KOPT_EVENTS(V, MTE2),
  KOPT_EVENTS(V, MTE3),
  KOPT_EVENTS(V, FIX),
  KOPT_EVENTS(M, MTE1),
  KOPT_EVENTS(M, MTE2),
  KOPT_EVENTS(M, MTE3),
  KOPT_EVENTS(M, FIX),
  KOPT_EVENTS(MTE1, MTE2),
  KOPT_EVENTS(MTE1, MTE3),
  KOPT_EVENTS(MTE1, FIX),
  KOPT_EVENTS(MTE2, MTE3),
  KOPT_EVENTS(MTE2, FIX),
  KOPT_EVENTS(MTE3, FIX),
  KOPT_EVENT(V, V),
  KOPT_EVENT(FIX, FIX),
#undef KOPT_EVENTS
#undef KOPT_EVENT
};
using TEventID = int8_t;

template <HardEvent event>
inline void SetFlag(int32_t id) {
  kopt_model::sync(kopt_model::Set, int(event) / 16, int(event) % 16, id);
}
template <HardEvent event>
inline void WaitFlag(int32_t id) {
  kopt_model::sync(kopt_model::Wait, int(event) / 16, int(event) % 16, id);
}
template <pipe_t from, pipe_t to>
struct TQueSync {
  void SetFlag(TEventID id) { set_flag(from, to, id); }
  void WaitFlag(TEventID id) { wait_flag(from, to, id); }
};
template <pipe_t pipe>
inline void PipeBarrier() {
  kopt_model::sync(kopt_model::Barrier, pipe);
}

enum class MemDsbT { ALL, DDR, UB };
template <MemDsbT memory>
inline void DataSyncBarrier() {
  kopt_model::sync(kopt_model::DataBarrier, 0, int(memory));
}

using MutexID = uint8_t;
inline MutexID AllocMutexID() {
  return kopt_model::sync(kopt_model::ReserveId, PIPE_ALL, PIPE_ALL, 1);
}
inline void ReleaseMutexID(MutexID id) {
  kopt_model::sync(kopt_model::ReleaseId, PIPE_ALL, PIPE_ALL, id);
}
struct Mutex {
  template <pipe_t pipe>
  static void Lock(MutexID id) {
    kopt_model::sync(kopt_model::Lock, pipe, 0, id);
  }
  template <pipe_t pipe>
  static void Unlock(MutexID id) {
    kopt_model::sync(kopt_model::Unlock, pipe, 0, id);
  }
};

template <uint8_t mode, pipe_t pipe>
inline void CrossCoreSetFlag(uint16_t id) {
  kopt_model::sync(kopt_model::CrossSet, pipe, mode, id);
}
template <uint8_t mode = 0, pipe_t pipe = PIPE_S>
inline void CrossCoreWaitFlag(uint16_t id) {
  kopt_model::sync(kopt_model::CrossWait, pipe, mode, id);
}

// `SyncAll` has 1 in `other` if cube cores take part, plus 2 if it is the software one.
template <bool isAIVOnly = true>
inline void SyncAll() {
  kopt_model::sync(kopt_model::SyncAll, 0, !isAIVOnly);
}
template <bool isAIVOnly = true>
inline void SyncAll(const GlobalTensor<int32_t> &, const LocalTensor<int32_t> &,
                    int32_t usedCores = 0) {
  kopt_model::sync(kopt_model::SyncAll, 0, 2 + !isAIVOnly, usedCores);
}
template <bool isAIVOnly = true>
inline void IBSet(const GlobalTensor<int32_t> &, const LocalTensor<int32_t> &, int32_t blockIdx,
                  int32_t eventID) {
  if (kopt_model::runs(false))
    kopt_model::sync(kopt_model::SlotSet, 0, 0, blockIdx, eventID);
}
template <bool isAIVOnly = true>
inline void IBWait(const GlobalTensor<int32_t> &, const LocalTensor<int32_t> &, int32_t blockIdx,
                   int32_t eventID) {
  if (kopt_model::runs(false))
    kopt_model::sync(kopt_model::SlotWait, 0, 0, blockIdx, eventID);
}
#define KOPT_ORDER(name, operation)                                                                \
  inline void name(const GlobalTensor<int32_t> &, const LocalTensor<int32_t> &) {                  \
    if (kopt_model::runs(false))                                                                   \
      kopt_model::sync(kopt_model::operation);                                                     \
  }
KOPT_ORDER(InitDetermineComputeWorkspace, InitOrder)
KOPT_ORDER(WaitPreBlock, WaitPrevious)
KOPT_ORDER(NotifyNextBlock, NotifyNext)
#undef KOPT_ORDER

inline void WaitPreTaskEnd() { kopt_model::sync(kopt_model::WaitTask); }
template <pipe_t vectorPipe = PIPE_MTE3, pipe_t cubePipe = PIPE_FIX>
inline void SetNextTaskStart() {
  kopt_model::sync(kopt_model::StartTask, vectorPipe, cubePipe);
}

template <typename T>
inline void SetAtomicType() {}
inline void SetAtomicNone() { kopt_model::sync(kopt_model::Atomic, 0, 0); }
template <typename T>
inline void SetAtomicAdd() {
  kopt_model::sync(kopt_model::Atomic, 0, 1);
}
template <typename T>
inline void SetAtomicMax() {
  kopt_model::sync(kopt_model::Atomic, 0, 2);
}
template <typename T>
inline void SetAtomicMin() {
  kopt_model::sync(kopt_model::Atomic, 0, 3);
}

} // namespace AscendC
