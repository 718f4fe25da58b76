// Closed forms for the values that a loop carries. They are the invariants that
// a prover would otherwise have to be given.
#include "Lifter.h"

#include <numeric>

namespace kopt {

using Kind = Term::Kind;

namespace {

class RecurrenceSolver {
public:
  RecurrenceSolver(llvm::MutableArrayRef<Recurrence> recurrences, Term counter)
      : all(recurrences), counter(counter), pool(*counter->pool) {
    for (Recurrence &recurrence : all)
      byProbe[recurrence.probe] = &recurrence;
  }

  void solve() {
    for (bool isProgressing = true; isProgressing;) {
      isProgressing = false;
      for (Recurrence &recurrence : all) {
        if (recurrence.closedForm)
          continue;
        recurrence.next = solved(recurrence.next);
        recurrence.closedForm = solveExactly(recurrence);
        if (recurrence.closedForm)
          solved.set(recurrence.probe, recurrence.closedForm);
        isProgressing |= static_cast<bool>(recurrence.closedForm);
      }
    }
    std::vector<Term> bounds;
    for (Recurrence &recurrence : all)
      bounds.push_back(recurrence.closedForm ? Term() : bound(recurrence));
    for (auto [recurrence, term] : llvm::zip(all, bounds))
      if (term) {
        recurrence.closedForm = term;
        recurrence.isIrregular = true;
      }
  }

private:
  /// This loop's probes in `term`.
  Terms probesOf(Term term) const {
    Terms probes = variablesOf(term, OnProbe);
    llvm::erase_if(probes,
                   [&](Term probe) { return !byProbe.contains(probe); });
    return probes;
  }

  bool isInvariant(Term term) const {
    return probesOf(term).empty() && !mentions(term, counter);
  }

  Term solveExactly(Recurrence &recurrence) {
    Term x = recurrence.probe, next = recurrence.next,
         initial = recurrence.initial;
    if (Term step = next - x; isInvariant(step))
      return initial + counter * step;
    if (Term even = guessEvenSteps(recurrence)) {
      recurrence.isIrregular = recurrence.bits < 32;
      return even;
    }
    if (Term scaled = solveGeometric(recurrence)) {
      recurrence.isIrregular = true;
      return scaled;
    }
    if (!recurrence.steers)
      return {};
    if (probesOf(next).empty() && !next.dependsOn(OnData))
      return select(equal(counter, 0), initial,
                    substitute(next, counter, counter - 1));
    return solvePeriodic(recurrence);
  }

  /// Takes the first step as the rule, and checks that by induction. This finds
  /// a narrow counter that wraps, and one whose step has a condition that
  /// holds.
  Term guessEvenSteps(const Recurrence &recurrence) const {
    if (recurrence.bits == 1 || !recurrence.steers)
      return {};
    auto nextOf = [&](Term value, Term iteration) {
      Substitution at;
      at.set(recurrence.probe, value);
      at.set(counter, iteration);
      return at(recurrence.next);
    };
    Term step = nextOf(recurrence.initial, pool.number(0)) - recurrence.initial;
    int64_t half =
        recurrence.bits < 32 ? int64_t(1) << (recurrence.bits - 1) : 0;
    if (half)
      step = floorMod(step, 2 * half);
    if (!step.constant())
      return {};
    auto valueAt = [&](Term iteration) {
      Term value = recurrence.initial + iteration * step;
      return half ? floorMod(value + half, 2 * half) - half : value;
    };
    return nextOf(valueAt(counter), counter) == valueAt(counter + 1)
               ? valueAt(counter)
               : Term();
  }

  /// Doubling and halving, by any power of two.
  Term solveGeometric(const Recurrence &recurrence) const {
    constexpr int64_t widestShift = 8;
    Term x = recurrence.probe, initial = recurrence.initial;
    if (!recurrence.steers || recurrence.bits < 32)
      return {};
    for (int64_t shift = 1; shift <= widestShift; ++shift) {
      Term factor = pool.number(int64_t(1) << shift),
           power = pow2(counter * shift);
      if (recurrence.next == x * factor)
        return initial * power;
      if (recurrence.next == floorDiv(x, factor))
        return floorDiv(initial, power);
      if (recurrence.next == truncatedDiv(x, factor))
        return truncatedDiv(initial, power);
      // An unsigned quotient differs only for values that look negative.
      if (Term sign = less(x, 0);
          substitute(recurrence.next, sign.is(Kind::Not) ? ~sign : sign,
                     pool.number(sign.is(Kind::Not))) == floorDiv(x, factor))
        return select(less(initial, 0),
                      anyValue(variablesOf({initial, counter}),
                               Interval::ofSigned(recurrence.bits), OnData),
                      floorDiv(initial, power));
    }
    return {};
  }

