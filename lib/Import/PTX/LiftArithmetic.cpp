// The PTX manual's integer, floating-point, comparison, logic and conversion
// instructions, in the forms for which LLVM has an instruction or intrinsic.
#include "Import/PTX/FunctionLifter.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

namespace kopt::ptx {

using llvm::CmpInst;
using llvm::ConstantInt;
using llvm::StringSwitch;
using llvm::Type;
using Op = llvm::Instruction;
namespace Intrinsic = llvm::Intrinsic;

static constexpr ScalarType predicateType{ScalarType::Kind::Predicate, 1};

/// The number of source operands, or 0 for an opcode that is not lifted here.
static unsigned sourcesOf(StringRef opcode) {
  return StringSwitch<unsigned>(opcode)
      .Cases({"abs", "neg", "not", "cnot", "popc", "clz", "brev"}, 1)
      .Cases({"sqrt", "rcp", "cvt", "cvta"}, 1)
      .Cases({"add", "sub", "mul", "div", "rem", "min", "max"}, 2)
      .Cases({"and", "or", "xor", "shl", "shr"}, 2)
      .Cases({"mad", "fma", "selp", "bfe", "shf"}, 3)
      .Case("bfi", 4)
      .Default(0);
}

Value *FunctionLifter::multiply(const Instruction &instruction, Value *a,
                                Value *b) {
  ScalarType type = instruction.types[0];
  bool isSigned = type.isSigned();
  if (type.bits < 16 || type.bits > 64)
    return nullptr;
  if (instruction.has("wide")) {
    Type *wide = builder.getIntNTy(2 * type.bits);
    llvm::IRBuilder<> folding(builder.GetInsertBlock());
    folding.SetCurrentDebugLocation(builder.getCurrentDebugLocation());
    a = folding.CreateIntCast(a, wide, isSigned);
    b = folding.CreateIntCast(b, wide, isSigned);
  }
  Value *product = nullptr;
  if (!instruction.has("hi"))
    product = builder.CreateMul(a, b);
  else if (!instruction.has("wide"))
    product = builder.CreateIntrinsic(
        type.bits == 16
            ? (isSigned ? Intrinsic::nvvm_mulhi_s : Intrinsic::nvvm_mulhi_us)
        : type.bits == 32
            ? (isSigned ? Intrinsic::nvvm_mulhi_i : Intrinsic::nvvm_mulhi_ui)
            : (isSigned ? Intrinsic::nvvm_mulhi_ll : Intrinsic::nvvm_mulhi_ull),
        {a, b});
  if (!product || instruction.opcode == "mul")
    return product;
  type.bits = product->getType()->getIntegerBitWidth();
  return builder.CreateAdd(product, read(instruction.operands[3], type));
}

/// PTX clamps the amount, where LLVM's result would be poison.
Value *FunctionLifter::shift(const Instruction &instruction, Value *value) {
  ScalarType type = instruction.types[0];
  Op::BinaryOps operation = instruction.opcode == "shl" ? Op::Shl
                            : type.isSigned()           ? Op::AShr
                                                        : Op::LShr;
  auto beyond = [&] {
    return operation == Op::AShr ? builder.CreateAShr(value, type.bits - 1)
                                 : builder.getIntN(type.bits, 0);
  };
  Value *amount = read(instruction.operands[2], {});
  if (auto *known = llvm::dyn_cast<ConstantInt>(amount))
    return known->uge(type.bits)
               ? beyond()
               : builder.CreateBinOp(
                     operation, value,
                     builder.getIntN(type.bits, known->getZExtValue()));
  Value *shifted = builder.CreateBinOp(
      operation, value, builder.CreateZExtOrTrunc(amount, value->getType()));
  Value *fits = builder.CreateICmpULT(amount, builder.getInt32(type.bits));
  return builder.CreateSelect(fits, shifted, beyond());
}

/// `bfe` and `bfi` of a constant field that lies within the register.
Value *FunctionLifter::computeBitField(const Instruction &instruction) {
  ScalarType type = instruction.types[0];
  ArrayRef<std::string> field = ArrayRef(instruction.operands).take_back(2);
  std::optional<uint64_t> start = evaluateConstant(field[0], {}),
                          length = evaluateConstant(field[1], {});
  if (!start || !length || *start >= type.bits || *length == 0 ||
      *length > type.bits - *start)
    return nullptr;
  Value *value = read(instruction.operands[1], type);
  auto mask = llvm::APInt::getLowBitsSet(type.bits, *length);
  if (instruction.opcode == "bfi") {
    Value *placed = builder.CreateShl(builder.CreateAnd(value, mask), *start);
    return builder.CreateOr(
        builder.CreateAnd(read(instruction.operands[2], type),
                          ~mask.shl(*start)),
        placed);
  }
  value = builder.CreateAnd(builder.CreateLShr(value, *start), mask);
  if (!type.isSigned())
    return value;
  if (*length == 1)
    return builder.CreateNeg(value);
  Value *sign =
      builder.getInt(llvm::APInt::getOneBitSet(type.bits, *length - 1));
  return builder.CreateSub(builder.CreateXor(value, sign), sign);
}

Value *FunctionLifter::computeInteger(const Instruction &instruction) {
  StringRef opcode = instruction.opcode;
  ScalarType type = instruction.types[0];
  bool isSigned = type.isSigned();
  if (opcode == "bfe" || opcode == "bfi")
    return computeBitField(instruction);
  if (!(opcode == "shf"
            ? instruction.hasOnly({"l", "r", "wrap"}) && instruction.has("wrap")
            : instruction.hasOnly({"lo", "hi", "wide"})))
    return nullptr;
  auto in = [&](size_t index) {
    return read(instruction.operands[index + 1], type);
  };
  Value *a = in(0);
  if (opcode == "shl" || opcode == "shr")
    return shift(instruction, a);
  if (opcode == "neg")
    return builder.CreateNeg(a);
  if (opcode == "not")
    return builder.CreateNot(a);
  if (opcode == "cnot")
    return builder.CreateIsNull(a);
  if (opcode == "abs" || opcode == "clz")
    return builder.CreateBinaryIntrinsic(opcode == "abs" ? Intrinsic::abs
                                                         : Intrinsic::ctlz,
                                         a, builder.getFalse());
  if (opcode == "popc" || opcode == "brev")
    return builder.CreateUnaryIntrinsic(
        opcode == "popc" ? Intrinsic::ctpop : Intrinsic::bitreverse, a);
  if (sourcesOf(opcode) == 1 || opcode == "fma")
    return nullptr;
  Value *b = in(1);
  if (opcode == "mul" || opcode == "mad")
    return multiply(instruction, a, b);
  if (opcode == "shf")
    return builder.CreateIntrinsic(instruction.has("l") ? Intrinsic::fshl
                                                        : Intrinsic::fshr,
                                   a->getType(), {b, a, in(2)});
  if (opcode == "min" || opcode == "max")
    return builder.CreateBinaryIntrinsic(
        opcode == "min" ? (isSigned ? Intrinsic::smin : Intrinsic::umin)
                        : (isSigned ? Intrinsic::smax : Intrinsic::umax),
        a, b);
  return builder.CreateBinOp(StringSwitch<Op::BinaryOps>(opcode)
                                 .Case("add", Op::Add)
                                 .Case("sub", Op::Sub)
                                 .Case("and", Op::And)
                                 .Case("or", Op::Or)
                                 .Case("xor", Op::Xor)
                                 .Case("div", isSigned ? Op::SDiv : Op::UDiv)
                                 .Default(isSigned ? Op::SRem : Op::URem),
                             a, b);
}

/// As in clang's IR, flushing subnormals to zero is no part of an instruction.
Value *FunctionLifter::computeFloat(const Instruction &instruction) {
  StringRef opcode = instruction.opcode;
  bool isApproximate = instruction.has("approx") || instruction.has("full");
  if (!instruction.hasOnly({"rn", "ftz", "approx", "full"}))
    return nullptr;
  SmallVector<Value *, 3> in;
  for (const std::string &operand : llvm::drop_begin(instruction.operands))
    in.push_back(read(operand, instruction.types[0]));
  if (opcode == "rcp")
    in.insert(in.begin(), llvm::ConstantFP::get(in[0]->getType(), 1));
  Value *result = nullptr;
  if (auto operation = StringSwitch<std::optional<Op::BinaryOps>>(opcode)
                           .Case("add", Op::FAdd)
                           .Case("sub", Op::FSub)
                           .Case("mul", Op::FMul)
                           .Cases({"div", "rcp"}, Op::FDiv)
                           .Default(std::nullopt))
    result = builder.CreateBinOp(*operation, in[0], in[1]);
  else if (Intrinsic::ID id = StringSwitch<Intrinsic::ID>(opcode)
                                  .Cases({"fma", "mad"}, Intrinsic::fma)
                                  .Case("sqrt", Intrinsic::sqrt)
                                  .Case("abs", Intrinsic::fabs)
                                  .Case("min", Intrinsic::minnum)
                                  .Case("max", Intrinsic::maxnum)
                                  .Default(Intrinsic::not_intrinsic))
    result = builder.CreateIntrinsic(id, in[0]->getType(), in);
  else if (opcode == "neg")
    result = builder.CreateFNeg(in[0]);
  if (result && isApproximate)
    llvm::cast<Op>(result)->setHasApproxFunc(true);
  return result;
}

Value *FunctionLifter::convert(const Instruction &instruction) {
  ScalarType to = instruction.types[0], from = instruction.types[1];
  if (to.kind == ScalarType::Kind::Other ||
      from.kind == ScalarType::Kind::Other ||
      !instruction.hasOnly({"rn", "ftz", "rzi", "rni", "rmi", "rpi"}))
    return nullptr;
  Type *type = typeOf(to, builder.getContext());
  Value *value = read(instruction.operands[1], from);
  if (from.isInteger())
    return to.isInteger() ? builder.CreateIntCast(value, type, from.isSigned())
           : from.isSigned() ? builder.CreateSIToFP(value, type)
                             : builder.CreateUIToFP(value, type);
  if (Intrinsic::ID rounding = instruction.has("rni")   ? Intrinsic::rint
                               : instruction.has("rmi") ? Intrinsic::floor
                               : instruction.has("rpi") ? Intrinsic::ceil
                               : instruction.has("rzi") && to.isFloat()
                                   ? Intrinsic::trunc
                                   : Intrinsic::not_intrinsic)
    value = builder.CreateUnaryIntrinsic(rounding, value);
  return to.isFloat()    ? builder.CreateFPCast(value, type)
         : to.isSigned() ? builder.CreateFPToSI(value, type)
                         : builder.CreateFPToUI(value, type);
}

static std::optional<CmpInst::Predicate> predicateOf(StringRef name,
                                                     ScalarType type) {
  using enum CmpInst::Predicate;
  using Switch = StringSwitch<std::optional<CmpInst::Predicate>>;
  if (type.isFloat())
    return Switch(name)
        .Case("eq", FCMP_OEQ)
        .Case("ne", FCMP_ONE)
        .Case("lt", FCMP_OLT)
        .Case("le", FCMP_OLE)
        .Case("gt", FCMP_OGT)
        .Case("ge", FCMP_OGE)
        .Case("equ", FCMP_UEQ)
        .Case("neu", FCMP_UNE)
        .Case("ltu", FCMP_ULT)
        .Case("leu", FCMP_ULE)
        .Case("gtu", FCMP_UGT)
        .Case("geu", FCMP_UGE)
        .Case("num", FCMP_ORD)
        .Case("nan", FCMP_UNO)
        .Default(std::nullopt);
  bool isSigned = type.isSigned();
  return Switch(type.isInteger() ? name : "")
      .Case("eq", ICMP_EQ)
      .Case("ne", ICMP_NE)
      .Case("lt", isSigned ? ICMP_SLT : ICMP_ULT)
      .Case("le", isSigned ? ICMP_SLE : ICMP_ULE)
      .Case("gt", isSigned ? ICMP_SGT : ICMP_UGT)
      .Case("ge", isSigned ? ICMP_SGE : ICMP_UGE)
      .Case("lo", ICMP_ULT)
      .Case("ls", ICMP_ULE)
      .Case("hi", ICMP_UGT)
      .Case("hs", ICMP_UGE)
      .Default(std::nullopt);
}

/// `setp.lt.and.s32 p|q, a, b, c`, of which `q`, `.and` and `c` are optional.
bool FunctionLifter::liftComparison(const Instruction &instruction) {
  ScalarType type = instruction.types[0];
  std::optional<CmpInst::Predicate> predicate;
  std::optional<Op::BinaryOps> combination;
  for (StringRef word : instruction.modifiers) {
    if (word == "and" || word == "or" || word == "xor")
      combination = word == "and" ? Op::And : word == "or" ? Op::Or : Op::Xor;
    else if (word != "ftz") {
      if (predicate)
        return false;
      predicate = predicateOf(word, type);
      if (!predicate)
        return false;
    }
  }
  if (!predicate || !hasOperands(instruction, combination ? 4 : 3))
    return false;
  Value *a = read(instruction.operands[1], type),
        *b = read(instruction.operands[2], type);
  Value *holds = builder.CreateCmp(*predicate, a, b),
        *other = combination ? read(instruction.operands[3], predicateType)
                             : nullptr;
  for (auto [index, name] :
       llvm::enumerate(elementsOf(instruction.operands[0]))) {
    Value *result = index == 0 ? holds : builder.CreateNot(holds);
    write(name, combination ? builder.CreateBinOp(*combination, result, other)
                            : result);
  }
  return true;
}

/// A move of a scalar or a vector, or one that packs or unpacks a register.
bool FunctionLifter::liftMove(const Instruction &instruction) {
  if (!instruction.hasOnly({"v2", "v4"}) || !hasOperands(instruction, 2))
    return false;
  ScalarType type = instruction.types[0];
  Strings to = elementsOf(instruction.operands[0]),
          from = elementsOf(instruction.operands[1]);
  size_t parts = std::max(to.size(), from.size());
  SmallVector<Value *> values;
  if (to.size() == from.size()) {
    for (const std::string &operand : from)
      values.push_back(read(operand, type));
  } else if (std::min(to.size(), from.size()) > 1 || type.bits % (8 * parts)) {
    fail("", "the operands' lengths do not fit the type");
  } else {
    ScalarType part{.bits = static_cast<unsigned>(type.bits / parts)};
    auto *vector =
        llvm::FixedVectorType::get(builder.getIntNTy(part.bits), parts);
    Value *whole = from.size() == 1
                       ? builder.CreateBitCast(read(from[0], type), vector)
                       : llvm::PoisonValue::get(vector);
    for (size_t index = 0; index < parts; ++index) {
      if (from.size() == 1)
        values.push_back(builder.CreateExtractElement(whole, index));
      else
        whole =
            builder.CreateInsertElement(whole, read(from[index], part), index);
    }
    if (from.size() > 1)
      values.push_back(whole);
  }
  for (auto [name, value] : llvm::zip(to, values))
    write(name, value);
  return true;
}

bool FunctionLifter::liftArithmetic(const Instruction &instruction) {
  StringRef opcode = instruction.opcode;
  if (instruction.types.size() != (opcode == "cvt" ? 2 : 1))
    return false;
  if (opcode == "mov")
    return liftMove(instruction);
  if (opcode == "setp")
    return liftComparison(instruction);
  ScalarType type = instruction.types[0];
  unsigned sources = sourcesOf(opcode);
  // These have forms with a further operand.
  if (sources == 0 ||
      (instruction.operands.size() > sources + 1 &&
       llvm::is_contained({"cvt", "min", "max"}, opcode)) ||
      !hasOperands(instruction, sources + 1))
    return false;

  Value *result = nullptr;
  if (opcode == "selp") {
    Value *a = read(instruction.operands[1], type),
          *b = read(instruction.operands[2], type);
    result = builder.CreateSelect(read(instruction.operands[3], predicateType),
                                  a, b);
  } else if (opcode == "cvta") {
    std::optional<StateSpace> from, to;
    if (!instruction.modifiers.empty())
      (instruction.has("to") ? to : from) =
          parseStateSpace(instruction.modifiers.back());
    result = builder.CreatePointerBitCastOrAddrSpaceCast(
        toPointer(readAddress(instruction.operands[1]), from),
        builder.getPtrTy(addressSpaceOf(to)));
  } else if (opcode == "cvt") {
    result = convert(instruction);
  } else if (type.isFloat()) {
    result = computeFloat(instruction);
  } else if (type.isInteger()) {
    result = computeInteger(instruction);
  }
  if (result)
    write(instruction.operands[0], result, opcode == "cvt" && type.isSigned());
  return result;
}

} // namespace kopt::ptx
