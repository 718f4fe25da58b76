#include "Performance/Memory/IndexReader.h"

#include "kernel-opt/Model/Machine.h"
#include "kernel-opt/Model/Uniformity.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"

namespace kopt {

using namespace llvm;

Polynomial IndexReader::opaque(const Value &value) {
  const auto *load = dyn_cast<LoadInst>(&value);
  if (isa<Instruction>(value) &&
      !(load && spaceOfPointer(*load->getPointerOperand()) == Space::Constant))
    unpredictable.insert(nextVariable);
  return Polynomial::variable(nextVariable++);
}

std::optional<Polynomial>
IndexReader::expandInductionVariable(const PHINode &phi, unsigned depth) {
  const Loop *loop = tracer.loops.getLoopFor(phi.getParent());
  if (!loop || loop->getHeader() != phi.getParent() ||
      phi.getNumIncomingValues() != 2 || !loop->getLoopLatch())
    return std::nullopt;
  unsigned fromLatch = phi.getBasicBlockIndex(loop->getLoopLatch());
  Polynomial start = read(*phi.getIncomingValue(1 - fromLatch), depth);
  // To find the step, read the next value with the phi as a placeholder
  // variable. Whatever is cached meanwhile mentions the placeholder, so it is
  // dropped afterwards.
  auto saved = known;
  Polynomial self = known[&phi] = opaque(phi);
  Polynomial step = read(*phi.getIncomingValue(fromLatch), depth) - self;
  known = std::move(saved);
  if (mayVaryUnpredictably(step))
    return std::nullopt;
  auto [counter, isNew] = counters.try_emplace(loop, nextVariable);
  if (isNew)
    iterationVariables.push_back(nextVariable++);
  return start + step * Polynomial::variable(counter->second);
}

std::optional<Polynomial> IndexReader::expand(const Value &value,
                                              unsigned depth) {
  constexpr size_t mostCounters = 200;
  if (const auto *constant = dyn_cast<ConstantInt>(&value))
    return constant->getValue().trySExtValue();
  if (const auto *argument = dyn_cast<Argument>(&value);
      argument && argument->getType()->isIntegerTy() &&
      launch.arguments.contains(argument->getArgNo()))
    return launch.arguments.at(argument->getArgNo());
  if (StringRef special = specialRegisterOf(value); !special.empty()) {
    bool isExtent = special.consume_front("n");
    std::optional<unsigned> id = idPosition(special);
    return !id ? std::nullopt
               : std::optional(isExtent ? extentOf(*id)
                                        : Polynomial::variable(*id));
  }
  if (const auto *phi = dyn_cast<PHINode>(&value))
    return ++countersTried < mostCounters ? expandInductionVariable(*phi, depth)
                                          : std::nullopt;
  const auto *operation = dyn_cast<Operator>(&value);
  if (!operation || value.getType()->isVectorTy())
    return std::nullopt;
  auto operand = [&](unsigned index) {
    return read(*operation->getOperand(index), depth);
  };
  switch (operation->getOpcode()) {
  case Instruction::ZExt:
  case Instruction::SExt:
  case Instruction::Trunc:
  case Instruction::Freeze:
  case Instruction::AddrSpaceCast:
    // A result under 32 bits may really wrap. A pointer's size reads as 0, for
    // which the unsigned subtraction is large.
    return value.getType()->getScalarSizeInBits() - 1 < 31
               ? std::nullopt
               : std::optional(operand(0));
  case Instruction::Or:
    return isa<PossiblyDisjointInst>(value) &&
                   cast<PossiblyDisjointInst>(value).isDisjoint()
               ? std::optional(operand(0) + operand(1))
               : std::nullopt;
  case Instruction::Add:
    return operand(0) + operand(1);
  case Instruction::Sub:
    return operand(0) - operand(1);
  case Instruction::And:
    // `__umul24` masks its operands to 24 bits, which an index fits.
    return operand(1) == 0xffffff ? std::optional(operand(0)) : std::nullopt;
  case Instruction::Call:
    if (!cast<CallBase>(value).getCalledOperand()->getName().starts_with(
            "llvm.nvvm.mul24"))
      return std::nullopt;
    [[fallthrough]];
  case Instruction::Mul:
    return operand(0) * operand(1);
  case Instruction::Shl:
    if (int64_t amount = operand(1).constant().value_or(-1);
        amount >= 0 && amount < 32)
      return operand(0) * (int64_t{1} << amount);
    return std::nullopt;
  case Instruction::GetElementPtr: {
    const DataLayout &layout = tracer.kernel.getDataLayout();
    Polynomial sum = operand(0);
    for (auto step = gep_type_begin(operation); step != gep_type_end(operation);
         ++step)
      if (!step.isStruct())
        sum =
            sum +
            read(*step.getOperand(), depth) *
                static_cast<int64_t>(
                    step.getSequentialElementStride(layout).getKnownMinValue());
    return sum;
  }
  default:
    return std::nullopt;
  }
}

} // namespace kopt
