// The table of each instruction's execution unit and memory effects, which the
// performance analyses use. Names and effects follow the PTX ISA manual,
// "Instruction Set". The verifier needs more detail, and has Rules.h.
#include "kernel-opt/Semantics/Operation.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace kopt {

Space spaceOfAddressSpace(unsigned addressSpace) {
  using namespace llvm::NVPTXAS;
  switch (addressSpace) {
  case ADDRESS_SPACE_GLOBAL:
    return Space::Global;
  case ADDRESS_SPACE_SHARED:
  case ADDRESS_SPACE_SHARED_CLUSTER:
    return Space::Shared;
  case ADDRESS_SPACE_CONST:
  case ADDRESS_SPACE_PARAM:
    return Space::Constant;
  case ADDRESS_SPACE_LOCAL:
    return Space::Local;
  default:
    return Space::Generic;
  }
}

namespace {

/// The parts of a dotted mnemonic.
struct Mnemonic {
  explicit Mnemonic(StringRef text) {
    for (StringRef part : llvm::split(text, '.'))
      parts.push_back(part.split("::").first);
  }

  bool has(std::initializer_list<StringRef> names) const {
    return llvm::any_of(llvm::drop_begin(parts), [&](StringRef part) {
      return llvm::is_contained(names, part);
    });
  }
  bool isDouble() const { return has({"f64", "d", "v2f64"}); }
  bool isFloat() const { return has({"f32", "f", "v2f32", "v4f32"}); }
  bool isHalf() const {
    return has({"f16", "f16x2", "bf16", "bf16x2", "v2f16", "v2bf16"});
  }

  Space space() const {
    if (has({"shared", "p3"}))
      return Space::Shared;
    if (has({"global", "p1"}))
      return Space::Global;
    if (has({"local"}))
      return Space::Local;
    return has({"const", "param"}) ? Space::Constant : Space::Generic;
  }

  SmallVector<StringRef, 8> parts;
};

Operation arithmetic(const Mnemonic &name) {
  if (name.isDouble())
    return {Unit::Double};
  if (name.isHalf())
    return {Unit::Half};
  return {name.isFloat() ? Unit::Float : Unit::Integer};
}

Operation multiply(const Mnemonic &name) {
  Operation operation = arithmetic(name);
  return operation.unit == Unit::Integer ? Operation{Unit::IntegerMultiply}
                                         : operation;
}

Operation special(const Mnemonic &) { return {Unit::Special}; }

Operation divide(const Mnemonic &name) {
  if (name.has({"approx", "full"}))
    return special(name);
  if (name.isDouble())
    return {Unit::Double, Expansion::DoubleDivide};
  if (name.isFloat() || name.isHalf())
    return {Unit::Float, Expansion::FloatDivide};
  return {Unit::Integer,
          name.has({"s64", "u64"}) ? Expansion::Divide64 : Expansion::Divide32};
}

Operation root(const Mnemonic &name) {
  if (name.isDouble() && !name.has({"ftz"}))
    return {Unit::Double, Expansion::DoubleRoot};
  return name.has({"approx"}) ? special(name)
                              : Operation{Unit::Float, Expansion::FloatRoot};
}

Operation convert(const Mnemonic &name) {
  return {name.isHalf() ? Unit::Half : Unit::Convert};
}

Operation access(Space space, bool reads, bool writes) {
  Unit unit = space == Space::Shared     ? Unit::Shared
              : space == Space::Constant ? Unit::Constant
                                         : Unit::Memory;
  return {unit, Expansion::None, space, reads, writes};
}

Operation load(const Mnemonic &name) {
  return access(name.space(), /*reads=*/true, /*writes=*/false);
}
Operation store(const Mnemonic &name) {
  return access(name.space(), /*reads=*/false, /*writes=*/true);
}
Operation atomic(const Mnemonic &name) {
  return access(name.space(), /*reads=*/true, /*writes=*/true);
}
Operation textureLoad(const Mnemonic &) {
  return access(Space::Global, /*reads=*/true, /*writes=*/false);
}
Operation surfaceStore(const Mnemonic &) {
  return access(Space::Global, /*reads=*/false, /*writes=*/true);
}
Operation matrixLoad(const Mnemonic &) {
  return access(Space::Shared, /*reads=*/true, /*writes=*/false);
}
Operation matrixStore(const Mnemonic &) {
  return access(Space::Shared, /*reads=*/false, /*writes=*/true);
}
Operation shuffle(const Mnemonic &) { return {Unit::Shuffle}; }

Operation ordering(Unit unit) {
  Operation operation{unit};
  operation.orders = true;
  return operation;
}

Operation fence(const Mnemonic &) { return ordering(Unit::Branch); }
Operation sharedSync(const Mnemonic &) { return ordering(Unit::Shared); }

Operation barrier(const Mnemonic &name) {
  if (name.has({"warp"}))
    return fence(name);
  Operation operation = ordering(Unit::Barrier);
  if (!name.has({"cluster"}))
    operation.barrierOperand = 0;
  return operation;
}

Operation matrixMultiply(const Mnemonic &name) {
  if (name.parts[0] == "wmma" && name.has({"load", "store"}))
    return name.has({"load"}) ? load(name) : store(name);
  Operation operation{Unit::Mma};
  operation.orders = name.parts[0] == "wgmma";
  // A wgmma's fence, commit and wait have no shape, and multiply nothing.
  operation.weight = operation.orders ? 0 : 1;
  for (StringRef part : name.parts) {
    unsigned m = 0, n = 0, k = 0;
    if (!part.consume_front("m") || part.consumeInteger(10, m) ||
        !part.consume_front("n") || part.consumeInteger(10, n) ||
        !part.consume_front("k") || part.consumeInteger(10, k))
      continue;
    // The weight of one `mma.m16n8k16` on halves is 1. A wgmma's work is shared
    // by four warps.
    constexpr unsigned unitSize = 16 * 8 * 16;
    unsigned warps = name.parts[0] == "wgmma" ? 4 : 1;
    float elementCost = name.isDouble()                          ? 16
                        : name.has({"tf32"})                     ? 2
                        : name.has({"s8", "u8", "e4m3", "e5m2"}) ? 0.5
                                                                 : 1;
    operation.weight = elementCost * m * n * k / (warps * unitSize);
  }
  return operation;
}

Operation asyncCopy(const Mnemonic &name) {
  if (name.has({"mbarrier"}) && !name.has({"bulk"}))
    return fence(name);
  if (name.has({"wait", "wait_group", "wait_all", "commit", "commit_group"})) {
    Operation operation = fence(name);
    operation.commitsAsync = name.has({"commit", "commit_group"});
    operation.waitsForAsync = !operation.commitsAsync;
    return operation;
  }
  Operation operation = access(Space::Global, /*reads=*/true, /*writes=*/false);
  operation.isAsync = true;
  return operation;
}

using Describe = Operation (*)(const Mnemonic &);

const llvm::StringMap<Describe> &table() {
  static const llvm::StringMap<Describe> byOpcode = [] {
    llvm::StringMap<Describe> result;
    auto add = [&](Describe describe, StringRef opcodes) {
      for (StringRef opcode : llvm::split(opcodes, ' '))
        result[opcode] = describe;
    };
    add(arithmetic,
        "add addc sub subc fma fmuladd abs fabs neg min max fmin fmax minnum "
        "maxnum minimum maximum minimumnum maximumnum "
        "smin smax umin umax and or xor not cnot lop3 shl shr shf fshl fshr "
        "bfe bfi prmt bswap sad mov cvta mapa set setp selp slct "
        "testp copysign saturate isspacep vote activemask elect uadd usub sadd "
        "ssub scmp ucmp is d2i lohi ptrmask");
    add(multiply,
        "mul mul24 mulhi mad mad24 madc dp2a dp4a idp2a idp4a umul smul");
    add(special, "sin cos ex2 exp2 lg2 log2 tanh popc ctpop clz ctlz cttz "
                 "bfind brev bitreverse fns");
    add(divide, "div rem rcp");
    add(root, "sqrt rsqrt");
    add(convert,
        "cvt floor ceil trunc round roundeven rint nearbyint fptosi fptoui f2i "
        "f2ui f2ll f2ull d2f d2ui d2ll d2ull i2f ui2f ll2f ull2f "
        "i2d ui2d ll2d ull2d f2h f2bf16 ff2f16x2 ff2bf16x2 f2tf32");
    add(load, "ld ldu ldg prefetch");
    add(store, "st");
    add(atomic, "atom atomic red");
    add(textureLoad, "tex tld4 suld txq suq");
    add(surfaceStore, "sust sured");
    add(matrixLoad, "ldmatrix");
    add(matrixStore, "stmatrix");
    add(shuffle, "shfl match redux movmatrix");
    add(barrier, "bar barrier");
    add(fence,
        "membar fence griddepcontrol nanosleep setmaxnreg bra trap exit ret");
    add(sharedSync, "mbarrier");
    add(matrixMultiply, "mma wmma wgmma");
    add(asyncCopy, "cp");
    return result;
  }();
  return byOpcode;
}

std::optional<Operation> lookUp(const Mnemonic &name) {
  Describe describe = table().lookup(name.parts.front());
  return describe ? std::optional(describe(name)) : std::nullopt;
}

} // namespace

