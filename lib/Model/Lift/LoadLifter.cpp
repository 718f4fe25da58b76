#include "Model/Lift/LoadLifter.h"

#include "Model/Lift/GivenValues.h"
#include "kernel-opt/Semantics/Pipes.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/Instructions.h"

namespace kopt::lift {

using namespace llvm;

static bool isPointer(const Leaf &leaf) {
  return leaf.type && leaf.type->isPointerTy();
}

bool LoadLifter::mayBeWritten(const MemoryObject &object) const {
  return object.isWritten || pointers.anyMemory().isWritten;
}

bool LoadLifter::hasWrongReadOnlyGuess() const {
  return any_of(takenAsReadOnly, [&](const MemoryObject *object) {
    return mayBeWritten(*object);
  });
}

/// A member of a struct parameter is treated like a parameter: a pointer gets
/// an object, and an integer becomes an input of the model.
Term LoadLifter::readMember(const MemoryObject &object, int64_t offsetBytes,
                            const Leaf &leaf) {
  Term &member = members[{&object, offsetBytes, leaf.bits}];
  if (member)
    return member;
  unsigned parameter = cast<Argument>(object.value)->getArgNo();
  auto known = kernel.memberNames.find({parameter, offsetBytes});
  std::string name = object.name + (known != kernel.memberNames.end()
                                        ? known->second
                                        : "+" + std::to_string(offsetBytes));
  member = model.pool.variable({name, Interval::ofSigned(leaf.bits),
                                isPointer(leaf) ? OnBase : OnArgument});
  if (isPointer(leaf))
    pointers.addObject({name, Space::Global, member});
  else if (leaf.type->isIntegerTy() && leaf.bits <= 64)
    model.inputs.push_back(
        {name, member, parameter, offsetBytes, leaf.bytes()});
  return member;
}

/// Null if the value is not known, as in a table that the host fills.
Term LoadLifter::readConstant(const MemoryObject &object, int64_t offsetBytes,
                              const Leaf &leaf) {
  if (isa<Argument>(object.value)) {
    Term offset = model.pool.number(offsetBytes);
    if (isPointer(leaf) && pointers.isSharedEntry(object, offset))
      return {};
    Term member = readMember(object, offsetBytes, leaf);
    if (isPointer(leaf))
      pointers.noteOwnEntry(object, offset, member);
    return member;
  }
  const DataLayout &layout = model.kernel.getDataLayout();
  auto *table =
      const_cast<GlobalVariable *>(cast<GlobalVariable>(object.value));
  APInt offset(layout.getIndexTypeSizeInBits(table->getType()), offsetBytes,
               /*isSigned=*/true);
  const Constant *entry =
      ConstantFoldLoadFromConstPtr(table, leaf.type, offset, layout);
  return entry ? values.scalarOf(*entry) : Term();
}

/// The offsets in its object at which a load may be. An index into an array
/// that is a member of a struct is taken to stay within that array.
Interval LoadLifter::offsetsReadBy(const Instruction &instruction,
                                   const Place &place) {
  const auto *element =
      dyn_cast_or_null<GEPOperator>(getLoadStorePointerOperand(&instruction));
  const auto *array =
      element ? dyn_cast<ArrayType>(element->getSourceElementType()) : nullptr;
  if (!array || array->getNumElements() < 2 || !place.object->base ||
      element->getNumIndices() < 2 ||
      !values.scalarOf(*element->getOperand(1)).isFalse())
    return place.offset->range;
  Term start =
      values.scalarOf(*element->getPointerOperand()) - place.object->base;
  int64_t bytes = model.kernel.getDataLayout().getTypeAllocSize(
      element->getSourceElementType());
  return start->range + Interval{0, bytes - 1};
}

/// Whether `constant` holds the address of a variable that can be written.
static bool pointsToVariable(const Constant &constant) {
  if (isa<GlobalValue>(constant)) {
    const auto *variable = dyn_cast<GlobalVariable>(&constant);
    return variable && !variable->isConstant();
  }
  return any_of(constant.operand_values(), [](const Value *part) {
    return isa<Constant>(part) && pointsToVariable(*cast<Constant>(part));
  });
}

Term LoadLifter::readUnwritten(const Instruction &instruction,
                               const Place &place, const Leaf &leaf) {
  const MemoryObject &object = *place.object;
  // Pointers have a function of their own, by which they are told from offsets.
  std::string name = object.name + "#" + std::to_string(object.number) +
                     (isPointer(leaf) ? "*" : "");
  Term value = unknowns.named(name, place.offset, leaf.bits);
  model.origins[value->symbol] = {SymbolOrigin::Kind::ReadOnlyLoad, &object};
  if (!isPointer(leaf))
    return value;
  pointers.noteLoadedPointer(value, offsetsReadBy(instruction, place));

  // In `__device__ int *p = buffer;` the code shows an alias, though the host
  // may have put another pointer there since.
  const auto *table = dyn_cast_or_null<GlobalVariable>(object.value);
  if (!table || !table->hasInitializer() ||
      !pointsToVariable(*table->getInitializer()))
    return value;
  const Constant *initial =
      place.offset.constant()
          ? ConstantFoldLoadFromConst(
                const_cast<Constant *>(table->getInitializer()), leaf.type,
                APInt(64, place.offset->value), table->getDataLayout())
          : nullptr;
  if (!initial)
    return unknowns.fresh(place.offset, Interval::ofSigned(leaf.bits));
  return select(unknowns.named(name + " is initial", place.offset, /*bits=*/1),
                values.scalarOf(*initial), value);
}

Term LoadLifter::readWritten(const Instruction &instruction, const Place &place,
                             const Leaf &leaf) {
  Space space = place.object->space;
  bool followsWait = handshakes.followsWait(instruction),
       precedesSignal = handshakes.precedesSignal(instruction);
  bool mayDiffer = instruction.isAtomic() || mayRunOutOfStep ||
                   (followsWait && precedesSignal) || space == Space::Local ||
                   space == Space::Generic;
  auto anyValue = [&](Interval range) {
    return mayDiffer ? unknowns.perThread(range, place.offset)
                     : unknowns.perBlock(range, place.offset);
  };
  Term value = anyValue(Interval::ofSigned(leaf.bits));

  // A pointer that the kernel has stored is some offset in one of its targets.
  if (isPointer(leaf) && space == Space::Shared && place.object->base)
    if (StoredPointers::Targets targets =
            storedPointers.targetsOf(instruction, leaf, place);
        !targets.isUnknown && !targets.objects.empty()) {
      Term base = targets.objects.front()->base;
      for (const MemoryObject *target : drop_begin(targets.objects))
        base = select(anyValue({0, 1}), target->base, base);
      // Otherwise only a null pointer is possible besides.
      value = targets.hasOffset
                  ? base + value
                  : select(anyValue({0, 1}), base, base.number(0));
    }

  // After a wait, a write that the lifter has not yet reached may be over.
  if (mayDiffer || followsWait || recorder.isDryRun())
    return value;
  return forwarding.forward(place, leaf.bits, value, recorder.guard(),
                            precedesSignal);
}

Term LoadLifter::readPlace(const Instruction &instruction, const Place &place,
                           const Leaf &leaf) {
  const MemoryObject &object = *place.object;
  if (object.space == Space::Constant) {
    Term known = place.offset.constant() && leaf.type
                     ? readConstant(object, place.offset->value, leaf)
                     : Term();
    return known ? known : readUnwritten(instruction, place, leaf);
  }
  if (object.space != Space::Global || instruction.isAtomic())
    return readWritten(instruction, place, leaf);

  // Ascend's pipes write memory without StoredPointers being told.
  bool hasPipes = model.kernel.hasFnAttribute(coreMixAttribute);
  // The host or another stream may be changing what a volatile load reads.
  if (instruction.isVolatile() && !hasPipes && !mayBeWritten(object)) {
    takenAsReadOnly.insert(&object);
    return unknowns.perThread(Interval::ofSigned(leaf.bits), place.offset);
  }
  // In strict mode a write through another pointer may change the object.
  if (model.isStrict)
    return readWritten(instruction, place, leaf);
  if (!mayBeWritten(object)) {
    takenAsReadOnly.insert(&object);
    const auto &tiling = model.given->tilingMembers;
    auto member = tiling.find(
        {object.value, place.offset.constant().value_or(-1), leaf.bits});
    return member != tiling.end() ? member->second
                                  : readUnwritten(instruction, place, leaf);
  }
  // A struct may hold both counters that are written and pointers that are not.
  if (isPointer(leaf) && !hasPipes && !instruction.isVolatile() &&
      !storedPointers.targetsOf(instruction, leaf, place).isWritten)
    return readUnwritten(instruction, place, leaf);
  return readWritten(instruction, place, leaf);
}

Term LoadLifter::read(const Instruction &instruction, Term address,
                      const Leaf &leaf) {
  Term value;
  for (const Place &place : pointers.resolve(address)) {
    Term there = readPlace(instruction, place, leaf);
    there = refineLoad(model, pointers, place, leaf, there);
    value = value ? select(place.condition, there, value) : there;
  }
  assert(value && "an address resolves to at least one place");
  return value;
}

} // namespace kopt::lift
