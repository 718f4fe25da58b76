#include "Model/Lift/PointerResolver.h"

#include "Model/Assumptions.h"
#include "Model/Lift/Addresses.h"
#include "Model/Lift/GivenValues.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/GlobalVariable.h"

namespace kopt::lift {

using namespace llvm;
using Kind = Term::Kind;

PointerResolver::PointerResolver(SyncModel &model, const Kernel &kernel)
    : model(model), kernel(kernel) {
  anySharedObject = &addObject({"shared memory", Space::Shared});
  anyMemoryObject = &addObject({"memory", Space::Generic});
}

MemoryObject &PointerResolver::addObject(MemoryObject object) {
  MemoryObject &added = model.objects.emplace_back(std::move(object));
  added.number = model.objects.size();
  if (added.base)
    objectByBase[added.base] = &added;
  return added;
}

static Space spaceOf(const GlobalVariable &global) {
  return global.isConstant() || spaceOfAddressSpace(global.getAddressSpace()) ==
                                    Space::Constant
             ? Space::Constant
             : Space::Global;
}

/// A parameter that points into shared memory may point at any variable there.
static Space spaceOf(const Argument &parameter) {
  if (parameter.hasByValAttr())
    return Space::Constant;
  unsigned addressSpace = parameter.getType()->getPointerAddressSpace();
  return spaceOfAddressSpace(addressSpace) == Space::Shared ? Space::Generic
                                                            : Space::Global;
}

Term PointerResolver::baseOf(const Value &value) {
  assert(value.getType()->isPointerTy() && "only a pointer has a base");
  if (Term address = givenAddressOf(model, *this, value))
    return address;
  const auto *global = dyn_cast<GlobalVariable>(&value);
  const SharedLayout::Variable *shared =
      global ? model.shared.find(*global) : nullptr;
  // All `extern __shared__` arrays are one object.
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
    const DataLayout &layout = model.kernel.getDataLayout();
    object.name = variableName(*global);
    object.space = spaceOf(*global);
    if (Type *type = global->getValueType();
        type->isSized() && layout.getTypeAllocSize(type) > 0)
      object.bytes = layout.getTypeAllocSize(type);
  } else if (const auto *parameter = dyn_cast<Argument>(&value)) {
    object.name = kernel.parameterNames[parameter->getArgNo()];
    object.space = spaceOf(*parameter);
  }
  symbol.name = "&" + object.name;
  object.base = model.pool.variable(std::move(symbol));
  if (const GivenValues::Entry *entry = model.given->find(value);
      entry && !entry->term)
    model.given->nullBases.insert(object.base);
  return bases[key] = addObject(std::move(object)).base;
}

void PointerResolver::noteLoadedPointer(Term pointer, Interval offsets) {
  pointerSymbols.insert(pointer->symbol);
  const MemoryObject *table = model.origins.lookup(pointer->symbol).object;
  tables[table].offsets.try_emplace(pointer->operands[0], offsets);
}

bool PointerResolver::isSharedEntry(const MemoryObject &table, Term offset) {
  constexpr size_t mostEntries = 256;
  MapVector<Term, Interval> &offsets = tables[&table].offsets;
  Interval own = offsets.try_emplace(offset, offset->range).first->second;
  return offset.dependsOn(OnVariables) || offsets.size() > mostEntries ||
         any_of(offsets, [&](const auto &other) {
           return overlap(own, other.second) &&
                  !(offset - other.first).constant();
         });
}

void PointerResolver::noteOwnEntry(const MemoryObject &table, Term offset,
                                   Term base) {
  tables[&table].ownEntries[offset] = base;
}

bool PointerResolver::mergeSharedEntries() {
  bool isMerged = false;
  for (auto &entry : tables)
    entry.second.ownEntries.remove_if([&](const auto &own) {
      if (!isSharedEntry(*entry.first, own.first))
        return false;
      objectByBase.erase(own.second);
      return isMerged = true;
    });
  return isMerged;
}

Place PointerResolver::resolveTableEntry(const MemoryObject &table,
                                         Term pointer, Term address) {
  Term always = model.pool.number(1), offset = pointer->operands[0];
  bool isShared = isSharedEntry(table, offset);
  Table &known = tables[&table];
  if (isShared && !known.family)
    known.family = &addObject(
        {.name = "*" + table.name, .space = Space::Global, .isFamily = true});
  // An entry may be loaded both as a pointer and as an integer.
  if (!isShared && known.ownEntries.try_emplace(offset, pointer).second)
    addObject({"*" + table.name, Space::Global, pointer});
  relyOn(model, Assumption::TablePointersDoNotAlias, table.name);
  if (known.ownEntries.size() + (known.family ? 1 : 0) > 1)
    relyOn(model, Assumption::TableEntriesDoNotAlias, table.name);
  if (isShared)
    return {always, known.family, address};
  return {always, objectByBase.at(known.ownEntries[offset]), address - pointer};
}

/// Whether a summand of an address may be a pointer, and not just an offset.
static bool mayBePointer(Term part, int64_t factor) {
  return factor == 1 && part->range.contains(Interval());
}

/// Whether a pointer may be in `rest` that is no plain summand: one that was
/// rounded or swizzled, or put together from two words.
static bool mayHidePointer(Term rest) {
  return holdsAddress(rest) || any_of(Linear(rest).parts, [](const auto &part) {
           auto [term, factor] = part;
           return factor == int64_t(1) << 32 ||
                  (factor == 1 && term.dependsOn(OnData) &&
                   !Interval::ofSigned(48).contains(term->range));
         });
}

