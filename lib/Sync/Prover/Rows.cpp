#include "Sync/Prover/Rows.h"

#include "Sync/Prover/ArgumentDependence.h"
#include "Sync/Prover/CallersPitches.h"
#include "Sync/Prover/Digits.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

#include <numeric>

namespace kopt {

using Kind = Term::Kind;

bool isPitch(Term factor) {
  return !factor.dependsOn(OnVariables) &&
         factor.dependsOn(OnArgument | OnData);
}

namespace {

/// `difference` as `row * pitch + column`.
struct RowSplit {
  Term difference, row, pitch, column;
  /// The sum's products that have the pitch as a factor.
  Terms products;
};

} // namespace

/// The pitches in `sum`, the commonest first.
static Terms pitchesIn(const Linear &sum) {
  llvm::MapVector<Term, unsigned> uses;
  for (Term part : llvm::make_first_range(sum.parts))
    if (part.is(Kind::Product))
      for (Term factor : llvm::make_filter_range(part->operands, isPitch))
        ++uses[factor];
  auto ranked = uses.takeVector();
  llvm::stable_sort(ranked, [](auto a, auto b) { return a.second > b.second; });
  return Terms(llvm::make_first_range(ranked));
}

static RowSplit splitIntoRows(Term difference, Term pitch) {
  Linear sum(difference);
  RowSplit split{difference, difference.number(0), pitch, difference};
  for (auto [part, coefficient] : sum.parts) {
    Term rest = part.is(Kind::Product) ? exactQuotient(part, pitch) : Term();
    if (!rest)
      continue;
    split.row = split.row + rest * coefficient;
    split.column = split.column - part * coefficient;
    split.products.push_back(part);
  }
  auto [lead, unit] = Linear(pitch).parts[0];
  int64_t whole = sum.coefficientOf(lead) / unit;
  split.row = split.row + whole;
  split.column = split.column - pitch * whole;
  return split;
}

Term isInSameRow(Term difference) {
  Terms pitches = pitchesIn(Linear(difference));
  if (pitches.empty())
    return difference.number(1);
  RowSplit split = splitIntoRows(difference, pitches[0]);
  return equal(split.row, 0) & isInSameRow(split.row) &
         isInSameRow(split.column);
}

/// `sum / pitch`, or null unless each summand has that factor.
static Term divideExactly(Term sum, Term pitch) {
  Linear parts(sum);
  Term quotient = sum.number(0);
  for (auto [part, coefficient] : parts.parts) {
    Term own = exactQuotient(part, pitch);
    if (!own)
      return {};
    quotient = quotient + own * coefficient;
  }
  return parts.constant == 0 ? quotient : Term();
}

/// `sum` as `unit * rest`, where `unit` has the pitches and the number that all
/// its summands have as factors.
static std::pair<Term, Term> takeOutUnit(Term sum) {
  Linear parts(sum);
  if (parts.parts.empty())
    return {sum.number(1), sum};
  for (Term factor : factorsOf(parts.parts[0].first))
    if (Term quotient = isPitch(factor) ? divideExactly(sum, factor) : Term()) {
      auto [unit, rest] = takeOutUnit(quotient);
      return {unit * factor, rest};
    }
  int64_t number = std::gcd(parts.content(), parts.constant);
  return {sum.number(number), floorDiv(sum, number)};
}

/// Multiplies out `i * (share + 1)` in `sum`, if `share` is one of `pitches`
/// too.
static Term alignPitches(Term sum, ArrayRef<Term> pitches) {
  for (Term pitch : pitches) {
    Linear parts(pitch);
    if (!pitch.is(Kind::Sum) || parts.parts.size() != 1 ||
        !llvm::is_contained(pitches, parts.parts[0].first))
      continue;
    for (auto [part, coefficient] : Linear(sum).parts)
      if (Term rest =
              part.is(Kind::Product) ? divideExactly(part, pitch) : Term())
        sum = sum + (rest * parts.parts[0].first * parts.parts[0].second +
                     rest * parts.constant - part) *
                        coefficient;
  }
  return sum;
}

/// `question` where `facts` hold, which give the values in `known`.
static RowQuestion rewrite(RowQuestion question, Substitution &known,
                           Term facts) {
  for (Term *term : {&question.starts[0], &question.starts[1],
                     &question.sizes[0], &question.sizes[1]})
    *term = known(*term);
  for (Term *condition : {&question.bothRun, &question.race})
    *condition = known(*condition) & facts;
  question.facts = known(question.facts);
  return question;
}

RowQuestion settleChoices(Prover &prover, const RowQuestion &question) {
  Terms choices, settled;
  forEachPart({question.difference(), question.sizes[0], question.sizes[1]},
              OnArgument | OnData, [&](Term part) {
                if (part.is(Kind::Select) && isPitch(part->operands[0]))
                  choices.push_back(part->operands[0]);
              });
  // A condition comes after those that it holds.
  Substitution known;
  for (Term original : choices)
    for (bool value : {false, true}) {
      Term condition = known(original), claim = value ? condition : ~condition;
      if (condition.constant() ||
          prover.canHold(known(question.bothRun) & question.facts &
                             allOf(prover.pool, settled) & ~claim,
                         {}, /*isQuick=*/true) != Solver::Answer::No)
        continue;
      settled.push_back(claim);
      known.set(original, prover.pool.number(value));
    }
  RowQuestion simpler = rewrite(question, known, allOf(prover.pool, settled));
  Terms pitches = pitchesIn(Linear(simpler.difference()));
  for (Term &start : simpler.starts)
    start = alignPitches(start, pitches);
  return simpler;
}

SmallVector<RowQuestion> splitIntoCases(const RowQuestion &question) {
  constexpr size_t mostTests = 4;
  Terms tests;
  forEachPart(question.difference(), OnVariables, [&](Term part) {
    Term test = part.is(Kind::Select) && isPitch(part->operands[0])
                    ? part->operands[0]
                    : part;
    if ((test.is(Kind::NonPositive) || test.is(Kind::Zero)) &&
        !test.dependsOn(OnCounter | OnProbe) &&
        !llvm::is_contained(tests, test))
      tests.push_back(test);
  });
  SmallVector<RowQuestion> cases;
  for (unsigned values = 0;
       tests.size() <= mostTests && values >> tests.size() == 0; ++values) {
    Substitution known;
    Term holds = question.race.number(1);
    for (auto [index, test] : llvm::enumerate(tests)) {
      bool value = values >> index & 1;
      holds = holds & (value ? known(test) : ~known(test));
      known.set(test, test.number(value));
    }
    cases.push_back(rewrite(question, known, holds));
  }
  return cases.empty() ? SmallVector<RowQuestion>{question} : cases;
}

/// In `block * p` against `block' * q`, the second is no index within a row of
/// `p`, so nothing can be assumed of it. Returns such rows of another pitch in
/// the column, and how many they are, or else zeros.
static std::pair<Term, Term> findRivalRows(const RowSplit &split,
                                           std::array<Term, 2> starts) {
  auto isOfOneBlock = [](Term row) {
    return variablesOf(row, OnBlock).size() == 1;
  };
  auto countsTheseRows = [&](Term start) {
    return splitIntoRows(start, split.pitch).row.dependsOn(OnBlock);
  };
  if (isOfOneBlock(split.row) && !llvm::all_of(starts, countsTheseRows))
    for (Term pitch : pitchesIn(Linear(split.column)))
      if (RowSplit other = splitIntoRows(split.column, pitch);
          isOfOneBlock(other.row))
        return {split.column - other.column, other.row};
  return {split.column.number(0), split.column.number(0)};
}

namespace {

class RowComparer {
public:
  RowComparer(Prover &prover, const RowQuestion &question)
      : prover(prover), question(question), result{prover.pool.number(1)} {}

