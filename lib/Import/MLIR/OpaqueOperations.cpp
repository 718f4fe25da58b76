#include "Import/MLIR/OpaqueOperations.h"

#include "Import/MLIR/MLIRKernel.h"
#include "Import/MLIR/Marks.h"
#include "Import/MLIR/ThreadIds.h"
#include "kernel-opt/Import/MLIRInput.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/Target/LLVMIR/LLVMTranslationInterface.h"
#include "llvm/ADT/StringSet.h"

namespace kopt {

using namespace mlir;

bool isUpstreamDialect(StringRef name) {
  static const llvm::StringSet<> names = [] {
    DialectRegistry registry;
    registerInputDialects(registry);
    llvm::StringSet<> all;
    all.insert_range(registry.getDialectNames());
    return all;
  }();
  return names.contains(name);
}

static bool isTranslated(Dialect *dialect) {
  return isa_and_nonnull<LLVMTranslationDialectInterface>(dialect);
}

/// Null stands for a dialect that is not registered.
static bool isForeign(Dialect *dialect) {
  return !dialect || (!isUpstreamDialect(dialect->getNamespace()) &&
                      !isa<ConvertToLLVMPatternInterface>(dialect) &&
                      !isTranslated(dialect));
}

bool isLowered(Operation *op) {
  return isa<gpu::GPUModuleOp, UnrealizedConversionCastOp>(op) ||
         (isTranslated(op->getDialect()) &&
          !isa<gpu::GPUDialect>(op->getDialect()));
}

static std::string quoted(Operation *op) {
  return ("'" + op->getName().getStringRef() + "'").str();
}

static bool isReference(Type type) {
  return isa<BaseMemRefType, LLVM::LLVMPointerType, TensorType>(type);
}

void OpaqueOperations::touchAll(Operation *op, Value buffer, bool writes) {
  IndexBuilder build(op);
  auto type = cast<MemRefType>(buffer.getType());
  SmallVector<Value> indices;
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    indices.push_back(
        build.enterLoop(build.createOrFold<memref::DimOp>(buffer, axis)));
  if (writes)
    memref::StoreOp::create(
        build,
        standIns.call(build, StandIn::AnyValue, type.getElementType())[0],
        buffer, indices);
  else
    standIns.call(build, StandIn::AnyValue, {},
                  memref::LoadOp::create(build, buffer, indices).getResult());
}

Error OpaqueOperations::replaceEffects(Operation *op) {
  auto interface = dyn_cast<MemoryEffectOpInterface>(op);
  if (!interface)
    return obstacleAt(op, quoted(op) + " has no lowering, and does not declare "
                                       "its memory effects");
  SmallVector<MemoryEffects::EffectInstance> effects;
  interface.getEffects(effects);
  // An operation with an index most likely touches only the element there.
  bool hasIndex = llvm::any_of(op->getOperandTypes(), [](Type type) {
    return isa<IndexType>(getElementTypeOrSelf(type)) && !isReference(type);
  });
  for (const MemoryEffects::EffectInstance &effect : effects) {
    bool writes = isa<MemoryEffects::Write>(effect.getEffect());
    if (!writes && !isa<MemoryEffects::Read>(effect.getEffect()))
      continue;
    SmallVector<Value> buffers =
        llvm::filter_to_vector(op->getOperands(), [](Value operand) {
          return isReference(operand.getType());
        });
    if (effect.getValue())
      buffers = {effect.getValue()};
    else if (!isa<SideEffects::DefaultResource>(effect.getResource()))
      continue;
    if (buffers.empty() || !llvm::all_of(buffers, [&](Value buffer) {
          return isa<MemRefType>(buffer.getType()) &&
                 buffer.getDefiningOp() != op;
        }))
      return obstacleAt(op, quoted(op) +
                                " has no lowering, and touches memory "
                                "that is no memref among its operands");
    for (Value buffer : buffers)
      touchAll(op, buffer, writes);
    if (hasIndex && !effect.getEffectOnFullRegion())
      widenedAccesses.push_back(locationOf(op->getLoc()));
  }
  return Error::success();
}

Error OpaqueOperations::replace(Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  bool isUpstream = isUpstreamDialect(dialect);
  if (!op->isRegistered())
    return obstacleAt(op, quoted(op) + " is not a registered operation, so its "
                                       "effects are not known");
  if (op->getNumRegions() > 0 || op->hasTrait<OpTrait::IsTerminator>() ||
      llvm::any_of(op->getResultTypes(), isReference) ||
      (isUpstream && !isMemoryEffectFree(op)))
    return obstacleAt(op, quoted(op) + " has no lowering to LLVM IR");
  if (!isUpstream) {
    if (Error error = replaceEffects(op))
      return error;
    assumptions.push_back(spell(Assumption::EffectsAreDeclared,
                                op->getName().getStringRef().str()));
  }
  // A pure operation of another dialect may still read a thread's id, as
  // `gpu.thread_id` does.
  bool isFunction = llvm::is_contained({"arith", "math"}, dialect);
  IndexBuilder build(op);
  op->replaceAllUsesWith(standIns.call(
      build, isFunction ? StandIn::Function : StandIn::AnyValue,
      op->getResultTypes(),
      llvm::filter_to_vector(
          op->getOperands(),
          [](Value operand) { return !isReference(operand.getType()); }),
      build.getArrayAttr(
          {op->getName().getIdentifier(), op->getAttrDictionary()})));
  op->erase();
  return Error::success();
}

Error OpaqueOperations::replaceForeign() {
  AttrTypeReplacer handles;
  handles.addReplacement([](Type type) -> std::optional<Type> {
    if (isa<OpaqueType>(type) || isForeign(&type.getDialect()))
      return IntegerType::get(type.getContext(), 64);
    return std::nullopt;
  });
  // An operation's effects are read while it still has its own types.
  for (Operation *op : collectOperations(
           module, [](Operation *op) { return isForeign(op->getDialect()); }))
    if (Error error = replace(op))
      return error;
  handles.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                       /*replaceLocs=*/false,
                                       /*replaceTypes=*/true);
  return Error::success();
}

Expected<bool> OpaqueOperations::replaceLeftovers() {
  SmallVector<Operation *> leftovers =
      collectOperations(module, [](Operation *op) { return !isLowered(op); });
  for (Operation *op : leftovers)
    if (Error error = replace(op))
      return error;
  return !leftovers.empty();
}

} // namespace kopt
