// Checks accesses whose objects may overlap.
#include "Sync/Prover/Aliases.h"

#include "Sync/Prover/AccessFamilies.h"
#include "llvm/IR/Argument.h"
#include "llvm/IR/Constant.h"

namespace kopt {

using Answer = Solver::Answer;

static bool mayAlias(const MemoryObject &a, const MemoryObject &b) {
  auto isDistinct = [](const MemoryObject &object) {
    const auto *parameter =
        llvm::dyn_cast_or_null<llvm::Argument>(object.value);
    return object.space != Space::Global ||
           (parameter && parameter->hasNoAliasAttr());
  };
  return !isDistinct(a) && !isDistinct(b) &&
         !(llvm::isa_and_nonnull<llvm::Constant>(a.value) &&
           llvm::isa_and_nonnull<llvm::Constant>(b.value));
}

static Term doOverlap(const EventInstance &a, const EventInstance &b) {
  Term difference = a.thread(a.event.offset) - b.thread(b.event.offset);
  return less(difference, b.thread(b.event.bytes())) &
         less(difference * -1, a.thread(a.event.bytes()));
}

bool checkAliasedArguments(Prover &prover, const BarrierOrder &barriers,
                           const AccessesByObject &byObject,
                           PotentialFaultSink sink) {
  auto all = byObject.getArrayRef();
  for (auto [index, one] : llvm::enumerate(all))
    for (const auto &other : all.drop_front(index + 1))
      for (const Event *x :
           mayAlias(*one.first, *other.first) ? Family(one.second) : Family())
        for (const Event *y : other.second) {
          if (!((x->flags | y->flags) & Writes) ||
              barriers.alwaysSeparates(*x, *y))
            continue;
          EventInstance a{*x, prover.self}, b{*y, prover.sameBlockThread};
          Term isUnordered =
              ~barriers.isOrdered(a, b) & ~barriers.isOrdered(b, a);
          // Both arrays are indexed by the same global index. If one were a
          // shifted view of the other, different blocks would race, which no
          // barrier prevents. So only an exact alias matters here.
          if (x->offset == y->offset && x->bytes() == y->bytes() &&
              x->offset.dependsOn(OnBlock))
            isUnordered = isUnordered & doOverlap(a, b);
          if (prover.canHold(
                  a.runs() & b.runs() & isUnordered &
                  areDifferentAgents(prover, *x, *y, prover.sameBlockThread,
                                     /*isOneBlock=*/true)) != Answer::No &&
              !sink({PotentialFault::Kind::Race,
                     x,
                     y,
                     Term(),
                     {},
                     &prover.sameBlockThread}))
            return false;
        }
  return true;
}

/// A race between `x`, whose object is not known, and `y`, wherever they point.
/// Nothing if they are ordered.
static std::optional<PotentialFault>
findUnorderedPair(Prover &prover, const BarrierOrder &barriers, const Event &x,
                  const Event &y) {
  const SyncModel &model = prover.model;
  bool isShared = y.object->space == Space::Shared;
  PotentialFault fault{PotentialFault::Kind::Race, &x, &y};
  fault.reason = "which array this address points into is not known";
  // In shared memory, any fault that a replay shows will do as a witness.
  if (isShared)
    fault.kind = PotentialFault::Kind::Execution;
  for (bool isOneBlock : {true, false}) {
    if (isOneBlock ? barriers.alwaysSeparates(x, y)
                   : model.blockVariables.empty() ||
                         (isShared && model.clusterSize.count() == 1))
      continue;
    fault.other =
        isOneBlock ? &prover.sameBlockThread : &prover.otherBlockThread;
    EventInstance a{x, prover.self}, b{y, *fault.other};
    fault.condition =
        a.runs() & b.runs() & ~barriers.isOrdered(a, b) &
        ~barriers.isOrdered(b, a) &
        areDifferentAgents(prover, x, y, *fault.other, isOneBlock);
    if (prover.budget.isSpent() ||
        prover.canHold(fault.condition) != Answer::No)
      return fault;
  }
  return std::nullopt;
}

bool checkUnresolvedAddresses(
    Prover &prover, const BarrierOrder &barriers,
    const AccessesByObject &byObject, bool listsAll,
    llvm::function_ref<bool(const Event &, const Event &)> isSettled,
    PotentialFaultSink sink) {
  for (const auto &[object, accesses] : byObject)
    for (const Event *event : accesses) {
      if ((object->base || object->isFamily) && !event->isRemote)
        continue;
      for (const auto &[other, others] : byObject)
        for (const Event *second : others) {
          bool mayAlias =
              event->isRemote
                  ? other == object
                  : other != object && (object->space == Space::Generic ||
                                        other->space == object->space);
          if (!mayAlias || !((event->flags | second->flags) & Writes) ||
              isSettled(*event, *second))
            continue;
          if (event->isRemote) {
            PotentialFault fault{PotentialFault::Kind::Execution, event, second,
                                 event->guard};
            fault.reason = "this access to another block's shared memory could "
                           "not be followed";
            return sink(fault);
          }
          prover.budget.spend(1);
          std::optional<PotentialFault> fault =
              findUnorderedPair(prover, barriers, *event, *second);
          if (!fault)
            continue;
          bool goesOn = sink(*fault);
          if (!goesOn || !listsAll || prover.budget.isSpent())
            return goesOn;
        }
    }
  return true;
}

} // namespace kopt
