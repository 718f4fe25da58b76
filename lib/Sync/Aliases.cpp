// Accesses that may meet though they are not known to be in one object.
#include "RaceChecker.h"

#include "llvm/IR/Argument.h"
#include "llvm/IR/Constant.h"

namespace kopt {

using Answer = Solver::Answer;

bool RaceChecker::mayAlias(const MemoryObject &a, const MemoryObject &b) {
  auto isApart = [](const MemoryObject &object) {
    const auto *parameter =
        llvm::dyn_cast_or_null<llvm::Argument>(object.value);
    return object.space != Space::Global ||
           (parameter && parameter->hasNoAliasAttr());
  };
  return !isApart(a) && !isApart(b) &&
         !(llvm::isa_and_nonnull<llvm::Constant>(a.value) &&
           llvm::isa_and_nonnull<llvm::Constant>(b.value));
}

Term RaceChecker::doOverlap(const Instance &a, const Instance &b) {
  Term difference = a.view(a.event.offset) - b.view(b.event.offset);
  return less(difference, b.view(b.event.bytes())) &
         less(difference * -1, a.view(a.event.bytes()));
}

bool RaceChecker::checkAliases() {
  auto all = byObject.getArrayRef();
  for (auto [index, one] : llvm::enumerate(all))
    for (const auto &other : all.drop_front(index + 1))
      for (const Event *x :
           mayAlias(*one.first, *other.first) ? Family(one.second) : Family())
        for (const Event *y : other.second) {
          if (!((x->flags | y->flags) & Writes) || prover.areParted(*x, *y))
            continue;
          Instance a{*x, prover.self}, b{*y, prover.peer};
          Term isUnordered = ~prover.isOrdered(a, b) & ~prover.isOrdered(b, a);
          // Each thread has one element of both arrays, so arrays that were
          // shifted against each other would already race between blocks.
          if (x->offset == y->offset && x->bytes() == y->bytes() &&
              x->offset.dependsOn(OnBlock))
            isUnordered = isUnordered & doOverlap(a, b);
          if (prover.canHold(a.runs() & b.runs() & isUnordered &
                             areRivals(*x, *y, prover.peer, true)) !=
                  Answer::No &&
              !sink({Doubt::Kind::Race, x, y, Term(), {}, &prover.peer}))
            return false;
        }
  return true;
}

bool RaceChecker::checkUnnamed() {
  for (auto &[object, accesses] : byObject)
    for (const Event *event : accesses) {
      if ((object->base || object->isFamily) && !event->isRemote)
        continue;
      for (auto &[other, others] : byObject)
        for (const Event *second : others) {
          bool mayAlias =
              event->isRemote
                  ? other == object
                  : other != object && (object->space == Space::Generic ||
                                        other->space == object->space);
          if (!mayAlias || !((event->flags | second->flags) & Writes) ||
              (isSettled(*event) && isSettled(*second)))
            continue;
          Doubt doubt{Doubt::Kind::Execution, event, second, event->guard};
          doubt.reason =
              event->isRemote
                  ? "this access to another block's shared memory "
                    "could not be followed"
                  : "which array this address points into is not known";
          return sink(doubt);
        }
    }
  return true;
}

} // namespace kopt
