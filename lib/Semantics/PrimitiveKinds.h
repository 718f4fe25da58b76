// The families of primitives, and the nesting of scopes. Code asks these
// predicates and never compares enumerators, so a new primitive can go anywhere
// in its enum.
#pragma once

#include "kernel-opt/Semantics/Primitive.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/ErrorHandling.h"

namespace kopt {

/// Marks a Primitive::Varying that is the value of an unwritten variable, and
/// has the variable's name.
inline constexpr StringRef unwrittenMetadata = "kopt.unwritten";
/// On an access: the alignment that its type has in the source.
inline constexpr StringRef alignmentMetadata = "kopt.alignment";

/// The barrier of a tile of several warps, whose id is none of the hardware's.
/// It reuses a bit that only mbarriers have.
inline constexpr PrimitiveFlag tileBarrierFlag = IsExtra;

/// Whether it does more than compute a value: it touches memory, or it
/// synchronises. False for an instruction that is no primitive.
inline bool hasEffects(std::optional<Primitive> kind) {
  return kind && !llvm::is_contained({Primitive::Register, Primitive::Opaque,
                                      Primitive::Varying, Primitive::MapRank,
                                      Primitive::IsSpace, Primitive::ActiveMask,
                                      Primitive::GroupValue},
                                     *kind);
}

/// A shuffle, vote, match or reduction: the lanes exchange register values.
inline bool isWarpExchange(Primitive kind) {
  return kind == Primitive::Shuffle || kind == Primitive::Ballot ||
         kind == Primitive::WarpCombine;
}

/// Whether it takes a mask of lanes, and waits for those lanes.
inline bool isWarpCollective(Primitive kind) {
  return kind == Primitive::WarpBarrier || isWarpExchange(kind);
}

/// A warp, block, cluster or grid barrier, or one half of a cluster barrier.
inline bool isBarrier(Primitive kind) {
  return llvm::is_contained({Primitive::WarpBarrier, Primitive::Barrier,
                             Primitive::ClusterArrive, Primitive::ClusterWait,
                             Primitive::GridBarrier},
                            kind);
}

/// Whether its first operand after the flags is the address of an mbarrier.
inline bool isMbarrierOperation(Primitive kind) {
  return llvm::is_contained({Primitive::MbarrierInit, Primitive::MbarrierArrive,
                             Primitive::MbarrierCompleteTx,
                             Primitive::MbarrierArriveAfterCopies,
                             Primitive::MbarrierTest, Primitive::MbarrierWait},
                            kind);
}

/// The flags that say which queue an access, a commit or a wait is in.
inline unsigned queueIn(unsigned flags) {
  return flags &
         (flags & InCopyQueue ? InAnyQueue | InAnyTensorQueue : InAnyQueue);
}

/// Whether it is an access of `tcgen05.mma`, `cp` or `shift`.
inline bool isInTensorCore(unsigned flags) {
  return queueIn(flags) & InTensorCore;
}

/// Whether it reads a tile through a matrix descriptor.
inline bool readsMatrix(unsigned flags) {
  return (flags & InWgmmaQueue) ||
         (isInTensorCore(flags) && (flags & IsUnsized));
}

/// Whether every thread of scope `inner` is also in scope `outer`.
inline bool includes(Scope outer, Scope inner) {
  switch (inner) {
  case Scope::Thread:
    return true;
  case Scope::Block:
    return outer != Scope::Thread;
  case Scope::Cluster:
    return outer == Scope::Cluster || outer == Scope::Device;
  case Scope::Device:
    return outer == Scope::Device;
  }
  llvm_unreachable("every scope is handled");
}

/// The scope that two operations have in common.
inline Scope narrower(Scope a, Scope b) { return includes(a, b) ? b : a; }

} // namespace kopt
