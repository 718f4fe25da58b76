#include "Interpreter.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

namespace kopt {

using namespace llvm;

/// An object's address is in the middle of its range, as indices may be
/// negative.
static constexpr uint64_t span = Machine::firstGlobal, middle = span / 2;

static uint64_t scramble(uint64_t value) {
  value = (value ^ value >> 31) * 0x9E3779B97F4A7C15;
  return (value ^ value >> 29) * 0xD1B54A32D192ED03 >> 11;
}

ReplayMemory::ReplayMemory(const SyncModel &model, const Scenario &scenario,
                           Contents contents)
    : model(model), contents(contents) {
  for (const MemoryObject &object : model.objects) {
    modelled[object.value] = &object;
    writesAnywhere |= object.space == Space::Generic && object.isWritten;
  }
  for (const Event &event : model.events)
    if (event.object && event.has(IsAtomic))
      counters.insert(event.object->value);
  for (auto [input, value] : zip(model.inputs, scenario.inputs))
    if (input.offsetBytes)
      store(addressOf(*model.kernel.getArg(input.parameter)) +
                *input.offsetBytes,
            input.bytes, {value});
}

int64_t ReplayMemory::addressOf(const Value &object) {
  if (const Value *same = model.aliases.lookup(&object))
    return addressOf(*same);
  if (const auto *global = dyn_cast<GlobalVariable>(&object))
    if (const SharedLayout::Variable *shared = model.shared.find(*global))
      return shared->address;
  size_t index = find(objects, &object) - objects.begin();
  if (index == objects.size())
    objects.push_back(&object);
  return (index + 1) * span + middle;
}

const Value *ReplayMemory::objectAt(uint64_t location) const {
  size_t index = location / span - 1;
  return index < objects.size() ? objects[index] : nullptr;
}

int64_t ReplayMemory::offsetAt(uint64_t location) {
  return location % span - middle;
}

bool ReplayMemory::isWatched(uint64_t location) const {
  const Value *value = objectAt(location);
  const MemoryObject *object = value ? modelled.lookup(value) : nullptr;
  return location < firstLocal &&
         (!object || object->isWritten || writesAnywhere);
}

int64_t ReplayMemory::initial(uint64_t location, const Leaf &leaf) {
  constexpr int64_t spacing = 4099, randomValues = 61;
  const Value *object = objectAt(location);
  int64_t offset = location < span ? location % SharedLayout::remoteUnit
                                   : offsetAt(location);
  bool isCounter = object && counters.contains(object);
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
    constexpr size_t mostObjects = 1 << 16;
    auto [entry, isNew] = pointers.try_emplace(location);
    if (isNew && objects.size() < mostObjects) {
      objects.push_back(nullptr);
      entry->second = objects.size() * span + middle;
    }
    return entry->second;
  }
  int64_t index = offset / leaf.bytes();
  if (isCounter || contents == Contents::Zeros)
    return 0;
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
      result.trust = std::max(result.trust, word->trust);
      result.group = word->group;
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
      word->group = location >= firstLocal ? value.group : 0;
      word->trust = bytes == 8 && at % 8 == 0 && byte == 0
                        ? value.trust
                        : std::max(word->trust, value.trust);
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
    store(to + offset, unit, load(from + offset, {0, 8 * unit}));
}

void ReplayMemory::fill(uint64_t location, int64_t bytes) {
  for (int64_t offset = 0; offset < bytes; offset += 4)
    store(location + offset, std::min<int64_t>(4, bytes - offset),
          {initial(location + offset, {0, 32})});
}

bool ReplayMemory::readsUnwrittenShared() const {
  return any_of(readEarly, [&](uint64_t location) {
    return !(words.lookup(location / 8).written >> location % 8 & 1);
  });
}

} // namespace kopt
