// Rules for the asynchronous instructions: copies, mbarriers and wgmma.
#include "Semantics/Rules.h"

namespace kopt {

using namespace llvm;

/// "cp.async", and "cp.async.mbarrier.arrive".
static void copy(Site &site) {
  if (site.has("mbarrier")) {
    site.emit(Primitive::MbarrierArriveAfterCopies,
              site.has("noinc") ? 0 : IsExtra, site.in(0));
    return;
  }
  Value *bytes = !site.isIntrinsic ? site.in(2)
                                   : site.number(site.has("16")  ? 16
                                                 : site.has("8") ? 8
                                                                 : 4);
  // With a source size, the rest of the destination is filled with zeros. Two
  // copies store the same bytes if they have one source address and size, so
  // those two, packed in one number, stand for the stored value.
  constexpr int64_t sizeLimit = 32;
  size_t sizeAt = site.isIntrinsic ? 2 : 3;
  bool isPartial = site.inputs.size() > sizeAt + site.has("hint");
  Value *source = site.in(1), *content = source;
  if (isPartial)
    content = site.builder.CreateNSWAdd(
        site.builder.CreateNSWMul(source, site.number(sizeLimit)),
        site.in(sizeAt));
  // A named register in the size's place may be the predicate `ignore-src`, so
  // the whole size is then taken to be read.
  bool hasSourceSize =
      isPartial && (site.isIntrinsic ||
                    site.spellings[sizeAt].find_first_of("$0123456789") == 0);
  site.emit(Primitive::Access, Reads | InCopyQueue,
            {source, hasSourceSize ? site.in(sizeAt) : bytes, site.number(0)});
  site.emit(Primitive::Access, Writes | InCopyQueue,
            {site.in(0), bytes, content});
}

void forEachBlockIn(Site &site, Value *mask,
                    function_ref<void(Value *rank)> emit) {
  constexpr int64_t largestCluster = 16;
  IRBuilderBase &builder = site.builder;
  for (int64_t rank = 0; rank < largestCluster; ++rank)
    site.emitIf(
        builder.CreateIsNotNull(builder.CreateAnd(mask, int64_t(1) << rank)),
        [&] { emit(site.number(rank)); });
}

Value *addressInDescriptor(Site &site, size_t index) {
  constexpr int64_t addressMask = 0x3FFF, addressUnitBytes = 16;
  return site.builder.CreateNSWMul(
      site.builder.CreateAnd(site.in(index), addressMask),
      site.number(addressUnitBytes));
}

/// The shared side of a bulk copy into shared memory. With a multicast `mask`,
/// it is one copy for each block of the cluster that the mask names.
static void copyToShared(Site &site, unsigned flags, Value *barrier,
                         Value *bytes, Value *mask) {
  auto deliver = [&](Value *destination, Value *where) {
    site.emit(Primitive::Access, flags | OnMbarrier | InAsyncProxy,
              {destination, bytes, site.anyValue()});
    site.emit(Primitive::MbarrierCompleteTx, flags & IsUnsized, {where, bytes});
  };
  if (!mask)
    return deliver(site.in(0), barrier);
  // A multicast for pairs signals only one mbarrier of each pair.
  site.isUnderstood &= site.after("group") != "2";
  forEachBlockIn(site, mask, [&](Value *rank) {
    auto there = [&](Value *address) {
      return emitPrimitive(site.builder, Primitive::MapRank, {address, rank});
    };
    Value *destination = there(site.in(0));
    deliver(destination, there(barrier));
  });
}

/// The multicast mask of a bulk copy, or null.
static Value *multicastMask(Site &site, bool isTensor) {
  size_t count = site.inputs.size();
  if (!site.isIntrinsic)
    return site.has("multicast") ? site.in(count - 1 - site.has("hint"))
                                 : nullptr;
  // The intrinsic's last operands are the mask, a cache hint, a flag for each
  // that says whether it is used, and for a tensor copy the CTA group.
  if (site.has("cta") || count < 6)
    return nullptr;
  size_t maskAt = count - 4 - isTensor;
  return cast<Constant>(site.in(maskAt + 2))->isZeroValue() ? nullptr
                                                            : site.in(maskAt);
}

/// "cp.async.bulk", "cp.reduce.async.bulk" and their ".tensor" forms. A tensor
/// map hides the global address and the size, so only the shared side of a
/// tensor copy is modelled.
static void bulkCopy(Site &site) {
  if (site.has("prefetch"))
    return;
  bool isTensor = site.has("tensor");
  unsigned unsized = isTensor ? IsUnsized : 0;
  unsigned writes = site.has("reduce") ? Reads | Writes | IsAtomic : Writes;
  bool toShared = site.isIntrinsic
                      ? site.has("g2s") || site.after("to") == "shared" ||
                            site.after("to") == "cluster"
                      : site.has("mbarrier");
  if (!toShared) {
    Value *bytes = isTensor ? site.number(0) : site.in(2);
    site.emit(
        Primitive::Access, Reads | InBulkQueue | InAsyncProxy | unsized,
        {site.in(isTensor && site.isIntrinsic ? 0 : 1), bytes, site.number(0)});
    if (!isTensor)
      site.emit(Primitive::Access, writes | InBulkQueue | InAsyncProxy,
                {site.in(0), bytes, site.anyValue()});
    return;
  }
  Value *bytes = isTensor ? site.number(0) : site.in(2 + site.isIntrinsic);
  if (!isTensor)
    site.emit(Primitive::Access, Reads | OnMbarrier | InAsyncProxy,
              {site.in(1 + site.isIntrinsic), bytes, site.number(0)});
  copyToShared(site, writes | unsized,
               site.in(site.isIntrinsic ? 1 : 3 - isTensor), bytes,
               multicastMask(site, isTensor));
}

/// Handles the "commit_group", "wait_group" and "wait_all" of any queue.
/// Returns false if the instruction is none of them.
static bool groupOperation(Site &site, unsigned queue) {
  if (site.has("commit") || (site.has("wait") && site.has("all")))
    site.emit(Primitive::Commit, queue);
  if (site.has("wait"))
    site.emit(Primitive::WaitGroups, queue | (site.has("read") ? OnlyReads : 0),
              site.has("all") ? site.number(0) : site.in(0));
  return site.has("commit") || site.has("wait");
}

/// "Data Movement and Conversion Instructions: Asynchronous copy".
static void asyncCopy(Site &site) {
  if (groupOperation(site, site.has("bulk") ? InBulkQueue : InCopyQueue))
    return;
  if (site.has("bulk"))
    bulkCopy(site);
  else
    copy(site);
}

/// "Parallel Synchronization and Communication Instructions: mbarrier".
static void mbarrier(Site &site) {
  // Unlike an atomic, an operation that names no scope has that of its block.
  bool isClusterWide =
      site.scopeId() ==
      site.builder.getContext().getOrInsertSyncScopeID("cluster");
  unsigned flags = (site.has("relaxed") ? IsRelaxed : 0) |
                   (isClusterWide ? 0 : HasBlockScope) |
                   (site.has("drop") ? Drops : 0) |
                   (site.has("parity") ? ByParity : 0);
  Value *none = site.number(0), *one = site.number(1);
  if (site.has("init")) {
    site.emit(Primitive::MbarrierInit, /*flags=*/0, {site.in(0), site.in(1)});
  } else if (site.has("inval")) {
    // Any store to an mbarrier invalidates it.
    constexpr int64_t mbarrierBytes = 8;
    site.emit(Primitive::Access, Writes,
              {site.in(0), site.number(mbarrierBytes), site.anyValue()});
  } else if (site.has("wait")) {
    // ExpandPtx.cpp adds the word "blocking" to a test that is retried.
    site.give(site.emit(site.has("blocking") ? Primitive::MbarrierWait
                                             : Primitive::MbarrierTest,
                        flags, {site.in(0), site.in(1)}));
  } else if (site.has("expect")) {
    site.give(site.emit(
        Primitive::MbarrierArrive, site.has("arrive") ? flags : IsRelaxed,
        {site.in(0), site.has("arrive") ? one : none, site.in(1)}));
  } else if (site.has("arrive")) {
    site.give(site.emit(
        Primitive::MbarrierArrive, flags,
        {site.in(0), site.inputs.size() > 1 ? site.in(1) : one, none}));
  } else if (site.has("complete")) {
    site.emit(Primitive::MbarrierCompleteTx, /*flags=*/0,
              {site.in(0), site.in(1)});
  } else {
    // `pending_count` only takes apart the result of an arrival.
    site.isUnderstood &= site.has("pending");
  }
}

/// "Asynchronous Warpgroup Level Matrix Instructions".
static void wgmma(Site &site) {
  site.require(site.has("wait") ? NeedsWholeWarp : NeedsWarpgroup);
  if (site.has("fence")) {
    site.emit(Primitive::WgmmaFence, /*flags=*/0);
    return;
  }
  if (groupOperation(site, InWgmmaQueue))
    return;
  site.isUnderstood &= site.has("mma");
  // Matrix A is a vector of registers or a descriptor, and B a descriptor.
  bool isAInRegisters = site.firstVectorLength > 1;
  size_t descriptorB = isAInRegisters ? site.firstVectorLength : 1;
  for (size_t index = isAInRegisters ? descriptorB : 0; index <= descriptorB;
       ++index)
    site.emit(
        Primitive::Access, Reads | InWgmmaQueue | InAsyncProxy | IsUnsized,
        {addressInDescriptor(site, index), site.number(0), site.number(0)});
  for (Value *accumulator : site.accumulators)
    site.give(site.emit(Primitive::Accumulate, /*flags=*/0, accumulator));
}

/// "Parallel Synchronization and Communication Instructions:
/// clusterlaunchcontrol". The response to a request arrives as a copy does.
static void controlLaunch(Site &site) {
  constexpr int64_t responseBytes = 16;
  if (!site.has("try"))
    return;
  Value *everyBlock = nullptr;
  if (site.has("multicast"))
    everyBlock = site.builder.CreateNSWSub(
        site.builder.CreateShl(site.number(1),
                               readSpecialRegister(site, "cluster_nctarank")),
        site.number(1));
  copyToShared(site, Writes, site.in(1), site.number(responseBytes),
               everyBlock);
}

/// "Data Movement and Conversion Instructions: tensormap.replace", and
/// "tensormap.cp_fenceproxy", by which a warp copies a map to global memory.
static void changeTensorMap(Site &site) {
  constexpr int64_t mapBytes = 128;
  Value *bytes = site.number(mapBytes);
  unsigned flags = site.has("replace") ? 0 : IsCollective;
  if (flags) {
    site.require(NeedsWholeWarp);
    site.emit(Primitive::Access, Reads | flags,
              {site.in(1), bytes, site.number(0)});
  }
  site.emit(Primitive::Access, Writes | flags,
            {site.in(0), bytes, site.anyValue()});
}

ArrayRef<RewriteRule> asyncRules() {
  static constexpr RewriteRule rules[] = {
      {"cp", asyncCopy},
      {"mbarrier", mbarrier},
      {"wgmma", wgmma},
      {"clusterlaunchcontrol", controlLaunch},
      {"tensormap", changeTensorMap},
  };
  return rules;
}

} // namespace kopt
