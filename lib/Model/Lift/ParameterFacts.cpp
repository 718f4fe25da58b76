#include "Model/Lift/ParameterFacts.h"

#include "Model/Assumptions.h"
#include "llvm/IR/Function.h"

namespace kopt::lift {

using namespace llvm;

bool replaceConstantParameters(SyncModel &model, ValueLifter &values) {
  bool isReplaced = false;
  Term known =
      allOf(model.pool, model.facts) & allOf(model.pool, model.threadFacts);
  for (Term fact : conjunctsOf(known)) {
    if (!fact.is(Term::Kind::Zero))
      continue;
    for (const Argument &argument : model.kernel.args()) {
      Term parameter = values.parameter(argument);
      if (!parameter || parameter.constant())
        continue;
      Term value = parameter - fact->operands[0];
      if (!value.constant())
        continue;
      // The next lifting folds the assertion away, so the fact is kept here.
      model.facts.push_back(fact);
      values.replaceParameter(argument, value);
      isReplaced = true;
    }
  }
  return isReplaced;
}

/// The operands of the bitwise ands in the offsets that may race.
static Terms findMasks(const SyncModel &model) {
  Terms offsets, masks;
  for (const Event &event : model.events)
    if (event.kind == Primitive::Access && event.object->isWritten)
      offsets.push_back(event.offset);
  forEachPart(offsets, OnArgument, [&](Term part) {
    if (part.is(Term::Kind::BitAnd))
      append_range(masks, part->operands);
  });
  return masks;
}

/// Takes `parameter` as a power of two, if that makes `mask` one less than a
/// power of two. Returns the term for it, or null.
static Term assumePowerOfTwo(SyncModel &model, Term parameter, Term mask,
                             Budget &budget) {
  constexpr int64_t largestMinimum = 16;
  const std::string &name = parameter->symbol->name;
  Term power = pow2(model.pool.variable(
      {"log2 " + name, {0, Log2_64(parameter->range.high)}, OnArgument}));
  // A mask such as `n / 4 - 1` has that form only if n is at least 4.
  for (int64_t minimum = 1; minimum <= largestMinimum; minimum *= 2) {
    Term value = power * minimum;
    if (!isPowerOfTwoOrZero(substitute(mask, parameter, value) + 1))
      continue;
    // The minimum is too low if it makes the mask -1.
    if (!mask.dependsOn(OnCounter) &&
        substitute(mask, parameter, mask.number(minimum)).constant() < 0)
      continue;
    if (!assumeFact(
            model, Assumption::PowerOfTwo, equal(parameter, value), budget,
            {name, minimum > 1 ? ", at least " + std::to_string(minimum) : ""}))
      return {};
    return value;
  }
  return {};
}

/// Whether the code shows that `parameter` may be no power of two: the host
/// passes another value, or the kernel tests `n & (n - 1)`.
static bool expectsOtherValues(const SyncModel &model, KnownLaunch &launch,
                               Term parameter) {
  Terms guards, others{less(parameter.number(0), parameter)};
  for (const Event &event : model.events)
    guards.push_back(event.guard);
  Term test = bitAnd(parameter, parameter - 1);
  bool isTested = false;
  forEachPart(guards, OnArgument, [&](Term part) { isTested |= part == test; });
  for (int64_t power = 1; power <= INT32_MAX; power *= 2)
    others.push_back(~equal(parameter, power));
  return isTested ||
         launch.hostShows(parameter, allOf(*parameter->pool, others));
}

bool assumePowerOfTwoParameter(SyncModel &model, ValueLifter &values,
                               KnownLaunch &launch, Budget &budget) {
  if (model.isStrict)
    return false;
  for (Term mask : findMasks(model))
    for (const Argument &argument : model.kernel.args()) {
      Term parameter = values.parameter(argument);
      if (!parameter || !parameter.is(Term::Kind::Apply) ||
          parameter->range.high < INT32_MAX ||
          mask.dependsOn(OnThread | OnBlock) || !mentions(mask, parameter) ||
          expectsOtherValues(model, launch, parameter))
        continue;
      if (Term value = assumePowerOfTwo(model, parameter, mask, budget)) {
        values.replaceParameter(argument, value);
        return true;
      }
    }
  return false;
}

} // namespace kopt::lift
