#include "Model/Normalize/CheckedLocals.h"

#include "Semantics/PrimitiveKinds.h"
#include "Semantics/Rules.h"
#include "kernel-opt/Model/Normalize.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;

static constexpr StringRef operandMetadata = "kopt.kept_operand",
                           paddingMetadata = "kopt.may_be_padding";

namespace {
struct ByteRun {
  uint64_t begin, end;
  bool mayBePadding;
};
} // namespace

/// Adds the bytes of a value of `type` that lies at `offset`. Clang spells a
/// struct's padding, and an empty struct, as members of type `i8`.
static void addRuns(SmallVectorImpl<ByteRun> &runs, Type *type, uint64_t offset,
                    const DataLayout &layout, bool isMember) {
  constexpr size_t mostRuns = 64;
  Type *element = type;
  while (element->isArrayTy())
    element = element->getArrayElementType();
  uint64_t end = offset + layout.getTypeAllocSize(type);
  auto *record = dyn_cast<StructType>(element);
  if (!record || runs.size() > mostRuns) {
    ByteRun run{offset, end, record || (isMember && element->isIntegerTy(8))};
    if (!runs.empty() && runs.back().end == offset &&
        runs.back().mayBePadding == run.mayBePadding)
      runs.back().end = end;
    else
      runs.push_back(run);
    return;
  }
  const StructLayout &places = *layout.getStructLayout(record);
  for (uint64_t step = places.getSizeInBytes(); step > 0 && offset < end;
       offset += step) {
    if (runs.size() > mostRuns)
      return runs.push_back({offset, end, /*mayBePadding=*/true});
    for (auto [index, member] : enumerate(record->elements()))
      addRuns(runs, member, offset + places.getElementOffset(index), layout,
              /*isMember=*/true);
  }
}

static void markVariable(AllocaInst &variable, IRBuilder<> &builder,
                         StringRef name) {
  LLVMContext &context = builder.getContext();
  auto mark = [&](Type *type, bool mayBePadding) {
    auto *call =
        cast<Instruction>(emitPrimitive(builder, Primitive::Varying, {}));
    call->setMetadata(unwrittenMetadata,
                      MDNode::get(context, MDString::get(context, name)));
    if (mayBePadding)
      call->setMetadata(paddingMetadata, MDNode::get(context, {}));
    return fromBits(builder, call, type);
  };
  const DataLayout &layout = variable.getDataLayout();
  Type *type = variable.getAllocatedType();
  std::optional<TypeSize> bytes = variable.getAllocationSize(layout);
  if (!bytes)
    return;
  if (!variable.isArrayAllocation() && !type->isAggregateType() &&
      !type->isVectorTy() && *bytes <= 8) {
    builder.CreateStore(mark(type, /*mayBePadding=*/false), &variable);
    return;
  }
  SmallVector<ByteRun> runs;
  if (variable.isArrayAllocation())
    runs.push_back({0, *bytes, type->isAggregateType()});
  else
    addRuns(runs, type, 0, layout, /*isMember=*/false);
  for (const ByteRun &run : runs)
    builder.CreateMemSet(builder.CreateConstInBoundsGEP1_64(
                             builder.getInt8Ty(), &variable, run.begin),
                         mark(builder.getInt8Ty(), run.mayBePadding),
                         run.end - run.begin,
                         /*Align=*/MaybeAlign());
}

/// Whether a store to the whole of `variable` follows `start` in its block,
/// before anything else uses it.
static bool isAssignedAtOnce(const AllocaInst &variable,
                             const Instruction &start) {
  constexpr unsigned farthest = 64;
  const Instruction *next = &start;
  for (unsigned step = 0; next && step < farthest;
       ++step, next = next->getNextNode())
    if (is_contained(next->operand_values(), &variable))
      return isa<StoreInst>(next) && next->getOperand(1) == &variable &&
             next->getOperand(0)->getType() == variable.getAllocatedType();
  return false;
}

void markUnwrittenLocals(Function &function) {
  SmallVector<AllocaInst *> variables;
  for (Instruction &instruction : instructions(function))
    if (auto *variable = dyn_cast<AllocaInst>(&instruction))
      variables.push_back(variable);
  for (AllocaInst *variable : variables) {
    TinyPtrVector<DbgVariableRecord *> records = findDVRDeclares(variable);
    const DbgVariableRecord *record = records.empty() ? nullptr : records[0];
    auto *start = record ? const_cast<Instruction *>(record->getInstruction())
                         : variable->getNextNode();
    for (User *user : variable->users())
      if (const auto *call = dyn_cast<IntrinsicInst>(user);
          !record && call &&
          call->getIntrinsicID() == Intrinsic::lifetime_start)
        start = cast<Instruction>(user)->getNextNode();
    if ((record && record->getVariable()->isParameter()) ||
        isAssignedAtOnce(*variable, *start) || isa<PHINode>(start))
      continue;
    IRBuilder<> builder(start);
    if (record)
      builder.SetCurrentDebugLocation(record->getDebugLoc());
    markVariable(*variable, builder,
                 record ? record->getVariable()->getName()
                        : variable->getName());
  }
}

