#include "Safety/Buffers.h"

#include "Model/Lift/GivenValues.h"
#include "Model/Normalize/CheckedLocals.h"
#include "Semantics/TensorMemory.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;

/// No instruction of a thread needs more.
static constexpr int64_t widestAccess = 16;

static Location locationOfVariable(const GlobalVariable &global) {
  SmallVector<DIGlobalVariableExpression *, 1> entries;
  global.getDebugInfo(entries);
  if (entries.empty() || entries[0]->getVariable()->getLine() == 0)
    return {};
  const DIGlobalVariable &variable = *entries[0]->getVariable();
  return locationOf(variable.getFile(), variable.getLine());
}

SmallVector<Buffer, 1> buffersOf(const SyncModel &model, const Kernel &kernel,
                                 const Launch &launch,
                                 const MemoryObject &object) {
  constexpr int64_t allocatorAlignment = 256;
  Term zero = object.base.number(0);
  Buffer own{object.bytes ? zero + *object.bytes : Term(), zero, zero + 1};
  if (const auto *global = dyn_cast_or_null<GlobalVariable>(object.value)) {
    own.alignment = global->getAlign().valueOrOne().value();
    own.location = locationOfVariable(*global);
    if (object.space == Space::Shared && !object.bytes) {
      own.bytes = model.given->dynamicSharedBytes;
      own.location = launch.location;
    }
    return {own};
  }
  if (isa_and_nonnull<AllocaInst>(object.value)) {
    // The compiler aligns a variable as its accesses need.
    own.alignment = widestAccess;
    if (const Instruction *mark = markIn(*object.value))
      own.location = locationOf(*mark);
    return {own};
  }
  const auto *parameter = dyn_cast_or_null<Argument>(object.value);
  if (parameter && parameter->hasByValAttr()) {
    own.bytes = zero + model.kernel.getDataLayout().getTypeAllocSize(
                           parameter->getParamByValType());
    own.alignment = widestAccess;
    return {own};
  }
  // Pointers into one buffer are one object, so any of them gives its size.
  for (const auto &[slot, offset] : model.given->slotsInto(object)) {
    SmallVector<Buffer, 1> found;
    for (const GivenValues::Allocation &each : model.given->allocations)
      if (each.slot == slot)
        found.push_back(each.offsetBytes && each.location
                            ? Buffer{each.bytes, each.offsetBytes - offset,
                                     each.condition, allocatorAlignment,
                                     each.location}
                            : own);
    if (!found.empty())
      return found;
  }
  if (auto typed = parameter ? kernel.parameterBytes.find(parameter->getArgNo())
                             : kernel.parameterBytes.end();
      typed != kernel.parameterBytes.end() &&
      model.given->slotsInto(object).size() == 1) {
    own.bytes = zero + typed->second;
    own.location = kernel.location;
  }
  return {own};
}

std::string quotedName(const MemoryObject &object) {
  if (!object.name.empty())
    return "'" + object.name + "'";
  return object.space == Space::Local ? "a local variable" : "an array";
}

static int64_t neededByPrimitive(const Instruction &access) {
  constexpr int64_t tileAlignment = 128;
  constexpr unsigned bytesOperand = 2;
  unsigned flags = flagsOf(access);
  if (usesTensorMemory(flags) || (flags & InWgmmaQueue))
    return 1;
  if (flags & IsUnsized)
    return tileAlignment;
  if (flags & (InAsyncProxy | IsCollective))
    return widestAccess;
  // The source of a `cp.async` may be cut short. Its destination comes next.
  const Instruction *whole = &access;
  if ((flags & InCopyQueue) && !(flags & Writes))
    do
      whole = whole->getNextNode();
    while (whole && primitiveOf(*whole) != Primitive::Access);
  const auto *bytes =
      whole ? dyn_cast<ConstantInt>(whole->getOperand(bytesOperand)) : nullptr;
  return bytes ? MinAlign(bytes->getZExtValue(), widestAccess) : 1;
}

int64_t neededAlignment(const Instruction &access) {
  if (primitiveOf(access))
    return primitiveOf(access) == Primitive::Access ? neededByPrimitive(access)
                                                    : 1;
  const DataLayout &layout = access.getDataLayout();
  if (const auto *call = dyn_cast<MemIntrinsic>(&access)) {
    // The copy is made in pieces that suit both sides.
    const auto *length = dyn_cast<ConstantInt>(call->getLength());
    const auto *copy = dyn_cast<MemTransferInst>(call);
    Align both = call->getDestAlign().valueOrOne();
    if (copy && isa<AllocaInst>(objectBehind(copy->getDest())))
      both = copy->getSourceAlign().valueOrOne();
    else if (copy && !isa<AllocaInst>(objectBehind(copy->getSource())))
      both = std::min(both, copy->getSourceAlign().valueOrOne());
    return length ? MinAlign(length->getZExtValue(),
                             MinAlign(both.value(), widestAccess))
                  : 1;
  }
  if (!isa<LoadInst, StoreInst>(access))
    return MinAlign(
        layout.getTypeStoreSize(
            access.getOperand(access.getNumOperands() - 1)->getType()),
        widestAccess);
  // A wider claim is kept, since the compiler merges neighbours on its
  // strength.
  return std::min<int64_t>(getLoadStoreAlignment(&access).value(),
                           widestAccess);
}

void placeAccesses(SyncModel &model) {
  for (MemoryObject &object : model.objects)
    if (const auto *variable = dyn_cast_or_null<AllocaInst>(object.value)) {
      if (std::optional<TypeSize> bytes =
              variable->getAllocationSize(variable->getDataLayout()))
        object.bytes = *bytes;
      if (const Instruction *mark = markIn(*variable))
        object.name = markOf(*mark).value_or(UnwrittenMark()).variable.str();
    }
  for (Event &event : model.events) {
    if (!event.object || event.object->space != Space::Shared)
      continue;
    event.offset =
        substitute(event.offset, model.remoteUnit, model.pool.number(0));
    Terms bases = variablesOf(event.offset, OnBase);
    if (event.object->base || bases.size() != 1)
      continue;
    for (const MemoryObject &object : model.objects)
      if (object.base == bases[0]) {
        event.object = &object;
        event.offset = event.offset - object.base;
      }
  }
}

} // namespace kopt
