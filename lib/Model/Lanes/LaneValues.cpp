#include "Model/Lanes/LaneValues.h"

#include "Model/ConcreteArithmetic.h"
#include "kernel-opt/Model/Machine.h"
#include "kernel-opt/Model/Uniformity.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace kopt {

using namespace llvm;

Lanes Lanes::splat(uint64_t value, Certainty certainty) {
  Lanes lanes;
  lanes.bits.fill(value);
  lanes.certainty = certainty;
  return lanes;
}

bool Lanes::isUniform(uint32_t mask) const {
  for (unsigned lane = 0; lane < warpSize; ++lane)
    if ((mask >> lane & 1) && bits[lane] != bits[countr_zero(mask)])
      return false;
  return certainty != Certainty::Unknown && !mayDiffer;
}

void Lanes::absorb(const Lanes &other) {
  certainty = lessCertain(certainty, other.certainty);
  dependsOn |= other.dependsOn;
  mayDiffer |= other.mayDiffer;
}

/// 0 for a type that the tracer does not compute with.
static unsigned bitsOf(const Value &value) {
  Type *type = value.getType();
  return type->isPointerTy() ? 64
         : type->isIntegerTy() && type->getIntegerBitWidth() <= 64
             ? type->getIntegerBitWidth()
             : 0;
}

/// Each pointer gets an aligned buffer of its own, far from the others, as
/// cudaMalloc would give. Shared buffers stay within 32 bits, since code
/// truncates their addresses.
Lanes LaneValues::standIn(const Value &value) {
  uint64_t serial =
      serials.try_emplace(&value, serials.size() + 1).first->second;
  if (value.getType()->isPointerTy())
    return Lanes::splat(value.getType()->getPointerAddressSpace() ==
                                NVPTXAS::ADDRESS_SPACE_SHARED
                            ? (serial % 1024) << 20
                            : serial << 40);
  uint64_t sample = 4096 * (1 + serial % 3) + skew;
  return Lanes::splat(sample & maskTrailingOnes<uint64_t>(bitsOf(value)),
                      Certainty::Sampled);
}

Lanes LaneValues::get(const Value &value) {
  if (auto found = values.find(&value); found != values.end())
    return found->second;
  if (const auto *constant = dyn_cast<ConstantInt>(&value);
      constant && bitsOf(value) > 0)
    return Lanes::splat(constant->getZExtValue());
  if (const auto *expression = dyn_cast<ConstantExpr>(&value))
    return compute(*expression, UINT32_MAX);
  if (const auto *argument = dyn_cast<Argument>(&value);
      argument && argument->getType()->isIntegerTy())
    if (auto given = launch.arguments.find(argument->getArgNo());
        given != launch.arguments.end())
      return Lanes::splat(given->second &
                          maskTrailingOnes<uint64_t>(bitsOf(value)));
  return isa<Instruction>(value) ? Lanes::splat(0, Certainty::Unknown)
                                 : standIn(value);
}

void LaneValues::set(const Value &value, const Lanes &lanes, uint32_t mask) {
  Lanes &stored = values[&value];
  Lanes old = std::exchange(stored, lanes);
  for (unsigned lane = 0; lane < warpSize; ++lane)
    if (!(mask >> lane & 1))
      stored.bits[lane] = old.bits[lane];
}

void LaneValues::markInexact(const Value &value) {
  if (auto found = values.find(&value); found != values.end())
    found->second.certainty =
        lessCertain(found->second.certainty, Certainty::Sampled);
}

