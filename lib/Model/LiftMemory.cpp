// The lifter's memory: which object an address is in, and what a load gives.
#include "Lifter.h"

#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/GlobalVariable.h"

namespace kopt {

using namespace llvm;
using Kind = Term::Kind;

MemoryObject &Lifter::addObject(MemoryObject object) {
  MemoryObject &added = model.objects.emplace_back(std::move(object));
  added.number = model.objects.size();
  if (added.base)
    objectAt[added.base] = &added;
  return added;
}

Term Lifter::baseOf(const Value &value) {
  if (const Value *same = model.aliases.lookup(&value))
    return baseOf(*same);
  const auto *global = dyn_cast<GlobalVariable>(&value);
  const SharedLayout::Variable *shared =
      global ? model.shared.find(*global) : nullptr;
  const Value *key = shared ? shared->global : &value;
  if (Term known = bases.lookup(key))
    return known;
  MemoryObject object{"", Space::Local};
  object.value = key;
  Symbol symbol{"", {}, OnBase};
  if (shared) {
    object.name = shared->name;
    object.space = Space::Shared;
    object.bytes = shared->bytes;
    object.address = shared->address;
    symbol.range = {shared->alignment, SharedLayout::remoteUnit};
    symbol.trailingZeros = Log2_64(shared->alignment);
  } else if (global) {
    object.name = variableName(*global);
    object.space = global->isConstant() ||
                           spaceOfAddressSpace(global->getAddressSpace()) ==
                               Space::Constant
                       ? Space::Constant
                       : Space::Global;
    if (Type *type = global->getValueType();
        type->isSized() && layout.getTypeAllocSize(type) > 0)
      object.bytes = layout.getTypeAllocSize(type);
  } else if (const auto *parameter = dyn_cast<Argument>(&value)) {
    object.name = kernel.parameterNames[parameter->getArgNo()];
    object.space =
        parameter->hasByValAttr() ? Space::Constant
        : spaceOfAddressSpace(value.getType()->getPointerAddressSpace()) ==
                Space::Shared
            ? Space::Generic
            : Space::Global;
  }
  symbol.name = "&" + object.name;
  object.base = pool.variable(std::move(symbol));
  return bases[key] = addObject(std::move(object)).base;
}

/// An address that adds no object's base.
Lifter::Place Lifter::resolveUnnamed(Term address) {
  Term always = pool.number(1);
  // A pointer that is read from the same place by every thread is as good as an
  // argument.
  Linear pointers = Linear(address).filter([](Term part, int64_t factor) {
    return factor == 1 && part.is(Kind::Apply) && !part->range.isFinite() &&
           !part.dependsOn(OnVariables);
  });
  if (pointers.parts.size() == 1) {
    Term base = pointers.parts[0].first;
    // A handle, such as a surface's, goes by the name of its argument.
    Term named =
        !base->operands.empty() && base->operands.back().is(Kind::Apply)
            ? base->operands.back()
            : base;
    return {always, &addObject({named->symbol->name, Space::Global, base}),
            address - base};
  }
  for (auto [part, factor] : Linear(address).parts) {
    const MemoryObject *table = readOnlyTables.lookup(part->symbol);
    if (!table || factor != 1 || part->range.isFinite())
      continue;
    MemoryObject *&targets = pointees[table];
    if (!targets) {
      targets = &addObject({"*" + table->name, Space::Global});
      targets->isFamily = true;
      model.assumptions.insert("the pointers in '" + table->name +
                               "' do not alias other arguments");
    }
    return {always, targets, address};
  }
  // A matrix descriptor, or a swizzle of a whole address.
  Terms variables = variablesOf(address, OnBase);
  bool isShared = !variables.empty() && !address.dependsOn(OnData) &&
                  all_of(variables, [&](Term variable) {
                    const MemoryObject *object = objectAt.lookup(variable);
                    return !object || object->space == Space::Shared;
                  });
  return {always, isShared ? anyShared : anywhere, address};
}

SmallVector<Lifter::Place, 1> Lifter::resolve(Term address) {
  constexpr size_t mostPlaces = 16;
  Linear sum(address);
  Linear named = sum.filter([&](Term part, int64_t factor) {
    return factor == 1 && objectAt.contains(part);
  });
  // An integer that was once taken for a pointer gives way to a real one.
  if (named.parts.size() > 1)
    named = named.filter(
        [](Term part, int64_t) { return part->symbol->dependence == OnBase; });
  if (named.parts.size() == 1) {
    Term base = named.parts[0].first;
    return {{pool.number(1), objectAt[base], address - base}};
  }
  for (auto [part, factor] : sum.parts) {
    if (!named.parts.empty() || factor != 1 || !part.is(Kind::Select) ||
        (part->range.isFinite() && !part.dependsOn(OnBase)))
      continue;
    SmallVector<Place, 1> places;
    for (unsigned side : {1, 2}) {
      Term isTaken = side == 1 ? part->operands[0] : ~part->operands[0];
      // Nothing is accessed through a null pointer.
      if (part->operands[side].isFalse())
        continue;
      for (Place &place : resolve(address - part + part->operands[side])) {
        place.condition = place.condition & isTaken;
        places.push_back(place);
      }
    }
    if (places.size() <= mostPlaces &&
        any_of(places, [](const Place &place) { return place.object->base; }))
      return places;
  }
  return {resolveUnnamed(address)};
}

Term Lifter::readParameter(const MemoryObject &object, int64_t offset,
                           const Leaf &leaf) {
  Term &member = members[{&object, offset, leaf.bits}];
  if (member)
    return member;
  auto known = kernel.memberNames.find(
      {cast<Argument>(object.value)->getArgNo(), offset});
  std::string name = object.name + (known != kernel.memberNames.end()
                                        ? known->second
                                        : "+" + std::to_string(offset));
  bool isPointer = leaf.type && leaf.type->isPointerTy();
  member = pool.variable(
      {name, Interval::ofSigned(leaf.bits), isPointer ? OnBase : OnArgument});
  if (isPointer)
    addObject({name, Space::Global, member});
  else if (leaf.type && leaf.type->isIntegerTy() && leaf.bits <= 64)
    model.inputs.push_back({name, member,
                            cast<Argument>(object.value)->getArgNo(), offset,
                            leaf.bytes()});
  return member;
}

Term Lifter::readPlace(const Place &place, const Leaf &leaf, bool isPlain) {
  const MemoryObject &object = *place.object;
  Interval range = Interval::ofSigned(leaf.bits);
  std::optional<int64_t> offset = place.offset.constant();
  if (object.space == Space::Constant && offset && leaf.type) {
    if (isa<Argument>(object.value))
      return readParameter(object, *offset, leaf);
    auto *table =
        const_cast<GlobalVariable *>(cast<GlobalVariable>(object.value));
    if (const Constant *entry = ConstantFoldLoadFromConstPtr(
            table, leaf.type,
            APInt(layout.getIndexTypeSizeInBits(table->getType()), *offset,
                  true),
            layout))
      return scalarOf(*entry);
  }
  bool isReadOnly =
      object.space == Space::Constant ||
      (object.space == Space::Global && isPlain && !model.isStrict &&
       !object.isWritten && !anywhere->isWritten);
  if (isReadOnly) {
    if (object.space == Space::Global)
      takenAsReadOnly.insert(&object);
    Term value = opaque(object.name + "#" + Twine(object.number), place.offset,
                        leaf.bits);
    if (leaf.type && leaf.type->isPointerTy())
      readOnlyTables[value->symbol] = &object;
    return value;
  }
  // With no race, the threads of a block that load one address here agree.
  bool isAgreed = isPlain && !hasFreeSync && object.space != Space::Local &&
                  object.space != Space::Generic;
  Terms operands = instanceVariables(/*perThread=*/!isAgreed);
  operands.push_back(place.offset);
  Term value = fresh(operands, range);
  if (isAgreed && !probing)
    for (const Broadcast &stored : broadcasts.lookup(&object))
      if (stored.offset == offset && stored.bytes * 8 == leaf.bits)
        return select(stored.condition, stored.value, value);
  return value;
}

Term Lifter::read(const Instruction &instruction, Term address,
                  const Leaf &leaf) {
  Term value;
  for (const Place &place : resolve(address)) {
    Term there = readPlace(place, leaf, !instruction.isAtomic());
    value = value ? select(place.condition, there, value) : there;
  }
  return value;
}

void Lifter::access(const Instruction &instruction, unsigned flags,
                    Term address, Term bytes, Term value, Term result,
                    Term increment) {
  for (const Place &place : resolve(address)) {
    MemoryObject &object = *place.object;
    if (object.space == Space::Local ||
        (object.space == Space::Constant && !(flags & Writes)))
      continue;
    if (flags & Writes) {
      // An address that is still being probed may yet turn out to be known.
      object.isWritten |= !probing;
      std::optional<int64_t> offset = place.offset.constant();
      if (!object.base && !object.isFamily)
        broadcasts.clear();
      erase_if(broadcasts[&object], [&](const Broadcast &stored) {
        return !offset || !bytes.constant() ||
               (*offset < stored.offset + stored.bytes &&
                stored.offset < *offset + bytes->value);
      });
      std::optional<Substitution> writer =
          object.space == Space::Shared && !probing && offset &&
                  isa<StoreInst>(instruction) && !instruction.isAtomic() &&
                  instruction.getOperand(0)->getType()->isIntOrPtrTy()
              ? model.soleThreadOf(guard)
              : std::nullopt;
      if (writer) {
        Terms conditions = conjunctsOf(guard & place.condition);
        for (auto [id, extent] : zip(model.threadId, model.blockSize))
          conditions.push_back(less(id, extent) & ~less(id, 0));
        if (Term isStored = (*writer)(allOf(pool, conditions));
            !isStored.dependsOn(OnProbe))
          broadcasts[&object].push_back(
              {*offset, bytes->value, isStored, (*writer)(value)});
      }
    }
    Event &event =
        record(instruction, Primitive::Access, flags,
               {object.base ? object.base + place.offset : place.offset, bytes,
                value});
    event.guard = guard & place.condition;
    event.object = &object;
    event.offset = place.offset;
    event.isRemote = mentions(place.offset, model.remoteUnit);
    event.result = result;
    event.increment = increment;
  }
}

} // namespace kopt
