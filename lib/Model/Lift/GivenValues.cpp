#include "Model/Lift/GivenValues.h"

#include "Model/Lift/PointerResolver.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

namespace kopt {

using namespace llvm;
using Entry = GivenValues::Entry;

const Entry *GivenValues::find(const Value &parameter) const {
  auto found = find_if(entries, [&](const Entry &entry) {
    return entry.holder == &parameter && !entry.offsetBytes;
  });
  return found == entries.end() ? nullptr : &*found;
}

static HostSlot slotOf(const Value &holder,
                       std::optional<int64_t> offsetBytes) {
  const auto *parameter = dyn_cast<Argument>(&holder);
  return parameter ? HostSlot{parameter->getArgNo(), "", offsetBytes}
                   : HostSlot{-1, holder.getName().str(), offsetBytes};
}

SmallVector<std::pair<HostSlot, Term>, 1>
GivenValues::slotsInto(const MemoryObject &object) const {
  SmallVector<std::pair<HostSlot, Term>, 1> slots;
  if (!object.base)
    return slots;
  if (isa_and_nonnull<Argument>(object.value))
    slots.emplace_back(slotOf(*object.value, {}), object.base.number(0));
  if (auto member = memberSlots.find(object.base); member != memberSlots.end())
    slots.emplace_back(member->second, object.base.number(0));
  for (const Entry &entry : entries)
    if (entry.buffer &&
        (object.value ? buffers[*entry.buffer].owner == object.value
                      : buffers[*entry.buffer].base == object.base))
      slots.emplace_back(slotOf(*entry.holder, entry.offsetBytes), entry.term);
  return slots;
}

namespace lift {

/// Null if the kernel has no such slot, as when its parameters were lowered to
/// others than the host declares.
static const Value *holderOf(const Function &kernel, const HostValue &value) {
  const HostSlot &slot = value.slot;
  if (slot.parameter < 0)
    return slot.offsetBytes ? kernel.getParent()->getNamedGlobal(slot.variable)
                            : nullptr;
  if (static_cast<size_t>(slot.parameter) >= kernel.arg_size())
    return nullptr;
  const Argument *parameter = kernel.getArg(slot.parameter);
  return parameter->getType()->isPointerTy() ==
                 (slot.offsetBytes || value.isPointer)
             ? parameter
             : nullptr;
}

/// A launch that has no cases may still name its buffers.
static std::vector<HostValue> valuesOf(const Launch &launch) {
  if (const ArgumentCase *own = soleCaseOf(launch))
    return own->values;
  std::vector<HostValue> values;
  for (const LaunchArgument &buffer : launch.buffers)
    if (!buffer.name.empty() && buffer.name != "0")
      values.push_back({{buffer.index},
                        8,
                        buffer.value.isKnown() ? buffer.value : 0,
                        /*isPointer=*/true,
                        buffer.name});
  return values;
}

/// Makes a parameter the owner of each buffer that is not a variable, if one
/// leads there, and measures the offsets from it.
static void chooseOwners(GivenValues &given) {
  for (const Entry &entry : given.entries) {
    if (!entry.buffer || entry.offsetBytes ||
        given.buffers[*entry.buffer].owner)
      continue;
    given.buffers[*entry.buffer].owner = entry.holder;
    Term start = entry.term;
    for (Entry &fellow : given.entries)
      if (fellow.buffer == entry.buffer)
        fellow.term = fellow.term - start;
  }
}

void liftHostValues(SyncModel &model, const Launch &launch,
                    function_ref<Term(const Expr &)> translate) {
  GivenValues &given = *(model.given = std::make_shared<GivenValues>());
  StringMap<size_t> bufferByName;
  for (const HostValue &value : valuesOf(launch)) {
    Entry entry{holderOf(model.kernel, value), value.slot.offsetBytes,
                value.bytes};
    if (!entry.holder || value.bytes < 1 || value.bytes > 8 ||
        (!value.isPointer && !value.value.isKnown()))
      continue;
    if (!value.isPointer || !value.buffer.empty())
      entry.term = translate(value.value);
    if (value.isPointer && entry.term) {
      auto [known, isNew] =
          bufferByName.try_emplace(value.buffer, given.buffers.size());
      if (isNew)
        given.buffers.push_back({value.buffer.front() == HostValue::variableMark
                                     ? model.kernel.getParent()->getNamedGlobal(
                                           value.buffer.substr(1))
                                     : nullptr});
      entry.buffer = known->second;
    }
    given.entries.push_back(entry);
  }
  chooseOwners(given);
  if (const ArgumentCase *own = soleCaseOf(launch))
    for (const ArgumentCase &each : own->merged)
      for (const LaunchArgument &argument : each.arguments)
        if (std::optional<int64_t> value = argument.value.constant())
          given.mergedConstants.emplace(argument.index, *value);
  // A replay needs a value for the distance between two pointers.
  for (const Entry &entry : given.entries)
    if (const auto *parameter = dyn_cast<Argument>(entry.holder);
        parameter && entry.buffer && !entry.term.constant())
      model.inputs.push_back({"the distance between two pointers", entry.term,
                              parameter->getArgNo(), std::nullopt, 8});
  for (const Entry &entry : given.entries)
    if (const Value *owner =
            entry.buffer ? given.buffers[*entry.buffer].owner : nullptr;
        owner && owner != entry.holder && !entry.offsetBytes &&
        entry.term.isFalse())
      model.aliases[entry.holder] = owner;
}

Term givenAddressOf(SyncModel &model, PointerResolver &pointers,
                    const Value &parameter) {
  const Entry *entry = model.given->find(parameter);
  const Value *owner = entry && entry->buffer
                           ? model.given->buffers[*entry->buffer].owner
                           : nullptr;
  return owner && owner != &parameter ? pointers.baseOf(*owner) + entry->term
                                      : Term();
}

/// `name` is for a buffer that has no object yet.
static Term addressOf(SyncModel &model, PointerResolver &pointers,
                      const Entry &pointer, const std::string &name) {
  GivenValues::Buffer &buffer = model.given->buffers[*pointer.buffer];
  if (!buffer.owner && !buffer.base) {
    buffer.base = model.pool.variable({"&" + name, {}, OnBase});
    pointers.addObject({name, Space::Global, buffer.base});
  }
  return (buffer.owner ? pointers.baseOf(*buffer.owner) : buffer.base) +
         pointer.term;
}

/// Whether `value`, which was loaded from `object`, is what the launch began
/// with.
static bool isInitial(const SyncModel &model, const MemoryObject &object,
                      Term value) {
  return object.space == Space::Constant ||
         (value->symbol && model.origins.lookup(value->symbol).kind ==
                               SymbolOrigin::Kind::ReadOnlyLoad);
}

Term refineLoad(SyncModel &model, PointerResolver &pointers, const Place &place,
                const Leaf &leaf, Term unknown) {
  GivenValues &given = *model.given;
  const MemoryObject &object = *place.object;
  if (!object.value || !leaf.type || !isInitial(model, object, unknown))
    return unknown;
  std::optional<int64_t> at = place.offset.constant();
  if (at && leaf.type->isPointerTy())
    given.memberSlots.try_emplace(unknown, slotOf(*object.value, at));

  SmallVector<const Entry *> matches;
  for (const Entry &entry : given.entries)
    if (entry.holder == object.value && entry.offsetBytes &&
        8 * entry.bytes == leaf.bits &&
        (at ? entry.offsetBytes == at
            : entry.term && !leaf.type->isFloatingPointTy()))
      matches.push_back(&entry);
  auto termOf = [&](const Entry &entry) {
    bool isMember = at && object.space == Space::Constant && unknown->symbol &&
                    isa<Argument>(object.value);
    return !entry.buffer ? entry.term
                         : addressOf(model, pointers, entry,
                                     isMember ? unknown->symbol->name
                                              : "*" + object.name);
  };
  if (!at) {
    // An index stays in bounds, so where all the entries that it can reach are
    // given, there is no other value.
    Interval reach = place.offset->range;
    if (object.bytes)
      reach = {std::max<int64_t>(reach.low, 0),
               std::min(reach.high, *object.bytes - leaf.bytes())};
    erase_if(matches, [&](const Entry *entry) {
      return !reach.contains({*entry->offsetBytes, *entry->offsetBytes});
    });
    bool isWhole =
        !matches.empty() && reach.isFinite() &&
        (reach.high - reach.low) / leaf.bytes() + 1 == std::ssize(matches);
    Term value = isWhole ? termOf(*matches.pop_back_val()) : unknown;
    for (const Entry *entry : reverse(matches))
      value = select(equal(place.offset, *entry->offsetBytes), termOf(*entry),
                     value);
    return value;
  }
  if (matches.empty())
    return unknown;
  const Entry &entry = *matches.front();
  if (!entry.term) {
    given.nullBases.insert(unknown);
    return unknown;
  }
  if (entry.buffer || entry.term.constant())
    return termOf(entry);
  // As for an integer parameter, the member keeps its own name.
  if (Term fact = equal(unknown, entry.term); !is_contained(model.facts, fact))
    model.facts.push_back(fact);
  return unknown;
}

/// Nothing for a denormal, which the device may flush to zero.
static std::optional<APFloat> realOf(Term term, const Type &type) {
  if (!term.constant() || !(type.isFloatTy() || type.isDoubleTy()))
    return std::nullopt;
  APFloat real(type.getFltSemantics(),
               APInt(64, term->value).zextOrTrunc(type.getScalarSizeInBits()));
  return real.isDenormal() ? std::nullopt : std::optional(real);
}

Term foldGiven(const SyncModel &model, const User &user,
               ArrayRef<Term> operands) {
  if (const auto *test = dyn_cast<ICmpInst>(&user))
    return test->isEquality() && !model.given->nullBases.empty() &&
                   all_of(operands,
                          [&](Term operand) {
                            return operand.isFalse() ||
                                   model.given->nullBases.contains(operand);
                          })
               ? operands[0].number(test->isTrueWhenEqual())
               : Term();
  if (!isa<FCmpInst, FPExtInst, FPToSIInst, FPToUIInst>(user))
    return {};
  const Type &type = *user.getOperand(0)->getType();
  std::optional<APFloat> a = realOf(operands.front(), type),
                         b = realOf(operands.back(), type);
  if (!a || !b)
    return {};
  if (const auto *test = dyn_cast<FCmpInst>(&user))
    return operands[0].number(FCmpInst::compare(*a, *b, test->getPredicate()));
  if (user.getType()->isDoubleTy())
    return operands[0].number(bit_cast<int64_t>(a->convertToDouble()));
  unsigned bits = user.getType()->getScalarSizeInBits();
  if (!user.getType()->isIntegerTy() || bits < 8 || bits > 64)
    return {};
  APSInt whole(bits, /*isUnsigned=*/isa<FPToUIInst>(user));
  bool isExact = false;
  return a->convertToInteger(whole, APFloat::rmTowardZero, &isExact) ==
                 APFloat::opInvalidOp
             ? Term()
             : operands[0].number(whole.getSExtValue());
}

} // namespace lift
} // namespace kopt
