// The wording of a race that stays unknown.
#include "Sync/Prover/RaceReasons.h"

#include "Sync/Prover/ArgumentDependence.h"

namespace kopt {

using Answer = Solver::Answer;

/// Whether the reader has itself stored the value that the other thread stores,
/// as in `limit = n; x = limit;`, so that it can read no other.
static bool readsOwnValue(Prover &prover, const PotentialFault &race) {
  const Event &write = *race.first, &read = *race.second;
  if (write.has(Reads) || read.has(Writes) ||
      ((write.flags | read.flags) & (InAnyQueue | IsNonCoherent)) ||
      write.position > read.position)
    return false;
  const SymbolicThread &other = *race.other;
  return prover.canHold(race.condition &
                            ~(other(write.guard) &
                              equal(write.offset, other(write.offset)) &
                              equal(write.value(), other(write.value()))),
                        race.differences, /*isQuick=*/true) == Answer::No;
}

void explainRace(Prover &prover, PotentialFault &race, Term bothRun,
                 Answer answer) {
  const Event &a = *race.first, &b = *race.second;
  std::string name = "'" + a.object->name + "'";
  if (readsOwnValue(prover, race)) {
    race.condition = Term();
    race.reason =
        "threads store one value in " + name +
        " and read it back with no barrier, which is harmless but not ordered";
  } else if (prover.budget.withPart(4, [&] {
               bool depends = dependsOnArguments(prover, bothRun, race);
               race.needsUsualSizes = prover.budget.isSpent();
               return depends;
             })) {
    race.needsCertainArguments = true;
    race.reason = "whether threads meet in " + name +
                  " depends on the arguments or the grid";
    race.remedy =
        "--assume with a fact that relates them, or --grid, would settle it";
  } else if (a.offset.dependsOn(OnData) || b.offset.dependsOn(OnData)) {
    race.reason =
        "an index into " + name +
        " depends on values in memory, or on arithmetic that is not modelled";
    race.remedy =
        "--assume='distinct(NAME)' says that the elements of an index array "
        "differ";
  } else if (a.guard.dependsOn(OnData) || b.guard.dependsOn(OnData)) {
    race.reason =
        "whether threads meet in " + name + " depends on values in memory";
  } else {
    race.reason =
        "accesses to " + name +
        (answer == Answer::GaveUp
             ? " are too hard for the solver"
             : " could not be told apart, though no replay shows a race");
  }
}

} // namespace kopt
