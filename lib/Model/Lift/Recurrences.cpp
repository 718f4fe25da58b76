#include "Model/Lift/Recurrences.h"

#include "Model/Lift/IntegerArithmetic.h"
#include "llvm/ADT/MapVector.h"

#include <numeric>

namespace kopt::lift {

using Kind = Term::Kind;

namespace {

class RecurrenceSolver {
public:
  RecurrenceSolver(llvm::MutableArrayRef<Recurrence> recurrences, Term counter)
      : all(recurrences), counter(counter), pool(*counter->pool) {
    for (Recurrence &recurrence : all)
      byProbe[recurrence.probe] = &recurrence;
  }

  void solve(Term continues, llvm::function_ref<bool(Term)> canHold) {
    solveSingly();
    if (solveShortLastSteps(solved(continues), canHold))
      solveSingly();
    std::vector<Term> approximations;
    for (Recurrence &recurrence : all)
      approximations.push_back(recurrence.closedForm ? Term()
                                                     : approximate(recurrence));
    for (auto [recurrence, term] : llvm::zip(all, approximations))
      if (term) {
        recurrence.closedForm = term;
        recurrence.isIrregular = recurrence.isApproximate = true;
      }
  }

private:
  void solveSingly() {
    // One closed form may lead to another, as when a pointer advances by a
    // stride that the loop also carries.
    for (bool isProgressing = true; isProgressing;) {
      isProgressing = false;
      for (Recurrence &recurrence : all) {
        if (recurrence.closedForm)
          continue;
        recurrence.next = solved(recurrence.next);
        recurrence.closedForm = solveExactly(recurrence);
        if (recurrence.closedForm && recurrence.wraps)
          wrap(recurrence);
        if (recurrence.closedForm)
          solved.set(recurrence.probe, recurrence.closedForm);
        isProgressing |= static_cast<bool>(recurrence.closedForm);
      }
    }
  }

  /// No term can wrap at 2^64, so such a value is left to be approximated.
  static void wrap(Recurrence &recurrence) {
    recurrence.closedForm =
        recurrence.bits <= Term::largestExponent
            ? wrapToSigned(recurrence.closedForm, recurrence.bits)
            : Term();
    recurrence.isIrregular = true;
  }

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

  /// Null if no pattern fits.
  Term solveExactly(Recurrence &recurrence) {
    Term x = recurrence.probe, next = recurrence.next,
         initial = recurrence.initial;
    if (Term step = next - x; isInvariant(step))
      return initial + counter * step;
    if (Term linear = guessConstantStep(recurrence)) {
      recurrence.isIrregular = recurrence.bits < 32;
      return linear;
    }
    if (Term scaled = solveGeometric(recurrence)) {
      recurrence.isIrregular = true;
      return scaled;
    }
    if (!recurrence.isSteering)
      return {};
    // A value such as `previous = i` lags one iteration behind.
    if (probesOf(next).empty() && !next.dependsOn(OnData))
      return select(equal(counter, 0), initial,
                    substitute(next, counter, counter - 1));
    return solvePeriodic(recurrence);
  }