  /// The race puts `difference` above `-sizes[0]` and below `sizes[1]`. If
  /// `difference` is itself a number of rows, `outerWidths` has the inputs that
  /// set their width.
  void compare(Term difference, std::array<Term, 2> sizes,
               const Terms &outerWidths) {
    Terms pitches = pitchesIn(Linear(difference));
    // Accesses of whole rows are compared as numbers of rows.
    for (Term pitch : sizes[0].constant() ? Terms() : pitches)
      if (Term rows = divideExactly(difference, pitch),
          first = divideExactly(sizes[0], pitch),
          second = divideExactly(sizes[1], pitch);
          rows && first && second &&
          isRefuted(question.bothRun & less(pitch, 1), pitch)) {
        result.condition =
            result.condition & less(rows, second) & less(rows * -1, first);
        result.impliesSameRow = false;
        Terms widths = outerWidths;
        widths.append(openValuesOf(pitch));
        return compare(rows, {first, second}, widths);
      }
    for (Term pitch : ArrayRef(pitches).take_front(question.mostPitchesTried)) {
      RowSplit split = splitIntoRows(difference, pitch);
      Terms widths = outerWidths;
      if (Term row = findZeroRow(split, sizes, widths)) {
        result.condition = result.condition & equal(row, 0) &
                           less(split.column, sizes[1]) &
                           less(split.column * -1, sizes[0]);
        compare(row, {row.number(1), row.number(1)}, widths);
        return compare(split.column, sizes, outerWidths);
      }
      result.impliesSameRow = false;
    }
  }

