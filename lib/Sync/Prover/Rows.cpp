#include "Sync/Prover/Rows.h"

#include "Sync/Prover/CallersPitches.h"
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
    if (!part.is(Kind::Product) || !llvm::is_contained(part->operands, pitch))
      continue;
    Terms factors(ArrayRef(part->operands));
    *llvm::find(factors, pitch) = pitch.number(1);
    split.row = split.row + rebuild(part, factors) * coefficient;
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

RowQuestion settleChoices(Prover &prover, RowQuestion question) {
  Terms choices, settled;
  forEachPart({question.difference, question.sizes[0], question.sizes[1]},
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
          prover.canHold(known(question.bothRun) & allOf(prover.pool, settled) &
                             ~claim,
                         {}, /*isQuick=*/true) != Solver::Answer::No)
        continue;
      settled.push_back(claim);
      known.set(original, prover.pool.number(value));
    }
  Term facts = allOf(prover.pool, settled);
  return {known(question.bothRun) & facts,
          known(question.race) & facts,
          known(question.difference),
          {known(question.sizes[0]), known(question.sizes[1])}};
}

/// `sum` as `unit * rest`, where `unit` has the pitches and the number that all
/// its summands have as factors.
static std::pair<Term, Term> takeOutUnit(Term sum) {
  TermPool &pool = *sum->pool;
  Linear parts(sum);
  auto factorsOf = [](Term part) {
    return part.is(Kind::Product) ? Terms(ArrayRef(part->operands))
                                  : Terms{part};
  };
  if (parts.parts.empty())
    return {pool.number(1), sum};
  for (Term factor : factorsOf(parts.parts[0].first)) {
    if (!isPitch(factor) || parts.constant != 0 ||
        !llvm::all_of(llvm::make_first_range(parts.parts), [&](Term part) {
          return llvm::is_contained(factorsOf(part), factor);
        }))
      continue;
    Term quotient = pool.number(0);
    for (auto [part, coefficient] : parts.parts) {
      Terms factors = factorsOf(part);
      factors.erase(llvm::find(factors, factor));
      quotient = quotient + llvm::product_of(factors, pool.number(coefficient));
    }
    auto [unit, rest] = takeOutUnit(quotient);
    return {unit * factor, rest};
  }
  int64_t number = std::gcd(parts.content(), parts.constant);
  return {pool.number(number), floorDiv(sum, number)};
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
    constexpr size_t mostTries = 2;
    Terms pitches = pitchesIn(Linear(difference));
    for (Term pitch : ArrayRef(pitches).take_front(mostTries)) {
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
    // How far an access reaches past the start of the other, if it is the one
    // in the lower row, and the pitch is left out.
    Terms toProve;
    for (Term reach : {split.column + sizes[0], sizes[1] - split.column}) {
      Terms own =
          inputsOfWidth(prover.model, reach, split.products, question.bothRun);
      widths.append(own);
      own.append(outerWidths);
      if (!canCallerWiden(prover, split.pitch, own, question.bothRun))
        toProve.push_back(reach);
    }
    if (!llvm::all_of(toProve, [&](Term reach) {
          return isAtLeast(split.pitch * unit, reach);
        }))
      return isRefuted(question.race & ~equal(split.row, 0), split.difference)
                 ? split.row
                 : Term();
    if (toProve.size() == sizes.size())
      return row;
    result.widePitches.push_back(split.pitch);
    return split.row;
  }

  bool isRefuted(Term condition, Term difference) {
    return prover.canHold(condition & result.condition, difference,
                          /*isQuick=*/true) == Solver::Answer::No;
  }

  /// Whether every positive multiple of `step` is at least `reach`.
  bool isAtLeast(Term step, Term reach) {
    return isRefuted(question.bothRun & less(step, reach), step - reach) &&
           isRefuted(question.bothRun & less(step, 0), step);
  }

  Prover &prover;
  const RowQuestion &question;
  SameRows result;
};

} // namespace

SameRows compareRows(Prover &prover, const RowQuestion &question) {
  RowComparer comparer(prover, question);
  comparer.compare(question.difference, question.sizes, {});
  return comparer.sameRows();
}

} // namespace kopt
