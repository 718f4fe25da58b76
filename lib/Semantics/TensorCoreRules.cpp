// Rules for "TensorCore 5th Generation Family Instructions": `tcgen05`.
//
// All its accesses are asynchronous. Loads and stores each have a queue that
// their own wait drains, and `mma`, `cp` and `shift` share one, which a commit
// ties to an mbarrier. A whole warp runs a load, a store or an allocation, and
// its first lane stands for it.
#include "Semantics/Rules.h"

#include "Semantics/TensorMemory.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace kopt {

using namespace llvm;

static constexpr unsigned loadQueue = InCopyQueue | InTensorLoads,
                          storeQueue = InCopyQueue | InTensorStores,
                          coreQueue = InCopyQueue | InTensorCore;

namespace {

/// A tensor memory address has the lane in its upper half, and the column in
/// its lower half.
struct TensorAddress {
  Value *row = nullptr, *column = nullptr;
};

} // namespace

static TensorAddress decode(Site &site, size_t index) {
  constexpr unsigned halfBits = 16;
  IRBuilderBase &builder = site.builder;
  FunctionCallee marker =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          tensorAddressMarker, builder.getInt64Ty(), builder.getInt64Ty());
  Value *address = builder.CreateCall(marker, site.in(index));
  return {builder.CreateAnd(builder.CreateAShr(
                                address, halfBits + Log2_64(lanesPerTensorRow)),
                            tensorRows - 1),
          builder.CreateAnd(address, maskTrailingOnes<uint64_t>(halfBits))};
}

static Value *locate(Site &site, const TensorAddress &start, int64_t row) {
  IRBuilderBase &builder = site.builder;
  Module &module = *builder.GetInsertBlock()->getModule();
  GlobalVariable *memory = module.getNamedGlobal(tensorMemoryName);
  if (!memory) {
    Type *type =
        ArrayType::get(builder.getInt8Ty(), tensorRows * tensorColumns);
    memory = new GlobalVariable(
        module, type, /*isConstant=*/false, GlobalValue::InternalLinkage,
        UndefValue::get(type), tensorMemoryName, /*InsertBefore=*/nullptr,
        GlobalValue::NotThreadLocal, NVPTXAS::ADDRESS_SPACE_SHARED);
    memory->setAlignment(Align(tensorRows * tensorColumns));
  }
  Value *offset = builder.CreateNSWAdd(
      builder.CreateNSWMul(builder.CreateNSWAdd(start.row, site.number(row)),
                           site.number(tensorColumns)),
      start.column);
  return builder.CreateNSWAdd(toBits(builder, memory), offset);
}

static bool isForPair(const Site &site) {
  return site.has("cg2") || site.after("group") == "2";
}

/// Adds an access in this block and, for a pair of blocks, in the other too.
static void accessInGroup(Site &site, unsigned flags, Value *address,
                          Value *bytes) {
  site.emit(Primitive::Access, flags | coreQueue,
            {address, bytes, site.anyValue()});
  if (!isForPair(site))
    return;
  Value *peer = site.builder.CreateXor(
      readSpecialRegister(site, "cluster_ctarank"), site.number(1));
  site.emit(Primitive::Access, flags | coreQueue,
            {emitPrimitive(site.builder, Primitive::MapRank, {address, peer}),
             bytes, site.anyValue()});
}

/// With `isHalf`, only the first 16 lanes of every 32.
static void accessAllLanes(Site &site, unsigned flags, size_t index,
                           Value *columns, Value *isHalf = nullptr) {
  TensorAddress start = decode(site, index);
  for (int64_t row = 0; row < tensorRows; ++row)
    accessInGroup(site, flags, locate(site, start, row),
                  isHalf && row % 2 == 1 ? site.builder.CreateSelect(
                                               isHalf, site.number(0), columns)
                                         : columns);
}

static void readOperand(Site &site, size_t index) {
  accessInGroup(site, Reads | InAsyncProxy | IsUnsized,
                addressInDescriptor(site, index), site.number(0));
}

/// "tcgen05.mma", also with `.sp`, `.ws` and block scaling.
static void multiply(Site &site) {
  // Each instruction takes 256 bits of every row of A.
  constexpr int64_t columnsOfA = 8, lanes = tensorRows * lanesPerTensorRow;
  IRBuilderBase &builder = site.builder;
  // The intrinsics take as operands what PTX has in the instruction's name.
  site.isUnderstood &= !site.isIntrinsic;
  size_t descriptor = 3 + site.isAddress(3);
  auto field = [&](unsigned first, unsigned bits, int64_t unit) {
    return builder.CreateNSWMul(
        builder.CreateAnd(builder.CreateAShr(site.in(descriptor), first),
                          maskTrailingOnes<uint64_t>(bits)),
        site.number(unit));
  };
  Value *n = field(/*first=*/17, /*bits=*/6, /*unit=*/8),
        *m = field(/*first=*/24, /*bits=*/5, isForPair(site) ? 8 : 16);
  // With fewer rows than lanes, a pair or `.ws` folds the columns into the
  // spare lanes. Otherwise those stay unused.
  bool folds = isForPair(site) || site.has("ws");
  Value *isHalf =
      folds ? nullptr : builder.CreateICmpSLT(m, site.number(lanes));
  Value *columns =
      folds ? builder.CreateSDiv(builder.CreateNSWMul(n, m), site.number(lanes))
            : n;
  if (site.isAddress(1))
    accessAllLanes(site, site.has("ashift") ? Reads | Writes : Reads, 1,
                   site.number(columnsOfA), isHalf);
  else
    readOperand(site, 1);
  readOperand(site, 2);
  // Of the scale factors and the sparsity metadata, the first column is
  // checked.
  for (size_t index = 3; index < site.inputs.size(); ++index)
    if (site.isAddress(index))
      accessAllLanes(site, Reads, index, site.number(1), isHalf);
  accessAllLanes(site, Reads | Writes, 0, columns, isHalf);
}

