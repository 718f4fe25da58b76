// Keeps beside each value of a replay which of its bytes nothing has written.
// Such bytes may be loaded, computed with and copied within the block. They are
// a fault once they reach global memory, a branch or an address.
#include "Safety/Replay/Observers.h"

#include "Model/Normalize/CheckedLocals.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;
using I = Instruction;

namespace {

class UnwrittenTracker : public SafetyObserver {
public:
  UnwrittenTracker(const SyncModel &model, const Scenario &scenario)
      : model(model), blockThreads(scenario.block.count()),
        threads(scenario.blocks.size() * blockThreads) {}

  bool before(unsigned thread, const DecodedInstruction &step,
              const Frame &frame) override {
    current = thread;
    slots().resize(frame.size());
    if (step.opcode == I::Br)
      branch(step, frame);
    if (step.primitive == Primitive::Shuffle)
      shuffled[{thread, step.instruction,
                ++shuffleCounts[{thread, step.instruction}] % 2}] =
          shadowOf(step.operands[2]);
    SmallVector<ReplayedAccess, 2> accesses = accessesOf(step, frame);
    for (const ReplayedAccess &access : accesses)
      use(step, shadowOf(step.operands[access.operand]));
    if (!accesses.empty() && all_of(accesses, [](const ReplayedAccess &access) {
          return access.address.isExact() && access.bytes <= mostBytes;
        }))
      move(step, accesses);
    else if (!accesses.empty() && step.opcode == I::Load)
      std::fill_n(slots().begin() + step.result, step.leaves.size(), Shadow());
    return true;
  }

  void after(unsigned thread, const DecodedInstruction &step,
             Frame &frame) override {
    current = thread;
    if (step.opcode == I::Store || step.opcode == I::Load)
      return;
    for (size_t leaf = 0; leaf < step.leaves.size(); ++leaf)
      slots()[step.result + leaf] = compute(step, frame, leaf);
  }

private:
  static constexpr int64_t mostBytes = 1 << 20;

  struct Shadow {
    /// A bit for each byte that is unwritten.
    uint8_t bytes = 0;
    /// An index into `origins`.
    uint32_t origin = 0;
  };

  std::vector<Shadow> &slots() { return threads[current]; }
  Shadow shadowOf(Slot slot) {
    return slot < slots().size() ? slots()[slot] : Shadow();
  }
  Shadow leafOf(const DecodedInstruction &step, size_t operand, size_t leaf) {
    return shadowOf(step.operands[operand] +
                    (step.leafCounts.empty()
                         ? 0
                         : std::min(leaf, step.leafCounts[operand] - 1)));
  }
  static uint8_t maskOf(const Leaf &leaf) {
    return maskTrailingOnes<uint8_t>(std::min(leaf.bytes(), 8U));
  }

  void use(const DecodedInstruction &step, Shadow shadow) {
    if (!shadow.bytes || sighting)
      return;
    sighting = origins[shadow.origin];
    sighting->use = step.instruction;
  }

  void branch(const DecodedInstruction &step, const Frame &frame) {
    bool isFirst = step.edges.size() == 1 || frame[step.operands[0]].bits;
    if (step.edges.size() > 1)
      use(step, shadowOf(step.operands[0]));
    SmallVector<Shadow, 8> moved;
    ArrayRef<std::pair<Slot, Slot>> moves = step.edges[isFirst ? 0 : 1].moves;
    for (Slot from : make_second_range(moves))
      moved.push_back(shadowOf(from));
    for (auto [move, shadow] : zip(moves, moved))
      slots()[move.first] = shadow;
  }

  /// Nothing for global memory.
  std::optional<uint64_t> locate(uint64_t address) const {
    constexpr uint64_t unit = SharedLayout::remoteUnit;
    if (address >= ReplayMemory::firstLocal)
      return address;
    if (address >= HappensBeforeMachine::firstGlobal)
      return std::nullopt;
    return address >= unit ? address - unit
                           : current / blockThreads * unit + address;
  }

