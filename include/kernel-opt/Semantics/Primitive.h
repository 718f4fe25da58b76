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

/// Each is a call with 64-bit operands and result; its comment lists the
/// operands. Where the first is `flags`, it is a constant set of PrimitiveFlag.
enum class Primitive : uint8_t {
  /// (SpecialRegister, axis): reads a register such as `%tid.x`.
  Register,
  /// (identity, inputs...): an unknown function, so equal operands give equal
  /// results.
  Opaque,
  /// (): any value, as a clock or a texture gives.
  Varying,
  /// (address, rank): the same shared address in another block of the cluster.
  MapRank,
  /// (address, Space, whether other blocks of the cluster count): `isspacep`.
  IsSpace,
  /// (): the lanes that happen to run together.
  ActiveMask,

  /// (flags, address, bytes, value): a memory access. Two stores with the same
  /// `value` store the same bytes. With a flag of InAnyQueue it is
  /// asynchronous.
  Access,
  /// (flags, id, threads, predicate): a barrier of a block; 0 threads is the
  /// whole block. Returns how many had a true predicate.
  Barrier,
  /// (flags): the two halves of `barrier.cluster`.
  ClusterArrive,
  ClusterWait,
  /// (flags): cooperative groups' `grid.sync()`.
  GridBarrier,
  /// (flags, mask): `__syncwarp`.
  WarpBarrier,
  /// (flags, mask, value, source lane)
  Shuffle,
  /// (flags, mask, predicate)
  Ballot,
  /// (flags, mask, value): a match or a reduction.
  WarpCombine,
  /// (flags): a memory fence. Most are LLVM's own `fence` instruction.
  Fence,
  /// (flags): `fence.proxy.async`, which makes ordinary writes visible to bulk
  /// copies and wgmma.
  ProxyFence,
  /// (flags): `commit_group`, which closes a group of the queue's accesses.
  Commit,
  /// (flags, groups that may stay in flight): `wait_group`.
  WaitGroups,
  /// (flags, mbarrier, arrivals)
  MbarrierInit,
  /// (flags, mbarrier, arrivals, bytes to expect): returns the phase's number.
  MbarrierArrive,
  /// (flags, mbarrier, bytes): counts the bytes, and ties the thread's latest
  /// OnMbarrier accesses to the current phase.
  MbarrierCompleteTx,
  /// (flags, mbarrier): arrives once the thread's earlier `cp.async` copies are
  /// complete.
  MbarrierArriveAfterCopies,
  /// (flags, mbarrier, parity or phase): returns whether that phase is over.
  MbarrierTest,
  /// As MbarrierTest, and blocks until it is.
  MbarrierWait,
  /// (flags): orders earlier writes of accumulators before later wgmmas.
  WgmmaFence,
  /// (flags, accumulator): one result register of a wgmma, which must not be
  /// used until a wait covers its group.
  Accumulate,
  /// (flags): `griddepcontrol.wait`, for the previous kernel of the stream.
  GridWait,
  /// (flags, number): a place where a repair may go. Only repairs see these.
  Site,
  /// (flags): has effects that are not modelled. The call's metadata names it.
  Unknown,
  /// Ascend's, which Pipes.h describes.
  PipeBuffer,
  PipeAccess,
  PipeSync,
  /// (flags, registers, registers at the kernel's start or 0 if not known):
  /// `setmaxnreg`. It Acquires registers from the block's pool, or Releases
  /// them to it.
  SetRegisters,
  /// (group): any value, which the threads of a block that give the same
  /// `group` agree on. It is the result of a reduction, with no memory order.
  GroupValue,
  /// (flags, columns, first column, unused): Acquires columns of tensor memory
  /// and returns the first, Releases them, or with OnlyArrives gives up the
  /// permit to allocate.
  AllocateTensorMemory,

  // The names that release 0.1.0 gave to some of these.
  PhaseInit = MbarrierInit,
  PhaseArrive = MbarrierArrive,
  PhaseComplete = MbarrierCompleteTx,
  PhaseArriveAfterCopies = MbarrierArriveAfterCopies,
  PhaseTest = MbarrierTest,
  PhaseWait = MbarrierWait,
  MmaFence = WgmmaFence,
};

enum class SpecialRegister : uint8_t {
  ThreadId,
  BlockSize,
  BlockId,
  GridSize,
  /// The block's index in its cluster, along one axis.
  ClusterRank,
  ClusterSize,
  Lane,
};