Lanes LaneValues::readSpecial(StringRef name) {
  constexpr uint64_t typicalGrid = 1024;
  Lanes lanes;
  unsigned axis = std::min<unsigned>(name.back() - 'x', 2);
  if (name.starts_with("ntid."))
    return Lanes::splat(launch.block[axis]);
  if (name.starts_with("nctaid."))
    return launch.grid[axis]
               ? Lanes::splat(*launch.grid[axis])
               : Lanes::splat(typicalGrid + skew, Certainty::Sampled);
  if (name == "warpsize")
    return Lanes::splat(warpSize);
  std::optional<unsigned> position = idPosition(name);
  if (!position && name != "laneid")
    return Lanes::splat(0, name.starts_with("lanemask") ? Certainty::Unknown
                                                        : Certainty::Sampled);
  lanes.dependsOn = 1 << position.value_or(0);
  for (auto [bits, id] : zip(lanes.bits, threads)) {
    int64_t linear =
        id.thread[0] +
        launch.block[0] * (id.thread[1] + launch.block[1] * id.thread[2]);
    bits = !position       ? linear % warpSize
           : *position < 3 ? id.thread[axis]
                           : id.block[axis];
  }
  return lanes;
}

Lanes LaneValues::computeAddress(const User &address) {
  Lanes result = get(*address.getOperand(0));
  for (auto step = gep_type_begin(address); step != gep_type_end(address);
       ++step) {
    Lanes index = get(*step.getOperand());
    result.absorb(index);
    unsigned bits = std::max(bitsOf(*step.getOperand()), 1U);
    for (auto [sum, each] : zip(result.bits, index.bits))
      sum +=
          step.isStruct()
              ? layout.getStructLayout(step.getStructType())
                    ->getElementOffset(each)
                    .getKnownMinValue()
              : SignExtend64(each, bits) *
                    step.getSequentialElementStride(layout).getKnownMinValue();
  }
  return result;
}

/// One lane's result of a bit count, bit reversal, minimum or maximum.
static uint64_t applyIntrinsic(const CallBase &call, ArrayRef<uint64_t> lane) {
  unsigned bits = bitsOf(call);
  SmallVector<int64_t, 2> operands;
  for (uint64_t operand : lane)
    operands.push_back(SignExtend64(operand, bits));
  std::optional<int64_t> result =
      evaluateIntrinsic(call.getIntrinsicID(), operands, bits);
  assert(result && "the caller has checked which intrinsic it is");
  return *result & maskTrailingOnes<uint64_t>(bits);
}

std::optional<Lanes> LaneValues::computeCall(const User &operation,
                                             uint32_t mask) {
  const auto &call = cast<CallBase>(operation);
  if (StringRef special = specialRegisterOf(call); !special.empty())
    return readSpecial(special);
  // `cvta` changes only the address space, and a shuffle does not change a
  // value that every lane already has.
  if (const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand());
      assembly && call.arg_size() == 1 &&
      StringRef(assembly->getAsmString()).contains("cvta"))
    return get(*call.getArgOperand(0));
  const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand());
  StringRef name = call.getCalledOperand()->getName();
  if (bool isIntrinsic = name.starts_with("llvm.nvvm.shfl.sync");
      (isIntrinsic || (assembly && !call.arg_empty() &&
                       assembly->getAsmString().starts_with("shfl.sync"))) &&
      (lanesAreWarps || get(*call.getArgOperand(isIntrinsic)).isUniform(mask)))
    return get(*call.getArgOperand(isIntrinsic));
  if (name == "llvm.nvvm.mulhi.ui") {
    Lanes result = get(*call.getArgOperand(0)),
          other = get(*call.getArgOperand(1));
    result.absorb(other);
    for (auto [a, b] : zip(result.bits, other.bits))
      a = a * b >> 32;
    return result;
  }
  if (Intrinsic::ID id = call.getIntrinsicID();
      id == Intrinsic::bitreverse || id == Intrinsic::ctpop ||
      id == Intrinsic::ctlz || id == Intrinsic::cttz) {
    Lanes result = get(*call.getArgOperand(0));
    for (uint64_t &each : result.bits)
      each = applyIntrinsic(call, {each});
    return result;
  }
  const auto *extreme = dyn_cast<MinMaxIntrinsic>(&call);
  bool multiplies =
      call.getCalledOperand()->getName().starts_with("llvm.nvvm.mul24");
  if (!extreme && !multiplies)
    return std::nullopt;
  Lanes result = get(*call.getArgOperand(0)),
        other = get(*call.getArgOperand(1));
  result.absorb(other);
  for (auto [a, b] : zip(result.bits, other.bits))
    a = multiplies ? static_cast<uint32_t>(a * b)
                   : applyIntrinsic(call, {a, b});
  return result;
}

