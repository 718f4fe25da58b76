// Rules for the special registers, and for the integer arithmetic that
// addresses and predicates are made of. Where a rule gives no result, as for
// floats, the result is an unknown function of the operands.
#include "Semantics/Rules.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/xxhash.h"

namespace kopt {

using namespace llvm;

/// "Special Registers".
Value *readSpecialRegister(const Site &site, StringRef name) {
  using enum SpecialRegister;
  IRBuilderBase &builder = site.builder;
  std::string dotted = name.str();
  replace(dotted, '_', '.');
  name = dotted;
  unsigned axis = 0;
  for (auto [index, letter] : enumerate(axisNames))
    if (name.consume_back(std::string{'.', letter}))
      axis = index;
  if (auto plain = StringSwitch<std::optional<SpecialRegister>>(name)
                       .Case("tid", ThreadId)
                       .Case("ntid", BlockSize)
                       .Case("ctaid", BlockId)
                       .Case("nctaid", GridSize)
                       .Case("cluster.ctaid", ClusterRank)
                       .Case("cluster.nctaid", ClusterSize)
                       .Case("laneid", Lane)
                       .Default(std::nullopt))
    return site.special(*plain, axis);
  if (name == "warpsize" || name == "WARP.SZ")
    return site.number(warpSize);
  if (name == "clusterid" || name == "nclusterid")
    return builder.CreateUDiv(
        site.special(name == "clusterid" ? BlockId : GridSize, axis),
        site.special(ClusterSize, axis));
  if (name == "cluster.ctarank" || name == "cluster.nctarank") {
    bool isRank = name == "cluster.ctarank";
    Value *result = site.number(!isRank);
    for (unsigned each : {2, 1, 0}) {
      result = builder.CreateNSWMul(result, site.special(ClusterSize, each));
      if (isRank)
        result = builder.CreateNSWAdd(result, site.special(ClusterRank, each));
    }
    return result;
  }
  // These are the same in every thread of a launch.
  if (name.ends_with("smem.size") || name.starts_with("envreg") ||
      is_contained({"nsmid", "nwarpid", "gridid"}, name))
    return emitPrimitive(builder, Primitive::Opaque,
                         site.number(xxh3_64bits(name) >> 8));
  if (!name.consume_front("lanemask."))
    return nullptr;
  Value *lane = site.special(Lane);
  Value *bit = builder.CreateShl(site.number(1), lane, "", /*HasNUW=*/true,
                                 /*HasNSW=*/true);
  // The top lane's bit is the sign of a 32-bit value.
  Value *own = builder.CreateSelect(
      builder.CreateICmpEQ(lane, site.number(warpSize - 1)),
      site.number(INT32_MIN), bit);
  Value *below = builder.CreateNSWSub(bit, site.number(1));
  if (name == "le" || name == "gt")
    below = builder.CreateNSWAdd(below, own);
  return name == "eq"            ? own
         : name.starts_with("l") ? below
                                 : builder.CreateNot(below);
}

static void readRegister(Site &site) {
  if (Value *value = readSpecialRegister(
          site, site.name.drop_front(StringRef("read.ptx.sreg.").size())))
    site.give(value);
}

/// Whether it is plain integer arithmetic, which LLVM has instructions for.
static bool isInteger(const Site &site) {
  return site.typeBits() <= 64 && none_of(site.words, [](StringRef word) {
           return word.starts_with("f") || word.starts_with("bf1") ||
                  word.starts_with("tf") || word.starts_with("e4") ||
                  word.starts_with("e5") || word.ends_with("x2") ||
                  is_contained({"sat", "cc", "hi", "pack", "relu"}, word);
         });
}

static bool isSigned(const Site &site) {
  return site.words.back().starts_with("s");
}

/// "Integer Arithmetic Instructions" and "Logic and Shift Instructions".
static void arithmetic(Site &site) {
  if (!isInteger(site) || (site.isIntrinsic && site.words[0] != "mul24"))
    return;
  IRBuilderBase &builder = site.builder;
  StringRef opcode = site.words[0];
  unsigned bits = site.typeBits();
  auto operand = [&](size_t index) {
    Value *value = site.in(index, bits);
    // The intrinsic's name ends in "i" where PTX's has "s32".
    if (opcode == "mul24")
      return builder.CreateIntCast(site.in(index, /*bits=*/24),
                                   value->getType(),
                                   isSigned(site) || site.has("i"));
    return site.has("wide")
               ? builder.CreateIntCast(value, builder.getIntNTy(2 * bits),
                                       isSigned(site))
               : value;
  };
  Value *a = operand(0);
  if (opcode == "not" || opcode == "neg")
    return site.give(opcode == "not" ? builder.CreateNot(a)
                                     : builder.CreateNeg(a));
  Value *b = operand(1);
  if (opcode == "min" || opcode == "max") {
    Value *isLess = isSigned(site) ? builder.CreateICmpSLT(a, b)
                                   : builder.CreateICmpULT(a, b);
    return site.give(opcode == "min" ? builder.CreateSelect(isLess, a, b)
                                     : builder.CreateSelect(isLess, b, a));
  }
  using I = Instruction;
  Value *result =
      builder.CreateBinOp(StringSwitch<I::BinaryOps>(opcode)
                              .Case("add", I::Add)
                              .Case("sub", I::Sub)
                              .Case("and", I::And)
                              .Case("or", I::Or)
                              .Case("xor", I::Xor)
                              .Case("shl", I::Shl)
                              .Case("shr", isSigned(site) ? I::AShr : I::LShr)
                              .Case("div", isSigned(site) ? I::SDiv : I::UDiv)
                              .Case("rem", isSigned(site) ? I::SRem : I::URem)
                              .Default(I::Mul),
                          a, b);
  // PTX clamps a shift's amount, where LLVM's result would be poison.
  if (opcode == "shl" || opcode == "shr")
    result = builder.CreateSelect(
        builder.CreateICmpULT(b, builder.getIntN(bits, bits)), result,
        opcode == "shr" && isSigned(site) ? builder.CreateAShr(a, bits - 1)
                                          : builder.getIntN(bits, 0));
  if (opcode == "mad")
    result = builder.CreateAdd(
        result, site.in(2, result->getType()->getIntegerBitWidth()));
  site.give(result);
}

/// "Integer Arithmetic Instructions: bfe".
static void extractField(Site &site) {
  // Only the low byte of the position and of the length counts.
  constexpr uint64_t lowByte = 0xFF;
  IRBuilderBase &builder = site.builder;
  auto *length = dyn_cast<ConstantInt>(site.in(2));
  unsigned bits = site.typeBits();
  if (isSigned(site) || !length || bits > 64 ||
      (length->getZExtValue() & lowByte) >= bits)
    return;
  Value *position = builder.CreateAnd(site.in(1, bits), lowByte);
  Value *field = builder.CreateAnd(
      builder.CreateLShr(site.in(0, bits), position),
      maskTrailingOnes<uint64_t>(length->getZExtValue() & lowByte));
  site.give(builder.CreateSelect(
      builder.CreateICmpULT(position, builder.getIntN(bits, bits)), field,
      builder.getIntN(bits, 0)));
}

/// "Comparison and Selection Instructions: setp".
static void compare(Site &site) {
  if (!isInteger(site) || site.inputs.size() != 2 || site.words.size() < 3)
    return;
  using P = CmpInst::Predicate;
  P predicate = StringSwitch<P>(site.words[1])
                    .Case("eq", P::ICMP_EQ)
                    .Case("ne", P::ICMP_NE)
                    .Cases({"lt", "lo"}, P::ICMP_ULT)
                    .Cases({"le", "ls"}, P::ICMP_ULE)
                    .Case("gt", P::ICMP_UGT)
                    .Cases({"ge", "hs"}, P::ICMP_UGE)
                    .Default(P::BAD_ICMP_PREDICATE);
  if (predicate == P::BAD_ICMP_PREDICATE)
    return;
  Value *holds = site.builder.CreateICmp(
      isSigned(site) ? ICmpInst::getSignedPredicate(predicate) : predicate,
      site.in(0, site.typeBits()), site.in(1, site.typeBits()));
  site.give(holds);
  site.give(site.builder.CreateNot(holds));
}

/// "Comparison and Selection Instructions: selp".
static void choose(Site &site) {
  site.give(site.builder.CreateSelect(site.in(2, 1), site.in(0), site.in(1)));
}

/// "Data Movement and Conversion Instructions: mov" and "cvta". An address is
/// the same number in every space.
static void move(Site &site) {
  if (site.inputs.size() == 1 && site.resultCount == 1)
    site.give(site.in(0));
}

/// "Data Movement and Conversion Instructions: cvt".
static void convert(Site &site) {
  if (!isInteger(site) || site.words.size() != 3)
    return;
  unsigned from = site.typeBits(), to = 0;
  if (site.words[1].drop_front().getAsInteger(10, to) || to < 32 || to > 64)
    return;
  site.give(site.builder.CreateIntCast(
      site.in(0, from), site.builder.getIntNTy(to), isSigned(site)));
}

/// "Data Movement and Conversion Instructions: isspacep".
static void testSpace(Site &site) {
  Space space = site.has("shared")   ? Space::Shared
                : site.has("global") ? Space::Global
                : site.has("local")  ? Space::Local
                                     : Space::Constant;
  // `shared::cluster` also accepts the shared memory of the other blocks.
  site.give(emitPrimitive(site.builder, Primitive::IsSpace,
                          {site.in(0), site.number(static_cast<int>(space)),
                           site.number(site.has("cluster"))}));
}

/// "Data Movement and Conversion Instructions: mapa".
static void mapToRank(Site &site) {
  site.give(emitPrimitive(site.builder, Primitive::MapRank,
                          {site.in(0), site.in(1)}));
}

/// These neither touch the kernel's data nor order anything. Textures are
/// read-only for the length of a launch.
static void noEffect(Site &) {}

/// "Integer Arithmetic Instructions: bfind", which `__ffs` is made of.
static void findBit(Site &site) {
  IRBuilderBase &builder = site.builder;
  unsigned bits = site.typeBits();
  Value *value = site.in(0, bits);
  if (site.words.back().starts_with("s"))
    value = builder.CreateXor(value, builder.CreateAShr(value, bits - 1));
  Value *zeros =
      builder.CreateBinaryIntrinsic(Intrinsic::ctlz, value, builder.getFalse());
  Value *place =
      site.has("shiftamt")
          ? zeros
          : builder.CreateNSWSub(builder.getIntN(bits, bits - 1), zeros);
  site.give(builder.CreateSelect(builder.CreateIsNull(value),
                                 Constant::getAllOnesValue(value->getType()),
                                 place));
}

ArrayRef<RewriteRule> arithmeticRules() {
  static constexpr RewriteRule rules[] = {
      {"read", readRegister},
      {"add sub mul mul24 mad div rem min max neg and or xor not shl shr",
       arithmetic},
      {"bfe", extractField},
      {"bfind", findBit},
      {"setp", compare},
      {"selp", choose},
      {"mov cvta", move},
      {"cvt", convert},
      {"isspacep", testSpace},
      {"mapa", mapToRank},
      {"nanosleep prefetch prefetchu createpolicy applypriority "
       "pmevent pm brkpt getctarank is istypep tex tld4 txq suq texsurf "
       "compiler bmsk szext vabsdiff vabsdiff4 vadd4 vsub4 "
       "vset4 vmin4 vmax4 vavrg4 vabsdiff2 vadd2 vsub2 vset2 vmin2 vmax2 "
       "vavrg2 vshl vshr vadd vsub vmad vset vmin vmax",
       noEffect},
  };
  return rules;
}

} // namespace kopt