enum PrimitiveFlag : unsigned {
  Reads = 1 << 0,
  Writes = 1 << 1,
  IsAtomic = 1 << 2,
  /// An access by a whole warp, such as `ldmatrix`, in which it is unspecified
  /// which lane touches what.
  IsCollective = 1 << 3,
  /// What an asynchronous access completes with: a group of `cp.async`, of
  /// `cp.async.bulk` or of wgmma, or the phase of an mbarrier.
  InCopyQueue = 1 << 4,
  InBulkQueue = 1 << 5,
  InWgmmaQueue = 1 << 6,
  OnMbarrier = 1 << 7,
  /// It sees ordinary writes only after a ProxyFence.
  InAsyncProxy = 1 << 8,
  /// Its size is hidden in a tensor map or a matrix descriptor.
  IsUnsized = 1 << 9,
  /// A wait that covers only the reading of the sources.
  OnlyReads = 1 << 10,
  /// A barrier arrival that does not wait.
  OnlyArrives = 1 << 11,
  /// A barrier at which a thread that has exited does not count as arrived.
  NeedsEveryThread = 1 << 12,
  /// A barrier that threads may reach through different instructions.
  AtAnySite = 1 << 13,
  /// An arrival or a wait that by itself orders no memory access.
  IsRelaxed = 1 << 14,
  /// The result is the same in every lane. For a barrier or a ballot, the
  /// instruction is: PTX's `.aligned`.
  IsWarpUniform = 1 << 15,
  /// A test of an mbarrier that gives a parity, not the result of an arrival.
  ByParity = 1 << 16,
  /// `arrive_drop`: later phases expect that many fewer arrivals.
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
  /// A fence that publishes only the initialisation of mbarriers, or the write
  /// that initialises one.
  OnlyInits = 1 << 25,
  /// A ballot that stands for an instruction such as `mma`, which all 32 lanes
  /// must run. A lane that has exited, or that the block lacks, is a fault.
  NeedsWholeWarp = 1 << 26,
  /// The same for the 128 threads of a warpgroup.
  NeedsWarpgroup = 1 << 27,
  /// A read such as `__ldg`, which may miss any write of the same launch.
  IsNonCoherent = 1 << 28,
  /// A proxy fence that does not cover global memory.
  OnlyShared = 1 << 29,
  /// An arrival at an mbarrier, or a wait for one, whose scope is its block.
  HasBlockScope = 1 << 30,
  /// As NeedsWholeWarp, for all the threads of the block.
  NeedsWholeBlock = 1U << 31,

  InAnyQueue = InCopyQueue | InBulkQueue | InWgmmaQueue | OnMbarrier,

  /// With InCopyQueue, these choose one of `tcgen05`'s queues in place of that
  /// of `cp.async`. They reuse bits that only barriers and their waits have.
  InTensorLoads = NeedsEveryThread,
  InTensorStores = AtAnySite,
  InTensorCore = ByParity,
  InAnyTensorQueue = InTensorLoads | InTensorStores | InTensorCore,

  // The names that release 0.1.0 gave to two of these.
  InMmaQueue = InWgmmaQueue,
  OnPhase = OnMbarrier,
};

/// The threads with which an atomic access or a fence synchronises. PTX's
/// `.sys` counts as Device.
enum class Scope : uint8_t { Thread, Block, Cluster, Device };

/// The scope of an atomic instruction or a fence.
Scope scopeOf(const llvm::Instruction &instruction);

/// The PrimitiveFlags of a load, a store, an atomic, a fence or a primitive
/// that has flags.
unsigned flagsOf(const llvm::Instruction &instruction);

/// Nothing unless the instruction is a call of a primitive.
std::optional<Primitive> primitiveOf(const llvm::Instruction &instruction);

/// Adds a call of a primitive. Integer operands are sign-extended to 64 bits,
/// and pointers and floats give their bits.
llvm::Value *emitPrimitive(llvm::IRBuilderBase &builder, Primitive primitive,
                           ArrayRef<llvm::Value *> operands);
/// Adds a Primitive::Unknown. Diagnostics call it `what`.
void emitUnknown(llvm::IRBuilderBase &builder, const Twine &what);
/// The `what` of a Primitive::Unknown.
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