Lanes LaneValues::compute(const User &operation, uint32_t mask) {
  unsigned opcode = Operator::getOpcode(&operation), bits = bitsOf(operation);
  if (bits > 0 && opcode == Instruction::GetElementPtr)
    return computeAddress(operation);
  if (std::optional<Lanes> result = bits > 0 && opcode == Instruction::Call
                                        ? computeCall(operation, mask)
                                        : std::nullopt)
    return *result;

  if (const auto *load = dyn_cast<LoadInst>(&operation);
      load && load->getType()->isIntegerTy()) {
    int64_t offset = 0;
    if (const auto *parameter =
            dyn_cast<Argument>(GetPointerBaseWithConstantOffset(
                load->getPointerOperand(), offset, layout)))
      if (auto given = launch.members.find({parameter->getArgNo(), offset});
          given != launch.members.end())
        return Lanes::splat(given->second & maskTrailingOnes<uint64_t>(bits));
  }

  SmallVector<Lanes, 3> inputs;
  Lanes result;
  bool isUniform = true, isInteger = bits > 0;
  for (const Value *operand : operation.operand_values()) {
    if (isa<Function, InlineAsm>(operand))
      continue;
    result.absorb(inputs.emplace_back(get(*operand)));
    isUniform &= inputs.back().isUniform(mask);
    isInteger &= bitsOf(*operand) > 0;
  }
  bool copies = Instruction::isCast(opcode) || opcode == Instruction::Freeze;
  if (isInteger && (copies || Instruction::isBinaryOp(opcode) ||
                    isa<ICmpInst, SelectInst>(operation))) {
    unsigned inputBits = bitsOf(*operation.getOperand(0));
    bool isDefined = true;
    for (uint32_t rest = mask; rest != 0; rest &= rest - 1) {
      unsigned lane = countr_zero(rest);
      uint64_t a = inputs[0].bits[lane];
      auto signedInput = [&](size_t index) {
        return SignExtend64(inputs[index].bits[lane], inputBits);
      };
      std::optional<uint64_t> value;
      if (copies)
        value = opcode == Instruction::SExt ? signedInput(0) : a;
      else if (const auto *comparison = dyn_cast<ICmpInst>(&operation))
        value = evaluateComparison(comparison->getPredicate(), signedInput(0),
                                   signedInput(1));
      else if (opcode == Instruction::Select)
        value = inputs[a ? 1 : 2].bits[lane];
      else
        value = evaluateBinary(opcode, signedInput(0), signedInput(1), bits);
      isDefined &= value.has_value();
      result.bits[lane] = value.value_or(0) & maskTrailingOnes<uint64_t>(bits);
    }
    result.mayDiffer |= isa<ICmpInst>(operation) &&
                        result.certainty != Certainty::Exact && !isUniform;
    if (isDefined)
      return result;
  }

  // What is not computed is the same in all lanes if its inputs are, unless it
  // reads the thread's own memory or has an effect.
  const auto *instruction = dyn_cast<Instruction>(&operation);
  if (const auto *load = dyn_cast<LoadInst>(&operation))
    isUniform &= spaceOfPointer(*load->getPointerOperand()) != Space::Local;
  else if (instruction && instruction->mayReadOrWriteMemory())
    isUniform = false;
  Lanes opaque =
      isUniform ? standIn(operation) : Lanes::splat(0, Certainty::Unknown);
  opaque.absorb(result);
  return opaque;
}

} // namespace kopt
