// What runs in the background: copies, mbarriers and warpgroup products.
#include "Rows.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace kopt {

using namespace llvm;

static Value *anyValue(const Site &site) {
  return emitPrimitive(site.builder, Primitive::Varying, {});
}

/// "cp.async", and "cp.async.mbarrier.arrive".
static void copy(Site &site) {
  if (site.has("mbarrier")) {
    site.emit(Primitive::PhaseArriveAfterCopies,
              site.has("noinc") ? 0 : IsExtra, site.in(0));
    return;
  }
  Value *bytes = !site.isIntrinsic ? site.in(2)
                                   : site.number(site.has("16")  ? 16
                                                 : site.has("8") ? 8
                                                                 : 4);
  // The rest of the destination is filled with zeros. A named register in the
  // size's place may be a predicate.
  size_t sizeAt = site.isIntrinsic ? 2 : 3;
  bool isPartial = site.inputs.size() > sizeAt + site.has("hint");
  Value *source = site.in(1), *content = source;
  if (isPartial)
    content = site.builder.CreateNSWAdd(
        site.builder.CreateNSWMul(source, site.number(32)), site.in(sizeAt));
  site.emit(
      Primitive::Access, Reads | InCopyQueue,
      {source,
       isPartial && (site.isIntrinsic ||
                     site.spellings[sizeAt].find_first_of("$0123456789") == 0)
           ? site.in(sizeAt)
           : bytes,
       site.number(0)});
  site.emit(Primitive::Access, Writes | InCopyQueue,
            {site.in(0), bytes, content});
}

/// A bulk copy into shared memory, to each block that `mask` names if it is not
/// null.
static void copyToShared(Site &site, unsigned flags, Value *barrier,
                         Value *bytes, Value *mask) {
  constexpr int64_t largestCluster = 16;
  IRBuilderBase &builder = site.builder;
  auto deliver = [&](Value *destination, Value *where) {
    site.emit(Primitive::Access, flags | OnPhase | InAsyncProxy,
              {destination, bytes, anyValue(site)});
    site.emit(Primitive::PhaseComplete, flags & IsUnsized, {where, bytes});
  };
  if (!mask)
    return deliver(site.in(0), barrier);
  Instruction *next = &*builder.GetInsertPoint();
  DebugLoc location = builder.getCurrentDebugLocation();
  for (int64_t rank = 0; rank < largestCluster; ++rank) {
    Value *isNamed =
        builder.CreateIsNotNull(builder.CreateAnd(mask, int64_t(1) << rank));
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(
        isNamed, next->getIterator(), /*Unreachable=*/false));
    builder.SetCurrentDebugLocation(location);
    auto there = [&](Value *address) {
      return emitPrimitive(builder, Primitive::MapRank,
                           {address, site.number(rank)});
    };
    Value *destination = there(site.in(0));
    deliver(destination, there(barrier));
    builder.SetInsertPoint(next);
    builder.SetCurrentDebugLocation(location);
  }
}

/// The multicast mask of a bulk copy, or null.
static Value *multicastMask(Site &site, bool isTensor) {
  size_t count = site.inputs.size();
  if (!site.isIntrinsic)
    return site.has("multicast") ? site.in(count - 1 - site.has("hint"))
                                 : nullptr;
  // The mask and a cache hint, then a flag for each, then a tensor's group.
  if (site.has("cta") || count < 6)
    return nullptr;
  size_t maskAt = count - 4 - isTensor;
  return cast<Constant>(site.in(maskAt + 2))->isZeroValue() ? nullptr
                                                            : site.in(maskAt);
}

/// "cp.async.bulk", "cp.reduce.async.bulk" and their ".tensor" forms. A tensor
/// map hides the global side, and the size.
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
      site.emit(Primitive::Access, writes | InBulkQueue,
                {site.in(0), bytes, anyValue(site)});
    return;
  }
  Value *bytes = isTensor ? site.number(0) : site.in(2 + site.isIntrinsic);
  if (!isTensor)
    site.emit(Primitive::Access, Reads | OnPhase | InAsyncProxy,
              {site.in(1 + site.isIntrinsic), bytes, site.number(0)});
  copyToShared(site, writes | unsized,
               site.in(site.isIntrinsic ? 1 : 3 - isTensor), bytes,
               multicastMask(site, isTensor));
}

/// Handles the "commit_group", "wait_group" and "wait_all" of any queue.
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
static void phaseBarrier(Site &site) {
  unsigned flags = (site.has("relaxed") ? IsRelaxed : 0) |
                   (site.has("drop") ? Drops : 0) |
                   (site.has("parity") ? ByParity : 0);
  Value *none = site.number(0), *one = site.number(1);
  if (site.has("init")) {
    site.emit(Primitive::PhaseInit, 0, {site.in(0), site.in(1)});
  } else if (site.has("inval")) {
    site.emit(Primitive::Access, Writes,
              {site.in(0), site.number(8), anyValue(site)});
  } else if (site.has("wait")) {
    site.give(site.emit(site.has("blocking") ? Primitive::PhaseWait
                                             : Primitive::PhaseTest,
                        flags, {site.in(0), site.in(1)}));
  } else if (site.has("expect")) {
    site.give(site.emit(
        Primitive::PhaseArrive, site.has("arrive") ? flags : IsRelaxed,
        {site.in(0), site.has("arrive") ? one : none, site.in(1)}));
  } else if (site.has("arrive")) {
    site.give(site.emit(
        Primitive::PhaseArrive, flags,
        {site.in(0), site.inputs.size() > 1 ? site.in(1) : one, none}));
  } else if (site.has("complete")) {
    site.emit(Primitive::PhaseComplete, 0, {site.in(0), site.in(1)});
  }
}

/// "Asynchronous Warpgroup Level Matrix Instructions". Bits 0 to 13 of a matrix
/// descriptor hold its operand's address, in units of 16 bytes.
static void warpgroupProduct(Site &site) {
  if (site.has("fence")) {
    site.emit(Primitive::MmaFence, 0);
    return;
  }
  if (groupOperation(site, InMmaQueue))
    return;
  // A takes four registers or a descriptor. After B come at most five flags.
  bool isAInRegisters = site.firstVectorLength > 1;
  size_t descriptorB = isAInRegisters ? site.firstVectorLength : 1;
  for (size_t index = isAInRegisters ? descriptorB : 0; index <= descriptorB;
       ++index)
    site.emit(
        Primitive::Access, Reads | InMmaQueue | InAsyncProxy | IsUnsized,
        {site.builder.CreateNSWMul(
             site.builder.CreateAnd(site.in(index), 0x3FFF), site.number(16)),
         site.number(0), site.number(0)});
  for (Value *accumulator : site.accumulators)
    site.give(site.emit(Primitive::Accumulate, 0, accumulator));
}

ArrayRef<Row> asyncRows() {
  static constexpr Row rows[] = {
      {"cp", asyncCopy},
      {"mbarrier", phaseBarrier},
      {"wgmma", warpgroupProduct},
  };
  return rows;
}

} // namespace kopt
