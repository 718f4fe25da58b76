// The standing assumption that a runtime pitch covers the index added to it.
#include "RaceChecker.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instruction.h"

namespace kopt {

using Answer = Solver::Answer;
using Kind = Term::Kind;

static bool isPitch(Term factor) {
  return !factor.dependsOn(OnVariables) &&
         factor.dependsOn(OnArgument | OnData);
}

Term isInSameRow(Term difference) {
  TermPool &pool = *difference->pool;
  Linear sum(difference);
  llvm::MapVector<Term, unsigned> uses;
  for (Term part : llvm::make_first_range(sum.parts))
    if (part.is(Kind::Product))
      for (Term factor : llvm::make_filter_range(part->operands, isPitch))
        ++uses[factor];
  if (uses.empty())
    return pool.number(1);
  Term pitch = llvm::max_element(uses, llvm::less_second())->first;
  Term row = pool.number(0);
  for (auto [part, coefficient] : sum.parts) {
    if (!part.is(Kind::Product) || !llvm::is_contained(part->operands, pitch))
      continue;
    Terms factors(ArrayRef(part->operands));
    *llvm::find(factors, pitch) = pool.number(1);
    row = row + rebuild(part, factors) * coefficient;
    difference = difference - part * coefficient;
  }
  auto [lead, unit] = Linear(pitch).parts[0];
  int64_t whole = sum.coefficientOf(lead) / unit;
  row = row + whole;
  return equal(row, 0) & isInSameRow(row) &
         isInSameRow(difference - pitch * whole);
}

Term RaceChecker::stepsOf(const Event &event) {
  return Linear(event.offset)
      .filter([](Term part, int64_t) { return !part.dependsOn(OnVariables); })
      .build(*event.offset->pool);
}

bool RaceChecker::areInOwnRows(Family first, Family second, bool isOneBlock) {
  const Event &lead = *first[0];
  if (!pitched.contains(lead.object))
    return false;
  llvm::MapVector<Term, SmallVector<const Event *, 2>> rows;
  for (const Event *member : llvm::concat<const Event *const>(first, second)) {
    if (member->flags != Writes || !isSameStatement(*member, lead))
      return false;
    rows[stepsOf(*member)].push_back(member);
  }
  const View &other = isOneBlock ? prover.peer : prover.stranger;
  for (Family row : llvm::make_second_range(rows))
    for (auto [index, a] : llvm::enumerate(row))
      for (const Event *b : row.drop_front(index)) {
        // Only the bounds of their loops are needed, so most questions
        // repeat.
        Substitution alike;
        for (auto [side, event] : llvm::enumerate(std::array{a, b}))
          for (auto [level, loop] :
               llvm::enumerate(model.loopsAround(*event))) {
            Term counter = model.loops[loop].counter;
            Term &standIn = standIns[{side, level, counter->range.high}];
            if (!standIn)
              standIn = pool.variable(*counter->symbol);
            alike.set(side ? other(counter) : counter, standIn);
          }
        Term difference = alike(a->offset - other(b->offset));
        Terms bounds = conjunctsOf(alike(a->guard & other(b->guard)));
        llvm::erase_if(bounds,
                       [](Term c) { return c->dependence != OnCounter; });
        if (prover.canHold(allOf(pool, bounds) &
                               less(difference, other(b->bytes())) &
                               less(difference * -1, a->bytes()) &
                               isInSameRow(difference) &
                               areRivals(*a, *b, other, isOneBlock),
                           difference) != Answer::No)
          return false;
      }
  return true;
}

bool RaceChecker::isSameStatement(const Event &a, const Event &b) {
  const llvm::DebugLoc &x = a.instruction->getDebugLoc(),
                       &y = b.instruction->getDebugLoc();
  return x && y && x.getLine() == y.getLine() && x.getCol() == y.getCol() &&
         x->getFile() == y->getFile();
}

bool RaceChecker::boundsOwnColumn(const Event &event, Term sameRow) {
  Terms pitches = variablesOf(varyingPartOf(event.offset), OnArgument),
        rows = variablesOf(sameRow), all = variablesOf(event.offset);
  return pitches.size() == 1 &&
         llvm::any_of(conjunctsOf(event.guard), [&](Term condition) {
           Terms used = variablesOf(condition);
           return mentions(condition, pitches[0]) && !used.empty() &&
                  llvm::all_of(used, [&](Term variable) {
                    return llvm::is_contained(all, variable) &&
                           !llvm::is_contained(rows, variable);
                  });
         });
}

bool hasOpenPitch(Prover &prover, Term difference) {
  constexpr int64_t wide = 1024;
  return llvm::any_of(Linear(difference).parts, [&](const auto &part) {
    return part.first.is(Kind::Product) &&
           llvm::any_of(part.first->operands, [&](Term factor) {
             return isPitch(factor) &&
                    prover.canHold(~less(factor, wide)) != Answer::No;
           });
  });
}

bool RaceChecker::assumesPitch(const Doubt &race, Term bothRun, Term sameRow) {
  if (prover.isStrict || boundsOwnColumn(*race.first, sameRow) ||
      !hasOpenPitch(prover, race.differences[0]) ||
      prover.canHold(race.condition & sameRow, race.differences) !=
          Answer::No ||
      (!pitchedPairs.contains(race.differences[0]) &&
       !dependsOnArguments(prover, bothRun, race)))
    return false;
  prover.assumptions.insert(pitchAssumption.str());
  pitched.insert(race.first->object);
  pitchedPairs.insert(race.differences[0]);
  return true;
}

} // namespace kopt
