#include "Model/Lift/Wraparound.h"

#include "Model/Lift/Addresses.h"
#include "Semantics/PrimitiveKinds.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"

namespace kopt::lift {

using namespace llvm;

/// A walk over a value's operands or users gives up after this many.
static constexpr size_t mostVisited = 256;

/// Whether the next value of `phi` comes from arithmetic that may wrap.
static bool hasWrappingStep(const PHINode &phi, const Loop &loop) {
  SmallSetVector<const Instruction *, 8> work;
  work.insert(&phi);
  for (size_t next = 0; next < work.size(); ++next) {
    const auto *step = dyn_cast<OverflowingBinaryOperator>(work[next]);
    if (next == mostVisited || isa<TruncInst>(work[next]) ||
        (step && !step->hasNoSignedWrap()))
      return true;
    for (const Value *operand : work[next]->operand_values())
      if (const auto *source = dyn_cast<Instruction>(operand);
          source && loop.contains(source) &&
          !isa<CmpInst, LoadInst, CallInst>(source))
        work.insert(source);
  }
  return false;
}

bool isIndex(const PHINode &phi) {
  SmallSetVector<const User *, 8> work;
  work.insert(&phi);
  for (size_t next = 0; next < work.size(); ++next)
    for (const User *user : work[next]->users()) {
      if (work.size() > mostVisited ||
          isa<GetElementPtrInst, IntToPtrInst>(user) ||
          hasEffects(primitiveOf(*cast<Instruction>(user))))
        return true;
      if (!isa<CmpInst>(user))
        work.insert(user);
    }
  return false;
}

/// Whether `term` may leave its type. For 64 bits the limit is lower, since a
/// power of two stops growing at 2^62.
static bool exceedsType(Term term, unsigned bits) {
  return !Interval::ofSigned(std::min<unsigned>(bits, Term::largestExponent))
              .contains(term->range);
}

/// Whether `tests` have an inequality that can stop the value's growth. Only
/// overflow changes the sign of a value that doubles, so a test of its sign
/// does not count.
static bool isBounded(const Recurrence &recurrence, ArrayRef<Term> tests,
                      Substitution &closedForms) {
  bool isFound = false;
  forEachPart(tests, OnProbe, [&](Term part) {
    if (!part.is(Term::Kind::NonPositive) ||
        !mentions(part, recurrence.probe) || closedForms(part).constant())
      return;
    Linear sum(part->operands[0]);
    bool testsSign =
        sum.parts.size() == 1 && sum.constant >= -1 && sum.constant <= 1;
    isFound |= !testsSign || !recurrence.isIrregular;
  });
  return isFound;
}

bool mustWrap(const Recurrence &recurrence, const PHINode &phi,
              const LoopShape &shape, KnownLaunch &launch) {
  // An ordinary run may have 2^7 iterations.
  constexpr unsigned ordinaryTripBits = 7;
  unsigned bits = recurrence.bits;
  Term form = recurrence.closedForm;
  // Narrow arithmetic always wraps, so its closed forms already do.
  if (!recurrence.isSteering || bits < 32 || bits > 64 ||
      phi.getType()->isPointerTy() || holdsAddress(form) ||
      !exceedsType(form, bits) || !hasWrappingStep(phi, shape.loop))
    return false;
  if (recurrence.isApproximate)
    return !isIndex(phi);

  Terms tests = conjunctsOf(shape.continues);
  erase_if(tests, [&](Term test) { return !mentions(test, recurrence.probe); });
  if (isBounded(recurrence, tests, shape.closedForms))
    return false;
  if (bits < 64 && !tests.empty() &&
      all_of(
          tests, [&](Term test) { return shape.closedForms(test).isTrue(); }))
    return true;

  Term iteration = form->pool->variable(
      {"k",
       {0, shape.countedTrips.value_or(1 << ordinaryTripBits)},
       OnCounter});
  if (shape.countedTrips)
    launch.noteCountedLoop(iteration);
  Term inRun = substitute(form, shape.counter, iteration);
  if (!exceedsType(inRun, bits))
    return false;
  if (launch.isDetermined(inRun))
    return true;
  bool growsFast = recurrence.isIrregular ||
                   !isIntN(bits - ordinaryTripBits,
                           Linear(form).coefficientOf(shape.counter));
  return growsFast && (!tests.empty() || !isIndex(phi));
}

} // namespace kopt::lift
