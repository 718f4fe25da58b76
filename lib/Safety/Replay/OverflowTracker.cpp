// Keeps beside each 32-bit value of one thread the value that it would have if
// nothing wrapped. An overflow shows where that does not fit the way in which
// it is read, and is a fault once it reaches an address or a branch.
#include "Safety/Replay/Observers.h"

#include "Model/IndexUses.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

namespace kopt {

using namespace llvm;
using I = Instruction;

namespace {

class OverflowTracker : public SafetyObserver {
public:
  OverflowTracker(const Question &question, unsigned thread,
                  const std::optional<LateIteration> &late)
      : checked(question.event->instruction), watched(thread) {
    if (!late)
      return;
    DominatorTree dominators(const_cast<Function &>(*checked->getFunction()));
    LoopInfo loops(dominators);
    for (const Loop *loop : loops.getLoopsInPreorder())
      if (locationOf(loop->getStartLoc().get()) == late->loop &&
          loop->getLoopLatch())
        latches[loop->getLoopLatch()->getTerminator()] = loop->getHeader();
    lateNumber = late->number;
  }

  bool before(unsigned thread, const DecodedInstruction &step,
              const Frame &frame) override {
    if (thread != watched)
      return true;
    shadows.resize(frame.size());
    if (step.opcode == I::Br) {
      bool isFirst = step.edges.size() == 1 || frame[step.operands[0]].bits;
      if (step.edges.size() > 1)
        use(step, step.operands[0]);
      taken = &step.edges[isFirst ? 0 : 1];
      SmallVector<Shadow, 8> moved;
      ArrayRef<std::pair<Slot, Slot>> moves = taken->moves;
      for (Slot from : make_second_range(moves))
        moved.push_back(shadowOf(from));
      for (auto [move, shadow] : zip(moves, moved))
        shadows[move.first] = shadow;
    }
    for (const ReplayedAccess &access : accessesOf(step, frame))
      use(step, step.operands[access.operand]);
    return !sighting;
  }

  void after(unsigned thread, const DecodedInstruction &step,
             Frame &frame) override {
    if (const BasicBlock *header = latches.lookup(step.instruction);
        header && thread == watched &&
        step.instruction->getSuccessor(taken - step.edges.begin()) == header)
      skipIterations(*header, frame);
    if (thread != watched || step.leaves.size() != 1 || step.opcode == I::Store)
      return;
    Shadow &result = shadows[step.result];
    if (step.opcode == I::Select) {
      result = shadowOf(step.operands[frame[step.operands[0]].bits ? 1 : 2]);
      result.hasFailed |= shadowOf(step.operands[0]).hasFailed;
      return;
    }
    result = {};
    if (step.flags & Reads)
      return;
    for (Slot operand : step.operands)
      result.hasFailed |= shadowOf(operand).hasFailed;
    if (!frame[step.result].isExact())
      return;
    if (step.leaves[0].bits == 32 || step.opcode == I::Trunc)
      compute(step, frame, result);
    if (step.instruction == checked)
      result.hasFailed |= fails(step, frame, result);
  }

private:
  /// An operation whose true result did not fit.
  struct Wrap {
    const Instruction *site = nullptr;
    int64_t value = 0;
  };
  struct Shadow {
    /// What the true value has beyond the bits, as a signed number.
    int64_t excess = 0;
    /// The first operations on the way here that left a signed and an unsigned
    /// word.
    Wrap pastSigned, pastUnsigned;
    /// It is computed from the overflow that `found` describes.
    bool hasFailed = false;
  };

  Shadow shadowOf(Slot slot) const {
    return slot < shadows.size() ? shadows[slot] : Shadow();
  }
  int64_t trueValueOf(Slot slot, const Frame &frame) const {
    return frame[slot].bits + shadowOf(slot).excess;
  }