  /// One byte, as the lowest of a value.
  Shadow load(const DecodedInstruction &step, uint64_t address) {
    std::optional<uint64_t> location = locate(address);
    if (auto found = location ? memory.find(*location) : memory.end();
        found != memory.end())
      return found->second;
    const SharedLayout::Variable *variable =
        location && *location < ReplayMemory::firstLocal
            ? model.shared.at(address % SharedLayout::remoteUnit)
            : nullptr;
    if (!variable || hasUnseenWrites)
      return {};
    int64_t offset = address % SharedLayout::remoteUnit - variable->address;
    if (origins.empty() || origins.back().site != step.instruction ||
        origins.back().thread != current ||
        origins.back().offsetBytes + origins.back().bytes != offset)
      origins.push_back({.thread = current,
                         .site = step.instruction,
                         .offsetBytes = offset,
                         .variable = "'" + variable->name + "'",
                         .isShared = true});
    ++origins.back().bytes;
    return {1, static_cast<uint32_t>(origins.size() - 1)};
  }

  void store(const DecodedInstruction &step, uint64_t address, Shadow byte) {
    if (std::optional<uint64_t> location = locate(address))
      memory[*location] = byte;
    else
      use(step, byte);
  }

  void copy(const DecodedInstruction &step, const ReplayedAccess &from,
            const ReplayedAccess &to) {
    SmallVector<Shadow, 16> bytes;
    for (int64_t offset = 0; offset < from.bytes; ++offset)
      bytes.push_back(load(step, from.address.bits + offset));
    // The gaps in a struct in shared memory may be its padding.
    bool hasGaps = any_of(bytes, [](Shadow byte) { return !byte.bytes; });
    for (auto [offset, byte] : enumerate(bytes))
      store(step, to.address.bits + offset,
            hasGaps && byte.bytes && origins[byte.origin].isShared ? Shadow()
                                                                   : byte);
  }

  void move(const DecodedInstruction &step, ArrayRef<ReplayedAccess> accesses) {
    const ReplayedAccess &access = accesses.back();
    uint64_t address = access.address.bits;
    if (accesses.size() == 2)
      return copy(step, accesses.front(), access);
    if (step.opcode == I::Call) {
      hasUnseenWrites |= (access.flags & IsUnsized) && (access.flags & Writes);
      Shadow fill = step.primitive ? Shadow() : shadowOf(step.operands[1]);
      for (int64_t offset = 0; (access.flags & Writes) && offset < access.bytes;
           ++offset)
        store(step, address + offset, fill);
      return;
    }
    for (auto [index, leaf] :
         enumerate(ArrayRef(step.leaves)
                       .drop_back(step.opcode == I::AtomicCmpXchg))) {
      Shadow loaded, given = step.opcode == I::Load
                                 ? Shadow()
                                 : shadowOf((step.opcode == I::Store
                                                 ? step.operands.front()
                                                 : step.operands.back()) +
                                            index);
      bool replaces = step.opcode == I::Store ||
                      (step.opcode == I::AtomicRMW &&
                       cast<AtomicRMWInst>(step.instruction)->getOperation() ==
                           AtomicRMWInst::Xchg);
      for (unsigned offset = 0; offset < leaf.bytes(); ++offset) {
        uint64_t at = address + leaf.offsetBytes + offset;
        Shadow old = replaces ? Shadow() : load(step, at);
        if (old.bytes)
          loaded = {static_cast<uint8_t>(loaded.bytes | 1 << offset % 8),
                    old.origin};
        if (step.opcode != I::Load)
          store(step, at,
                old.bytes ? old
                          : Shadow{static_cast<uint8_t>(
                                       given.bytes >> offset % 8 & 1),
                                   given.origin});
      }
      if (step.opcode == I::Load)
        slots()[step.result + index] = loaded;
    }
  }

