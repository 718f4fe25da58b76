// The primitives of Ascend kernels. Ascend C's header and the `pipe` dialect
// both come down to calls of four functions:
//
//   kopt_pipe_buffer(Store, count, bytes)
//     Allocates `count` buffers of `bytes` each. With a count of 0, it returns
//     the start of the whole memory, of which `bytes` are used.
//   kopt_pipe_access(flags, Pipe, address, bytes, rows, stride, sure)
//     May touch `rows` runs of `bytes`, `stride` apart, and does touch the
//     first `sure` bytes of each. A scalar read returns the value.
//   kopt_pipe_sync(PipeOp, pipe, other, x, y)
//     Synchronises. PipeOp says what the operands mean.
//   kopt_pipe_core(CoreQuery, operand)
//     Asks about the core that runs it.
//
// share/kernel-opt/ascend/kopt/language.h and Dialect/PipeOps.td repeat the
// numbers of the enumerators, so those must not change.
#pragma once

#include "kernel-opt/Semantics/Primitive.h"
#include "kernel-opt/Target/Ascend.h"

namespace llvm {
class CallBase;
} // namespace llvm

namespace kopt {

inline constexpr StringRef pipeBufferFunction = "kopt_pipe_buffer",
                           pipeAccessFunction = "kopt_pipe_access",
                           pipeSyncFunction = "kopt_pipe_sync",
                           pipeCoreFunction = "kopt_pipe_core";
/// The section attribute that marks a function as an Ascend C kernel.
inline constexpr StringRef ascendKernelSection = "kopt.kernel";
/// Function attributes that normalisation adds: the kernel's CoreMix, and
/// whether it calls `AllocMutexID`.
inline constexpr StringRef coreMixAttribute = "kopt.core-mix",
                           allocatesMutexesAttribute = "kopt.allocates-mutexes";

enum class PipeOp : uint8_t {
  /// `SetFlag` and `WaitFlag`, from `pipe` to `other`, with the id `x`.
  Set,
  Wait,
  /// `PipeBarrier`.
  Barrier,
  /// `DataSyncBarrier`. `other` is 0 for all memory, 1 for GM and 2 for UB.
  DataBarrier,
  /// `Mutex::Lock` and `Mutex::Unlock` on `pipe`, with the id `x`.
  Lock,
  Unlock,
  /// `AllocTensor`, `EnQue`, `DeQue` and `FreeTensor`, on a queue from `pipe`
  /// to
  /// `other`. For the two that return a tensor, `x` is the queue's address. For
  /// the
  /// two that take one, `x` is the tensor's address and `y` the queue's.
  Take,
  Enqueue,
  Dequeue,
  Free,
  /// `CrossCoreSetFlag` and `CrossCoreWaitFlag`, in the mode `other`, with the
  /// id `x`.
  CrossSet,
  CrossWait,
  /// `other` is a set of SyncAllKind, and `x` the cores used, or 0 for all.
  SyncAll,
  /// `IBSet` and `IBWait`, for the core `x` and the event `y`.
  SlotSet,
  SlotWait,
  /// `InitDetermineComputeWorkspace`, `WaitPreBlock` and `NotifyNextBlock`.
  InitOrder,
  WaitPrevious,
  NotifyNext,
  /// `WaitPreTaskEnd`.
  WaitTask,
  /// `SetNextTaskStart`, which waits for `pipe` on a vector core, and for
  /// `other` on
  /// a cube core.
  StartTask,
  /// `SetAtomicAdd` and its kin. `other` is the kind of atomic that later
  /// writes to GM
  /// are, or 0 for none.
  Atomic,
  /// The scalar unit waits for `pipe`, as in `WaitIterateAll`.
  Finish,
  /// Returns the lowest free event id from `pipe` to `other`, or if both are
  /// `All`,
  /// the lowest free mutex id. The id stays free if `x` is 0, as in
  /// `FetchEventID`.
  ReserveId,
  ReleaseId,
  /// The queue at `x` holds at most `y` tensors, unless that is 0.
  QueueDepth,
  /// `x` points to tiling data, which the host writes before the launch.
  TilingData,
  /// Of the next access: `other` is a set of TensorRule, and if `y` is not 0,
  /// its tensor has `x` bytes from the access's address on.
  DescribeTensor,
  /// `TPipe::Reset`: later buffers may take the memory of earlier ones.
  /// `other` is a ResetKind.
  ResetBuffers,
};

enum TensorRule : unsigned {
  /// A copy by count, which drops a last block of fewer than 32 bytes.
  NeedsWholeBlocks = 1,
  /// The result of a reduction, which need not start a block.
  MayBeUnaligned = 2,
  /// The footprint is the whole tensor, since the real one is not documented:
  /// that of a library function's scratch space, or of its data.
  IsScratch = 4,
  HasUnknownReach = 8,
};

enum ResetKind : unsigned {
  ResetsPipe,
  CreatesPipe,
  DestroysPipe,
  CreatesPool,
  ResetsPool
};

enum SyncAllKind : unsigned { WithCubes = 1, InSoftware = 2 };

enum class CoreQuery : uint8_t {
  /// The core's index among those of its kind, or with the operand 1, its
  /// block's.
  Index,
  BlockCount,
  IsCube,
  SubIndex,
  SubCount,
  /// Whether this core runs cube operations, or with the operand 0, vector
  /// ones.
  Runs,
  /// `KERNEL_TASK_TYPE_DEFAULT`: the operand is the kernel's CoreMix.
  DeclareMix,
};

/// The flags of an access, beside `Reads` and `Writes`. In order: it is an
/// `Mmad` that adds to its output; it is another operand of the previous
/// access's instruction; automatic synchronisation cannot see it, or may not.
inline constexpr unsigned accumulates = IsAtomic, sameInstruction = IsExtra,
                          hiddenFromAutoSync = IsVolatile,
                          perhapsHiddenFromAutoSync = IsRelaxed;

/// The model puts a queue's buffers this far apart, so that an address shows
/// which buffer it is in, whatever their size.
inline constexpr int64_t slotUnit = int64_t(1) << 32;
/// Added to the ids that `AllocMutexID` returns, to tell them from literal
/// ones.
inline constexpr int64_t allocatedMutex = 128;

/// Emits the primitive for a call of the buffer, access or sync function.
/// Returns null for any other call.
llvm::Value *expandPipeCall(llvm::CallBase &call);

} // namespace kopt
