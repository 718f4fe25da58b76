// Choosing values for what a launch leaves open, and telling a race that the
// kernel has from one that only odd arguments would give it.
#include "Prover.h"

#include "llvm/ADT/MapVector.h"

namespace kopt {

using Answer = Solver::Answer;
using Kind = Term::Kind;

std::optional<Substitution>
pinVariables(Prover &prover, Term &condition, ArrayRef<Term> differences,
             ArrayRef<std::pair<Term, int64_t>> wishes) {
  Substitution pinned;
  Terms left(differences);
  auto tryValue = [&](Term variable, int64_t value) {
    Substitution one;
    one.set(variable, variable.number(value));
    Terms moved;
    for (Term difference : left)
      moved.push_back(one(difference));
    Term rest = one(condition);
    if (rest != condition &&
        prover.solver.canHold(rest, moved, /*isQuick=*/true) != Answer::Maybe)
      return false;
    pinned.set(variable, variable.number(value));
    condition = rest;
    left = moved;
    return true;
  };
  for (auto [variable, wish] : wishes) {
    if (variable.constant() || pinned(variable).constant())
      continue;
    bool isPinned = tryValue(variable, wish);
    for (Interval range : {Interval{1, 8},
                           {1, 128},
                           {1, 2048},
                           {1, 1 << 16},
                           {1, 1 << 24},
                           {0, INT64_MAX - 1},
                           {-(1 << 24), 0}}) {
      if (isPinned)
        break;
      // Only the last resort may be far below a large wish.
      if (wish > range.high && range.low == 1)
        continue;
      isPinned =
          prover.solver.canHold(condition & ~less(variable, range.low) &
                                    (range.high < INT32_MAX
                                         ? lessEqual(variable, range.high)
                                         : variable.number(1)),
                                left) == Answer::Maybe &&
          tryValue(variable, prover.solver.valueOf(variable));
    }
    if (!isPinned)
      return std::nullopt;
  }
  return pinned;
}

/// The arguments, and the values in memory that all threads read, in `terms`.
static Terms openValuesOf(ArrayRef<Term> terms) {
  Terms found;
  forEachPart(terms, OnArgument | OnData, [&](Term part) {
    if (part.is(Kind::Apply) && !part.dependsOn(OnVariables) &&
        (part->symbol->dependence & OnData || part->operands.empty()))
      found.push_back(part);
  });
  return found;
}

/// The host's variables that `value` is made of, if a fact says.
static Terms sourcesOf(const SyncModel &model, Term value) {
  for (Term fact : model.facts)
    if (fact.is(Kind::Zero) && mentions(fact, value))
      return variablesOf(fact, OnArgument);
  return {};
}

bool dependsOnArguments(Prover &prover, Term bothRun, const Doubt &race) {
  // Primes, so that no size divides them, and far enough apart that each pitch
  // exceeds whatever is indexed by the ones before.
  constexpr int64_t usual = 4099,
                    pitches[] = {100'003, 2'000'000'011, 40'000'000'000'013};
  const SyncModel &model = prover.model;
  Terms inAddress = openValuesOf(race.differences), freeGrid;
  bool isGuarded = llvm::any_of(inAddress, [&](Term value) {
    return mentions(race.first->guard & race.second->guard, value);
  });
  for (Term extent : model.gridSize)
    if (!extent.constant() && !isGuarded && sourcesOf(model, extent).empty())
      freeGrid.push_back(extent);
  if (inAddress.empty() && freeGrid.empty())
    return false;

  // If the host derives all from one number, every value of it is a real
  // launch. A number that it only passes on, as from `cudaMallocPitch`, says
  // nothing.
  bool isOneNumber =
      model.hostVariables.size() == 1 && freeGrid.empty() &&
      llvm::count_if(model.facts,
                     [&](Term fact) {
                       return fact.is(Kind::Zero) &&
                              mentions(fact, model.hostVariables[0]);
                     }) > 1 &&
      llvm::none_of(inAddress, [&](Term value) {
        return sourcesOf(model, value).empty();
      });
  if (Term rest = prover.withAllFacts(race.condition); isOneNumber)
    for (int64_t size : {usual, usual + 1, usual - 3})
      if (Term sized = rest & equal(model.hostVariables[0], size);
          prover.solver.canHold(sized, race.differences) == Answer::Maybe) {
        std::vector<std::pair<Term, int64_t>> wishes;
        for (Term value : variablesOf(sized, OnArgument | OnExtent))
          wishes.emplace_back(value, prover.solver.valueOf(value));
        if (pinVariables(prover, sized, race.differences, wishes))
          return false;
      }

  Term setting = prover.withAllFacts(bothRun),
       whole = prover.withAllFacts(race.condition);
  // An argument is also often the block's size, or twice that.
  SmallVector<int64_t, 2> ownSizes;
  if (std::optional<Dim3> block = model.constantBlock();
      block && !inAddress.empty())
    ownSizes = {block->count(), 2 * block->count()};
  size_t general = std::min<size_t>(inAddress.size(), 2) + 1;
  for (unsigned attempt = 0; attempt < general + ownSizes.size(); ++attempt) {
    llvm::MapVector<Term, int64_t> wishes;
    // A shift's amount is no size.
    forEachPart(whole, OnArgument, [&](Term part) {
      if (part.is(Kind::Pow2) && !part.dependsOn(OnVariables))
        for (Term amount : openValuesOf(part))
          if (!model.loopEndings.contains(amount->symbol))
            wishes.try_emplace(amount, 2);
    });
    for (auto [index, value] : llvm::enumerate(inAddress)) {
      size_t rank = attempt == 2 ? inAddress.size() - 1 - index : index;
      int64_t wish = attempt >= general ? ownSizes[attempt - general]
                     : attempt == 0     ? usual
                                        : pitches[std::min<size_t>(rank, 2)];
      for (Term source : sourcesOf(model, value))
        if (llvm::is_contained(model.hostVariables, source))
          wishes.try_emplace(source, wish);
      wishes.try_emplace(value, wish);
    }
    for (Term variable : model.hostVariables)
      wishes.try_emplace(variable, usual);
    // With no argument in the address, the race need only exist for some.
    if (inAddress.empty())
      wishes.clear();
    for (Term value : inAddress.empty() ? Terms() : openValuesOf(bothRun))
      wishes.try_emplace(value, usual);
    for (Term extent : freeGrid)
      wishes.try_emplace(extent, 2);
    for (Term extent : model.blockSize)
      wishes.try_emplace(extent, 16);
    Term rest = setting;
    std::optional<Substitution> values =
        pinVariables(prover, rest, {}, wishes.getArrayRef());
    if (values &&
        prover.solver.canHold((*values)(whole),
                              (*values)(race.differences[0])) == Answer::No)
      return true;
  }
  return false;
}

} // namespace kopt