  /// Called at each back edge of the late loop. A value that has not grown by
  /// equal steps is invented from then on.
  void skipIterations(const BasicBlock &header, Frame &frame) {
    constexpr size_t samples = 3;
    if (history.size() == samples)
      return;
    SmallVector<int64_t> &values = history.emplace_back();
    for (Slot phi : make_first_range(taken->moves))
      values.push_back(trueValueOf(phi, frame));
    if (history.size() < samples)
      return;
    SmallVector<unsigned> widths;
    for (const PHINode &phi : header.phis())
      for (const Leaf &leaf :
           reverse(leavesOf(phi.getType(), phi.getDataLayout())))
        widths.push_back(std::min(leaf.bits, 64U));
    for (auto [index, phi] : enumerate(make_first_range(taken->moves))) {
      uint64_t first = history[0][index], second = history[1][index],
               third = values[index];
      Datum value = frame[phi];
      if (third - second != second - first)
        value.trust = Datum::Trust::Invented;
      auto exact = static_cast<int64_t>(third + (third - second) *
                                                    (lateNumber - samples - 1));
      value.bits =
          widths[index] > 1 ? SignExtend64(exact, widths[index]) : exact & 1;
      shadows[phi].excess = exact - value.bits;
      frame.set(phi, value);
    }
  }

  void compute(const DecodedInstruction &step, const Frame &frame,
               Shadow &result) const {
    constexpr int64_t most = int64_t(1) << 62;
    if (!is_contained<unsigned>({I::Add, I::Sub, I::Mul, I::Shl, I::Or},
                                step.opcode) &&
        !narrowsIndex(*step.instruction))
      return;
    __int128 a = trueValueOf(step.operands.front(), frame),
             b = trueValueOf(step.operands.back(), frame);
    __int128 exact = step.opcode == I::Add   ? a + b
                     : step.opcode == I::Sub ? a - b
                     : step.opcode == I::Mul ? a * b
                     : step.opcode == I::Or  ? a | b
                     : step.opcode == I::Shl ? a * (int64_t(1) << (b & 31))
                                             : a;
    auto value = static_cast<int64_t>(std::clamp<__int128>(exact, -most, most));
    result.excess = value - frame[step.result].bits;
    auto firstOf = [&](Wrap Shadow::*kind) {
      for (Slot operand : step.operands)
        if (Wrap earlier = shadowOf(operand).*kind; earlier.site)
          return earlier;
      return Wrap{step.instruction, value};
    };
    if (!isInt<32>(value))
      result.pastSigned = firstOf(&Shadow::pastSigned);
    if (value > int64_t{UINT32_MAX})
      result.pastUnsigned = firstOf(&Shadow::pastUnsigned);
  }

  bool fails(const DecodedInstruction &step, const Frame &frame,
             const Shadow &result) {
    Wrap wrap;
    Signedness signedness = signednessOf(*step.instruction);
    bool isSigned = signedness != Signedness::Unsigned;
    if (step.opcode == I::Trunc) {
      int64_t whole = trueValueOf(step.result, frame);
      isSigned = any_of(step.instruction->users(), IsaPred<SExtInst>);
      if (whole < INT16_MIN || whole > (isSigned ? INT16_MAX : UINT16_MAX))
        wrap = {step.instruction, whole};
    } else if (signedness == Signedness::Modular) {
      wrap = result.pastSigned;
    } else {
      for (Slot operand : step.operands)
        if (Shadow own = shadowOf(operand); !wrap.site)
          wrap = isSigned ? own.pastSigned : own.pastUnsigned;
    }
    if (wrap.site)
      found = {.thread = watched,
               .site = wrap.site,
               .value = wrap.value,
               .isSigned = isSigned};
    return wrap.site;
  }

  void use(const DecodedInstruction &step, Slot operand) {
    if (!shadowOf(operand).hasFailed)
      return;
    found.use = step.instruction;
    sighting = found;
  }

  const Instruction *checked;
  unsigned watched;
  std::vector<Shadow> shadows;
  Sighting found;
  const DecodedInstruction::Edge *taken = nullptr;
  /// The branches that end an iteration of the late loop, each with its header.
  SmallDenseMap<const Instruction *, const BasicBlock *> latches;
  int64_t lateNumber = 0;
  /// The late loop's phis, after each of its first iterations.
  SmallVector<SmallVector<int64_t>, 3> history;
};

} // namespace

std::unique_ptr<SafetyObserver>
watchOverflow(const Question &question, unsigned thread,
              const std::optional<LateIteration> &late) {
  return std::make_unique<OverflowTracker>(question, thread, late);
}

} // namespace kopt