std::optional<Operation> describePtx(StringRef mnemonic) {
  Mnemonic name(mnemonic);
  std::optional<Operation> operation = lookUp(name);
  // `bar.red` names its destination before the barrier.
  if (operation && operation->barrierOperand && name.has({"red"}))
    operation->barrierOperand = 1;
  return operation;
}

std::optional<Operation> describeIntrinsic(StringRef name) {
  if (!name.consume_front("llvm."))
    return std::nullopt;
  name.consume_front("nvvm.");
  return lookUp(Mnemonic(name));
}

ArrayRef<Unit> fastPathOf(Expansion expansion) {
  using enum Unit;
  // Each is a reciprocal or root estimate, Newton steps and a correction.
  static constexpr Unit divide32[] = {
      Convert,         Special,         Integer,         Convert,
      IntegerMultiply, IntegerMultiply, IntegerMultiply, IntegerMultiply,
      Integer,         Integer,         Integer,         Integer};
  static constexpr Unit floatDivide[] = {Special, Float, Float,
                                         Float,   Float, Float};
  static constexpr Unit floatRoot[] = {Special, Float, Float, Float};
  static constexpr Unit doublePath[] = {Special, Double, Double, Double, Double,
                                        Double,  Double, Double, Double};
  static constexpr Unit math[] = {Float, Float, Float, Special, Float, Float};
  static constexpr Unit call[] = {Branch};
  switch (expansion) {
  case Expansion::None:
    return {};
  case Expansion::Divide32:
  case Expansion::Divide64:
    return divide32;
  case Expansion::FloatDivide:
    return floatDivide;
  case Expansion::FloatRoot:
    return floatRoot;
  case Expansion::DoubleDivide:
  case Expansion::DoubleRoot:
    return doublePath;
  case Expansion::Math:
    return math;
  case Expansion::Call:
    return call;
  }
  return {};
}

} // namespace kopt