  /// `recurrence` and those that it is computed from.
  SmallVector<Recurrence *> closureOf(Recurrence &recurrence) {
    SmallVector<Recurrence *> group{&recurrence};
    for (size_t index = 0; index < group.size(); ++index) {
      group[index]->next = solved(group[index]->next);
      for (Term probe : probesOf(group[index]->next))
        if (!llvm::is_contained(group, byProbe[probe]))
          group.push_back(byProbe[probe]);
    }
    return group;
  }

  /// Steps the group until it is back where it began, as a stage index or a
  /// pair of swapped pointers is.
  Term solvePeriodic(Recurrence &recurrence) {
    constexpr int64_t longest = 32, deepest = 24;
    SmallVector<Recurrence *> group = closureOf(recurrence);
    PeriodFinder periods([&](Term part, int64_t modulus) {
      return part == counter ? std::optional(modulus) : std::nullopt;
    });
    int64_t unit = 1;
    Terms state, start, history;
    for (const Recurrence *member : group) {
      unit = std::lcm(unit, periods.periodOf(member->next));
      if (unit == 0 || !member->steers)
        return {};
      start.push_back(member->initial);
    }
    state = start;
    for (int64_t step = 1; step <= longest; ++step) {
      history.push_back(state[0]);
      Substitution now;
      now.set(counter, pool.number(step - 1));
      for (auto [member, value] : llvm::zip(group, state))
        now.set(member->probe, value);
      for (auto [member, value] : llvm::zip(group, state))
        if (value = now(member->next);
            value->depth > member->initial->depth + deepest)
          return {};
      if (step % unit == 0 && state == start)
        return cycleThrough(history);
    }
    return {};
  }

  Term cycleThrough(ArrayRef<Term> values) const {
    Term phase = floorMod(counter, values.size()), result = values.back();
    bool isEven = values.size() > 1;
    for (size_t index = values.size() - 1; index-- > 0;) {
      Term step = values[index + 1] - values[index];
      isEven &= step == values[1] - values[0] && !step.dependsOn(OnBase);
      result = select(equal(phase, index), values[index], result);
    }
    return isEven ? values[0] + phase * (values[1] - values[0]) : result;
  }

  Term anyValue(ArrayRef<Term> operands, Interval range,
                unsigned dependence) const {
    return pool.apply(pool.declare({"carried", range, dependence}), operands);
  }

  /// An unknown function of all that the value is computed from. If it only
  /// ever grows or shrinks, it keeps that, and the unit of its steps.
  Term bound(Recurrence &recurrence) {
    Terms sources{counter};
    for (const Recurrence *member : closureOf(recurrence))
      sources.append({member->initial, member->next});
    Terms variables = variablesOf(sources);
    llvm::erase_if(variables,
                   [&](Term term) { return byProbe.contains(term); });
    Term step = recurrence.next - recurrence.probe;
    Term isFirst = equal(counter, 0);
    Linear parts(step);
    if (!recurrence.steers || parts.coefficientOf(recurrence.probe) != 0 ||
        llvm::any_of(parts.parts, [&](const auto &part) {
          return part.first.is(Kind::Select) && part.first.dependsOn(OnBase);
        }))
      return select(isFirst, recurrence.initial,
                    anyValue(variables,
                             recurrence.next->range.contains(
                                 Interval::ofSigned(recurrence.bits))
                                 ? Interval::ofSigned(recurrence.bits)
                                 : recurrence.next->range,
                             OnData));
    int64_t unit = int64_t(1) << step->trailingZeros;
    Term total = anyValue(variables,
                          {step->range.low >= 0 ? 0 : INT64_MIN,
                           step->range.high <= 0 ? 0 : INT64_MAX},
                          OnData);
    return recurrence.initial + select(isFirst, pool.number(0), total) * unit;
  }

  llvm::MutableArrayRef<Recurrence> all;
  Term counter;
  TermPool &pool;
  llvm::DenseMap<Term, Recurrence *> byProbe;
  Substitution solved;
};

} // namespace

void solveRecurrences(llvm::MutableArrayRef<Recurrence> recurrences,
                      Term counter) {
  RecurrenceSolver(recurrences, counter).solve();
}

} // namespace kopt
