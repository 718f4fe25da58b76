// Starts a replay from what the host is seen to give the launch: pointers into
// one buffer, null pointers, struct members, tables, and flags that are raised.
#include "Sync/Replay/ReplayMemory.h"

#include "Model/Lift/GivenValues.h"

namespace kopt {

/// Whether a replay should have a null pointer where the host passes one. An
/// access through it would stop the real kernel, so such a pointer is a
/// stand-in for a buffer, and gets one.
static bool staysNull(const SyncModel &model, const GivenValues::Entry &entry) {
  return llvm::none_of(model.events, [&](const Event &event) {
    if (!event.object || event.guard.isFalse())
      return false;
    return entry.offsetBytes
               ? model.given->nullBases.contains(event.object->base)
               : event.object->value == entry.holder;
  });
}

std::optional<int64_t> ReplayMemory::addressOf(const MemoryObject &object) {
  if (object.value)
    return addressOf(*object.value);
  auto found =
      object.base ? memberAddresses.find(object.base) : memberAddresses.end();
  return found == memberAddresses.end() ? std::nullopt
                                        : std::optional(found->second);
}

void ReplayMemory::placeGivenValues(const Scenario &scenario) {
  const GivenValues &given = *model.given;
  std::vector<int64_t> buffers;
  for (const GivenValues::Buffer &buffer : given.buffers) {
    buffers.push_back(buffer.owner ? addressOf(*buffer.owner) : addObject());
    if (buffer.base)
      memberAddresses[buffer.base] = buffers.back();
  }
  auto valueOf = [&](Term term) {
    for (auto [input, value] : llvm::zip(model.inputs, scenario.inputs))
      if (input.term == term)
        return std::optional(value);
    return term.constant();
  };
  // The parameters come first, since the others may lie behind them.
  for (bool isInMemory : {false, true})
    for (const GivenValues::Entry &entry : given.entries) {
      std::optional<int64_t> value = entry.term ? valueOf(entry.term)
                                     : staysNull(model, entry)
                                         ? std::optional<int64_t>(0)
                                         : std::nullopt;
      if (!value || entry.offsetBytes.has_value() != isInMemory)
        continue;
      uint64_t bits = *value;
      bits += entry.buffer ? buffers[*entry.buffer] : 0;
      if (entry.offsetBytes)
        store(static_cast<uint64_t>(addressOf(*entry.holder)) +
                  *entry.offsetBytes,
              entry.bytes, {static_cast<int64_t>(bits)});
      else
        givenAddresses[entry.holder] = bits;
    }

  // A flag behind a struct's pointer needs an address before the kernel loads
  // that pointer.
  for (const MemoryObject &object : model.objects)
    if (auto member = object.base && object.isWritten
                          ? given.memberSlots.find(object.base)
                          : given.memberSlots.end();
        member != given.memberSlots.end() && member->second.parameter >= 0) {
      int64_t address = memberAddresses[object.base] = addObject();
      store(addressOf(*model.kernel.getArg(member->second.parameter)) +
                member->second.offsetBytes.value_or(0),
            sizeof address, {address});
    }
  for (const GivenValues::Leftover &flag : given.leftovers)
    if (std::optional<int64_t> address = addressOf(*flag.object))
      store(*address + flag.offsetBytes, flag.bytes, {flag.bits});
}

} // namespace kopt
