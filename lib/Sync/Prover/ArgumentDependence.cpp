// Tries a potential race with typical values of the open arguments.
#include "Sync/Prover/ArgumentDependence.h"

#include "Sync/Prover/Concretize.h"
#include "llvm/ADT/MapVector.h"

namespace kopt {

using Answer = Solver::Answer;

using Kind = Term::Kind;

Terms openValuesOf(ArrayRef<Term> terms) {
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

bool isFreeArgument(const SyncModel &model, Term bothRun, Term value) {
  auto factsAbout = [&](Term variable) {
    return llvm::to_vector(llvm::make_filter_range(
        model.facts, [&](Term fact) { return mentions(fact, variable); }));
  };
  auto facts = factsAbout(value);
  if (!value.is(Kind::Apply) || value->dependence != OnArgument ||
      mentions(bothRun, value) || facts.size() > 1)
    return false;
  // The one fact may tie it to a host variable that is as free.
  Terms tied = variablesOf(facts, OnArgument | OnExtent);
  return facts.empty() || (facts[0].is(Kind::Zero) && tied.size() == 2 &&
                           llvm::all_of(tied, [&](Term each) {
                             return each->dependence == OnArgument &&
                                    factsAbout(each).size() == 1;
                           }));
}

/// Whether the two addresses are a free argument apart, as two arrays in one
/// buffer are.
static bool hasFreeOffset(const SyncModel &model, Term bothRun,
                          Term difference) {
  return llvm::any_of(Linear(difference).parts, [&](const auto &part) {
    auto [offset, factor] = part;
    return offset->range.high >= INT32_MAX &&
           isFreeArgument(model, bothRun, offset) &&
           !mentions(difference - offset * factor, offset);
  });
}

bool dependsOnArguments(Prover &prover, Term bothRun,
                        const PotentialFault &race) {
  // Primes, so that no size divides them, and far enough apart that each pitch
  // exceeds whatever is indexed by the ones before.
  constexpr int64_t pitches[] = {100'003, 2'000'000'011, 40'000'000'000'013};
  // The more sizes are multiplied, the smaller each is.
  constexpr int64_t usualByDegree[] = {4099, 4099, 509, 131, 53, 19};
  const int64_t usual =
      usualByDegree[std::min<size_t>(degreeOf(race.condition),
                                     std::size(usualByDegree)) -
                    1];
  const SyncModel &model = prover.model;
  if (hasFreeOffset(model, bothRun, race.differences[0]))
    return true;
  Terms inAddress = openValuesOf(race.differences), freeGrid;
  bool isGuarded = llvm::any_of(inAddress, [&](Term value) {
    return mentions(race.first->guard & race.second->guard, value);
  });
  for (Term extent : model.gridSize)
    if (!extent.constant() && !isGuarded && sourcesOf(model, extent).empty())
      freeGrid.push_back(extent);
  if (inAddress.empty() && freeGrid.empty())
    return false;
  // Where nothing is known of the launch, the caller may tie this many sizes to
  // each other and to the grid in more ways than the trials below cover.
  constexpr size_t manySizes = 5;
  if (inAddress.size() >= manySizes && model.hostVariables.empty() &&
      race.other != &prover.sameBlockThread)
    return true;

  // If the host derives the grid and every argument from one variable, each
  // value of that variable is a real launch, so a race at a typical value is
  // real. A variable that it only passes on, such as a pitch from
  // `cudaMallocPitch`, appears in one fact alone and does not count.
  bool isFromOneHostVariable =
      model.hostVariables.size() == 1 && freeGrid.empty() &&
      llvm::count_if(model.facts,
                     [&](Term fact) {
                       return fact.is(Kind::Zero) &&
                              mentions(fact, model.hostVariables[0]);
                     }) > 1 &&
      llvm::none_of(inAddress, [&](Term value) {
        return sourcesOf(model, value).empty();
      });
  if (Term rest = prover.withAllFacts(race.condition); isFromOneHostVariable)
    for (int64_t size : {usual, usual + 1, usual - 3})
      if (Term sized = rest & equal(model.hostVariables[0], size);
          prover.solver.canHold(sized, race.differences) == Answer::Maybe) {
        std::vector<std::pair<Term, int64_t>> preferred;
        for (Term value : variablesOf(sized, OnArgument | OnExtent))
          preferred.emplace_back(value, prover.solver.valueOf(value));
        if (concretize(prover, sized, race.differences, preferred))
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
  Terms rowPitches;
  for (auto [part, factor] : Linear(race.differences[0]).parts)
    if (part.is(Kind::Product))
      rowPitches.append(part->operands);
  for (unsigned attempt = 0; attempt < general + ownSizes.size(); ++attempt) {
    llvm::MapVector<Term, int64_t> preferred;
    // The amount of a shift is small, unlike a size, unless it makes a pitch.
    constexpr int64_t smallShift = 2, pitchShift = 16;
    forEachPart(whole, OnArgument, [&](Term part) {
      if (part.is(Kind::Pow2) && !part.dependsOn(OnVariables))
        for (Term amount : openValuesOf(part))
          if (!model.loopEndings.contains(amount->symbol))
            preferred.try_emplace(
                amount, attempt == 1 && llvm::is_contained(rowPitches, part)
                            ? pitchShift
                            : smallShift);
    });
    for (auto [index, value] : llvm::enumerate(inAddress)) {
      size_t rank = attempt == 2 ? inAddress.size() - 1 - index : index;
      int64_t wanted = attempt >= general ? ownSizes[attempt - general]
                       : attempt == 0     ? usual
                                          : pitches[std::min<size_t>(rank, 2)];
      for (Term source : sourcesOf(model, value))
        if (llvm::is_contained(model.hostVariables, source))
          preferred.try_emplace(source, wanted);
      preferred.try_emplace(value, wanted);
    }
    for (Term variable : model.hostVariables)
      preferred.try_emplace(variable, usual);
    // If no argument is in the address, only the grid is in question, and the
    // arguments stay open.
    if (inAddress.empty())
      preferred.clear();
    for (Term value : inAddress.empty() ? Terms() : openValuesOf(bothRun))
      preferred.try_emplace(value, usual);
    for (Term extent : freeGrid)
      preferred.try_emplace(extent, 2);
    for (Term extent : model.blockSize)
      preferred.try_emplace(extent, 16);
    Term rest = setting;
    std::optional<Substitution> values =
        concretize(prover, rest, {}, preferred.getArrayRef());
    if (values &&
        prover.solver.canHold((*values)(whole),
                              (*values)(race.differences[0])) == Answer::No)
      return true;
  }
  return false;
}

} // namespace kopt
