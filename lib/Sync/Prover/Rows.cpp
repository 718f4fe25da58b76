#include "Sync/Prover/Rows.h"

#include "Sync/Prover/ArgumentDependence.h"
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

/// A sum as `row * pitch + column`.
struct RowSplit {
  Term row, pitch, column;
  /// The sum's products that have the pitch as a factor.
  Terms products;
};

} // namespace

/// Splits at the commonest pitch. Nothing if there is no pitch.
static std::optional<RowSplit> splitIntoRows(Term difference) {
  TermPool &pool = *difference->pool;
  Linear sum(difference);
  llvm::MapVector<Term, unsigned> uses;
  for (Term part : llvm::make_first_range(sum.parts))
    if (part.is(Kind::Product))
      for (Term factor : llvm::make_filter_range(part->operands, isPitch))
        ++uses[factor];
  if (uses.empty())
    return std::nullopt;
  RowSplit split{pool.number(0),
                 llvm::max_element(uses, llvm::less_second())->first,
                 difference};
  for (auto [part, coefficient] : sum.parts) {
    if (!part.is(Kind::Product) ||
        !llvm::is_contained(part->operands, split.pitch))
      continue;
    Terms factors(ArrayRef(part->operands));
    *llvm::find(factors, split.pitch) = pool.number(1);
    split.row = split.row + rebuild(part, factors) * coefficient;
    split.column = split.column - part * coefficient;
    split.products.push_back(part);
  }
  auto [lead, unit] = Linear(split.pitch).parts[0];
  int64_t whole = sum.coefficientOf(lead) / unit;
  split.row = split.row + whole;
  split.column = split.column - split.pitch * whole;
  return split;
}

Term isInSameRow(Term difference) {
  std::optional<RowSplit> split = splitIntoRows(difference);
  return split ? equal(split->row, 0) & isInSameRow(split->row) &
                     isInSameRow(split->column)
               : difference.number(1);
}

/// Whether making `input` large makes `value` large.
static bool growsWith(Term value, Term input) {
  // Whatever stays below this is a remainder or a flag, and no size.
  constexpr int64_t small = 1 << 15, large = 1 << 24;
  if (value == input || !mentions(value, input))
    return value == input;
  ArrayRef<Term> operands = value->operands;
  auto grows = [&](Term part) { return growsWith(part, input); };
  switch (value->kind) {
  case Kind::Sum: {
    Linear moving = Linear(value).filter([&](Term part, int64_t) {
      return mentions(part, input) &&
             !Interval{-small, small}.contains(part->range);
    });
    return !moving.parts.empty() &&
           llvm::all_of(moving.parts, [&](const auto &part) {
             return part.second > 0 && grows(part.first);
           });
  }
  case Kind::Product:
  case Kind::Pow2:
    return llvm::any_of(operands, grows);
  case Kind::Div:
    return grows(operands[0]) && !mentions(operands[1], input);
  case Kind::Mod:
    // This is how a narrow value is read as unsigned.
    return operands[1].constant() > small && grows(operands[0]);
  case Kind::Select: {
    Term condition = substitute(operands[0], input, input.number(large));
    return (condition.isFalse() || grows(operands[1])) &&
           (condition.isTrue() || grows(operands[2]));
  }
  default:
    return false;
  }
}

/// Whether an input that is not among `taken` can make `pitch` large.
static bool canBeWidened(Term pitch, const llvm::DenseSet<Term> &taken) {
  return llvm::any_of(openValuesOf(pitch),
                      [&](Term input) {
                        return !taken.contains(input) &&
                               growsWith(pitch, input);
                      }) ||
         (pitch.is(Kind::Select) && canBeWidened(pitch->operands[1], taken) &&
          canBeWidened(pitch->operands[2], taken));
}

/// Whether `pitch` is read from memory that the kernel writes, so that it is
/// not the caller's to choose.
static bool isWrittenByKernel(const SyncModel &model, Term pitch) {
  return llvm::any_of(model.events, [&](const Event &read) {
    return read.object && read.object->isWritten && read.result &&
           read.result.dependsOn(OnData) && mentions(pitch, read.result);
  });
}

