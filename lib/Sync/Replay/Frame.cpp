#include "Sync/Replay/Frame.h"

#include "Sync/Replay/ReplayArithmetic.h"
#include "llvm/IR/Instructions.h"

namespace kopt {

using namespace llvm;
using I = Instruction;
using Trust = Datum::Trust;

void Frame::takeEdge(const DecodedInstruction::Edge &edge) {
  SmallVector<Datum, 8> moved;
  for (Slot from : make_second_range(edge.moves))
    moved.push_back((*this)[from]);
  for (auto [move, value] : zip(edge.moves, moved))
    set(move.first, value);
}

void Frame::computeAddress(const DecodedInstruction &step) {
  uint64_t address = step.offsetBytes;
  Trust trust = Trust::Exact;
  for (auto [slot, scale] : zip_equal(step.operands, step.scales)) {
    address += static_cast<uint64_t>((*this)[slot].bits) * scale;
    trust = combine(trust, (*this)[slot].trust);
  }
  set(step.result, {static_cast<int64_t>(address), trust});
}

void Frame::reinterpret(const DecodedInstruction &step) {
  SmallVector<Leaf, 1> from =
      leavesOf(step.instruction->getOperand(0)->getType(),
               step.instruction->getDataLayout());
  APInt whole(from.size() * from[0].bits, 0);
  Trust trust = std::max(from[0].bits, step.leaves[0].bits) > 64
                    ? Trust::Invented
                    : Trust::Exact;
  for (auto [index, leaf] : enumerate(from)) {
    const Datum &part = (*this)[step.operands[0] + index];
    whole.insertBits(APInt(64, part.bits).sextOrTrunc(leaf.bits),
                     index * leaf.bits);
    trust = combine(trust, part.trust);
  }
  for (auto [index, leaf] : enumerate(step.leaves)) {
    APInt part = whole.extractBits(std::min(leaf.bits, 64U), index * leaf.bits);
    set(step.result + index,
        {leaf.bits == 1 ? part.isOne() : part.getSExtValue(), trust});
  }
}

size_t Frame::firstAffectedLeaf(const DecodedInstruction &step) const {
  if (const auto *extract = dyn_cast<ExtractValueInst>(step.instruction))
    return firstLeafOf(extract->getOperand(0)->getType(), extract->getIndices(),
                       extract->getDataLayout());
  if (const auto *insert = dyn_cast<InsertValueInst>(step.instruction))
    return firstLeafOf(insert->getType(), insert->getIndices(),
                       insert->getDataLayout());
  if (step.opcode == I::InsertElement || step.opcode == I::ExtractElement)
    return (*this)[step.operands.back()].bits;
  return 0;
}

Datum Frame::computeLeaf(const DecodedInstruction &step, size_t leaf,
                         AccumulatorCallback onAccumulator) const {
  // The normaliser puts these casts around a primitive's operands and results.
  bool onlyMoves = step.opcode == I::BitCast || step.opcode == I::Trunc ||
                   step.opcode == I::SExt;
  Datum result{static_cast<int64_t>(step.opcode + leaf)};
  SmallVector<int64_t, 4> operands;
  bool isElementwise = true;
  for (size_t index = 0; index < step.operands.size(); ++index) {
    const Datum &operand = leafOf(step, index, leaf);
    operands.push_back(operand.bits);
    result.bits = mix(result.bits, operand.bits);
    result.trust = combine(result.trust, operand.trust);
    if (onlyMoves)
      result.wgmmaGroup = operand.wgmmaGroup;
    else if (operand.wgmmaGroup != 0)
      onAccumulator(operand);
    isElementwise &= step.leafCounts[index] <= step.leaves.size();
  }
  if (std::optional<int64_t> exact =
          isElementwise ? evaluateLeaf(*step.instruction, step.opcode, operands)
                        : std::nullopt)
    result.bits = *exact;
  else
    result.trust = combine(result.trust, Trust::Invented);
  return result;
}

void Frame::compute(const DecodedInstruction &step,
                    AccumulatorCallback onAccumulator) {
  if (step.opcode == I::BitCast && step.leafCounts[0] != step.leaves.size())
    return reinterpret(step);
  size_t first = firstAffectedLeaf(step);
  for (size_t leaf = 0; leaf < step.leaves.size(); ++leaf) {
    Datum result;
    switch (step.opcode) {
    case I::ExtractValue:
    case I::ExtractElement:
      result = leafOf(step, 0, first + leaf);
      break;
    case I::InsertValue:
    case I::InsertElement:
      result = leaf - first < step.leafCounts[1] ? leafOf(step, 1, leaf - first)
                                                 : leafOf(step, 0, leaf);
      break;
    case I::ShuffleVector: {
      size_t source = std::max(
          cast<ShuffleVectorInst>(step.instruction)->getMaskValue(leaf), 0);
      result = leafOf(step, source / step.leafCounts[0],
                      source % step.leafCounts[0]);
      break;
    }
    case I::Select: {
      const Datum &condition = leafOf(step, 0, leaf);
      result = leafOf(step, condition.bits ? 1 : 2, leaf);
      result.trust = combine(result.trust, condition.trust);
      break;
    }
    default:
      result = computeLeaf(step, leaf, onAccumulator);
    }
    set(step.result + leaf, result);
  }
}

} // namespace kopt
