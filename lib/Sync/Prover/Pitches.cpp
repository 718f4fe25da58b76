// Decides when to assume that the pitches of a CUDA kernel cover their rows.
#include "Sync/Prover/Pitches.h"

#include "Model/Assumptions.h"
#include "Sync/Prover/ArgumentDependence.h"
#include "Sync/Prover/Conflicts.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instruction.h"

namespace kopt {

using Answer = Solver::Answer;

using Kind = Term::Kind;

/// The summands of an offset that are the same in every thread and iteration.
/// Multiples of its own pitch are left out, since the solver can compare those
/// with the rows of other threads.
static Term stepsOf(const Event &event) {
  Terms pitches = variablesOf(varyingPartOf(event.offset), OnArgument);
  return Linear(event.offset)
      .filter([&](Term part, int64_t) {
        return !part.dependsOn(OnVariables) &&
               !llvm::is_contained(pitches, part);
      })
      .build(*event.offset->pool);
}

static bool isSamePlace(const llvm::DILocation *a, const llvm::DILocation *b) {
  return a && b && a->getLine() == b->getLine() &&
         a->getColumn() == b->getColumn() && a->getFile() == b->getFile();
}

static bool isSameStatement(const Event &a, const Event &b) {
  return isSamePlace(a.instruction->getDebugLoc(),
                     b.instruction->getDebugLoc());
}

/// Whether the same calls also lead to it. Calls of one helper from several
/// lines are no unrolled loop.
static bool isUnrolledCopy(const Event &a, const Event &b) {
  const llvm::DILocation *x = a.instruction->getDebugLoc(),
                         *y = b.instruction->getDebugLoc();
  for (; isSamePlace(x, y); x = x->getInlinedAt(), y = y->getInlinedAt())
    if (!x->getInlinedAt() && !y->getInlinedAt())
      return true;
  return false;
}

/// Whether the launch lets `steps` be far enough apart for a row between each
/// two.
static bool mayBeFarApart(Prover &prover, ArrayRef<Term> steps) {
  constexpr int64_t rowBytes = 1024;
  Terms gaps;
  for (auto [earlier, later] : llvm::zip(steps, steps.drop_front()))
    gaps.push_back(~within(later - earlier, 1 - rowBytes, rowBytes - 1));
  return prover.canHold(allOf(prover.pool, gaps), {}, /*isQuick=*/true) !=
         Answer::No;
}

bool PitchAssumption::separatesCopies(Family first, Family second,
                                      bool isOneBlock) {
  const SyncModel &model = prover.model;
  TermPool &pool = prover.pool;
  const Event &lead = *first[0];
  if (!isAssumedFor(lead.object, isOneBlock))
    return false;
  llvm::MapVector<Term, SmallVector<const Event *, 2>> rows;
  for (const Event *member : llvm::concat<const Event *const>(first, second)) {
    if (member->flags != Writes || !isSameStatement(*member, lead))
      return false;
    rows[stepsOf(*member)].push_back(member);
  }
  // A few stores at runtime distances are as likely to be planes or neighbours,
  // which nothing says are apart.
  constexpr size_t fewestCopies = 4;
  llvm::SetVector<Term> steps;
  for (const Event &event : model.events)
    if (event.object == lead.object && isUnrolledCopy(event, lead))
      steps.insert(stepsOf(event));
  prover.budget.spend(model.events.size());
  if (rows.size() > 1 && (steps.size() < fewestCopies ||
                          !mayBeFarApart(prover, steps.getArrayRef())))
    return false;
  const SymbolicThread &other =
      isOneBlock ? prover.sameBlockThread : prover.otherBlockThread;
  for (Family row : llvm::make_second_range(rows))
    for (auto [index, a] : llvm::enumerate(row))
      for (const Event *b : row.drop_front(index)) {
        // Of the guards, only the bounds of the loop counters are kept.
        Substitution alike;
        for (auto [side, event] : llvm::enumerate(std::array{a, b}))
          for (auto [level, loop] :
               llvm::enumerate(model.loopsAround(*event))) {
            Term counter = model.loops[loop].counter;
            Term &common = commonCounters[{side, level, counter->range.high}];
            if (!common)
              common = pool.variable(*counter->symbol);
            alike.set(side ? other(counter) : counter, common);
          }
        Term difference = alike(a->offset - other(b->offset));
        Terms bounds = conjunctsOf(alike(a->guard & other(b->guard)));
        llvm::erase_if(bounds,
                       [](Term c) { return c->dependence != OnCounter; });
        if (prover.canHold(
                allOf(pool, bounds) & less(difference, other(b->bytes())) &
                    less(difference * -1, a->bytes()) &
                    isInSameRow(difference) &
                    areDifferentAgents(prover, *a, *b, other, isOneBlock),
                difference) != Answer::No)
          return false;
      }
  return rows.size() == 1 ||
         assume(prover.model, Assumption::StepsChangeRow, lead.object->name);
}

/// How many of the pitches in `difference` nothing constrains, as with a
/// tensor's strides, and how many there are. Free ones can keep all rows apart.
static std::pair<size_t, size_t> countFreePitches(const SyncModel &model,
                                                  Term bothRun, Term difference,
                                                  ArrayRef<Term> divisors) {
  llvm::SetVector<Term> pitches;
  for (auto [part, factor] : Linear(difference).parts)
    if (part.is(Kind::Product))
      pitches.insert_range(llvm::make_filter_range(part->operands, isPitch));
  return {llvm::count_if(pitches,
                         [&](Term pitch) {
                           return isFreeArgument(model, bothRun, pitch) &&
                                  !llvm::is_contained(divisors, pitch);
                         }),
          pitches.size()};
}

/// The arguments by which `term` divides an index.
static Terms divisorsIn(Term term) {
  Terms divisors;
  forEachPart(term, OnVariables, [&](Term part) {
    if (part.is(Kind::Div) || part.is(Kind::Mod))
      llvm::append_range(divisors, variablesOf(part->operands[1], OnArgument));
  });
  return divisors;
}

bool PitchAssumption::refutes(const PotentialFault &race, Term bothRun,
                              Term sameRow,
                              llvm::function_ref<bool()> isRefutedInRow) {
  Terms divisors = divisorsIn(race.differences[0]);
  auto [freePitches, allPitches] =
      countFreePitches(prover.model, bothRun, race.differences[0], divisors);
  // A kernel that splits its index by the tensor's extents must itself keep the
  // digits within them.
  if (!divisors.empty() && freePitches == 0)
    return false;
  Term otherStart = (*race.other)(race.second->offset);
  SameRows rows = compareRows(
      prover, {bothRun,
               race.condition,
               prover.pool.number(1),
               {race.differences[0] + otherStart, otherStart},
               {race.first->bytes(), (*race.other)(race.second->bytes())}});
  if (!rows.impliesSameRow || sameRow.isTrue() || !isRefutedInRow())
    return false;
  if (rows.widePitches.empty())
    return true;
  // Arguments that leave a single row avoid the race too, but say nothing of
  // whether the pitch can cover a row.
  if ((!differences.contains(race.differences[0]) && freePitches < allPitches &&
       !dependsOnArguments(prover, bothRun & ~sameRow, race)) ||
      !assume(prover.model, Assumption::PitchCoversRow))
    return false;
  objects[race.other == &prover.sameBlockThread].insert(race.first->object);
  differences.insert(race.differences[0]);
  return true;
}

} // namespace kopt