  /// The bytes of a bit operation or a shift, which are those of its operands.
  Shadow computeBits(const DecodedInstruction &step, const Frame &frame,
                     size_t leaf) {
    Shadow result;
    for (unsigned side : {0, 1}) {
      Shadow own = leafOf(step, side, leaf),
             other = leafOf(step, 1 - side, leaf);
      auto bits =
          static_cast<uint64_t>(frame[step.operands[1 - side] + leaf].bits);
      if (step.leaves[leaf].bits == 1)
        bits = bits ? UINT64_MAX : 0;
      if (I::isShift(step.opcode) && side == 0)
        own.bytes = step.opcode == I::Shl ? own.bytes << (bits % 64 / 8)
                                          : own.bytes >> (bits % 64 / 8);
      // A mask's byte with any bit that settles the result may be that of a
      // bit-field's assignment.
      for (unsigned byte = 0; !I::isShift(step.opcode) && byte < 8; ++byte)
        if (uint8_t mask = bits >> 8 * byte;
            !(other.bytes >> byte & 1) &&
            (step.opcode == I::And ? mask != UINT8_MAX : mask == UINT8_MAX))
          own.bytes &= ~(1 << byte);
      if (own.bytes)
        result = {static_cast<uint8_t>(result.bytes | own.bytes), own.origin};
    }
    return result;
  }

  Shadow computePrimitive(const DecodedInstruction &step, const Frame &frame) {
    if (std::optional<UnwrittenMark> mark = markOf(*step.instruction)) {
      if (mark->mayBePadding)
        return {};
      origins.push_back({.thread = current,
                         .site = step.instruction,
                         .variable = mark->variable.empty()
                                         ? "a local variable"
                                         : "'" + mark->variable.str() + "'"});
      return {UINT8_MAX, static_cast<uint32_t>(origins.size() - 1)};
    }
    if (step.primitive != Primitive::Shuffle)
      return {};
    unsigned source = current - current % blockThreads % warpSize +
                      frame[step.operands[3]].bits % warpSize;
    return shuffled.lookup({source, step.instruction,
                            shuffleCounts[{current, step.instruction}] % 2});
  }

  Shadow compute(const DecodedInstruction &step, const Frame &frame,
                 size_t leaf) {
    if (step.primitive || step.opcode == I::Alloca || (step.flags & Reads))
      return step.primitive ? computePrimitive(step, frame) : Shadow();
    size_t first = frame.firstAffectedLeaf(step);
    Shadow result;
    switch (step.opcode) {
    case I::ExtractValue:
    case I::ExtractElement:
      return leafOf(step, 0, first + leaf);
    case I::InsertValue:
    case I::InsertElement:
      return leaf - first < step.leafCounts[1] ? leafOf(step, 1, leaf - first)
                                               : leafOf(step, 0, leaf);
    case I::Select:
      result = leafOf(step, 0, leaf);
      if (!result.bytes)
        return leafOf(
            step,
            frame[step.operands[0] + std::min(leaf, step.leafCounts[0] - 1)]
                    .bits
                ? 1
                : 2,
            leaf);
      return {maskOf(step.leaves[leaf]), result.origin};
    case I::And:
    case I::Or:
    case I::Shl:
    case I::LShr:
      result = computeBits(step, frame, leaf);
      break;
    case I::Trunc:
    case I::ZExt:
    case I::SExt:
    case I::BitCast:
      // Leaves that are cut differently are not followed.
      result = step.leafCounts[0] == step.leaves.size() ? leafOf(step, 0, leaf)
                                                        : Shadow();
      break;
    case I::ShuffleVector:
      return {};
    default:
      for (size_t operand = 0; operand < step.operands.size(); ++operand)
        if (Shadow own = leafOf(step, operand, leaf); own.bytes)
          result = {UINT8_MAX, own.origin};
    }
    result.bytes &= maskOf(step.leaves[leaf]);
    return result;
  }

  const SyncModel &model;
  const unsigned blockThreads;
  std::vector<std::vector<Shadow>> threads;
  unsigned current = 0;
  /// By location, each byte of shared and local memory that has been stored.
  DenseMap<uint64_t, Shadow> memory;
  std::vector<Sighting> origins;
  /// What each thread has given to a shuffle. A lane can be one shuffle ahead
  /// of the lane that reads it, so the last two are kept.
  DenseMap<std::tuple<unsigned, const Instruction *, unsigned>, Shadow>
      shuffled;
  DenseMap<std::pair<unsigned, const Instruction *>, unsigned> shuffleCounts;
  /// A tensor copy has written bytes of which only the first is known.
  bool hasUnseenWrites = false;
};

} // namespace

std::unique_ptr<SafetyObserver> watchUnwritten(const SyncModel &model,
                                               const Scenario &scenario) {
  return std::make_unique<UnwrittenTracker>(model, scenario);
}

} // namespace kopt
