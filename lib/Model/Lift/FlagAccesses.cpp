#include "Model/Lift/FlagAccesses.h"

#include "Model/Normalize/Steps.h"
#include "llvm/IR/Instruction.h"

namespace kopt::lift {

static bool isOnlyBesideFlag(const Event &event) {
  return event.instruction->hasMetadata(besideFlagMetadata);
}

/// Whether `event`, at `offset`, has a byte in common with `other`.
static Term overlaps(const Event &event, Term offset, const Event &other) {
  Term distance = offset - other.offset;
  return less(distance, other.bytes()) & less(distance * -1, event.bytes());
}

namespace {

class FlagNarrower {
public:
  FlagNarrower(SyncModel &model, KnownLaunch &launch)
      : model(model), launch(launch) {
    for (Event &event : model.events) {
      if (event.kind != Primitive::Access || !event.has(IsAtomic))
        continue;
      if (isOnlyBesideFlag(event))
        candidates.push_back(&event);
      else if (isPoll(event))
        flags[event.object].push_back(&event);
    }
    llvm::DenseSet<Term> renamed;
    auto rename = [&](ArrayRef<Term> variables) {
      for (Term variable : variables)
        if (renamed.insert(variable).second)
          inOther.set(variable, model.pool.variable(*variable->symbol));
    };
    rename(model.threadVariables);
    rename(model.blockVariables);
    for (const Event *event : candidates)
      rename(variablesOf({event->offset, event->guard}));
  }

  void run() {
    for (Event *event : candidates)
      if (readsData(*event) || !mayTouchFlag(*event))
        event->flags &= ~IsAtomic;
    for (Event *event : candidates)
      if (llvm::any_of(candidates, [&](const Event *other) {
            return storeToSameData(*event, *other);
          }))
        event->flags &= ~IsAtomic;
  }

private:
  bool isPoll(const Event &event) const {
    return !event.has(Writes) ||
           (event.loop >= 0 && event.result &&
            mentions(model.loops[event.loop].continues, event.result));
  }

  /// In `v[63 - t]` only one thread reads the flag, and the others read data.
  bool readsData(const Event &event) {
    return !event.has(Writes) && event.offset.dependsOn(OnVariables | OnData) &&
           llvm::none_of(flags[event.object], [&](const Event *flag) {
             return flag->offset == event.offset;
           });
  }

  bool mayTouchFlag(const Event &event) {
    Terms ways;
    for (const Event *flag : flags[event.object])
      ways.push_back(flag->guard &
                     overlaps(event, inOther(event.offset), *flag));
    return launch.canHold(inOther(event.guard) & anyOf(model.pool, ways));
  }

  /// Whether two threads may store to one element that is no flag, with stores
  /// that are both still atomic. `v[t / 2]` sets the flag `v[0]`, but that does
  /// not make it right for two threads to write `v[1]`.
  bool storeToSameData(const Event &event, const Event &other) {
    if (event.object != other.object || !event.has(Writes) ||
        !other.has(Writes) || !event.has(IsAtomic) || !other.has(IsAtomic))
      return false;
    Term offset = inOther(event.offset);
    Term isSameBlock = model.pool.number(1);
    for (Term id : model.blockVariables)
      isSameBlock = isSameBlock & equal(id, inOther(id));
    Term isOtherThread =
        ~equal(inOther(model.threadNumber), model.threadNumber);
    Term areTwo = event.object->space == Space::Shared
                      ? isSameBlock & isOtherThread
                      : ~isSameBlock | isOtherThread;
    Term collide = inOther(event.guard) & other.guard &
                   overlaps(event, offset, other) & areTwo;
    for (const Event *flag : flags[event.object]) {
      // Where each thread polls an element of its own, any may be a flag.
      if (flag->offset.dependsOn(OnVariables | OnData))
        return false;
      collide = collide & ~overlaps(other, other.offset, *flag);
    }
    return launch.canHold(collide);
  }

  SyncModel &model;
  KnownLaunch &launch;
  /// Two accesses are by any two threads, in any iterations. This gives the
  /// variables of the second.
  Substitution inOther;
  llvm::DenseMap<const MemoryObject *, SmallVector<const Event *>> flags;
  SmallVector<Event *> candidates;
};

} // namespace

void narrowFlagAccesses(SyncModel &model, KnownLaunch &launch) {
  FlagNarrower(model, launch).run();
}

} // namespace kopt::lift
