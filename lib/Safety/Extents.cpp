#include "Safety/Extents.h"

namespace kopt {

/// Whether it may differ within a launch, or has no name that a user knows.
static bool varies(Term term) {
  bool isFunction = false;
  if (term.dependsOn(OnVariables | OnData | OnBase))
    return true;
  forEachPart(term, /*dependence=*/0, [&](Term part) {
    isFunction |= part.is(Term::Kind::Apply) &&
                  (!part->operands.empty() || part->symbol->name == "last");
  });
  return isFunction;
}

static Linear varyingPartsOf(Term term) {
  return Linear(term).filter([](Term part, int64_t) { return varies(part); });
}

static Terms factorsOf(Term part) {
  return part.is(Term::Kind::Product) ? Terms(ArrayRef(part->operands))
                                      : Terms{part};
}

/// `part / divisor`, or null unless each factor of `divisor` is one of `part`.
static Term quotientOf(Term part, Term divisor) {
  Terms left = factorsOf(part);
  for (Term factor : factorsOf(divisor)) {
    Term *found = llvm::find(left, factor);
    if (found == left.end())
      return {};
    left.erase(found);
  }
  Term product = part.number(1);
  for (Term factor : left)
    product = product * factor;
  return product;
}

Extents::Context Extents::contextOf(Term guard, Term value) const {
  Context context{guard};
  auto add = [&](Term sum) {
    Linear varying = varyingPartsOf(sum);
    if (int64_t unit = varying.content()) {
      Term own = varying.build(pool);
      context.sums.push_back(floorDiv(own, unit) - floorDiv(own - sum, unit));
    }
  };
  for (Term known : {guard, boundElements(prover.model, value),
                     allOf(pool, prover.model.threadFacts)})
    for (Term test : conjunctsOf(known))
      if (test.is(Term::Kind::NonPositive)) {
        add(test->operands[0]);
      } else if (test.is(Term::Kind::Zero)) {
        add(test->operands[0]);
        add(test->operands[0] * -1);
      } else if (test.is(Term::Kind::Not) &&
                 test->operands[0].is(Term::Kind::NonPositive)) {
        add(test->operands[0]->operands[0] * -1 + 1);
      }
  return context;
}

bool Extents::isNever(Term condition, const Context &context) {
  Term whole = context.guard & condition;
  if (whole.isFalse())
    return true;
  auto [entry, isNew] = refuted.try_emplace(whole);
  if (isNew)
    entry->second = prover.canHold(whole, /*differences=*/{},
                                   /*isQuick=*/true) == Solver::Answer::No;
  return entry->second;
}

/// The counter of the innermost loop that is a factor in `sum`, or null.
static Term innermostCounterOf(const Linear &sum) {
  Term innermost;
  for (Term part : llvm::make_first_range(sum.parts))
    for (Term factor : factorsOf(part))
      if (factor->dependence == OnCounter && factor.is(Term::Kind::Apply) &&
          (!innermost || factor->id > innermost->id))
        innermost = factor;
  return innermost;
}

/// `value` less the multiple of a sum that cancels the most, or null. If there
/// is a `counter`, a part that has it must cancel, and may bring in the
/// variables of the loops around it.
Term Extents::cancel(Term value, const Context &context, Term counter) {
  Linear own = varyingPartsOf(value);
  Term best;
  size_t fewestLeft = SIZE_MAX;
  for (Term sum : context.sums) {
    Linear known = varyingPartsOf(sum);
    if (counter && innermostCounterOf(known) != counter)
      continue;
    prover.budget.spend(known.parts.size() * own.parts.size());
    for (auto [divisor, step] : known.parts)
      for (auto [part, coefficient] : own.parts) {
        Term factor = coefficient % step == 0 && coefficient / step > 0 &&
                              (!counter ||
                               llvm::is_contained(factorsOf(divisor), counter))
                          ? quotientOf(part, divisor)
                          : Term();
        if (!factor)
          continue;
        Term rest = value - factor * sum * (coefficient / step);
        Linear left = varyingPartsOf(rest);
        bool cancels =
            counter || (varies(factor) && known.parts.size() == 1)
                ? left.coefficientOf(part) == 0
                : left.parts.size() + known.parts.size() <= own.parts.size();
        if (cancels && left.parts.size() < fewestLeft &&
            isNonNegative(factor, context)) {
          best = rest;
          fewestLeft = left.parts.size();
        }
      }
  }
  return best;
}

Term Extents::boundChoice(Term value, Term choice, const Context &context,
                          unsigned depth) {
  Term most;
  for (unsigned side : {1, 2}) {
    Term isTaken = side == 1 ? choice->operands[0] : ~choice->operands[0];
    if (isNever(isTaken, context))
      continue;
    Term own = substitute(value, choice, choice->operands[side]);
    own = bound(own, contextOf(context.guard & isTaken, own), depth + 1);
    if (!own)
      return {};
    most = !most || isNever(less(own, most), context) ? own
           : isNever(less(most, own), context)
               ? most
               : select(less(most, own), own, most);
  }
  return most ? most : pool.number(0);
}

/// An upper bound of a term that is no sum.
Term Extents::boundPart(Term part, const Context &context, unsigned depth) {
  ArrayRef<Term> operands = part->operands;
  if (part.is(Term::Kind::Product)) {
    Term product = pool.number(1);
    for (Term factor : operands) {
      Term most = isNonNegative(factor, context)
                      ? bound(factor, context, depth + 1)
                      : Term();
      if (!most)
        return {};
      product = product * most;
    }
    return product;
  }
  if ((part.is(Term::Kind::Div) || part.is(Term::Kind::Mod)) &&
      isNever(less(operands[1], 1), context)) {
    bool isRemainder = part.is(Term::Kind::Mod);
    if (Term most = bound(operands[isRemainder], context, depth + 1);
        most && (isRemainder || !varies(operands[1])))
      return isRemainder ? most - 1 : floorDiv(most, operands[1]);
  }
  // The range of a wide type is no bound that an array could have.
  constexpr int64_t widest = 1 << 20;
  return part->range.high < widest ? pool.number(part->range.high) : Term();
}

Term Extents::bound(Term value, const Context &context, unsigned depth) {
  constexpr unsigned deepest = 32;
  if (!varies(value))
    return value;
  if (depth > deepest || prover.budget.isSpent())
    return {};
  Linear own = varyingPartsOf(value);
  Term counter = innermostCounterOf(own);
  Term rest = counter ? cancel(value, context, counter) : Term();
  if (!rest)
    rest = cancel(value, context, /*counter=*/{});
  if (rest)
    return bound(rest, context, depth + 1);
  for (Term part : llvm::make_first_range(own.parts))
    for (Term factor : factorsOf(part))
      if (factor.is(Term::Kind::Select) && varies(factor))
        return boundChoice(value, factor, context, depth);
  // The parts with small ranges go last, since a sum may still cancel them.
  auto [part, coefficient] =
      *llvm::max_element(own.parts, [](const auto &a, const auto &b) {
        return a.first->range.high < b.first->range.high;
      });
  Term end = coefficient > 0 ? boundPart(part, context, depth)
             : isNonNegative(part, context)
                 ? pool.number(std::max<int64_t>(part->range.low, 0))
                 : Term();
  return end ? bound(value + (end - part) * coefficient, context, depth + 1)
             : Term();
}

Term Extents::upperBound(Term value, Term guard) {
  return bound(value, contextOf(guard, value), /*depth=*/0);
}

Term Extents::weaken(Term condition, Term guard) {
  if (!varies(condition))
    return condition;
  if (condition.is(Term::Kind::And) || condition.is(Term::Kind::Or)) {
    Terms parts;
    for (Term part : condition->operands)
      parts.push_back(weaken(part, guard));
    return condition.is(Term::Kind::And) ? allOf(pool, parts)
                                         : anyOf(pool, parts);
  }
  bool isNegated = condition.is(Term::Kind::Not);
  Term test = isNegated ? condition->operands[0] : condition;
  if (isNegated && test.is(Term::Kind::And)) {
    Terms parts;
    for (Term part : test->operands)
      parts.push_back(weaken(~part, guard));
    return anyOf(pool, parts);
  }
  if (!test.is(Term::Kind::NonPositive))
    return pool.number(1);
  Term most = upperBound(test->operands[0] * (isNegated ? 1 : -1), guard);
  return most ? ~less(most, isNegated) : pool.number(1);
}

} // namespace kopt