/// "tcgen05.cp" and "tcgen05.shift".
static void copyOrShift(Site &site) {
  bool isCopy = site.words[1] == "cp";
  if (isCopy)
    readOperand(site, 1);
  bool isNarrow = any_of(
      site.words, [](StringRef word) { return word.ends_with("x128b"); });
  accessAllLanes(site, isCopy ? Writes : Reads | Writes, 0,
                 site.number(isNarrow ? 4 : 8));
}

/// Emits the rest of the rule for the first lane, and requires the others.
static void inFirstLane(Site &site, function_ref<void()> emit) {
  site.require(NeedsWholeWarp);
  site.emitIf(site.builder.CreateIsNull(site.special(SpecialRegister::Lane)),
              emit);
}

/// "tcgen05.ld" and "tcgen05.st".
static void loadOrStore(Site &site) {
  bool isLoad = site.words[1] == "ld", isSplit = site.has("16x32bx2");
  int64_t repeats = 0;
  for (StringRef word : site.words)
    if (word.consume_front("x"))
      word.getAsInteger(10, repeats);
  size_t index = 0;
  while (index < site.inputs.size() && !site.isAddress(index))
    ++index;
  bool isPacked = site.isIntrinsic ? site.inputs.back() != site.number(0)
                                   : site.has("pack") || site.has("unpack");
  int64_t columns = repeats * (isPacked ? 2 : 1) *
                    (site.has("16x256b")   ? 8
                     : site.has("16x128b") ? 4
                     : site.has("16x64b")  ? 2
                                           : 1);
  site.isUnderstood &= repeats > 0;
  inFirstLane(site, [&] {
    TensorAddress start = decode(site, index);
    auto access = [&](Value *address) {
      site.emit(Primitive::Access,
                isLoad ? Reads | loadQueue : Writes | storeQueue,
                {address, site.number(columns), site.anyValue()});
    };
    access(locate(site, start, 0));
    if (site.has("32x32b"))
      access(locate(site, start, 1));
    if (isSplit)
      access(site.builder.CreateNSWAdd(locate(site, start, 0),
                                       site.in(index + 1)));
  });
}

/// Whatever used these columns before must be complete, and whatever uses them
/// next must be ordered after this.
static void handOver(Site &site, Value *first, Value *columns) {
  for (int64_t row = 0; row < tensorRows; ++row)
    site.emit(
        Primitive::Access, Writes,
        {locate(site, {site.number(0), first}, row), columns, site.anyValue()});
}

/// "tcgen05.alloc", "tcgen05.dealloc" and "tcgen05.relinquish_alloc_permit".
static void manage(Site &site) {
  constexpr Primitive primitive = Primitive::AllocateTensorMemory;
  Value *none = site.number(0);
  inFirstLane(site, [&] {
    if (site.words[1] == "alloc") {
      Value *first =
          site.emit(primitive, Acquires, {site.in(1), none, site.in(0)});
      handOver(site, first, site.in(1));
      // Like an mbarrier's initialisation, this write is the hardware's own,
      // and a bulk copy may reuse its bytes with no proxy fence.
      site.emit(Primitive::Access, Writes | OnlyInits,
                {site.in(0), site.number(4), first});
    } else if (site.words[1] == "dealloc") {
      Value *first = decode(site, 0).column;
      handOver(site, first, site.in(1));
      site.emit(primitive, Releases, {site.in(1), first, none});
    } else {
      site.emit(primitive, OnlyArrives, {none, none, none});
    }
  });
  // The instruction blocks, so every lane may then read the address.
  if (site.words[1] == "alloc")
    site.emit(Primitive::WarpBarrier, /*flags=*/0, site.number(-1));
}

/// "tcgen05.commit".
static void commit(Site &site) {
  auto arrive = [&](Value *mbarrier) {
    site.emit(Primitive::MbarrierArriveAfterCopies, coreQueue, mbarrier);
  };
  if (!site.has("multicast") && !site.has("mc"))
    return arrive(site.in(0));
  forEachBlockIn(site, site.in(1), [&](Value *rank) {
    arrive(emitPrimitive(site.builder, Primitive::MapRank, {site.in(0), rank}));
  });
}

static void tensorCore(Site &site) {
  StringRef operation = site.words.size() > 1 ? site.words[1] : "";
  if (operation == "mma") {
    multiply(site);
  } else if (operation == "cp" || operation == "shift") {
    copyOrShift(site);
  } else if (operation == "ld" || operation == "st") {
    loadOrStore(site);
  } else if (operation.ends_with("alloc") || operation.starts_with("relinq")) {
    manage(site);
  } else if (operation == "commit") {
    commit(site);
  } else if (operation == "wait") {
    unsigned queue = site.has("ld") ? loadQueue : storeQueue;
    site.require(NeedsWholeWarp);
    site.emit(Primitive::Commit, queue);
    site.emit(Primitive::WaitGroups, queue, site.number(0));
    // The first lane has made the accesses, and any lane may signal their end.
    site.emit(Primitive::WarpBarrier, /*flags=*/0, site.number(-1));
  } else {
    // Triton leaves the fences out, so a proof assumes them.
    site.isUnderstood = operation == "fence";
  }
}

ArrayRef<RewriteRule> tensorCoreRules() {
  static constexpr RewriteRule rules[] = {{"tcgen05", tensorCore}};
  return rules;
}

} // namespace kopt
