// Rules for loads, stores and atomics, by one thread or by a whole warp.
#include "Semantics/Rules.h"

#include "llvm/ADT/StringSwitch.h"

namespace kopt {

using namespace llvm;

static AtomicOrdering orderingOf(const Site &site) {
  return site.has("acquire")   ? AtomicOrdering::Acquire
         : site.has("release") ? AtomicOrdering::Release
         : site.has("acq")     ? AtomicOrdering::AcquireRelease
                               : AtomicOrdering::Monotonic;
}

/// The address of one element of a vector access.
static Value *elementAt(Site &site, size_t index) {
  return site.builder.CreateIntToPtr(
      site.builder.CreateNSWAdd(site.in(0),
                                site.number(index * site.typeBits() / 8)),
      site.builder.getPtrTy());
}

static bool isAtomic(const Site &site) {
  return site.has("relaxed") || site.has("acquire") || site.has("release");
}

template <typename Access>
static void qualify(const Site &site, Access *access) {
  access->setVolatile(site.has("volatile"));
  if (isAtomic(site))
    access->setAtomic(orderingOf(site), site.scopeId());
}

static Type *elementType(const Site &site) {
  return site.builder.getIntNTy(std::max(site.typeBits(), 8U));
}

/// The type of a vector that is accessed as one, which must then be aligned as
/// one. Null for a scalar, and where each element is atomic by itself.
static Type *wholeVectorType(const Site &site, size_t length) {
  return length < 2 || site.has("volatile") || isAtomic(site)
             ? nullptr
             : FixedVectorType::get(elementType(site), length);
}

/// "Data Movement and Conversion Instructions: ld", "ld.global.nc" and "ldu".
/// Cache operators such as `.cg` are hints, which order nothing.
static void load(Site &site) {
  auto read = [&](Type *type, size_t index) {
    LoadInst *value = site.builder.CreateLoad(type, elementAt(site, index));
    qualify(site, value);
    if (site.has("nc") || site.has("ldu"))
      markNonCoherent(*value);
    return value;
  };
  Type *vector = wholeVectorType(site, site.resultCount);
  Value *whole = vector ? read(vector, 0) : nullptr;
  for (size_t index = 0; index < site.resultCount; ++index) {
    Value *value = whole ? site.builder.CreateExtractElement(whole, index)
                         : read(elementType(site), index);
    site.give(site.typeBits() < 32 && !site.words.back().starts_with("s")
                  ? site.builder.CreateZExt(value, site.builder.getInt32Ty())
                  : value);
  }
}

static size_t vectorLength(const Site &site) {
  return site.has("v8") ? 8 : site.has("v4") ? 4 : site.has("v2") ? 2 : 1;
}

/// "st.async" and "red.async" complete on an mbarrier, as a copy does.
static void storeAsync(Site &site, unsigned flags) {
  size_t length = vectorLength(site);
  Value *bytes = site.number(length * site.typeBits() / 8);
  site.isUnderstood &= site.has("mbarrier");
  site.emit(Primitive::Access, flags | OnMbarrier,
            {site.in(0), bytes, site.anyValue()});
  site.emit(Primitive::MbarrierCompleteTx, /*flags=*/0,
            {site.in(length + 1), bytes});
}

/// "Data Movement and Conversion Instructions: st" and "st.bulk".
static void store(Site &site) {
  if (site.has("async"))
    return storeAsync(site, Writes);
  if (site.has("bulk")) {
    site.emit(Primitive::Access, Writes,
              {site.in(0), site.in(1), site.number(0)});
    return;
  }
  if (Type *vector = wholeVectorType(site, vectorLength(site))) {
    Value *whole = PoisonValue::get(vector);
    for (size_t index = 0; index < vectorLength(site); ++index)
      whole = site.builder.CreateInsertElement(
          whole, fromBits(site.builder, site.in(index + 1), elementType(site)),
          index);
    site.builder.CreateStore(whole, elementAt(site, 0));
    return;
  }
  for (size_t index = 0; index < vectorLength(site); ++index)
    qualify(site,
            site.builder.CreateStore(
                fromBits(site.builder, site.in(index + 1), elementType(site)),
                elementAt(site, index)));
}

/// "Parallel Synchronization and Communication Instructions: atom" and "red".
static void atomic(Site &site) {
  if (site.has("async"))
    return storeAsync(site, Reads | Writes | IsAtomic);
  IRBuilderBase &builder = site.builder;
  using Op = AtomicRMWInst;
  bool isSigned = site.words.back().starts_with("s") || site.isIntrinsic;
  bool isFloat = any_of(site.words, [](StringRef word) {
    return word.starts_with("f") || word.starts_with("bf");
  });
  Op::BinOp operation = Op::Xchg;
  for (StringRef word : site.words)
    operation = StringSwitch<Op::BinOp>(isFloat ? "" : word)
                    .Case("add", Op::Add)
                    .Case("and", Op::And)
                    .Case("or", Op::Or)
                    .Case("xor", Op::Xor)
                    .Case("inc", Op::UIncWrap)
                    .Case("dec", Op::UDecWrap)
                    .Case("min", isSigned ? Op::Min : Op::UMin)
                    .Case("max", isSigned ? Op::Max : Op::UMax)
                    .Default(operation);
  for (size_t index = 0; index < vectorLength(site); ++index) {
    auto operand = [&](Value *bits) {
      return fromBits(builder, bits, elementType(site));
    };
    Value *address = elementAt(site, index), *value = site.in(index + 1);
    if (site.has("cas")) {
      site.give(builder.CreateExtractValue(
          builder.CreateAtomicCmpXchg(
              address, operand(value), operand(site.in(2)), MaybeAlign(),
              orderingOf(site), AtomicOrdering::Monotonic, site.scopeId()),
          0));
      continue;
    }
    // What a float operation leaves there is not modelled.
    if (isFloat && !site.has("exch"))
      value = site.anyValue();
    site.give(builder.CreateAtomicRMW(operation, address, operand(value),
                                      MaybeAlign(), orderingOf(site),
                                      site.scopeId()));
  }
}

/// "Data Movement and Conversion Instructions: multimem". An address stands for
/// one place on each GPU, and is checked as a single place.
static void accessAllDevices(Site &site) {
  StringRef operation = site.words.size() > 1 ? site.words[1] : "";
  site.isUnderstood &= !site.has("async") && !site.has("cp");
  if (operation == "st")
    return store(site);
  if (operation == "red")
    return atomic(site);
  site.isUnderstood &= operation == "ld";
  load(site);
  // The result is a reduction over the GPUs, and not what a store left here.
  for (Value *loaded : site.results)
    site.builder.CreateIntrinsic(Intrinsic::fake_use, ArrayRef(loaded));
  site.results.clear();
}

/// "Warp Level Matrix Multiply-Accumulate Instructions: mma", "movmatrix" and
/// "wmma.mma", which use only registers.
static void computeWithWarp(Site &site) { site.require(NeedsWholeWarp); }

static void accessCollectively(Site &site, bool writes, Value *address,
                               Value *bytes) {
  site.emit(Primitive::Access, IsCollective | (writes ? Writes : Reads),
            {address, bytes, site.anyValue()});
}

/// "Warp-level matrix load instruction: ldmatrix", and "stmatrix". Each matrix
/// takes the addresses of its rows from eight lanes.
static void loadOrStoreMatrix(Site &site) {
  constexpr int64_t rowBytes = 16;
  IRBuilderBase &builder = site.builder;
  int64_t lanes = (site.has("m16n16") ? 16 : 8) * (site.has("x4")   ? 4
                                                   : site.has("x2") ? 2
                                                                    : 1);
  site.require(NeedsWholeWarp);
  Value *supplies = builder.CreateICmpSLT(site.special(SpecialRegister::Lane),
                                          site.number(lanes));
  accessCollectively(
      site, site.words[0] == "stmatrix", site.in(0),
      builder.CreateSelect(supplies, site.number(rowBytes), site.number(0)));
}

/// "Warp-level Matrix Load Instruction: wmma.load", and "wmma.store". Which
/// lane touches which element is unspecified. So each row of the matrix is
/// given to at least two lanes, and no lane may count on an element being its
/// own.
static void loadOrStoreFragment(Site &site) {
  if (!site.has("load") && !site.has("store"))
    return computeWithWarp(site);
  IRBuilderBase &builder = site.builder;
  int64_t m = 0, n = 0, k = 0;
  for (StringRef word : site.words)
    if (word.consume_front("m") && !word.consumeInteger(10, m) &&
        word.consume_front("n") && !word.consumeInteger(10, n) &&
        word.consume_front("k"))
      word.consumeInteger(10, k);
  int64_t rows = site.has("b") ? k : m, columns = site.has("a") ? k : n;
  if (site.has("col"))
    std::swap(rows, columns);
  if (k == 0 || rows < 1 || rows > warpSize) {
    site.isUnderstood = false;
    return;
  }
  int64_t bits = site.has("b1") ? 1 : site.typeBits();
  bool hasStride = site.isIntrinsic   ? site.has("stride")
                   : site.has("load") ? site.inputs.size() > 1
                                      : site.inputs.size() % 2 == 0;
  Value *stride = hasStride ? site.inputs.back() : site.number(columns);
  Value *pitch = bits < 8 ? builder.CreateSDiv(stride, site.number(8 / bits))
                          : builder.CreateNSWMul(stride, site.number(bits / 8));
  site.require(NeedsWholeWarp);
  Value *lane = site.special(SpecialRegister::Lane);
  for (int64_t turn = 0; turn < (2 * rows > warpSize ? 2 : 1); ++turn) {
    Value *row = builder.CreateURem(
        builder.CreateNSWAdd(lane, site.number(turn)), site.number(rows));
    accessCollectively(
        site, site.has("store"),
        builder.CreateNSWAdd(site.in(0), builder.CreateNSWMul(row, pitch)),
        site.number(columns * bits / 8));
  }
}

/// "Surface Instructions: suld" and "sust". Each surface is modelled as an
/// array at an unknown address, with pitches larger than any that a device
/// allows, so that different coordinates have different addresses.
static void surface(Site &site) {
  IRBuilderBase &builder = site.builder;
  bool isLayered = site.has("a1d") || site.has("a2d") || site.has("array");
  size_t axes = site.has("3d") ? 3 : site.has("2d") || site.has("a2d") ? 2 : 1;
  // The formatted forms count samples, whose size the code does not give.
  // A store that clamps goes to the edge from any coordinate beyond it.
  site.isUnderstood &=
      !site.has("p") && !(site.has("sust") && site.has("clamp"));
  Value *address =
      emitPrimitive(builder, Primitive::Opaque, {site.number(0), site.in(0)});
  // For each axis, the logarithms of its pitch and of its largest index.
  constexpr std::array shifts{0, 24, 44}, indexBits{23, 18, 18};
  for (size_t axis = 0; axis < std::min(axes + isLayered, shifts.size());
       ++axis) {
    // The layer comes first, and has the largest pitch.
    Value *index = site.in(axis == axes ? 1 : 1 + isLayered + axis);
    int64_t limit = int64_t(1) << indexBits[axis];
    builder.CreateAssumption(
        builder.CreateAnd(builder.CreateICmpSGT(index, site.number(-limit)),
                          builder.CreateICmpSLT(index, site.number(limit))));
    address = builder.CreateNSWAdd(
        address,
        builder.CreateNSWMul(index, site.number(int64_t(1) << shifts[axis])));
  }
  site.emit(Primitive::Access, site.has("sust") ? Writes : Reads,
            {address, site.number(vectorLength(site) * site.typeBits() / 8),
             site.anyValue()});
}

ArrayRef<RewriteRule> memoryRules() {
  static constexpr RewriteRule rules[] = {
      {"ld ldu", load},
      {"st", store},
      {"atom atomic red", atomic},
      {"multimem", accessAllDevices},
      {"ldmatrix stmatrix", loadOrStoreMatrix},
      {"mma movmatrix", computeWithWarp},
      {"wmma", loadOrStoreFragment},
      {"suld sust", surface},
  };
  return rules;
}

} // namespace kopt