void restoreCastAlignments(Function &function) {
  for (Instruction &access : instructions(function)) {
    const MDNode *node = access.getMetadata(alignmentMetadata);
    if (!node)
      continue;
    Align whole(
        mdconst::extract<ConstantInt>(node->getOperand(0))->getZExtValue());
    if (auto *copy = dyn_cast<MemCpyInst>(&access)) {
      copy->setDestAlignment(
          std::max(whole, copy->getDestAlign().valueOrOne()));
      copy->setSourceAlignment(
          std::max(whole, copy->getSourceAlign().valueOrOne()));
    } else {
      setLoadStoreAlignment(&access,
                            std::max(whole, getLoadStoreAlignment(&access)));
    }
  }
}

std::optional<UnwrittenMark> markOf(const Instruction &instruction) {
  const MDNode *node = isa<CallInst>(instruction)
                           ? instruction.getMetadata(unwrittenMetadata)
                           : nullptr;
  if (!node)
    return std::nullopt;
  return UnwrittenMark{cast<MDString>(node->getOperand(0))->getString(),
                       instruction.hasMetadata(paddingMetadata)};
}

const Instruction *markIn(const Value &variable) {
  SmallVector<const User *> users(variable.users());
  for (size_t next = 0; next < users.size(); ++next) {
    const User *user = users[next];
    if (isa<GetElementPtrInst, AddrSpaceCastInst>(user))
      append_range(users, user->users());
    if (!isa<MemSetInst, StoreInst>(user))
      continue;
    const Value *value = user->getOperand(isa<MemSetInst>(user));
    while (isa<CastInst>(value))
      value = cast<CastInst>(value)->getOperand(0);
    if (const auto *mark = dyn_cast<Instruction>(value); mark && markOf(*mark))
      return mark;
  }
  return nullptr;
}

void keepOperandsOfInstructions(Function &kernel) {
  for (Instruction &instruction : instructions(kernel)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (!call)
      continue;
    const auto *text = dyn_cast<InlineAsm>(call->getCalledOperand());
    StringRef name =
        text ? text->getAsmString() : call->getCalledOperand()->getName();
    // A wgmma that does not accumulate is given unwritten accumulators.
    if ((!text && !name.starts_with("llvm.nvvm.")) || name.contains("wgmma") ||
        !(name.contains("mma") || name.contains("matrix") ||
          name.contains("sust") || name.contains("tcgen05.st")))
      continue;
    for (Value *operand : call->args())
      if (isa<Instruction>(operand))
        IRBuilder<>(call)
            .CreateIntrinsic(Intrinsic::fake_use, ArrayRef(operand))
            ->setMetadata(operandMetadata,
                          MDNode::get(kernel.getContext(), {}));
  }
}

bool isKeptOperand(const Instruction &use) {
  return isa<IntrinsicInst>(use) && use.hasMetadata(operandMetadata);
}

/// The variables that some access at a constant offset leaves.
static SmallSetVector<AllocaInst *, 4>
findOverrunVariables(Function &function) {
  const DataLayout &layout = function.getDataLayout();
  SmallSetVector<AllocaInst *, 4> found;
  auto check = [&](Value *address, int64_t bytes) {
    int64_t offset = 0;
    auto *variable = dyn_cast<AllocaInst>(
        GetPointerBaseWithConstantOffset(address, offset, layout));
    std::optional<TypeSize> size =
        variable ? variable->getAllocationSize(layout) : std::nullopt;
    if (size && bytes > 0 &&
        (offset < 0 || offset > static_cast<int64_t>(*size) - bytes))
      found.insert(variable);
  };
  for (Instruction &access : instructions(function)) {
    if (Value *address = getLoadStorePointerOperand(&access))
      check(address, layout.getTypeStoreSize(getLoadStoreType(&access)));
    auto *call = dyn_cast<MemIntrinsic>(&access);
    auto *length = call ? dyn_cast<ConstantInt>(call->getLength()) : nullptr;
    for (unsigned side = 0; length && side < 2; ++side)
      if (call->getOperand(side)->getType()->isPointerTy())
        check(call->getOperand(side), length->getSExtValue());
  }
  return found;
}

/// Runs `passes` while the addresses of `variables` escape, so that SROA leaves
/// them alone.
static void runWithout(ArrayRef<AllocaInst *> variables, Function &function,
                       const Preparer &preparer, StringRef passes) {
  SmallVector<Instruction *> escapes;
  for (AllocaInst *variable : variables) {
    IRBuilder<> builder(variable->getNextNode());
    Value *address = builder.CreatePtrToInt(variable, builder.getInt64Ty());
    escapes.append(
        {builder.CreateIntrinsic(Intrinsic::fake_use, ArrayRef(address)),
         cast<Instruction>(address)});
  }
  preparer.run(function, passes);
  for (Instruction *escape : escapes)
    escape->eraseFromParent();
}

static bool holdsArray(const Type *type) {
  return type->isArrayTy() || any_of(type->subtypes(), holdsArray);
}

void promoteCheckedLocals(Function &function, const Preparer &preparer) {
  constexpr StringRef passes = "sroa<preserve-cfg>,instsimplify";
  // An array's indices show once the other variables are promoted.
  SmallSetVector<AllocaInst *, 4> kept = findOverrunVariables(function);
  for (Instruction &instruction : instructions(function))
    if (auto *variable = dyn_cast<AllocaInst>(&instruction);
        variable && (variable->isArrayAllocation() ||
                     holdsArray(variable->getAllocatedType())))
      kept.insert(variable);
  runWithout(kept.getArrayRef(), function, preparer, passes);
  if (!kept.empty())
    runWithout(findOverrunVariables(function).getArrayRef(), function, preparer,
               passes);
}

} // namespace kopt