  const SameRows &sameRows() const { return result; }

private:
  /// The number of rows between the accesses, or a factor of it, if the race
  /// needs it to be 0. Otherwise null. Adds to `widths` the inputs that set the
  /// width of these rows.
  Term findZeroRow(const RowSplit &split, std::array<Term, 2> sizes,
                   Terms &widths) {
    auto [unit, row] = takeOutUnit(split.row);
    const Terms outerWidths = widths;
    auto [rivalRows, rivalCount] = findRivalRows(split, question.starts);
    Term step = split.pitch * unit;
    // For each access that the pitch must be proved to cover: that it is in the
    // lower row, and still reaches the other.
    SmallVector<std::pair<Term, Term>, 2> toProve;
    Terms assumedWidths;
    for (int64_t side : {0, 1}) {
      int64_t sign = side == 0 ? 1 : -1;
      // How far it reaches past the other's start, if the pitch is left out.
      Term reach = split.column * sign + sizes[side], rival = rivalRows * sign,
           isLower = question.bothRun & less(row * sign, 0);
      Terms own = inputsOfWidth(prover.model, reach - rival, split.products,
                                question.bothRun);
      widths.append(own);
      own.append(outerWidths);
      if (isCountedBackwards(split) ||
          !canCallerWiden(prover, split.pitch, own, question.bothRun) ||
          !isRefuted(isLower & ~lessEqual(rivalCount * sign, 0), rivalCount))
        toProve.emplace_back(isLower & less(step, reach), step - reach);
      else
        assumedWidths.append(own);
    }
    // More rows put the accesses further apart, unless the step is negative.
    if (!toProve.empty() &&
        !(llvm::all_of(
              toProve,
              [&](auto each) { return isRefuted(each.first, each.second); }) &&
          isRefuted(question.bothRun & less(step, 0), step)))
      return isRefuted(question.race & ~equal(split.row, 0), split.difference)
                 ? split.row
                 : Term();
    if (toProve.size() == sizes.size())
      return row;
    result.widePitches.push_back(split.pitch);
    noteWidePitch(prover, split.pitch, assumedWidths);
    return isRefuted(question.bothRun & equal(unit, 0), unit) ? row : split.row;
  }

  /// Whether an access is at `total - pitch` or the like. A pitch that covered
  /// `total` would then put it out of bounds.
  bool isCountedBackwards(const RowSplit &split) const {
    return llvm::any_of(Linear(split.column).parts,
                        [](const auto &part) { return isPitch(part.first); }) &&
           llvm::any_of(question.starts, [&](Term start) {
             Linear rows(splitIntoRows(start, split.pitch).row);
             return rows.constant <= 0 &&
                    (rows.constant < 0 || !rows.parts.empty()) &&
                    llvm::all_of(llvm::make_second_range(rows.parts),
                                 [](int64_t factor) { return factor < 0; });
           });
  }

  bool isRefuted(Term condition, Term difference) {
    return prover.canHold(condition & question.facts & result.condition,
                          difference,
                          /*isQuick=*/true) == Solver::Answer::No;
  }

  Prover &prover;
  const RowQuestion &question;
  SameRows result;
};

} // namespace

SameRows compareRows(Prover &prover, const RowQuestion &question) {
  RowComparer comparer(prover, question);
  comparer.compare(question.difference(), question.sizes, {});
  return comparer.sameRows();
}

} // namespace kopt