Place PointerResolver::resolveWithoutBase(Term address) {
  Term always = model.pool.number(1);

  Linear pointers = Linear(address).filter([](Term part, int64_t factor) {
    return part.is(Kind::Apply) && mayBePointer(part, factor);
  });
  // Beside a loaded pointer, any other 64-bit value is an offset.
  Linear loaded = pointers.filter([&](Term part, int64_t) {
    return pointerSymbols.contains(part->symbol);
  });
  if (!loaded.parts.empty())
    pointers = loaded;
  if (pointers.parts.size() == 1 &&
      (!loaded.parts.empty() ||
       !mayHidePointer(address - pointers.parts[0].first))) {
    Term base = pointers.parts[0].first;
    SymbolOrigin origin = model.origins.lookup(base->symbol);
    if (origin.kind == SymbolOrigin::Kind::ReadOnlyLoad)
      return resolveTableEntry(*origin.object, base, address);
    // An integer argument that serves as an address is treated like a pointer
    // parameter. So is a surface, whose address is a function of its handle,
    // and which gets the handle's name. What comes from memory that the kernel
    // writes may point anywhere.
    if (!base.dependsOn(OnVariables | OnBase) &&
        (base->operands.empty() ||
         origin.kind == SymbolOrigin::Kind::Operation)) {
      Term named =
          !base->operands.empty() && base->operands.back().is(Kind::Apply)
              ? base->operands.back()
              : base;
      if (!objectByBase.contains(base))
        addObject({named->symbol->name, Space::Global, base});
      return {always, objectByBase.at(base), address - base};
    }
  }

  // A wgmma matrix descriptor, or a swizzle of a whole address, hides the base
  // under bit operations. The bases that occur in it still tell the space.
  Terms hiddenBases = variablesOf(address, OnBase);
  bool isShared = !hiddenBases.empty() && !address.dependsOn(OnData) &&
                  all_of(hiddenBases, [&](Term base) {
                    const MemoryObject *object = objectByBase.lookup(base);
                    return !object || object->space == Space::Shared;
                  });
  return {always, isShared ? anySharedObject : anyMemoryObject, address};
}

void mergePlacesByObject(SmallVectorImpl<Place> &places) {
  MapVector<const MemoryObject *, Place> merged;
  for (const Place &place : places)
    if (auto [entry, isNew] = merged.insert({place.object, place}); !isNew) {
      Place &all = entry->second;
      all.offset = select(place.condition, place.offset, all.offset);
      all.condition = all.condition | place.condition;
    }
  places.clear();
  append_range(places, make_second_range(merged));
}

SmallVector<Place, 1> PointerResolver::resolve(Term address) {
  Resolved known;
  return resolveWith(address, known);
}

SmallVector<Place, 1> PointerResolver::resolveWith(Term address,
                                                   Resolved &known) {
  if (auto found = known.find(address); found != known.end())
    return found->second;
  constexpr size_t mostPlaces = 16;
  Linear sum(address);
  Linear found = sum.filter([&](Term part, int64_t factor) {
    return factor == 1 && objectByBase.contains(part);
  });
  // Beside a real pointer, an integer that `resolveWithoutBase` once took for a
  // base is just an offset.
  Linear real = found.filter(
      [](Term part, int64_t) { return part->symbol->dependence == OnBase; });
  if (found.parts.size() > 1 || any_of(sum.parts, [&](const auto &part) {
        return part.second == 1 && pointerSymbols.contains(part.first->symbol);
      }))
    found = real;
  // In `a + (k & 1) * (b - a)` the offset leads to another object.
  if (found.parts.size() == 1 &&
      any_of(basesAddedIn(address - found.parts[0].first),
             [&](Term other) { return objectByBase.contains(other); }))
    found.parts.clear();
  if (found.parts.size() == 1) {
    Term base = found.parts[0].first;
    return {{model.pool.number(1), objectByBase[base], address - base}};
  }

  // Look for a choice between pointers, and resolve each side by itself.
  for (auto [part, factor] : sum.parts) {
    if (!found.parts.empty() || factor != 1 || !part.is(Kind::Select) ||
        (part->range.isFinite() && !holdsAddress(part)))
      continue;
    // Beside another pointer, a choice of 0 is an offset and no null pointer.
    bool isOnlyPointer =
        holdsAddress(part) ||
        Linear(address - part).filter(mayBePointer).parts.empty();
    SmallVector<Place, 1> places;
    for (unsigned side : {1, 2}) {
      Term isTaken = side == 1 ? part->operands[0] : ~part->operands[0];
      // An access through a null pointer would be out of bounds.
      if (isOnlyPointer && part->operands[side].isFalse())
        continue;
      for (Place &place :
           resolveWith(address - part + part->operands[side], known)) {
        place.condition = place.condition & isTaken;
        places.push_back(place);
      }
    }
    if (places.size() > mostPlaces)
      mergePlacesByObject(places);
    if (places.size() <= mostPlaces &&
        any_of(places, [](const Place &place) { return place.object->base; }))
      return known[address] = places;
  }
  return known[address] = {resolveWithoutBase(address)};
}

} // namespace kopt::lift
