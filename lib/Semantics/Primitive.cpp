// A primitive is a call of a function named `kopt.primitive.N`, where N is its
// enumerator. Such calls never leave the process, so the numbers may change.
#include "kernel-opt/Semantics/Primitive.h"

#include "Semantics/PrimitiveKinds.h"
#include "Semantics/Rules.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

namespace kopt {

using namespace llvm;

static constexpr StringRef prefix = "kopt.primitive.",
                           unknownMetadata = "kopt.unknown";

Scope scopeOf(const Instruction &instruction) {
  StringRef name =
      instruction.getContext()
          .getSyncScopeName(
              getAtomicSyncScopeID(&instruction).value_or(SyncScope::System))
          .value_or("");
  return name == "singlethread"                   ? Scope::Thread
         : name == "block" || name == "workgroup" ? Scope::Block
         : name == "cluster"                      ? Scope::Cluster
                                                  : Scope::Device;
}

unsigned flagsOf(const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallInst>(&instruction))
    return cast<ConstantInt>(call->getArgOperand(0))->getZExtValue();
  AtomicOrdering ordering = AtomicOrdering::NotAtomic;
  unsigned flags = Reads | Writes;
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    std::tie(ordering, flags) = std::pair(load->getOrdering(), Reads);
  else if (const auto *store = dyn_cast<StoreInst>(&instruction))
    std::tie(ordering, flags) = std::pair(store->getOrdering(), Writes);
  else if (const auto *fence = dyn_cast<FenceInst>(&instruction))
    std::tie(ordering, flags) = std::pair(fence->getOrdering(), 0U);
  else if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    std::tie(ordering, flags) = std::pair(
        update->getOrdering(),
        flags |
            (update->getOperation() == AtomicRMWInst::UIncWrap ? Wraps : 0));
  else
    ordering = cast<AtomicCmpXchgInst>(instruction).getSuccessOrdering();
  return flags | (instruction.isAtomic() ? IsAtomic : 0) |
         (isAcquireOrStronger(ordering) ? Acquires : 0) |
         (isReleaseOrStronger(ordering) ? Releases : 0) |
         (instruction.isVolatile() ? IsVolatile : 0) |
         (instruction.hasMetadata(LLVMContext::MD_invariant_load) &&
                  isa<LoadInst>(instruction)
              ? IsNonCoherent
              : 0);
}

void markNonCoherent(LoadInst &load) {
  load.setMetadata(LLVMContext::MD_invariant_load,
                   MDNode::get(load.getContext(), {}));
}

std::optional<Primitive> primitiveOf(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  StringRef name = callee ? callee->getName() : "";
  unsigned number = 0;
  if (!name.consume_front(prefix) || name.getAsInteger(10, number))
    return std::nullopt;
  return static_cast<Primitive>(number);
}

Value *toBits(IRBuilderBase &builder, Value *value) {
  Type *type = value->getType(), *wide = builder.getInt64Ty();
  if (type->isPointerTy())
    return builder.CreatePtrToInt(value, wide);
  unsigned bits = type->getPrimitiveSizeInBits();
  if (bits == 0)
    return emitPrimitive(builder, Primitive::Varying, {});
  return builder.CreateIntCast(
      builder.CreateBitCast(value, builder.getIntNTy(bits)), wide,
      /*isSigned=*/bits > 1);
}

Value *fromBits(IRBuilderBase &builder, Value *bits, Type *type) {
  if (type->isPointerTy())
    return builder.CreateIntToPtr(bits, type);
  unsigned width = type->getPrimitiveSizeInBits();
  if (width == 1)
    return builder.CreateIsNotNull(bits);
  return width == 0 ? PoisonValue::get(type)
                    : builder.CreateBitCast(builder.CreateSExtOrTrunc(
                                                bits, builder.getIntNTy(width)),
                                            type);
}

Value *emitPrimitive(IRBuilderBase &builder, Primitive primitive,
                     ArrayRef<Value *> operands) {
  FunctionCallee callee =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          (prefix + Twine(static_cast<unsigned>(primitive))).str(),
          FunctionType::get(builder.getInt64Ty(), /*isVarArg=*/true));
  SmallVector<Value *> bits;
  for (Value *operand : operands)
    bits.push_back(toBits(builder, operand));
  CallInst *call = builder.CreateCall(callee, bits);
  call->setDoesNotThrow();
  // LLVM may merge or delete those that only compute a value.
  if (!hasEffects(primitive)) {
    call->setDoesNotAccessMemory();
    call->addFnAttr(Attribute::WillReturn);
  }
  return call;
}

void emitUnknown(IRBuilderBase &builder, const Twine &what) {
  LLVMContext &context = builder.getContext();
  cast<Instruction>(
      emitPrimitive(builder, Primitive::Unknown, builder.getInt64(0)))
      ->setMetadata(unknownMetadata,
                    MDNode::get(context, MDString::get(context, what.str())));
}

StringRef describeUnknown(const Instruction &instruction) {
  const MDNode *node = instruction.getMetadata(unknownMetadata);
  if (node)
    return cast<MDString>(node->getOperand(0))->getString();
  // The lifter gives up at these instructions, and cannot add metadata.
  if (isa<BranchInst>(instruction))
    return "a loop that ends only by overflow, or never,";
  return isa<AssumeInst>(instruction) ? "an assertion that some threads fail"
                                      : "an operation";
}

} // namespace kopt
