#include "Model/Lift/SafetyLifter.h"

#include "Model/Assumptions.h"
#include "Model/Lift/Addresses.h"
#include "Model/Normalize/CheckedLocals.h"
#include "Semantics/PrimitiveKinds.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt::lift {

using namespace llvm;
using Role = IndexUses::Role;

static bool isWord(const Value &value) {
  return value.getType()->isIntegerTy(32);
}

void SafetyLifter::add(const Instruction &instruction, Overflow overflow) {
  if (!overflow.condition.isFalse() && !recorder.isDryRun() &&
      !(overflow.isMeant && wrapping.contains(&instruction)))
    overflows[uses.blockOfUses(instruction)][&instruction].push_back(overflow);
}

void SafetyLifter::recordOverflows(const BasicBlock &block) {
  auto found = overflows.find(&block);
  if (found == overflows.end() || recorder.isDryRun())
    return;
  for (const auto &[instruction, own] : found->second)
    for (const Overflow &each : own)
      recorder.record(*instruction, overflowEvent,
                      each.isMeant      ? meantFlag
                      : each.isDoubtful ? doubtfulFlag
                                        : 0U,
                      each.condition);
}

/// Arithmetic on data that only decides a branch is no index arithmetic.
bool SafetyLifter::isWrappingMeant(const Instruction &instruction,
                                   Term value) const {
  Role role = uses.roleOf(instruction);
  return role == Role::Reduced || uses.isHash(instruction) ||
         any_of(instruction.operand_values(),
                [&](const Value *operand) { return uses.isHash(*operand); }) ||
         ((role == Role::Guard || isa<CmpInst>(instruction)) &&
          value.dependsOn(OnData));
}

bool SafetyLifter::isDoubtful(const Instruction &instruction,
                              const Value &operand) const {
  Term value = values.scalarOf(operand);
  return mayReduceIndex(instruction) && !value.dependsOn(OnData) &&
         !isWrappingMeant(instruction, value);
}

void SafetyLifter::checkOperands(const Instruction &instruction) {
  bool isSigned = signednessOf(instruction) == Signedness::Signed;
  Terms words;
  for (const Value *operand : instruction.operand_values()) {
    Term value = isWord(*operand) ? values.scalarOf(*operand) : Term();
    if (!value || holdsAddress(value))
      continue;
    words.push_back(value);
    if (wrapping.contains(&instruction) && isDoubtful(instruction, *operand))
      add(instruction, {~lessEqual(value, int64_t{UINT32_MAX}),
                        /*isMeant=*/false, /*isDoubtful=*/true});
    add(instruction,
        {~within(value, INT32_MIN, isSigned ? INT32_MAX : int64_t{UINT32_MAX}),
         reducesOperands(instruction) || isWrappingMeant(instruction, value)});
  }
  // The model is inexact in two more cases, which are no faults. One number
  // with its top bit set may be spelled as a large one and the other as a
  // negative one; and an unsigned index is taken not to be negative.
  if (!isSigned && words.size() == 2)
    add(instruction, {(~lessEqual(words[0], INT32_MAX) & less(words[1], 0)) |
                          (~lessEqual(words[1], INT32_MAX) & less(words[0], 0)),
                      /*isMeant=*/true});
  if (isa<ZExtInst>(instruction) && !words.empty() &&
      all_of(instruction.users(), IsaPred<GetElementPtrInst>))
    add(instruction, {less(words[0], 0), /*isMeant=*/true});
}

/// A counter of 16 bits that wraps may be a ring's, or may be too narrow. One
/// of 8 bits is nearly always a ring's, which the proof assumes. The step is a
/// truncation for `+=`, and an addition of a constant for `++`.
bool SafetyLifter::checkNarrowCounter(const Instruction &step) {
  Role role = uses.roleOf(step);
  const auto *increment = step.getOpcode() == Instruction::Add
                              ? dyn_cast<ConstantInt>(step.getOperand(1))
                              : nullptr;
  if (!(increment || (isa<TruncInst>(step) && !narrowsIndex(step))) ||
      (role != Role::Address && role != Role::Guard) ||
      none_of(step.users(), IsaPred<PHINode>))
    return false;
  if (step.getType()->isIntegerTy(8))
    relyOn(model, Assumption::ByteCountersAreRings);
  if (!step.getType()->isIntegerTy(16))
    return false;
  bool isSigned = any_of(step.users(), [](const User *user) {
    return isa<SExtInst>(user) ||
           (isa<PHINode>(user) && any_of(user->users(), IsaPred<SExtInst>));
  });
  Term whole = values.scalarOf(*step.getOperand(0));
  if (increment)
    whole = (isSigned ? wrapToSigned(whole, 16) : asUnsigned(whole, 16)) +
            whole.number(increment->getSExtValue());
  add(step, {~within(whole, isSigned ? INT16_MIN : 0,
                     isSigned ? INT16_MAX : UINT16_MAX),
             /*isMeant=*/false, /*isDoubtful=*/true});
  return true;
}

