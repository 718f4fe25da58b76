#include "Semantics/WideTiles.h"

#include "Semantics/PrimitiveKinds.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"

namespace kopt {

using namespace llvm;

static constexpr StringRef tileClass =
    "34__static_size_multi_warp_tile_baseILj";

static bool containsAny(StringRef name, ArrayRef<StringRef> parts) {
  return any_of(parts, [&](StringRef part) { return name.contains(part); });
}

/// Whether `name` is that of a part of `cg::reduce` with one of the library's
/// own operators. A user's operator might touch memory.
static bool isPlainReduction(StringRef name) {
  std::string text = demangle(name);
  StringRef arguments = StringRef(text)
                            .split("::tile_reduce_dispatch<")
                            .second.split("::reduce<")
                            .second.split(">(")
                            .first;
  if (arguments.empty())
    return false;
  std::string last = splitTopLevel(arguments).back();
  StringRef operation = StringRef(last).trim().split('<').first;
  return operation.starts_with("cooperative_groups::") &&
         is_contained(
             {"plus", "less", "greater", "bit_and", "bit_or", "bit_xor"},
             operation.rsplit("::").second);
}

/// A shuffle, a vote or a reduction, whose only effect is its result. A scan
/// also writes through its closures.
static bool isCollective(const Function &function) {
  StringRef name = function.getName();
  return name.contains(tileClass) &&
         function.getReturnType()->isSingleValueType() &&
         (name.contains("E9shfl_implI") ||
          (name.contains("E18collectives_schemeI") &&
           (containsAny(name, {"3anyEi", "3allEi"}) ||
            isPlainReduction(name))));
}

bool isWideTileFunction(const Function &function) {
  StringRef name = function.getName();
  return (name.starts_with("_ZN18cooperative_groups") &&
          containsAny(name, {"sync_warps", "19reserved_shared_ptrEv"})) ||
         (name.starts_with("_ZNK18cooperative_groups") &&
          isCollective(function));
}

/// Emits the barrier of the thread's tile, and returns the tile's number.
static Value *emitTileBarrier(Site &site, Value *rank, Value *threads) {
  IRBuilderBase &builder = site.builder;
  Value *tile = builder.CreateUDiv(rank, threads);
  // A block has fewer than 32 tiles, and their sizes are multiples of 64.
  site.emit(Primitive::Barrier, AtAnySite | tileBarrierFlag,
            {builder.CreateAdd(threads, tile), threads, site.number(0)});
  return tile;
}

static Value *rankInBlock(Site &site) {
  Value *rank = site.number(0);
  for (unsigned axis : {2, 1, 0})
    rank = site.builder.CreateAdd(
        site.builder.CreateMul(rank,
                               site.special(SpecialRegister::BlockSize, axis)),
        site.special(SpecialRegister::ThreadId, axis));
  return rank;
}

Value *expandWideTileCall(Site &site, CallBase &call) {
  IRBuilderBase &builder = site.builder;
  const Function &callee = *call.getCalledFunction();
  StringRef name = callee.getName();
  if (int64_t threads = 0;
      isCollective(callee) &&
      !name.split(tileClass).second.take_while(isDigit).getAsInteger(10,
                                                                     threads)) {
    Value *tile =
        emitTileBarrier(site, rankInBlock(site), site.number(threads));
    return name.contains("E9shfl_implI")
               ? nullptr
               : emitPrimitive(builder, Primitive::GroupValue, {tile});
  }
  if (name.contains("10sync_warpsE")) {
    Value *warps =
        builder.CreateZExt(call.getArgOperand(2), builder.getInt64Ty());
    emitTileBarrier(site, rankInBlock(site),
                    builder.CreateMul(warps, site.number(warpSize)));
  } else if (!containsAny(name, {"sync_warps_reset", "reserved_shared_ptr"})) {
    emitUnknown(builder, "this operation on a tile of more than one warp");
  }
  return nullptr;
}

} // namespace kopt
