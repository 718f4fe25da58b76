// The families of Ascend's synchronisation operations, pipes and core mixes.
// Code asks these predicates and never compares enumerators, whose numbers
// matter only as the encoding of the calls in Semantics/Pipes.h.
#pragma once

#include "kernel-opt/Semantics/Pipes.h"
#include "llvm/Support/ErrorHandling.h"

namespace kopt {

enum class PipeOpFamily {
  /// `SetFlag` and `WaitFlag`.
  Flag,
  /// `PipeBarrier` and `DataSyncBarrier`, which act within one core.
  Barrier,
  Mutex,
  /// The four calls of a `TQue`.
  Queue,
  /// Everything that signals another core or waits for one.
  CrossCore,
  /// The boundaries between the tasks of a SuperKernel.
  Task,
  AtomicMode,
  Finish,
  /// Normalisation replaces these by the ids that they give.
  IdAllocation,
  /// Facts about a queue, a pointer or a tensor. They are no instructions.
  Declaration,
  BufferReset,
};

/// Nothing for a number that encodes no operation.
inline std::optional<PipeOpFamily> familyOf(PipeOp operation) {
  switch (operation) {
  case PipeOp::Set:
  case PipeOp::Wait:
    return PipeOpFamily::Flag;
  case PipeOp::Barrier:
  case PipeOp::DataBarrier:
    return PipeOpFamily::Barrier;
  case PipeOp::Lock:
  case PipeOp::Unlock:
    return PipeOpFamily::Mutex;
  case PipeOp::Take:
  case PipeOp::Enqueue:
  case PipeOp::Dequeue:
  case PipeOp::Free:
    return PipeOpFamily::Queue;
  case PipeOp::CrossSet:
  case PipeOp::CrossWait:
  case PipeOp::SyncAll:
  case PipeOp::SlotSet:
  case PipeOp::SlotWait:
  case PipeOp::InitOrder:
  case PipeOp::WaitPrevious:
  case PipeOp::NotifyNext:
    return PipeOpFamily::CrossCore;
  case PipeOp::WaitTask:
  case PipeOp::StartTask:
    return PipeOpFamily::Task;
  case PipeOp::Atomic:
    return PipeOpFamily::AtomicMode;
  case PipeOp::Finish:
    return PipeOpFamily::Finish;
  case PipeOp::ReserveId:
  case PipeOp::ReleaseId:
    return PipeOpFamily::IdAllocation;
  case PipeOp::QueueDepth:
  case PipeOp::TilingData:
  case PipeOp::DescribeTensor:
    return PipeOpFamily::Declaration;
  case PipeOp::ResetBuffers:
    return PipeOpFamily::BufferReset;
  }
  return std::nullopt;
}

inline bool isCrossCoreFlag(PipeOp operation) {
  return operation == PipeOp::CrossSet || operation == PipeOp::CrossWait;
}

/// Whether it belongs to the chain of `WaitPreBlock` and `NotifyNextBlock`.
inline bool isBlockChainOperation(PipeOp operation) {
  return operation == PipeOp::InitOrder || operation == PipeOp::WaitPrevious ||
         operation == PipeOp::NotifyNext;
}

/// The modes of `CrossCoreSetFlag`, with the vendor's numbers.
enum CrossCoreMode : unsigned {
  /// Among all vector cores, or all cube cores.
  AmongOneKind = 0,
  /// Between the two vector cores of a block.
  AmongBlockVectors = 1,
  /// Between a block's cube core and its vector cores.
  BetweenCubeAndVectors = 2,
  /// Between a block's cube core and one of its vector cores. The cube core
  /// adds `secondVectorIds` to an id to name the second.
  BetweenCubeAndOneVector = 4,
};
inline constexpr unsigned crossCoreModeCount = 5;
inline constexpr int64_t secondVectorIds = 16;

/// The memory that a `DataSyncBarrier` waits for, as its `other` operand.
enum DataBarrierReach : unsigned { ReachAll = 0, ReachGM = 1, ReachUB = 2 };

/// The most buffers that the model lets a queue have.
inline constexpr int64_t mostQueueBuffers = 64;

/// Whether it stands for one of the kernel's `Matmul` objects.
inline bool isMatmul(Pipe pipe) {
  return static_cast<unsigned>(pipe) - static_cast<unsigned>(Pipe::Matmul) <
         matmulObjects;
}

inline bool hasBothKindsOfCore(CoreMix mix) {
  return mix == CoreMix::CubeAndVector || mix == CoreMix::CubeAndTwoVectors;
}

inline unsigned coreCountOf(CoreMix mix) {
  switch (mix) {
  case CoreMix::Vector:
  case CoreMix::Cube:
    return 1;
  case CoreMix::CubeAndVector:
    return 2;
  case CoreMix::CubeAndTwoVectors:
    return 3;
  }
  llvm_unreachable("every mix is handled");
}

} // namespace kopt
