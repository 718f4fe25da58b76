// Keeps beside each value of a replay which of its bits nothing has written.
// Such bits may be loaded, computed with and copied within the block. They are
// a fault once they reach global memory, a branch or an address.
#include "Safety/Replay/Observers.h"

#include "Model/Normalize/CheckedLocals.h"
#include "Model/PureBranches.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;
using I = Instruction;

namespace {

class UnwrittenTracker : public SafetyObserver {
public:
  UnwrittenTracker(const SyncModel &model, const Scenario &scenario)
      : model(model), blockThreads(scenario.block.count()),
        threads(scenario.blocks.size() * blockThreads),
        controls(threads.size()), pureBranches(model.kernel) {}

  bool before(unsigned thread, const DecodedInstruction &step,
              const Frame &frame) override {
    current = thread;
    slots().resize(frame.size());
    if (step.opcode == I::Br)
      branch(step, frame);
    if (step.opcode == I::Call && isKeptOperand(*step.instruction))
      keepOperand(step);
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
    /// The bits that are unwritten.
    uint64_t bits = 0;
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
  static uint64_t maskOf(const Leaf &leaf) {
    return maskTrailingOnes<uint64_t>(std::min(leaf.bits, 64U));
  }

  void use(const DecodedInstruction &step, Shadow shadow) {
    if (!shadow.bits || sighting)
      return;
    sighting = origins[shadow.origin];
    sighting->use = step.instruction;
  }

  void branch(const DecodedInstruction &step, const Frame &frame) {
    bool isFirst = step.edges.size() == 1 || frame[step.operands[0]].bits;
    Control &control = controls[current];
    control.accumulator = {};
    if (Shadow condition =
            step.edges.size() > 1 ? shadowOf(step.operands[0]) : Shadow();
        condition.bits && !control.join) {
      control = {pureBranches.joinOf(*step.instruction), condition};
      if (!control.join)
        use(step, condition);
    }
    SmallVector<Shadow, 8> moved;
    ArrayRef<std::pair<Slot, Slot>> moves = step.edges[isFirst ? 0 : 1].moves;
    for (Slot from : make_second_range(moves))
      moved.push_back(shadowOf(from));
    for (auto [move, shadow] : zip(moves, moved))
      slots()[move.first] = shadow;
    if (control.join != step.instruction->getSuccessor(isFirst ? 0 : 1))
      return;
    Slot first = 0;
    for (const PHINode &phi : control.join->phis())
      for (const Leaf &leaf :
           reverse(leavesOf(phi.getType(), phi.getDataLayout())))
        slots()[moves[first++].first] = {maskOf(leaf),
                                         control.condition.origin};
    control.join = nullptr;
  }

  /// The rule of an `mma` does not compute its results from its operands. So
  /// they take the shadow of an accumulator that was never filled.
  void keepOperand(const DecodedInstruction &step) {
    Shadow operand = shadowOf(step.operands[0]);
    if (operand.bits && !origins[operand.origin].isShared &&
        step.instruction->getOperand(0)->getType()->isFloatTy())
      controls[current].accumulator = operand;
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
    return {UINT8_MAX, static_cast<uint32_t>(origins.size() - 1)};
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
    bool hasGaps = any_of(bytes, [](Shadow byte) { return !byte.bits; });
    for (auto [offset, byte] : enumerate(bytes))
      store(step, to.address.bits + offset,
            hasGaps && byte.bits && origins[byte.origin].isShared ? Shadow()
                                                                  : byte);
  }

  void move(const DecodedInstruction &step, ArrayRef<ReplayedAccess> accesses) {
    const ReplayedAccess &access = accesses.back();
    uint64_t address = access.address.bits;
    if (accesses.size() == 2)
      return copy(step, accesses.front(), access);
    if (step.opcode == I::Call) {
      hasUnseenWrites |= (access.flags & IsUnsized) && (access.flags & Writes);
      Shadow fill = step.primitive ? controls[current].accumulator
                                   : shadowOf(step.operands[1]);
      fill.bits &= UINT8_MAX;
      if (!(access.flags & Writes) ||
          (step.primitive && !(access.flags & IsCollective)))
        fill = controls[current].accumulator = {};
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
      const auto *update = dyn_cast<AtomicRMWInst>(step.instruction);
      bool replaces =
          step.opcode == I::Store ||
          (update && (update->getOperation() == AtomicRMWInst::Xchg ||
                      update->getOperation() == AtomicRMWInst::And));
      // A word that is unwritten only in part may be a union, or hold
      // bit-fields.
      if (!locate(address) && given.bits != maskOf(leaf))
        given = {};
      for (unsigned offset = 0; offset < leaf.bytes(); ++offset) {
        uint64_t at = address + leaf.offsetBytes + offset;
        unsigned shift = offset % 8 * 8;
        Shadow old = replaces ? Shadow() : load(step, at);
        if (old.bits)
          loaded = {loaded.bits | old.bits << shift, old.origin};
        if (step.opcode != I::Load)
          store(step, at,
                old.bits
                    ? old
                    : Shadow{given.bits >> shift & UINT8_MAX, given.origin});
      }
      if (step.opcode == I::Load)
        slots()[step.result + index] = loaded;
    }
  }

  /// Of a bit operation, a shift or a product, in which a written operand may
  /// settle the result.
  Shadow computeBits(const DecodedInstruction &step, const Frame &frame,
                     size_t leaf) {
    Shadow result;
    for (unsigned side : {0, 1}) {
      Shadow own = leafOf(step, side, leaf),
             other = leafOf(step, 1 - side, leaf);
      auto bits =
          static_cast<uint64_t>(frame[step.operands[1 - side] + leaf].bits);
      if (I::isShift(step.opcode) && side == 0)
        own.bits = step.opcode == I::Shl ? own.bits << bits % 64
                                         : own.bits >> bits % 64;
      else if (step.opcode == I::And || step.opcode == I::Or)
        own.bits &= other.bits | (step.opcode == I::And ? bits : ~bits);
      else if (own.bits)
        own.bits =
            step.opcode == I::Mul && !other.bits && bits == 0 ? 0 : UINT64_MAX;
      if (own.bits)
        result = {result.bits | own.bits, own.origin};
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
      return {UINT64_MAX, static_cast<uint32_t>(origins.size() - 1)};
    }
    if (step.primitive == Primitive::Varying)
      return controls[current].accumulator;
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
      if (!result.bits)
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
    case I::Mul:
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
    case I::Call:
      // It picks bytes, and may leave out the unwritten ones.
      if (cast<CallInst>(step.instruction)
              ->getCalledOperand()
              ->getName()
              .contains("prmt"))
        return {};
      [[fallthrough]];
    default:
      for (size_t operand = 0; operand < step.operands.size(); ++operand)
        if (Shadow own = leafOf(step, operand, leaf); own.bits)
          result = {UINT64_MAX, own.origin};
    }
    result.bits &= maskOf(step.leaves[leaf]);
    return result;
  }

  const SyncModel &model;
  const unsigned blockThreads;
  std::vector<std::vector<Shadow>> threads;
  struct Control {
    /// Where the sides meet of a pure branch that the unwritten `condition` has
    /// decided; null if the thread is in none.
    const BasicBlock *join = nullptr;
    Shadow condition, accumulator;
  };
  std::vector<Control> controls;
  PureBranches pureBranches;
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
