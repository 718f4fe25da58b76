// Finds the accesses that may be flags, and the global accesses around them.
#include "Sync/Repair/OutsideOrder.h"

#include "Semantics/PrimitiveKinds.h"
#include "Semantics/Textures.h"
#include "Sync/Repair/FaultKeys.h"
#include "llvm/IR/InstIterator.h"

namespace kopt {

static bool isTensorCopy(const Event &event) {
  return event.kind == Primitive::Access && event.has(IsUnsized) &&
         !readsMatrix(event.flags);
}

/// The event of a tensor copy is its shared side, and stands for both here.
static bool isGlobalAccess(const Event &event) {
  return event.kind == Primitive::Access && !event.guard.isFalse() &&
         (event.object->space != Space::Shared || isTensorCopy(event));
}

/// Whether one execution of `a` can come before one of `b`.
static bool mayPrecede(const SyncModel &model, const Event &a, const Event &b) {
  return a.position < b.position ||
         commonDepth(model.loopsAround(a), model.loopsAround(b)) > 0;
}

/// The symbols of the values that decide a branch or a loop.
static llvm::DenseSet<const Symbol *> findTested(const SyncModel &model) {
  Terms conditions;
  for (const Event &event : model.events)
    conditions.push_back(event.guard);
  for (const LoopModel &loop : model.loops)
    conditions.push_back(loop.continues);
  llvm::DenseSet<const Symbol *> tested;
  forEachPart(conditions, OnData,
              [&](Term part) { tested.insert(part->symbol); });
  return tested;
}

/// Whether a fence of at least the device's scope may run next to `access`, on
/// the side on which it makes that an acquire or a release.
static bool isFenced(const Prover &prover, const Event &access, bool acquires) {
  return llvm::any_of(prover.flags.fences, [&](const Event *fence) {
    return includes(fence->scope, Scope::Device) &&
           (acquires ? mayPrecede(prover.model, access, *fence)
                     : mayPrecede(prover.model, *fence, access));
  });
}

static bool mayAcquire(const Prover &prover, const Event &read,
                       const llvm::DenseSet<const Symbol *> &tested) {
  // The threads that skip `griddepcontrol.wait` rely on those that run it.
  if (read.kind == Primitive::GridWait)
    return !read.has(OnlyArrives) && read.guard.dependsOn(OnThread);
  if (isTensorCopy(read) || !read.has(Reads) ||
      !read.has(IsAtomic | IsVolatile))
    return false;
  bool isTested = false;
  if (read.result)
    forEachPart(read.result, OnData, [&](Term part) {
      isTested |= part->symbol && tested.contains(part->symbol);
    });
  return isTested || read.has(Acquires) ||
         isFenced(prover, read, /*acquires=*/true);
}

/// An atomic addition is mostly a sum or a histogram, which nobody waits for.
/// It counts as a flag if only some threads make it, and it adds no data.
static bool mayRelease(const Prover &prover, const Event &write) {
  if (!write.has(Writes) || isTensorCopy(write))
    return false;
  if (write.has(Releases) || isFenced(prover, write, /*acquires=*/false))
    return true;
  if (!write.has(IsAtomic | IsVolatile))
    return false;
  Term operand = write.increment ? write.increment : write.value();
  return !write.has(Reads) ||
         (write.guard.dependsOn(OnThread) && !operand.dependsOn(OnData) &&
          !write.offset.dependsOn(OnData));
}

/// Whether `second` may use global memory that `first` has written, where one
/// of the two goes through a tensor map, which hides the address. That takes a
/// wait for the tensor store's writes, or a proxy fence for the ordinary write.
static bool mayPassThroughTensorMap(const SyncModel &model, const Event &first,
                                    const Event &second) {
  bool isTensorStore = isTensorCopy(first) && first.has(InBulkQueue),
       isPlainWrite = !isTensorCopy(first) && first.has(Writes);
  if (&first == &second || !mayPrecede(model, first, second) ||
      !(isTensorStore || (isPlainWrite && isTensorCopy(second))) ||
      (first.guard == second.guard && model.soleThreadOf(first.guard)))
    return false;
  return llvm::any_of(model.events, [&](const Event &event) {
    return (isTensorStore ? event.kind == Primitive::WaitGroups &&
                                event.has(InBulkQueue) && !event.has(OnlyReads)
                          : isProxyFenceFor(event, first)) &&
           mayPrecede(model, first, event) && mayPrecede(model, event, second);
  });
}

std::set<std::string> keysOfOutsideOrder(const Prover &prover,
                                         const BarrierOrder &barriers) {
  const SyncModel &model = prover.model;
  llvm::DenseSet<const Symbol *> tested = findTested(model);
  auto accesses = llvm::make_filter_range(model.events, isGlobalAccess);
  std::set<std::string> keys;
  auto addPair = [&](const Event &first, const Event &second) {
    PotentialFault pair{PotentialFault::Kind::Race, &first, &second};
    pair.other = &prover.sameBlockThread;
    prover.budget.spend(model.events.size());
    keys.insert("outside " + keyOf(prover, pair, /*includesBarriers=*/true));
  };
  if (llvm::any_of(model.events, isTensorCopy))
    for (const Event &first : accesses)
      for (const Event &second : accesses) {
        prover.budget.spend(1);
        if (!prover.budget.isSpent() &&
            mayPassThroughTensorMap(model, first, second))
          addPair(first, second);
      }
  bool hasFlag = false,
       fetchesTexture =
           llvm::any_of(llvm::instructions(model.kernel), isTextureFetch);
  for (const Event &flag : model.events) {
    if (!isGlobalAccess(flag) && flag.kind != Primitive::GridWait)
      continue;
    bool acquires = mayAcquire(prover, flag, tested),
         releases = mayRelease(prover, flag);
    if (!acquires && !releases)
      continue;
    hasFlag = true;
    if (acquires && fetchesTexture)
      keys.insert(
          "outside, with barriers before a texture fetch: " +
          std::to_string(llvm::count_if(model.events, [&](const Event &event) {
            return isBarrier(event.kind) &&
                   event.kind != Primitive::WarpBarrier &&
                   mayPrecede(model, flag, event);
          })));
    for (const Event &other : accesses) {
      prover.budget.spend(1);
      if (&other == &flag || barriers.alwaysSeparates(flag, other) ||
          !((acquires && mayPrecede(model, flag, other)) ||
            (releases && mayPrecede(model, other, flag))))
        continue;
      addPair(flag, other);
    }
    if (prover.budget.isSpent())
      break;
  }
  // A barrier across blocks extends the flag's order to the other blocks, which
  // a block barrier in its place would not.
  if (hasFlag)
    keys.insert(
        "outside, with wide barriers: " +
        std::to_string(llvm::count_if(model.events, [](const Event &event) {
          return event.kind == Primitive::ClusterWait ||
                 event.kind == Primitive::GridBarrier;
        })));
  return keys;
}

} // namespace kopt
