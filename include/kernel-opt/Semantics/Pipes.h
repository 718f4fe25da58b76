// The primitives of Ascend kernels. Ascend C's header and the `pipe` dialect
// both come down to calls of four functions, which have these operands:
//
//   kopt_pipe_buffer(Store, count, bytes): `count` buffers of that size, or
//     with a count of 0 the whole memory, of which that much is used.
//   kopt_pipe_access(flags, Pipe, address, bytes, rows, stride, sure bytes): a
//     scalar read gives the value.
//   kopt_pipe_sync(PipeOp, pipe, other, x, y)
//   kopt_pipe_core(CoreQuery, operand)
//
// share/kernel-opt/ascend/kopt/language.h repeats the numbers.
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
/// The section of an Ascend C kernel.
inline constexpr StringRef ascendKernelSection = "kopt.kernel";
/// Of a normalised kernel: its CoreMix, and whether it allocates mutex ids.
inline constexpr StringRef coreMixAttribute = "kopt.core-mix",
                           allocatesMutexesAttribute = "kopt.allocates-mutexes";

enum class PipeOp : uint8_t {
  /// From `pipe` to `other`, with the id `x`.
  Set,
  Wait,
  Barrier,
  /// `other` is 0 for all memory, 1 for GM and 2 for UB.
  DataBarrier,
  /// The mutex `x`.
  Lock,
  Unlock,
  /// A queue from `pipe` to `other`. `x` is an address in it, or in the buffer
  /// that is handed over, and then `y` is in the queue that is named.
  Take,
  Enqueue,
  Dequeue,
  Free,
  /// In the mode `other`, with the id `x`.
  CrossSet,
  CrossWait,
  /// `other` is a set of SyncAllKind, and `x` the cores used, or 0 for all.
  SyncAll,
  /// The slot of the core `x` and the event `y`.
  SlotSet,
  SlotWait,
  InitOrder,
  WaitPrevious,
  NotifyNext,
  WaitTask,
  /// After `pipe` on a vector core, and after `other` on a cube core.
  StartTask,
  /// Later writes to GM are atomic in the way `other`, or with 0 are not.
  Atomic,
  /// The scalar unit waits for `pipe`.
  Finish,
  /// The lowest free id from `pipe` to `other`, or of a mutex if both are
  /// `All`.
  /// It stays free if `x` is 0.
  ReserveId,
  ReleaseId,
};

enum SyncAllKind : unsigned { WithCubes = 1, InSoftware = 2 };

enum class CoreQuery : uint8_t {
  /// Among the cores of its kind, or with the operand 1 among the blocks.
  Index,
  BlockCount,
  IsCube,
  SubIndex,
  SubCount,
  /// Whether this core runs an operation that is for a cube core, or is not.
  Runs,
  DeclareMix,
};

/// What an access's flags mean beside `Reads` and `Writes`.
inline constexpr unsigned accumulates = IsAtomic, sameInstruction = IsExtra,
                          hiddenFromAutoSync = IsVolatile,
                          perhapsHiddenFromAutoSync = IsRelaxed;

/// The distance between a queue's buffers, in the addresses of the model.
inline constexpr int64_t slotUnit = int64_t(1) << 32;
/// Added to a mutex id that the kernel has allocated.
inline constexpr int64_t allocatedMutex = 128;

/// The primitive for a call of one of the first three; null for any other call.
llvm::Value *expandPipeCall(llvm::CallBase &call);

} // namespace kopt