/// The inputs on which the range of `value` depends: its own, and those of the
/// `conditions` that bound its variables, directly or through other variables.
static Terms inputsBounding(const SyncModel &model, Term value,
                            ArrayRef<Term> conditions) {
  llvm::SetVector<Term> bounds;
  llvm::DenseSet<Term> variables;
  llvm::DenseSet<const Symbol *> functions;
  bounds.insert(value);
  for (size_t next = 0; next < bounds.size(); ++next) {
    Term bound = bounds[next];
    for (Term variable : variablesOf(bound))
      if (variables.insert(variable).second)
        for (Term condition : conditions)
          if (mentions(condition, variable))
            bounds.insert(condition);
    // An unknown function hides the inputs of the loop that it comes from.
    forEachPart(bound, /*dependence=*/0, [&](Term part) {
      if (!part.is(Kind::Apply) || !functions.insert(part->symbol).second)
        return;
      if (auto loop = model.loopEndings.find(part->symbol);
          loop != model.loopEndings.end())
        bounds.insert_range(openValuesOf(loop->second.continues));
      else if (!part->operands.empty() && !model.origins.contains(part->symbol))
        for (const LoopModel &loop : model.loops)
          for (auto [found, handedOn] : loop.carried)
            forEachPart(found, OnCounter, [&](Term own) {
              if (own->symbol == part->symbol)
                bounds.insert(handedOn - found);
            });
    });
  }
  return openValuesOf(bounds.getArrayRef());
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

  /// The race puts `difference` above `-sizes[0]` and below `sizes[1]`. The
  /// inputs in `taken` set the width of a row that these rows make up.
  void compare(Term difference, std::array<Term, 2> sizes,
               const llvm::DenseSet<Term> &taken) {
    std::optional<RowSplit> split = splitIntoRows(difference);
    if (!split)
      return;
    auto [unit, row] = takeOutUnit(split->row);
    llvm::DenseSet<Term> withWidths = taken;
    bool isAssumed = false, isCovered = true;
    // Each access in turn is the one in the lower row.
    for (Term excess : {split->column + sizes[0], sizes[1] - split->column}) {
      llvm::DenseSet<Term> withWidth = taken;
      withWidth.insert_range(inputsBoundingAbove(excess, split->products));
      withWidths.insert_range(withWidth);
      if (isCallers(split->pitch, withWidth))
        isAssumed = true;
      else
        isCovered = isCovered && isAtLeast(split->pitch * unit, excess);
    }
    if (isAssumed || !isCovered)
      row = split->row;
    if (!isCovered && !isRefuted(question.race & ~equal(row, 0), difference)) {
      result.isComplete = false;
      return;
    }
    result.needsWidePitch |= isAssumed && isCovered;
    result.condition = result.condition & equal(row, 0) &
                       less(split->column, sizes[1]) &
                       less(split->column * -1, sizes[0]);
    compare(row, {row.number(1), row.number(1)}, withWidths);
    compare(split->column, sizes, taken);
  }

  const SameRows &sameRows() const { return result; }

private:
  /// The inputs on which it depends how large `sum` gets. `rows` are the
  /// products that it is added to.
  Terms inputsBoundingAbove(Term sum, ArrayRef<Term> rows) const {
    Linear growing = Linear(sum).filter([](Term part, int64_t factor) {
      return factor > 0 || part->range.low < 0;
    });
    // A test of the whole index, as in `row * pitch + column < n`, does not
    // make the width of a row depend on the pitch.
    Substitution inFirstRow;
    for (Term product : rows)
      inFirstRow.set(product, product.number(0));
    return inputsBounding(prover.model, growing.build(prover.pool),
                          conjunctsOf(inFirstRow(question.bothRun)));
  }

  /// If the host limits a pitch to a small range, it means every value in it.
  bool isCallers(Term pitch, const llvm::DenseSet<Term> &taken) {
    constexpr int64_t wide = 1024;
    return canBeWidened(pitch, taken) &&
           !isWrittenByKernel(prover.model, pitch) &&
           prover.canHold(~less(pitch, wide)) != Solver::Answer::No;
  }

  bool isRefuted(Term condition, Term difference) {
    return prover.canHold(condition & result.condition, difference,
                          /*isQuick=*/true) == Solver::Answer::No;
  }

  /// Whether every positive multiple of `step` is at least `excess`.
  bool isAtLeast(Term step, Term excess) {
    return isRefuted(question.bothRun & less(step, excess), step - excess) &&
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
