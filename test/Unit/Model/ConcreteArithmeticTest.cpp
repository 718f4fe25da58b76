// LLVM's integer operations on known values, at the edges of their widths.
#include "Model/ConcreteArithmetic.h"

#include <gtest/gtest.h>

using namespace kopt;
using llvm::CmpInst;
using llvm::Instruction;
namespace Intrinsic = llvm::Intrinsic;

TEST(ConcreteArithmetic, ReadsOperandsAsSignedOrUnsigned) {
  EXPECT_EQ(evaluateBinary(Instruction::SDiv, -7, 2, 8), -3);
  EXPECT_EQ(evaluateBinary(Instruction::UDiv, -7, 2, 8), 124);
  EXPECT_EQ(evaluateBinary(Instruction::SRem, -7, 4, 8), -3);
  EXPECT_EQ(evaluateBinary(Instruction::URem, -7, 4, 8), 1);
  EXPECT_EQ(evaluateBinary(Instruction::AShr, -8, 1, 32), -4);
  EXPECT_EQ(evaluateBinary(Instruction::LShr, -8, 28, 32), 15);
  EXPECT_EQ(evaluateBinary(Instruction::Add, INT64_MAX, 1, 64), INT64_MIN);
  EXPECT_TRUE(evaluateComparison(CmpInst::ICMP_SLT, -1, 0));
  EXPECT_FALSE(evaluateComparison(CmpInst::ICMP_ULT, -1, 0));
}

TEST(ConcreteArithmetic, GivesNothingForUndefinedOperations) {
  EXPECT_FALSE(evaluateBinary(Instruction::UDiv, 1, 0, 32));
  EXPECT_FALSE(evaluateBinary(Instruction::URem, 1, 256, 8));
  EXPECT_FALSE(evaluateBinary(Instruction::SDiv, INT64_MIN, -1, 64));
  EXPECT_FALSE(evaluateBinary(Instruction::Shl, 1, 32, 32));
}

TEST(ConcreteArithmetic, ComputesIntrinsicsAtTheirWidth) {
  EXPECT_EQ(evaluateIntrinsic(Intrinsic::ctpop, {-1}, 16), 16);
  EXPECT_EQ(evaluateIntrinsic(Intrinsic::ctlz, {1, 0}, 32), 31);
  EXPECT_EQ(evaluateIntrinsic(Intrinsic::bitreverse, {1}, 8), 128);
  EXPECT_EQ(evaluateIntrinsic(Intrinsic::smin, {-1, 5}, 32), -1);
  EXPECT_EQ(evaluateIntrinsic(Intrinsic::umin, {-1, 5}, 32), 5);
  EXPECT_FALSE(evaluateIntrinsic(Intrinsic::bswap, {1}, 32));
}
