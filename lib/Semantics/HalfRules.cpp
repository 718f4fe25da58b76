// Rules for "Half Precision Floating Point Instructions", and for the `mov`
// that packs two halves into a register. CUDA's `half2` and its kin are made of
// this inline PTX, and a replay can tell values apart only if it computes them.
#include "Semantics/Rules.h"

#include "llvm/ADT/StringSwitch.h"

namespace kopt {

using namespace llvm;

/// Null for any other type, and for the rest of a mnemonic.
static Type *floatType(IRBuilderBase &builder, StringRef name) {
  bool isPair = name.consume_back("x2");
  Type *type = StringSwitch<Type *>(name)
                   .Case("f16", builder.getHalfTy())
                   .Case("bf16", builder.getBFloatTy())
                   .Case("f32", isPair ? nullptr : builder.getFloatTy())
                   .Default(nullptr);
  return type && isPair ? FixedVectorType::get(type, 2) : type;
}

/// `mov.b32 {low, high}, x` and `mov.b32 x, {low, high}`.
static bool repack(Site &site) {
  IRBuilderBase &builder = site.builder;
  Type *pair = FixedVectorType::get(builder.getInt16Ty(), 2);
  if (site.name != "mov.b32")
    return false;
  if (site.resultCount == 2 && site.inputs.size() == 1) {
    Value *whole = fromBits(builder, site.in(0), pair);
    for (uint64_t index : {0, 1})
      site.give(builder.CreateExtractElement(whole, index));
  } else if (site.resultCount == 1 && site.inputs.size() == 2) {
    Value *whole = PoisonValue::get(pair);
    for (uint64_t index : {0, 1})
      whole = builder.CreateInsertElement(whole, site.in(index, 16), index);
    site.give(whole);
  }
  return !site.results.empty();
}

/// Null unless it is a `cvt` between `float` and a 16-bit type.
static Value *convert(Site &site, Type *to, Type *from) {
  IRBuilderBase &builder = site.builder;
  if (!to || !from || to->isFloatTy() == from->isFloatTy() ||
      from->isVectorTy() || site.inputs.size() != 1U + to->isVectorTy())
    return nullptr;
  auto converted = [&](size_t index) {
    return builder.CreateFPCast(fromBits(builder, site.in(index), from),
                                to->getScalarType());
  };
  if (!to->isVectorTy())
    return converted(0);
  // The first operand goes to the upper half.
  Value *whole = PoisonValue::get(to);
  for (uint64_t index : {0, 1})
    whole = builder.CreateInsertElement(whole, converted(1 - index), index);
  return whole;
}

static Value *compute(Site &site, Type *type) {
  IRBuilderBase &builder = site.builder;
  StringRef opcode = site.words[0];
  if (!type || type->isFloatTy() ||
      site.inputs.size() != (opcode == "fma" ? 3 : 2) ||
      !is_contained({"add", "sub", "mul", "fma", "min", "max"}, opcode))
    return nullptr;
  SmallVector<Value *, 3> in;
  for (Value *bits : site.inputs)
    in.push_back(fromBits(builder, bits, type));
  return opcode == "add"   ? builder.CreateFAdd(in[0], in[1])
         : opcode == "sub" ? builder.CreateFSub(in[0], in[1])
         : opcode == "mul" ? builder.CreateFMul(in[0], in[1])
         : opcode == "min" ? builder.CreateMinNum(in[0], in[1])
         : opcode == "max" ? builder.CreateMaxNum(in[0], in[1])
                           : builder.CreateIntrinsic(Intrinsic::fma, type, in);
}

bool expandHalfArithmetic(Site &site) {
  if (site.isIntrinsic)
    return false;
  if (repack(site))
    return true;
  // Any qualifier but the usual rounding changes the result.
  ArrayRef<StringRef> types = ArrayRef(site.words).drop_front();
  if (!types.empty() && types.front() == "rn")
    types = types.drop_front();
  auto typeAt = [&](size_t index) {
    return floatType(site.builder, types[index]);
  };
  Value *result = nullptr;
  if (site.resultCount == 1 && site.words[0] == "cvt" && types.size() == 2)
    result = convert(site, typeAt(0), typeAt(1));
  else if (site.resultCount == 1 && types.size() == 1)
    result = compute(site, typeAt(0));
  if (result)
    site.give(result);
  return result;
}

} // namespace kopt
