// LLVM's integer operations on known values.
#include "Model/ConcreteArithmetic.h"

#include "llvm/IR/Instructions.h"

namespace kopt {

using namespace llvm;
using I = Instruction;

std::optional<int64_t> evaluateBinary(unsigned opcode, int64_t a, int64_t b,
                                      unsigned width) {
  assert(width >= 1 && width <= 64 && "the operands fit a machine word");
  // `x` and `y` are the operands as unsigned numbers.
  uint64_t mask = maskTrailingOnes<uint64_t>(width), x = a & mask, y = b & mask;
  if ((I::isIntDivRem(opcode) && (y == 0 || (b == -1 && a == INT64_MIN))) ||
      (I::isShift(opcode) && y >= width))
    return std::nullopt;
  switch (opcode) {
  case I::Add:
    return x + y;
  case I::Sub:
    return x - y;
  case I::Mul:
    return x * y;
  case I::UDiv:
    return x / y;
  case I::URem:
    return x % y;
  case I::SDiv:
    return a / b;
  case I::SRem:
    return a % b;
  case I::Shl:
    return x << y;
  case I::LShr:
    return x >> y;
  case I::AShr:
    return a >> y;
  case I::And:
    return x & y;
  case I::Or:
    return x | y;
  case I::Xor:
    return x ^ y;
  default:
    llvm_unreachable("the opcode is that of a binary integer operation");
  }
}

bool evaluateComparison(CmpInst::Predicate predicate, int64_t a, int64_t b) {
  return ICmpInst::compare(APInt(64, a), APInt(64, b), predicate);
}

std::optional<int64_t> evaluateIntrinsic(Intrinsic::ID id,
                                         ArrayRef<int64_t> operands,
                                         unsigned width) {
  APInt a(width, operands[0], /*isSigned=*/true, /*implicitTrunc=*/true);
  switch (id) {
  case Intrinsic::smin:
    return std::min(operands[0], operands[1]);
  case Intrinsic::smax:
    return std::max(operands[0], operands[1]);
  case Intrinsic::umin:
    return std::min<uint64_t>(operands[0], operands[1]);
  case Intrinsic::umax:
    return std::max<uint64_t>(operands[0], operands[1]);
  case Intrinsic::abs:
    return a.abs().getZExtValue();
  case Intrinsic::expect:
    return operands[0];
  case Intrinsic::ptrmask:
    return operands[0] & operands[1];
  case Intrinsic::ctpop:
    return a.popcount();
  case Intrinsic::ctlz:
    return a.countl_zero();
  case Intrinsic::cttz:
    return a.countr_zero();
  case Intrinsic::bitreverse:
    return a.reverseBits().getZExtValue();
  default:
    return std::nullopt;
  }
}

} // namespace kopt
