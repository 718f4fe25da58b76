#include "Sync/Replay/ReplayMemory.h"

#include "Sync/Ordering/HappensBeforeMachine.h"
#include "Sync/Prover/Writers.h"
#include "Sync/Replay/ReplayArithmetic.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

namespace kopt {

using namespace llvm;

/// Each global object has `span` locations. Its address is in the middle of
/// them, because indices may be negative.
static constexpr uint64_t span = HappensBeforeMachine::firstGlobal,
                          middle = span / 2;

/// A hash, as a source of random numbers that needs no state.
static uint64_t scramble(uint64_t value) {
  value = (value ^ value >> 31) * 0x9E3779B97F4A7C15;
  return (value ^ value >> 29) * 0xD1B54A32D192ED03 >> 11;
}

/// The objects that the kernel has code to change, even if no thread of this
/// launch runs it.
static DenseSet<const MemoryObject *>
findChangedObjects(const SyncModel &model) {
  DenseSet<const MemoryObject *> changed;
  DenseSet<const Instruction *> lifted;
  for (const Event &event : model.events) {
    lifted.insert(event.instruction);
    if (event.object && event.has(Writes) && !keepsValue(event))
      changed.insert(event.object);
  }
  DenseSet<const Value *> targets;
  for (const Instruction &write : instructions(model.kernel))
    if (isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(write) &&
        !lifted.contains(&write))
      targets.insert(objectBehind(write.getOperand(isa<StoreInst>(write))));
  for (const Event &event : model.events)
    if (event.object && event.has(IsAtomic) &&
        targets.contains(objectBehind(event.instruction->getOperand(0))))
      changed.insert(event.object);
  return changed;
}

ReplayMemory::ReplayMemory(const SyncModel &model, const Scenario &scenario,
                           Contents contents)
    : model(model), contents(contents) {
  assert(scenario.inputs.size() == model.inputs.size() &&
         "a scenario fixes every input");
  for (const MemoryObject &object : model.objects) {
    modelled[object.value] = &object;
    writesAnywhere |= object.space == Space::Generic && object.isWritten;
  }
  // The members of a struct parameter are read from memory.
  for (auto [input, value] : zip(model.inputs, scenario.inputs))
    if (input.offsetBytes)
      store(addressOf(*model.kernel.getArg(input.parameter)) +
                *input.offsetBytes,
            input.bytes, {value});
  if (model.given)
    placeGivenValues(scenario);
  for (const Instruction &test : instructions(model.kernel)) {
    if (contents != Contents::Compared || !isa<CmpInst>(test) ||
        !isa<LoadInst>(test.getOperand(0)))
      continue;
    if (const auto *real = dyn_cast<ConstantFP>(test.getOperand(1)))
      compared.try_emplace(
          real->getType(),
          real->getValueAPF().bitcastToAPInt().sextOrTrunc(64).getSExtValue());
    else if (const auto *integer = dyn_cast<ConstantInt>(test.getOperand(1)))
      compared.try_emplace(integer->getType(),
                           integer->getValue().sextOrTrunc(64).getSExtValue());
  }
  DenseSet<const MemoryObject *> changed = findChangedObjects(model);
  for (const Event &event : model.events)
    if (event.object && event.has(IsAtomic))
      if (std::optional<int64_t> address = addressOf(*event.object);
          address && event.object->space != Space::Shared)
        counters[*address / span] =
            writesAnywhere || changed.contains(event.object);
}

void ReplayMemory::noteAtomicAccess(uint64_t location) {
  if (location >= span && location < firstLocal)
    counters.try_emplace(location / span, true);
}

int64_t ReplayMemory::addObject() {
  objects.push_back(nullptr);
  return objects.size() * span + middle;
}

int64_t ReplayMemory::addressOf(const Value &object) {
  if (auto given = givenAddresses.find(&object); given != givenAddresses.end())
    return given->second;
  if (const auto *global = dyn_cast<GlobalVariable>(&object))
    if (const SharedLayout::Variable *shared = model.shared.find(*global))
      return shared->address;
  size_t index = find(objects, &object) - objects.begin();
  if (index == objects.size())
    objects.push_back(&object);
  return (index + 1) * span + middle;
}

int64_t ReplayMemory::localAddress(unsigned thread, int64_t offsetBytes) {
  constexpr uint64_t bytesPerThread = uint64_t(1) << 32;
  // They start in the middle, so that a negative index stays among them.
  return firstLocal + thread * bytesPerThread + bytesPerThread / 2 +
         offsetBytes;
}

const Value *ReplayMemory::objectAt(uint64_t location) const {
  size_t index = location / span - 1;
  return index < objects.size() ? objects[index] : nullptr;
}

int64_t ReplayMemory::offsetAt(uint64_t location) {
  return location % span - middle;
}

bool ReplayMemory::mayRaceAt(uint64_t location) const {
  const Value *value = objectAt(location);
  const MemoryObject *object = value ? modelled.lookup(value) : nullptr;
  return location < firstLocal &&
         (!object || object->isWritten || writesAnywhere);
}

int64_t ReplayMemory::initial(uint64_t location, const Leaf &leaf) {
  constexpr int64_t spacing = 4099, randomValues = 61, fewValues = 4;
  const Value *object = objectAt(location);
  int64_t offset = location < span ? location % SharedLayout::remoteUnit
                                   : offsetAt(location);
  bool isCounter = counters.lookup(location / span);
  // A variable that starts as all zeros is probably filled by the host, so only
  // a counter keeps those zeros.
  if (const auto *global = dyn_cast_or_null<GlobalVariable>(object);
      global && global->hasInitializer() && offset >= 0 &&
      (isCounter || !global->getInitializer()->isNullValue()))
    if (const auto *known =
            dyn_cast_or_null<ConstantInt>(ConstantFoldLoadFromConst(
                const_cast<Constant *>(global->getInitializer()),
                IntegerType::get(global->getContext(), 8 * leaf.bytes()),
                APInt(64, offset), global->getDataLayout())))
      return known->getSExtValue();
  if (leaf.type && leaf.type->isPointerTy()) {
    // As in `__device__ int *p = buffer;`.
    if (const auto *global = dyn_cast_or_null<GlobalVariable>(object);
        global && global->hasInitializer() && offset >= 0)
      if (const Constant *pointer = ConstantFoldLoadFromConst(
              const_cast<Constant *>(global->getInitializer()), leaf.type,
              APInt(64, offset), global->getDataLayout())) {
        int64_t into = 0;
        const Value *target = GetPointerBaseWithConstantOffset(
            pointer, into, global->getDataLayout());
        if (isa<GlobalVariable>(target))
          return addressOf(*target) + into;
      }
    // Each pointer in the input leads to an object of its own.
    constexpr size_t mostObjects = 1 << 16;
    auto [entry, isNew] = pointers.try_emplace(location);
    if (isNew && objects.size() < mostObjects)
      entry->second = addObject();
    return entry->second;
  }
  int64_t index = offset / leaf.bytes();
  if (const MemoryObject *array = object ? modelled.lookup(object) : nullptr;
      array && model.distinctArrays.contains(array->name))
    return index;
  if (isCounter || contents == Contents::Zeros)
    return 0;
  if (contents == Contents::Compared)
    return compared.lookup(leaf.type);
  if (contents == Contents::Few &&
      !(leaf.type && leaf.type->isFloatingPointTy()))
    return scramble(location) % fewValues;
  if (contents == Contents::Negative)
    return leaf.type && leaf.type->isFloatingPointTy()
               ? bitsOfReal(-1, *leaf.type)
               : -1;
  // Random reals lie between -2 and 2, so that tests of their sign go both
  // ways.
  if (leaf.type && leaf.type->isFloatingPointTy())
    return bitsOfReal(
        contents == Contents::Random
            ? static_cast<double>(scramble(location) % 2001) / 500 - 2
            : static_cast<double>(index + 1),
        *leaf.type);
  return contents == Contents::Random      ? scramble(location) % randomValues
         : contents == Contents::Ascending ? index
                                           : index * spacing;
}

Datum ReplayMemory::load(uint64_t location, const Leaf &leaf) {
  if (leaf.bits > 64)
    return {static_cast<int64_t>(scramble(location)), Datum::Trust::Invented};
  Datum result;
  uint64_t bits = 0, missing = 0;
  const Word *word = nullptr;
  for (unsigned byte = 0; byte < leaf.bytes(); ++byte) {
    uint64_t at = location + byte;
    if (byte == 0 || at % 8 == 0) {
      auto found = words.find(at / 8);
      word = found == words.end() ? nullptr : &found->second;
    }
    if (word && word->written >> at % 8 & 1) {
      bits |= (word->bits >> at % 8 * 8 & 0xFF) << byte * 8;
      result.trust = combine(result.trust, word->trust);
      result.wgmmaGroup = word->wgmmaGroup;
    } else {
      missing |= uint64_t(0xFF) << byte * 8;
    }
  }
  if (missing)
    bits |= initial(location, leaf) & missing;
  if (missing && location < span)
    readEarly.insert(location);
  result.bits = leaf.bits == 1 ? bits & 1 : SignExtend64(bits, leaf.bits);
  return result;
}

void ReplayMemory::store(uint64_t location, unsigned bytes, Datum value) {
  Word *word = nullptr;
  for (unsigned byte = 0; byte < bytes; ++byte) {
    uint64_t at = location + byte, shift = at % 8 * 8;
    if (byte == 0 || at % 8 == 0) {
      word = &words[at / 8];
      // A local variable stands for a register, so an accumulator stays one.
      word->wgmmaGroup = location >= firstLocal ? value.wgmmaGroup : 0;
      word->trust = bytes == 8 && at % 8 == 0 && byte == 0
                        ? value.trust
                        : combine(word->trust, value.trust);
    }
    word->bits = (word->bits & ~(uint64_t(0xFF) << shift)) |
                 (static_cast<uint64_t>(value.bits) >> byte % 8 * 8 & 0xFF)
                     << shift;
    word->written |= 1 << at % 8;
  }
}

void ReplayMemory::copy(uint64_t to, uint64_t from, int64_t bytes) {
  unsigned unit = bytes % 4 == 0 ? 4 : 1;
  for (int64_t offset = 0; offset < bytes; offset += unit)
    store(to + offset, unit,
          load(from + offset, {/*offsetBytes=*/0, /*bits=*/8 * unit}));
}

void ReplayMemory::fill(uint64_t location, int64_t bytes) {
  for (int64_t offset = 0; offset < bytes; offset += 4)
    store(location + offset, std::min<int64_t>(4, bytes - offset),
          {initial(location + offset, {/*offsetBytes=*/0, /*bits=*/32})});
}

bool ReplayMemory::readsUnwrittenShared() const {
  return any_of(readEarly, [&](uint64_t location) {
    return !(words.lookup(location / 8).written >> location % 8 & 1);
  });
}

} // namespace kopt