  /// Guesses that every step equals the first, and checks that by induction.
  /// This finds a narrow counter that wraps, and one whose step is under a
  /// condition that always holds.
  Term guessConstantStep(const Recurrence &recurrence) const {
    if (recurrence.bits == 1 || !recurrence.isSteering)
      return {};
    auto nextOf = [&](Term value, Term iteration) {
      Substitution at;
      at.set(recurrence.probe, value);
      at.set(counter, iteration);
      return at(recurrence.next);
    };
    Term step = nextOf(recurrence.initial, pool.number(0)) - recurrence.initial;
    // Half the range of a type that wraps, or 0 for one that is taken not to.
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

  /// The step, fixed during the loop, that `recurrence` takes on one side of
  /// a choice such as `min(left, tile)`. Null if there is none.
  Term findFullStep(const Recurrence &recurrence) const {
    if (recurrence.closedForm || !recurrence.isSteering || recurrence.wraps ||
        recurrence.bits < 32 || mentions(recurrence.next, counter))
      return {};
    Term full;
    forEachPart(recurrence.next, OnProbe, [&](Term part) {
      if (part.is(Kind::Select))
        for (Term side : drop_begin(part->operands))
          if (Term step =
                  substitute(recurrence.next, part, side) - recurrence.probe;
              !step.isFalse() && isInvariant(step))
            full = step;
    });
    return full;
  }

  /// Solves the values that take a full step unless the loop's test then fails.
  /// The iteration before any other has thus only seen full steps. Returns
  /// whether there were any.
  bool solveShortLastSteps(Term continues,
                           llvm::function_ref<bool(Term)> canHold) {
    llvm::MapVector<Term, Term> fullSteps;
    for (const Recurrence &recurrence : all)
      if (Term step = findFullStep(recurrence))
        fullSteps[recurrence.probe] = step;
    auto isOfOthers = [&](Term term) {
      return mentions(term, counter) ||
             llvm::any_of(probesOf(term), [&](Term probe) {
               return !fullSteps.contains(probe);
             });
    };
    Terms tests = conjunctsOf(continues), shortSteps;
    llvm::erase_if(tests, [&](Term test) {
      return isOfOthers(test) || isInvariant(test);
    });
    Substitution inNext, inPrevious;
    for (auto [probe, step] : fullSteps) {
      const Recurrence &recurrence = *byProbe[probe];
      if (isOfOthers(recurrence.next))
        return false;
      shortSteps.push_back(~equal(recurrence.next, probe + step));
      inNext.set(probe, recurrence.next);
      inPrevious.set(probe, recurrence.initial + counter * step - step);
    }
    Term test = allOf(pool, tests);
    if (tests.empty() || canHold(test & inNext(test) & anyOf(pool, shortSteps)))
      return false;
    for (Term probe : llvm::make_first_range(fullSteps)) {
      Recurrence &recurrence = *byProbe[probe];
      recurrence.closedForm = select(equal(counter, 0), recurrence.initial,
                                     inPrevious(recurrence.next));
      recurrence.hasShortLastStep = true;
      solved.set(probe, recurrence.closedForm);
    }
    return true;
  }

  /// Doubling and halving, by any power of two.
  Term solveGeometric(const Recurrence &recurrence) const {
    constexpr int64_t widestShift = 8;
    Term x = recurrence.probe, initial = recurrence.initial;
    // A power of two stops at 2^62, which would never halve this to 0.
    bool isHuge = initial->range.low >= int64_t(1) << Term::largestExponent;
    if (!recurrence.isSteering || recurrence.bits < 32 || isHuge)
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
      // An unsigned quotient is the same, unless the sign bit is set.
      if (Term sign = less(x, 0);
          substitute(recurrence.next, sign.is(Kind::Not) ? ~sign : sign,
                     pool.number(sign.is(Kind::Not))) == floorDiv(x, factor))
        return select(less(initial, 0),
                      anyValue(variablesOf({initial, counter}),
                               Interval::ofSigned(recurrence.bits)),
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

  /// Steps the recurrence, and those that it depends on, until all are back at
  /// their initial values, as a stage index or two swapped pointers will be.
  Term solvePeriodic(Recurrence &recurrence) {
    constexpr int64_t longestPeriod = 32, mostAddedDepth = 24;
    SmallVector<Recurrence *> group = closureOf(recurrence);
    PeriodFinder periods([&](Term part, int64_t modulus) {
      return part == counter ? std::optional(modulus) : std::nullopt;
    });
    // The steps may use the counter too, as in `k % 2`. A period must then be a
    // multiple of theirs.
    int64_t stepPeriod = 1;
    Terms state, start, history;
    for (const Recurrence *member : group) {
      stepPeriod = std::lcm(stepPeriod, periods.periodOf(member->next));
      if (stepPeriod == 0 || !member->isSteering)
        return {};
      start.push_back(member->initial);
    }
    std::vector<Terms> states{state = start};
    for (int64_t step = 1; step <= longestPeriod; ++step) {
      history.push_back(state[0]);
      Substitution now;
      now.set(counter, pool.number(step - 1));
      for (auto [member, value] : llvm::zip(group, state))
        now.set(member->probe, value);
      for (auto [member, value] : llvm::zip(group, state))
        if (value = now(member->next);
            value->depth > member->initial->depth + mostAddedDepth)
          return {};
      // An index that starts at -1 enters its cycle only after a step.
      for (int64_t first = 0; first < std::min<int64_t>(step, 2); ++first) {
        if ((step - first) % stepPeriod != 0 || state != states[first])
          continue;
        Terms cycle(llvm::drop_begin(history, first));
        std::rotate(cycle.begin(), cycle.end() - first, cycle.end());
        return select(less(counter, first), history[0], cycleThrough(cycle));
      }
      states.push_back(state);
    }
    return {};
  }

  /// `values[counter % values.size()]`, as a linear term if they are evenly
  /// spaced numbers.
  Term cycleThrough(ArrayRef<Term> values) const {
    Term position = floorMod(counter, values.size()), result = values.back();
    bool isEvenlySpaced = values.size() > 1;
    for (size_t index = values.size() - 1; index-- > 0;) {
      Term step = values[index + 1] - values[index];
      isEvenlySpaced &=
          step == values[1] - values[0] && !step.dependsOn(OnBase);
      result = select(equal(position, index), values[index], result);
    }
    return isEvenlySpaced ? values[0] + position * (values[1] - values[0])
                          : result;
  }

  Term anyValue(ArrayRef<Term> operands, Interval range) const {
    return pool.apply(pool.declare({"carried", range, OnData}), operands);
  }

  /// An unknown function of all that the value is computed from. If the value
  /// is a running sum that does not wrap, the result keeps the sign of the
  /// steps, and the power of two that divides them.
  Term approximate(Recurrence &recurrence) {
    Terms sources{counter};
    for (const Recurrence *member : closureOf(recurrence))
      sources.append({member->initial, member->next});
    Terms variables = variablesOf(sources);
    llvm::erase_if(variables,
                   [&](Term term) { return byProbe.contains(term); });
    if (recurrence.isSteering && recurrence.bits > 1)
      recurrence.choice = Choice::find(recurrence, all, counter, variables);
    if (recurrence.choice)
      return recurrence.choice->closedForm();
    Term step = recurrence.next - recurrence.probe;
    Term isFirst = equal(counter, 0);
    Linear parts(step);
    bool isRunningSum =
        parts.coefficientOf(recurrence.probe) == 0 &&
        llvm::none_of(parts.parts, [&](const auto &part) {
          return part.first.is(Kind::Select) && part.first.dependsOn(OnBase);
        });
    if (!recurrence.isSteering || !isRunningSum || recurrence.wraps) {
      Interval ofType = Interval::ofSigned(recurrence.bits);
      Interval ofNext = recurrence.next->range;
      bool isAnyValue = ofNext.contains(ofType) ||
                        (recurrence.wraps &&
                         (recurrence.bits == 64 || !ofType.contains(ofNext)));
      return select(isFirst, recurrence.initial,
                    anyValue(variables, isAnyValue ? ofType : ofNext));
    }
    int64_t unit = int64_t(1) << step->trailingZeros;
    Term total = anyValue(variables, {step->range.low >= 0 ? 0 : INT64_MIN,
                                      step->range.high <= 0 ? 0 : INT64_MAX});
    return recurrence.initial + select(isFirst, pool.number(0), total) * unit;
  }

  llvm::MutableArrayRef<Recurrence> all;
  Term counter;
  TermPool &pool;
  llvm::DenseMap<Term, Recurrence *> byProbe;
  /// Replaces the probes whose closed forms have been found.
  Substitution solved;
};

} // namespace

void solveRecurrences(llvm::MutableArrayRef<Recurrence> recurrences,
                      Term counter, Term continues,
                      llvm::function_ref<bool(Term)> canHold) {
  RecurrenceSolver(recurrences, counter).solve(continues, canHold);
  assert(llvm::all_of(recurrences,
                      [](const Recurrence &recurrence) {
                        return static_cast<bool>(recurrence.closedForm);
                      }) &&
         "every recurrence gets a closed form");
}

} // namespace kopt::lift
