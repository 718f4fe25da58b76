// The few operations in which synchronisation is checked. Intrinsics and inline
// PTX are rewritten as these and as plain LLVM instructions, so the verifier's
// engines never see an instruction's spelling.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace llvm {
class Function;
class Instruction;
class IRBuilderBase;
class Value;
} // namespace llvm

namespace kopt {

/// Each is a call with 64-bit operands and result. Where the first operand is
/// `flags`, it is a constant set of PrimitiveFlag.
enum class Primitive : uint8_t {
  /// (SpecialRegister, axis)
  Register,
  /// (identity, inputs...): a function of its inputs that is not modelled.
  Opaque,
  /// (): any value, as a clock or a texture gives.
  Varying,
  /// (address, rank): the same shared address in another block of the cluster.
  MapRank,
  /// (address, Space, whether other blocks of the cluster count)
  IsSpace,
  /// (): the lanes that happen to run together.
  ActiveMask,

  /// (flags, address, bytes, value): stores of an equal `value` are equal. With
  /// a queue's flag it runs in the background.
  Access,
  /// (flags, id, threads, predicate): 0 threads is the whole block. Returns how
  /// many had a true predicate.
  Barrier,
  /// (flags)
  ClusterArrive,
  ClusterWait,
  GridBarrier,
  /// (flags, mask)
  WarpBarrier,
  /// (flags, mask, value, source lane)
  Shuffle,
  /// (flags, mask, predicate)
  Ballot,
  /// (flags, mask, value): a match or a reduction.
  WarpCombine,
  /// (flags): what LLVM's `fence` instruction is.
  Fence,
  /// (flags): orders this thread's view of memory before the async proxy's.
  ProxyFence,
  /// (flags): closes a group of the queue's accesses.
  Commit,
  /// (flags, groups that may stay in flight)
  WaitGroups,
  /// (flags, mbarrier, arrivals)
  PhaseInit,
  /// (flags, mbarrier, arrivals, bytes to expect): returns the phase.
  PhaseArrive,
  /// (flags, mbarrier, bytes): the thread's `OnPhase` accesses complete there.
  PhaseComplete,
  /// (flags, mbarrier): arrives once the thread's earlier copies complete.
  PhaseArriveAfterCopies,
  /// (flags, mbarrier, parity or phase): returns whether that phase is over.
  PhaseTest,
  /// As PhaseTest, and blocks until it is.
  PhaseWait,
  /// (flags): orders earlier writes of accumulators before later products.
  MmaFence,
  /// (flags, accumulator): returns it, in flight until its group is waited for.
  Accumulate,
  /// (flags): waits for the previous kernel of the stream.
  GridWait,
  /// (flags, number): a place where a repair may go. Only repairs see these.
  Site,
  /// (flags): has effects that are not modelled. The call's metadata names it.
  Unknown,
  /// Ascend's, which Pipes.h describes.
  PipeBuffer,
  PipeAccess,
  PipeSync,
};

enum class SpecialRegister : uint8_t {
  ThreadId,
  BlockSize,
  BlockId,
  GridSize,
  /// Of the block in its cluster.
  ClusterRank,
  ClusterSize,
  Lane,
};

enum PrimitiveFlag : unsigned {
  Reads = 1 << 0,
  Writes = 1 << 1,
  IsAtomic = 1 << 2,
  /// The warp makes it as one, and which lane touches what is unspecified.
  IsCollective = 1 << 3,
  InCopyQueue = 1 << 4,
  InBulkQueue = 1 << 5,
  InMmaQueue = 1 << 6,
  OnPhase = 1 << 7,
  InAsyncProxy = 1 << 8,
  /// Its size is in a tensor map or a matrix descriptor's other fields.
  IsUnsized = 1 << 9,
  /// A wait that covers only the reading of the sources.
  OnlyReads = 1 << 10,
  /// A barrier arrival that does not wait.
  OnlyArrives = 1 << 11,
  /// A thread that has exited is missed.
  NeedsEveryThread = 1 << 12,
  /// Threads may meet at different instructions.
  AtAnySite = 1 << 13,
  /// Orders no memory access.
  IsRelaxed = 1 << 14,
  /// The result, or for a barrier the instruction, is the same in every lane.
  IsWarpUniform = 1 << 15,
  ByParity = 1 << 16,
  /// Later phases expect that many fewer arrivals.
  Drops = 1 << 17,
  /// The arrival is in addition to those that the phase expects.
  IsExtra = 1 << 18,
  /// A ballot that stands for `elect.sync`, whose leader is taken to be the
  /// lowest lane.
  Elects = 1 << 19,
  Acquires = 1 << 20,
  Releases = 1 << 21,
  IsVolatile = 1 << 22,
  /// An atomic increment that goes back to 0 after its operand.
  Wraps = 1 << 23,
  /// A proxy fence that does not cover shared memory.
  OnlyGlobal = 1 << 24,
  /// A fence that publishes only the initialisation of mbarriers, or the access
  /// that is one.
  OnlyInits = 1 << 25,

  InAnyQueue = InCopyQueue | InBulkQueue | InMmaQueue | OnPhase,
};

/// Which threads an atomic access or a fence is atomic with, in order of size.
enum class Scope : uint8_t { Thread, Block, Cluster, Device };

/// Of an atomic instruction or a fence.
Scope scopeOf(const llvm::Instruction &instruction);

/// Of a load, a store, an atomic, a fence or a primitive that has flags.
unsigned flagsOf(const llvm::Instruction &instruction);

std::optional<Primitive> primitiveOf(const llvm::Instruction &instruction);

/// Integers are sign-extended, and pointers and floats give their bits.
llvm::Value *emitPrimitive(llvm::IRBuilderBase &builder, Primitive primitive,
                           ArrayRef<llvm::Value *> operands);
void emitUnknown(llvm::IRBuilderBase &builder, const Twine &what);
/// What emitUnknown was told.
StringRef describeUnknown(const llvm::Instruction &instruction);

/// A function that MLIR input calls in place of `gpu.barrier`, which needs
/// every thread where NVVM's barrier does not.
inline constexpr StringRef gpuBarrierFunction = "kopt_gpu_barrier";

/// The instruction that MLIR input uses, in inline PTX, for a Primitive::Site.
inline constexpr StringRef siteInstruction = "kopt.site";

/// Whether calls of `function` are rewritten whole, so must not be inlined.
bool hasOwnSemantics(const llvm::Function &function);

/// Rewrites the intrinsics, inline PTX and library calls of `function`.
void expandToPrimitives(llvm::Function &function);

} // namespace kopt
