// Rules for barriers, fences and the instructions with which the lanes of a
// warp exchange values. Quoted names are in the PTX manual's "Parallel
// Synchronization and Communication Instructions".
#include "Semantics/Rules.h"

#include "llvm/IR/IntrinsicsNVPTX.h"

namespace kopt {

using namespace llvm;

/// "bar, barrier", "bar.warp.sync" and "barrier.cluster".
static void barrier(Site &site) {
  IRBuilderBase &builder = site.builder;
  if (site.has("warp")) {
    site.emit(Primitive::WarpBarrier, /*flags=*/0, site.in(0, 32));
    return;
  }
  if (site.has("cluster")) {
    if (site.has("aligned"))
      site.require(IsWarpUniform);
    site.emit(site.has("wait") ? Primitive::ClusterWait
                               : Primitive::ClusterArrive,
              site.has("relaxed") ? IsRelaxed : 0);
    return;
  }
  bool reduces = site.has("red");
  Value *threads =
      site.inputs.size() > 1U + reduces ? site.in(1) : site.number(0);
  Value *predicate =
      reduces ? site.in(site.inputs.size() - 1, 1) : builder.getFalse();
  // In CUDA, all threads must reach the same `__syncthreads()`. PTX lets warps
  // meet at different instructions, which warp-specialised kernels rely on.
  // `relaxBarrierSites` decides for the intrinsics that are not `.aligned`.
  unsigned flags =
      (site.has("arrive") ? OnlyArrives : 0) |
      (site.isIntrinsic ? 0 : AtAnySite) |
      (site.words[0] == "bar" || site.has("aligned") ? IsWarpUniform : 0);
  Value *count =
      site.emit(Primitive::Barrier, flags,
                {site.in(0), threads,
                 site.has("and") ? builder.CreateNot(predicate) : predicate});
  if (reduces)
    site.give(site.has("and")  ? builder.CreateIsNull(count)
              : site.has("or") ? builder.CreateIsNotNull(count)
                               : count);
}

/// The `membermask` at `index`. The forms without `.sync` have none, and take
/// the lanes that happen to be active.
static Value *maskAt(Site &site, size_t index) {
  return site.has("sync")
             ? toBits(site.builder, site.in(index, 32))
             : emitPrimitive(site.builder, Primitive::ActiveMask, {});
}

/// "Data Movement and Conversion Instructions: shfl.sync".
static void shuffle(Site &site) {
  IRBuilderBase &builder = site.builder;
  size_t first = site.isIntrinsic && site.has("sync");
  Value *mask = maskAt(site, site.isIntrinsic ? 0 : 3);
  Value *lane = site.special(SpecialRegister::Lane);
  // `control` packs a clamp value, and above it a mask that splits the warp
  // into segments. A source lane beyond the clamp is replaced by the own lane.
  constexpr uint64_t laneMask = warpSize - 1, segmentShift = 8;
  Value *step = builder.CreateAnd(site.in(first + 1), laneMask),
        *control = site.in(first + 2);
  Value *segment = builder.CreateAnd(builder.CreateAShr(control, segmentShift),
                                     laneMask),
        *inSegment = builder.CreateXor(segment, laneMask);
  Value *start = builder.CreateAnd(lane, segment);
  Value *limit =
      builder.CreateNSWAdd(start, builder.CreateAnd(control, inSegment));
  Value *source =
      site.has("up")     ? builder.CreateNSWSub(lane, step)
      : site.has("down") ? builder.CreateNSWAdd(lane, step)
      : site.has("bfly")
          ? builder.CreateXor(lane, step)
          : builder.CreateNSWAdd(start, builder.CreateAnd(step, inSegment));
  Value *isInRange = site.has("up") ? builder.CreateICmpSGE(source, limit)
                                    : builder.CreateICmpSLE(source, limit);
  site.give(site.emit(
      Primitive::Shuffle, 0,
      {mask, site.in(first), builder.CreateSelect(isInRange, source, lane)}));
  site.give(isInRange);
}

/// "vote.sync".
static void vote(Site &site) {
  IRBuilderBase &builder = site.builder;
  Value *mask = maskAt(site, site.isIntrinsic ? 0 : 1);
  Value *predicate = site.in(site.isIntrinsic && site.has("sync"), 1);
  auto ballot = [&](Value *each) {
    return site.emit(Primitive::Ballot, /*flags=*/0, {mask, each});
  };
  auto none = [&](Value *each) { return builder.CreateIsNull(ballot(each)); };
  if (site.has("ballot"))
    return site.give(ballot(predicate));
  if (site.has("any"))
    return site.give(builder.CreateNot(none(predicate)));
  Value *all = none(builder.CreateNot(predicate));
  site.give(site.has("all") ? all : builder.CreateOr(all, none(predicate)));
}

/// "match.sync" and "redux.sync".
static void combine(Site &site) {
  bool maskIsFirst = site.isIntrinsic && site.words[0] == "match";
  site.give(site.emit(Primitive::WarpCombine,
                      site.has("any") ? 0 : IsWarpUniform,
                      {maskAt(site, !maskIsFirst), site.in(maskIsFirst)}));
}

/// "activemask".
static void activeMask(Site &site) {
  site.give(emitPrimitive(site.builder, Primitive::ActiveMask, {}));
}

/// "elect.sync".
static void elect(Site &site) {
  Value *mask = maskAt(site, 0);
  site.emit(Primitive::Ballot, Elects, {mask, site.number(1)});
  Value *leader = site.builder.CreateBinaryIntrinsic(Intrinsic::cttz, mask,
                                                     site.builder.getFalse());
  site.give(leader);
  site.give(
      site.builder.CreateICmpEQ(leader, site.special(SpecialRegister::Lane)));
}

/// "membar, fence".
static void fence(Site &site) {
  if (site.has("proxy")) {
    // The other two proxies are for tensor maps and for virtual aliases,
    // through which no access is modelled.
    // Only the releasing half of a restricted fence publishes writes.
    if (site.has("restrict") && site.has("acquire"))
      return;
    if (site.has("async"))
      site.emit(Primitive::ProxyFence,
                site.has("global")                           ? OnlyGlobal
                : site.has("shared") || site.has("restrict") ? OnlyShared
                                                             : 0);
    else
      site.isUnderstood &= site.has("tensormap") || site.has("alias");
    return;
  }
  if (site.has("init")) {
    site.emit(Primitive::Fence, OnlyInits);
    return;
  }
  site.builder.CreateFence(site.has("acquire") ? AtomicOrdering::Acquire
                           : site.has("release")
                               ? AtomicOrdering::Release
                               : AtomicOrdering::AcquireRelease,
                           site.scopeId());
}

/// "Miscellaneous Instructions: setmaxnreg". `findStartingRegisters` fills in
/// the last operand.
static void setRegisters(Site &site) {
  site.isUnderstood &= isa<ConstantInt>(site.in(0));
  site.emit(Primitive::SetRegisters, site.has("inc") ? Acquires : Releases,
            {site.in(0), site.number(0)});
}

/// "griddepcontrol".
static void gridDependency(Site &site) {
  // The trigger is the arrival for which the next kernel's launch waits.
  site.emit(Primitive::GridWait, site.has("wait") ? 0 : OnlyArrives);
}

/// "Control Flow Instructions: exit", and "Miscellaneous Instructions: trap".
/// Normalisation later ends the basic block at each of these calls.
static void endThread(Site &site) {
  site.builder.CreateIntrinsic(site.builder.getVoidTy(),
                               site.words[0] == "trap"
                                   ? Intrinsic::ID(Intrinsic::trap)
                                   : Intrinsic::ID(Intrinsic::nvvm_exit),
                               {});
}

/// `kopt.site` is no PTX: it marks a place where a repair may go.
static void markSite(Site &site) {
  site.emit(Primitive::Site, /*flags=*/0, site.in(0));
}

ArrayRef<RewriteRule> syncRules() {
  static constexpr RewriteRule rules[] = {
      {"kopt", markSite},
      {"bar barrier", barrier},
      {"shfl", shuffle},
      {"vote", vote},
      {"match redux", combine},
      {"activemask", activeMask},
      {"elect", elect},
      {"fence membar", fence},
      {"setmaxnreg", setRegisters},
      {"griddepcontrol", gridDependency},
      {"trap exit", endThread},
  };
  return rules;
}

} // namespace kopt