void SafetyLifter::checkResult(const Instruction &instruction) {
  if (!instruction.getType()->isIntegerTy() ||
      instruction.getNumOperands() == 0)
    return;
  Term result = values.scalarOf(instruction);
  const auto *step = dyn_cast<OverflowingBinaryOperator>(&instruction);
  if (holdsAddress(result))
    return;
  if (isWord(instruction) && uses.isHash(instruction))
    return values.define(instruction, {wrapToSigned(result, 32)});
  if (const Value &whole = *instruction.getOperand(0);
      isa<TruncInst>(instruction) &&
      uses.roleOf(instruction) == Role::Address &&
      isDoubtful(instruction, whole))
    return add(instruction,
               {~within(values.scalarOf(whole), INT8_MIN, UINT8_MAX),
                /*isMeant=*/false, /*isDoubtful=*/true});
  if (checkNarrowCounter(instruction))
    return;
  if (narrowsIndex(instruction)) {
    Term whole = values.scalarOf(*instruction.getOperand(0));
    if (isWrappingMeant(instruction, whole) || holdsAddress(whole))
      return;
    // A word keeps its whole value, for its readers to check.
    if (isWord(instruction))
      return values.define(instruction, {whole});
    bool isSigned = any_of(instruction.users(), IsaPred<SExtInst>);
    return add(instruction,
               {~within(whole, INT16_MIN, isSigned ? INT16_MAX : UINT16_MAX)});
  }
  if (!step || isa<TruncInst>(instruction) ||
      isWrappingMeant(instruction, result))
    return;
  if (isWord(instruction) && step->hasNoSignedWrap())
    add(instruction, {~within(result, INT32_MIN, INT32_MAX)});
  else if (instruction.getType()->isIntegerTy(64) && !result->range.isFinite())
    relyOn(model, Assumption::NoWideOverflow);
}

void SafetyLifter::liftIndex(const Instruction &instruction,
                             function_ref<void()> liftPlainly) {
  if (auto found = overflows.find(uses.blockOfUses(instruction));
      found != overflows.end() && !recorder.isDryRun())
    if (auto *old = found->second.find(&instruction);
        old != found->second.end())
      old->second.clear();
  SmallVector<std::pair<const Value *, Term>, 2> unwrapped;
  if (signednessOf(instruction) != Signedness::Modular) {
    // What is meant to wrap and is made of data nearly always can.
    for (const Value *operand : instruction.operand_values())
      if (Term value = isWord(*operand) ? values.scalarOf(*operand) : Term();
          value && !holdsAddress(value) &&
          (wrapping.contains(&instruction) ||
           (value.dependsOn(OnData) && (reducesOperands(instruction) ||
                                        isWrappingMeant(instruction, value)))))
        unwrapped.emplace_back(operand, value);
    bool isExact = wrapping.contains(&instruction);
    // What is no fault must not hide what is one.
    if (isExact)
      checkOperands(instruction);
    for (auto [operand, value] : unwrapped)
      values.define(*operand, {wrapToSigned(value, 32)});
    if (!isExact)
      checkOperands(instruction);
  }
  liftPlainly();
  if (isa<ZExtInst>(instruction) && !unwrapped.empty())
    values.define(
        instruction,
        {asUnsigned(values.scalarOf(*instruction.getOperand(0)), 32)});
  for (auto [operand, value] : unwrapped)
    values.define(*operand, {value});
  checkResult(instruction);
}

Term SafetyLifter::whenUnwritten(Term term) {
  if (marks.empty() || !term.dependsOn(OnData) || !term.dependsOn(OnThread))
    return term.number(0);
  if (Term known = unwritten.lookup(term))
    return known;
  Terms ways;
  for (Term operand : term->operands)
    ways.push_back(whenUnwritten(operand));
  if (term.is(Term::Kind::Select))
    ways = {ways[0], select(term->operands[0], ways[1], ways[2])};
  return unwritten[term] = anyOf(model.pool, ways);
}

/// `firstEvent` is the first that the instruction has added.
void SafetyLifter::checkUnwritten(const Instruction &instruction,
                                  size_t firstEvent) {
  std::optional<Primitive> primitive = primitiveOf(instruction);
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (marks.empty() || recorder.isDryRun() ||
      !((isa<BranchInst>(instruction) && !pureBranches.joinOf(instruction)) ||
        hasEffects(primitive) || firstEvent < model.events.size() ||
        (call && call->getIntrinsicID() == Intrinsic::fake_use)))
    return;
  Terms ways;
  for (const Use &operand : instruction.operands()) {
    if (!isa<Instruction>(operand))
      continue;
    for (Term leaf : values.valueOf(*operand)) {
      Term condition = whenUnwritten(leaf);
      // Only the lane that a shuffle reads needs a value.
      if (primitive == Primitive::Shuffle && operand.getOperandNo() == 2)
        condition =
            ~equal(shuffles.valueInLane(
                       condition, values.scalarOf(*instruction.getOperand(3))),
                   0);
      ways.push_back(condition);
    }
  }
  Term isUsed = anyOf(model.pool, ways);
  if (isUsed.isFalse())
    return;
  if (Event *write = firstEvent + 1 == model.events.size()
                         ? &model.events.back()
                         : nullptr;
      write && write->object && write->object->space == Space::Local &&
      isUsed.isTrue() && write->has(Writes) && write->offset.constant()) {
    write->flags |= declaresFlag;
    return;
  }
  recorder.record(instruction, unwrittenUseEvent, /*flags=*/0, isUsed);
}

void SafetyLifter::lift(const Instruction &instruction,
                        function_ref<void()> liftPlainly) {
  if (std::optional<UnwrittenMark> mark = markOf(instruction)) {
    // As a variable of the thread, it stays an operand of whatever the lifter
    // replaces by an unknown function.
    Term &variable = marks[&instruction];
    if (!variable) {
      variable =
          model.pool.variable({mark->variable.str(), {}, OnThread | OnData});
      unwritten[variable] = model.pool.number(1);
    }
    return values.define(instruction, {variable});
  }
  size_t firstEvent = model.events.size();
  if (uses.roleOf(instruction) != Role::None)
    liftIndex(instruction, liftPlainly);
  else
    liftPlainly();
  checkUnwritten(instruction, firstEvent);
  if (instruction.isTerminator())
    recordOverflows(*instruction.getParent());
}

} // namespace kopt::lift
