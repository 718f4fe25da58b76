#include "Sync/Replay/ReplayArithmetic.h"

#include "Model/ConcreteArithmetic.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/IntrinsicInst.h"

#include <cmath>

namespace kopt {

using namespace llvm;
using I = Instruction;

int64_t bitsOfReal(double value, const Type &type) {
  if (type.isDoubleTy())
    return bit_cast<int64_t>(value);
  if (type.isFloatTy())
    return bit_cast<int32_t>(static_cast<float>(value));
  APFloat narrow(value);
  bool isRounded = false;
  narrow.convert(type.getFltSemantics(), APFloat::rmNearestTiesToEven,
                 &isRounded);
  return narrow.bitcastToAPInt().sextOrTrunc(64).getSExtValue();
}

static double realOf(int64_t bits, const Type &type) {
  if (type.isDoubleTy())
    return bit_cast<double>(bits);
  if (type.isFloatTy())
    return bit_cast<float>(static_cast<int32_t>(bits));
  return APFloat(type.getFltSemantics(), APInt(16, bits & 0xFFFF))
      .convertToDouble();
}

static unsigned widthOf(const Type &type) {
  return type.isPointerTy() ? 64 : type.getScalarSizeInBits();
}

static int64_t canonical(uint64_t bits, unsigned width) {
  return width == 1 ? bits & 1 : SignExtend64(bits, width);
}

/// Computes an intrinsic or a libdevice function with the host's library. Its
/// last bit may differ from the device's; a fault is not expected to depend on
/// that.
static std::optional<double> callOnReals(StringRef name, double a, double b,
                                         double c) {
  if (name.consume_front("llvm."))
    name = name.split('.').first;
  name.consume_front("__nv_");
  name.consume_front("fast_");
  name.consume_back("f");
  using Function = double (*)(double, double);
  if (name == "fma" || name == "fmuladd")
    return std::fma(a, b, c);
  Function function =
      StringSwitch<Function>(name)
          .Cases(
              {"fmin", "minnum", "minimum"},
              +[](double x, double y) { return std::fmin(x, y); })
          .Cases(
              {"fmax", "maxnum", "maximum"},
              +[](double x, double y) { return std::fmax(x, y); })
          .Case(
              "fabs", +[](double x, double) { return std::fabs(x); })
          .Case(
              "floor", +[](double x, double) { return std::floor(x); })
          .Case(
              "ceil", +[](double x, double) { return std::ceil(x); })
          .Case(
              "trunc", +[](double x, double) { return std::trunc(x); })
          .Case(
              "round", +[](double x, double) { return std::round(x); })
          .Case(
              "sqrt", +[](double x, double) { return std::sqrt(x); })
          .Case(
              "rsqrt", +[](double x, double) { return 1 / std::sqrt(x); })
          .Case(
              "exp", +[](double x, double) { return std::exp(x); })
          .Case(
              "log", +[](double x, double) { return std::log(x); })
          .Case(
              "log2", +[](double x, double) { return std::log2(x); })
          .Case(
              "pow", +[](double x, double y) { return std::pow(x, y); })
          .Default(nullptr);
  return function ? std::optional(function(a, b)) : std::nullopt;
}

static std::optional<int64_t> onReals(const User &user, unsigned opcode,
                                      ArrayRef<int64_t> in, const Type &from,
                                      const Type &to) {
  auto real = [&](size_t index) {
    return index < in.size() ? realOf(in[index], from) : 0;
  };
  double a = real(0), b = real(1);
  std::optional<double> result;
  switch (opcode) {
  case I::FCmp:
    return FCmpInst::compare(APFloat(a), APFloat(b),
                             cast<FCmpInst>(user).getPredicate());
  case I::FPToSI:
  case I::FPToUI:
    return std::fabs(a) < 0x1p62 ? std::optional(static_cast<int64_t>(a))
                                 : std::nullopt;
  case I::FAdd:
  case I::FSub:
    result = opcode == I::FAdd ? a + b : a - b;
    break;
  case I::FMul:
  case I::FDiv:
    result = opcode == I::FMul ? a * b : a / b;
    break;
  case I::FNeg:
  case I::FPExt:
  case I::FPTrunc:
    result = opcode == I::FNeg ? -a : a;
    break;
  case I::Call:
    if (&from == &to &&
        all_of(cast<CallBase>(user).args(), [&](const Use &use) {
          return use->getType()->getScalarType() == &to;
        }))
      result = callOnReals(cast<CallBase>(user).getCalledFunction()->getName(),
                           a, b, real(2));
    break;
  default:
    break;
  }
  return result ? std::optional(bitsOfReal(*result, to)) : std::nullopt;
}

std::optional<int64_t> evaluateLeaf(const User &user, unsigned opcode,
                                    ArrayRef<int64_t> in) {
  const Type &from = *user.getOperand(0)->getType()->getScalarType(),
             &to = *user.getType()->getScalarType();
  unsigned width = widthOf(from), resultWidth = widthOf(to);
  if (in.empty() || width > 64 || resultWidth > 64 || resultWidth == 0)
    return std::nullopt;
  uint64_t asUnsigned = in[0] & maskTrailingOnes<uint64_t>(width);
  std::optional<int64_t> result = in[0];
  if (opcode == I::BitCast || opcode == I::Freeze)
    return result;
  if (from.isFloatingPointTy())
    result = onReals(user, opcode, in, from, to);
  else if (I::isBinaryOp(opcode))
    result = evaluateBinary(opcode, in[0], in[1], width);
  else if (opcode == I::ICmp)
    result =
        evaluateComparison(cast<ICmpInst>(user).getPredicate(), in[0], in[1]);
  else if (opcode == I::Call)
    result =
        evaluateIntrinsic(cast<CallBase>(user).getIntrinsicID(), in, width);
  else if (opcode == I::SIToFP)
    result = bitsOfReal(static_cast<double>(in[0]), to);
  else if (opcode == I::UIToFP)
    result = bitsOfReal(static_cast<double>(asUnsigned), to);
  else if (opcode == I::ZExt)
    result = asUnsigned;
  else if (opcode == I::SExt && width == 1)
    result = -in[0];
  return result ? std::optional(canonical(*result, resultWidth)) : result;
}

std::optional<int64_t> evaluateUpdate(const Instruction &instruction,
                                      int64_t old, int64_t operand) {
  using Op = AtomicRMWInst;
  const Type &type = *instruction.getType();
  uint64_t a = old, b = operand;
  switch (cast<Op>(instruction).getOperation()) {
  case Op::Xchg:
    return operand;
  case Op::Add:
    return a + b;
  case Op::Sub:
    return a - b;
  case Op::And:
    return a & b;
  case Op::Or:
    return a | b;
  case Op::Xor:
    return a ^ b;
  case Op::Max:
    return std::max(old, operand);
  case Op::Min:
    return std::min(old, operand);
  case Op::UMax:
    return std::max(a, b);
  case Op::UMin:
    return std::min(a, b);
  case Op::UIncWrap:
    return a >= b ? 0 : a + 1;
  case Op::UDecWrap:
    return a == 0 || a > b ? b : a - 1;
  case Op::FAdd:
    if (type.isFloatingPointTy())
      return bitsOfReal(realOf(old, type) + realOf(operand, type), type);
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

} // namespace kopt
