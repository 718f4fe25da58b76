// Checks a replay's accesses against the size and alignment of their buffer.
#include "Safety/Replay/Observers.h"

#include "Safety/Buffers.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;

SmallVector<ReplayedAccess, 2> accessesOf(const DecodedInstruction &step,
                                          const Frame &frame) {
  auto at = [&](unsigned operand, int64_t bytes, unsigned flags) {
    return ReplayedAccess{operand, frame[step.operands[operand]], bytes, flags};
  };
  if (step.primitive == Primitive::Access)
    return {at(1, frame[step.operands[2]].bits, step.flags)};
  if (step.opcode == Instruction::Call) {
    if (step.primitive || !isa<MemIntrinsic>(step.instruction))
      return {};
    int64_t bytes = frame[step.operands[2]].bits;
    if (isa<MemSetInst>(step.instruction))
      return {at(0, bytes, Writes)};
    return {at(1, bytes, Reads), at(0, bytes, Writes)};
  }
  if (!(step.flags & (Reads | Writes)) || step.leaves.empty() || step.primitive)
    return {};
  const Leaf &last = step.opcode == Instruction::AtomicCmpXchg
                         ? step.leaves.front()
                         : step.leaves.back();
  return {at(step.opcode == Instruction::Store, last.offsetBytes + last.bytes(),
             step.flags)};
}

namespace {

class AccessWatcher : public SafetyObserver {
public:
  AccessWatcher(const SyncModel &model, const Question &question,
                ReplayMemory &memory)
      : question(question), event(*question.event), memory(memory) {
    for (const Event &other : model.events)
      if (other.instruction == event.instruction && other.object &&
          other.object != event.object && other.flags == event.flags)
        others.push_back(other.object);
  }

  bool before(unsigned thread, const DecodedInstruction &step,
              const Frame &frame) override {
    if (step.instruction != event.instruction)
      return true;
    for (const ReplayedAccess &access : accessesOf(step, frame))
      if ((access.flags & Writes) == (event.flags & Writes) &&
          access.address.isExact())
        check(thread, access);
    return !sighting;
  }

  void after(unsigned thread, const DecodedInstruction &step,
             Frame &frame) override {
    if (step.opcode == Instruction::Alloca)
      locals[{thread, step.instruction}] = frame[step.result].bits;
  }

private:
  /// Nothing if the address is in no way near the object.
  std::optional<int64_t> offsetIn(const MemoryObject &object, unsigned thread,
                                  int64_t address) const {
    if (object.space == Space::Local)
      return address - locals.lookup({thread, object.value});
    if (object.space == Space::Shared)
      return (event.isRemote ? address % SharedLayout::remoteUnit : address) -
             object.address;
    if (object.value && memory.objectAt(address) != object.value)
      return std::nullopt;
    return ReplayMemory::offsetAt(address);
  }

  void check(unsigned thread, const ReplayedAccess &access) {
    std::optional<int64_t> offset =
        offsetIn(*event.object, thread, access.address.bits);
    // A pointer that may lead to several objects may now be in another.
    for (const MemoryObject *other : others)
      if (std::optional<int64_t> there =
              offsetIn(*other, thread, access.address.bits);
          there && *there >= 0 && *there < other->bytes.value_or(INT32_MAX))
        return;
    if (!offset || (access.bytes <= 0 && !event.has(IsUnsized)))
      return;
    const Buffer &buffer = question.buffer;
    int64_t start = *offset + buffer.start->value;
    auto isOutside = [&](int64_t first) {
      return first < 0 ||
             (buffer.bytes ? first + access.bytes > buffer.bytes->value
                           : first > INT32_MAX);
    };
    // The hardware has 32 bits for an address on the chip, so an index that
    // wraps to -1 may yet be meant.
    int64_t low =
        event.object->space == Space::Global ? start : SignExtend64<32>(start);
    int64_t alignment = neededAlignment(*event.instruction);
    if (question.kind == Question::Kind::Bounds
            ? isOutside(low)
            : start % alignment != 0 ||
                  (event.has(InAsyncProxy) && access.bytes % alignment != 0))
      sighting = {.thread = thread,
                  .site = event.instruction,
                  .offsetBytes = low,
                  .bytes = access.bytes,
                  .writes = event.has(Writes)};
  }

  const Question &question;
  const Event &event;
  ReplayMemory &memory;
  SmallVector<const MemoryObject *> others;
  DenseMap<std::pair<unsigned, const Value *>, int64_t> locals;
};

} // namespace

std::unique_ptr<SafetyObserver> watchAccess(const SyncModel &model,
                                            const Question &question,
                                            ReplayMemory &memory) {
  return std::make_unique<AccessWatcher>(model, question, memory);
}

} // namespace kopt
