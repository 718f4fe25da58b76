#include "Sync/Replay/Confirm.h"

#include "Sync/Replay/EndlessWait.h"
#include "Sync/Replay/InputDependence.h"
#include "Sync/Replay/Replayer.h"

namespace kopt {

/// The values that integer arguments are tried with. The larger two let a loop
/// over tiles make several iterations.
static constexpr int64_t smallArgument = 1, mediumArgument = 19,
                         largeArgument = 1200;

/// Whether the fault occurs with `contents`. Nothing if it does not, but they
/// are not valid input for the kernel, and so say nothing either way.
static std::optional<bool> occursWith(Prover &prover,
                                      const PotentialFault &fault,
                                      const Scenario &scenario,
                                      Contents contents) {
  // An acquire may order two accesses in one schedule and not in its reverse.
  for (bool isReversed : {false, true}) {
    Replayer replayer(prover, fault, scenario);
    if (isReversed) {
      replayer.reverseSchedule();
      replayer.ignoreFirstThreads();
    }
    Replayer::Result result = replayer.run(contents);
    if (result.hasOccurred)
      return true;
    if (result.isInvalid)
      return std::nullopt;
  }
  return false;
}

/// Whether a fault that has shown with the contents `shown` occurs with all
/// other valid ones, of which there must be one at least.
static bool persists(Prover &prover, const PotentialFault &fault,
                     const Witness &witness, Contents shown) {
  bool hasOccurredAgain = false;
  for (Contents contents : {Contents::Ascending, Contents::Random,
                            Contents::Spread, Contents::Zeros}) {
    // With zeros all threads branch alike, so no divergence could show.
    if (contents == shown ||
        (contents == Contents::Zeros && !isBetweenAccesses(witness.hazard)))
      continue;
    std::optional<bool> occurs =
        occursWith(prover, fault, witness.scenario, contents);
    if (occurs == false)
      return false;
    hasOccurredAgain |= occurs.has_value();
  }
  return hasOccurredAgain;
}

/// Whether the order of two accesses may depend on which thread runs first.
static bool mayAcquire(const SyncModel &model) {
  return llvm::any_of(model.events,
                      [](const Event &event) { return event.has(Acquires); });
}

/// Whether the fault is at an mbarrier operation that its phase does not count.
static bool extendsPhase(const PotentialFault &fault) {
  const Event *event = fault.first;
  return fault.kind == PotentialFault::Kind::Execution && event &&
         (event->has(IsExtra) || (event->kind == Primitive::MbarrierArrive &&
                                  event->operands[1].isFalse()));
}

/// A witness of `fault` in `scenario`. `needsContents` says that it rests on
/// made-up contents, whatever further replays would show.
static std::optional<Witness> replay(Prover &prover,
                                     const PotentialFault &fault,
                                     const Scenario &scenario,
                                     bool needsContents) {
  Replayer replayer(prover, fault, scenario);
  Contents shown = Contents::Random;
  std::optional<Witness> witness = replayer.run(shown).witness;
  if (!witness) {
    replayer.reverseSchedule();
    shown = Contents::Ascending;
    witness = replayer.run(shown).witness;
  }
  // An acquire whose result is not tested orders the accesses only if the
  // releasing thread happens to run first.
  if (!witness && mayAcquire(prover.model)) {
    replayer.swapFirstThreads();
    witness = replayer.run(shown).witness;
  }
  // A phase ends too early only if the thread that extends it comes last.
  for (bool isReversed : {true, false}) {
    if (witness || !extendsPhase(fault))
      break;
    Replayer inOrder(prover, fault, scenario);
    inOrder.ignoreFirstThreads();
    inOrder.keepOrderAtBarriers();
    if (isReversed)
      inOrder.reverseSchedule();
    witness = inOrder.run(shown).witness;
  }
  // The code that handles invalid input may not have run yet.
  bool isRace = fault.kind == PotentialFault::Kind::Race;
  for (Contents contents : {Contents::Negative, Contents::Spread,
                            Contents::Compared, Contents::Few})
    if (!witness && isRace && mayDataAffectRace(prover.model, fault))
      witness = replayer.run(shown = contents).witness;
  if (!witness)
    return std::nullopt;
  witness->needsArguments = fault.needsCertainArguments;
  witness->needsContents =
      needsContents ||
      (mayDependOnContents(prover.model, fault, witness->hazard) &&
       (witness->needsArguments || !persists(prover, fault, *witness, shown)));
  if (!witness->isCertain())
    return isRace ? witness : std::nullopt;
  if (witness->hazard.kind == Hazard::Kind::Race && prover.hasSignals()) {
    replayer.assumeFences();
    Replayer::Result fenced = replayer.run(shown);
    witness->lacksFence = !fenced.hasOccurred && fenced.isFinished;
  }
  return witness;
}

std::optional<Witness> confirm(Prover &prover, const PotentialFault &fault,
                               bool isThorough, bool allowsPossible) {
  assert(fault.condition && "a fault with no condition is not for replay");
  if (fault.kind == PotentialFault::Kind::EndlessWait)
    return confirmEndlessWait(prover, fault);
  bool needsContents = needsRealInput(prover.model, fault);
  bool isAtMostPossible = needsContents || fault.needsCertainArguments;
  if (isAtMostPossible && !allowsPossible)
    return std::nullopt;
  std::optional<Witness> possible;
  // Looks for `fault` in a launch that satisfies the condition of `goal`.
  auto attempt = [&](const PotentialFault &goal,
                     int64_t preferredArgument) -> std::optional<Witness> {
    if (possible && isAtMostPossible)
      return std::nullopt;
    std::optional<Scenario> scenario = prover.budget.withPart(
        /*divisor=*/4,
        [&] { return findScenario(prover, goal, preferredArgument); });
    if (!scenario)
      return std::nullopt;
    // A mere warning must leave enough of the budget for the other faults.
    std::optional<Witness> found =
        prover.budget.withPart(/*divisor=*/isAtMostPossible ? 16 : 1, [&] {
          return replay(prover, fault, *scenario, needsContents);
        });
    if (!found || found->isCertain())
      return found;
    if (!possible && allowsPossible)
      possible = std::move(found);
    return std::nullopt;
  };
  bool isRace = fault.kind == PotentialFault::Kind::Race;
  std::optional<Witness> witness;
  if (!fault.needsUsualSizes || isAtMostPossible) {
    witness = attempt(fault, smallArgument);
    // With tiny arrays, some of the contents may not reach the race.
    if (!witness && isThorough && isRace)
      witness = attempt(fault, largeArgument);
  }
  // A short run of the model stands for longer ones. The host may never launch
  // the short one, so its condition is dropped.
  PotentialFault anyLaunch{fault.kind, fault.first, /*second=*/nullptr,
                           prover.pool.number(1)};
  for (int64_t argument : {smallArgument, mediumArgument, largeArgument})
    if (!witness && fault.kind == PotentialFault::Kind::Execution)
      witness = attempt(anyLaunch, argument);
  // As a last resort, try arguments of one and of two times the block's size. A
  // race that shows with both is not an accident of one value.
  if (std::optional<Dim3> block = prover.model.constantBlock();
      !witness && isThorough && block && isRace &&
      fault.other == &prover.sameBlockThread &&
      attempt(anyLaunch, block->count()))
    witness = attempt(anyLaunch, 2 * block->count());
  return witness ? witness : possible;
}

bool isPlausibleLaunch(Prover &prover) {
  // Large enough for every thread of a block to pass a test such as `i < n`.
  constexpr int64_t preferredArgument = 2048;
  PotentialFault anyLaunch{PotentialFault::Kind::Mask, /*first=*/nullptr,
                           /*second=*/nullptr, prover.pool.number(1)};
  std::optional<Scenario> scenario =
      findScenario(prover, anyLaunch, preferredArgument);
  if (!scenario)
    return false;
  // What makes a launch implausible shows early, and nested loops over such
  // arguments could take the whole budget.
  Replayer::Result result = prover.budget.withPart(/*divisor=*/64, [&] {
    return Replayer(prover, anyLaunch, *scenario).run(Contents::Zeros);
  });
  return !result.isInvalid &&
         !(result.isFinished && result.readsUnwrittenShared);
}

} // namespace kopt
