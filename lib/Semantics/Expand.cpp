// Rewrites the calls of a function as primitives. An NVVM intrinsic or inline
// PTX goes to its rule (see Rules.h), a few library functions are known by
// name, and any other call that may have effects becomes Primitive::Unknown.
#include "Semantics/Rules.h"
#include "Semantics/Textures.h"
#include "Semantics/WideTiles.h"

#include "kernel-opt/Semantics/Pipes.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace kopt {

using namespace llvm;

Site::Site(IRBuilderBase &builder, StringRef name, bool isIntrinsic)
    : builder(builder), name(name), isIntrinsic(isIntrinsic) {
  SplitString(name, words, "._:");
  if (words.empty())
    words.emplace_back();
}

StringRef Site::after(StringRef word) const {
  const StringRef *found = find(words, word);
  return words.end() - found > 1 ? found[1] : "";
}

unsigned Site::typeBits() const {
  for (StringRef word : reverse(words)) {
    unsigned bits = 0;
    StringRef rest = word.ltrim("busfit");
    if (rest.size() < word.size() && !rest.consumeInteger(10, bits) &&
        is_contained({4, 8, 16, 32, 64, 128}, bits))
      return rest == "x2" ? 2 * bits : bits;
  }
  return has("pred") ? 1 : 32;
}

SyncScope::ID Site::scopeId() const {
  LLVMContext &context = builder.getContext();
  // In `shared::cta`, the word is part of the state space.
  for (auto [index, word] : enumerate(words)) {
    if (index > 0 &&
        (words[index - 1] == "shared" || words[index - 1] == "space"))
      continue;
    if (word == "cta" || word == "cluster")
      return context.getOrInsertSyncScopeID(word == "cta" ? "block" : word);
  }
  return context.getOrInsertSyncScopeID("device");
}

Value *Site::in(size_t index) {
  isUnderstood &= index < inputs.size();
  return index < inputs.size() ? inputs[index] : number(0);
}

Value *Site::in(size_t index, unsigned bits) {
  return fromBits(builder, in(index), builder.getIntNTy(bits));
}

Value *Site::special(SpecialRegister which, unsigned axis) const {
  return emitPrimitive(builder, Primitive::Register,
                       {number(static_cast<int64_t>(which)), number(axis)});
}

Value *Site::emit(Primitive primitive, unsigned flags,
                  ArrayRef<Value *> operands) const {
  SmallVector<Value *> all{number(flags)};
  append_range(all, operands);
  return emitPrimitive(builder, primitive, all);
}

void Site::emitIf(Value *condition, function_ref<void()> emit) const {
  Instruction *next = &*builder.GetInsertPoint();
  DebugLoc location = builder.getCurrentDebugLocation();
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(
      condition, next->getIterator(), /*Unreachable=*/false));
  builder.SetCurrentDebugLocation(location);
  emit();
  builder.SetInsertPoint(next);
  builder.SetCurrentDebugLocation(location);
}

bool isPure(StringRef mnemonic) {
  std::optional<Operation> operation = describePtx(mnemonic);
  return operation && !operation->reads && !operation->writes &&
         !operation->orders && operation->unit != Unit::Shuffle;
}

void expandSite(Site &site) {
  static const StringMap<void (*)(Site &)> table = [] {
    StringMap<void (*)(Site &)> byOpcode;
    for (ArrayRef<RewriteRule> group :
         {arithmeticRules(), syncRules(), memoryRules(), asyncRules(),
          tensorCoreRules()})
      for (const RewriteRule &rule : group)
        for (StringRef opcode : split(rule.opcodes, ' ')) {
          assert(!byOpcode.contains(opcode) && "an opcode has one rule");
          byOpcode[opcode] = rule.expand;
        }
    return byOpcode;
  }();
  if (expandHalfArithmetic(site))
    return;
  if (auto *expand = table.lookup(site.words[0]))
    expand(site);
  else
    site.isUnderstood = isPure(site.name);
  if (!site.isUnderstood)
    emitUnknown(site.builder, "'" + site.name + "'");
  // A result that the rule left out is an unknown function of the inputs, named
  // by a hash of the mnemonic, so that equal inputs give equal results. Where
  // it also depends on memory, a carry or other lanes, it may be anything.
  bool isFunction = site.isUnderstood && isPure(site.name) &&
                    !site.words[0].ends_with("mma") &&
                    !is_contained({"addc", "subc", "madc"}, site.words[0]);
  while (site.results.size() < site.resultCount) {
    SmallVector<Value *> operands{
        site.number((xxh3_64bits(site.name) >> 8) + site.results.size())};
    append_range(operands, site.inputs);
    Value *result =
        isFunction ? emitPrimitive(site.builder, Primitive::Opaque, operands)
                   : site.anyValue();
    if (is_contained({"tex", "tld4"}, site.words[0]))
      markTextureFetch(*cast<Instruction>(result));
    site.give(result);
  }
}

static bool isGridSync(const Function &function) {
  StringRef name = function.getName();
  return name.starts_with("_ZNK18cooperative_groups") &&
         name.ends_with("10grid_group4syncEv");
}

/// In `cuda::pipeline::quit`, the last thread to leave destroys the mbarriers.
/// The library orders that with a reference count, which the verifier cannot
/// follow, so the call is trusted and dropped.
static bool isPipelineQuit(const Function &function) {
  StringRef name = function.getName();
  return name.starts_with("_ZN4cuda") && name.contains("8pipelineI") &&
         name.ends_with("4quitEv");
}

/// libdevice's functions touch memory only through their pointer operands.
static bool isMath(const Function &function) {
  return function.getName().starts_with("__nv_") &&
         none_of(function.args(), [](const Argument &argument) {
           return argument.getType()->isPointerTy();
         });
}

/// For a function of libdevice that gives results through its pointers, as
/// `sincosf` does, the type of those. Null for any other.
static Type *typeOfMathResults(const Function &function) {
  StringRef name = function.getName();
  if (!name.consume_front("__nv_") || function.arg_size() < 2)
    return nullptr;
  if (name.starts_with("frexp") || name.starts_with("remquo"))
    return Type::getInt32Ty(function.getContext());
  return name.contains("sincos") || name.starts_with("modf")
             ? function.getArg(0)->getType()
             : nullptr;
}

/// Each result is an unknown function of the other operands.
static SmallVector<Value *> expandMathWithPointers(CallBase &call, Type *type) {
  IRBuilder<> builder(&call);
  SmallVector<Value *> operands{nullptr};
  for (Value *operand : call.args())
    if (!operand->getType()->isPointerTy())
      operands.push_back(operand);
  uint64_t identity = xxh3_64bits(call.getCalledFunction()->getName()) >> 8;
  auto nextResult = [&] {
    operands[0] = builder.getInt64(identity++);
    return emitPrimitive(builder, Primitive::Opaque, operands);
  };
  for (Value *operand : call.args())
    if (operand->getType()->isPointerTy())
      builder.CreateStore(fromBits(builder, nextResult(), type), operand);
  return {nextResult()};
}

bool hasOwnSemantics(const Function &function) {
  StringRef name = function.getName();
  // Integer helpers such as `__nv_min` are inlined, since indices depend on
  // them.
  bool isInteger = function.getReturnType()->isIntegerTy() &&
                   all_of(function.args(), [](const Argument &argument) {
                     return argument.getType()->isIntegerTy();
                   });
  return isGridSync(function) || isPipelineQuit(function) ||
         isWideTileFunction(function) || typeOfMathResults(function) ||
         (isMath(function) && !isInteger && !name.contains("_as_"));
}

static size_t resultCountOf(Type *type) {
  return type->isStructTy() ? type->getStructNumElements() : !type->isVoidTy();
}

static SmallVector<Value *> expandIntrinsic(CallBase &call, StringRef name) {
  IRBuilder<> builder(&call);
  Site site(builder, name, /*isIntrinsic=*/true);
  for (Value *operand : call.args()) {
    if (operand->getType()->isPointerTy())
      site.addressInputs.push_back(site.inputs.size());
    site.inputs.push_back(toBits(builder, operand));
  }
  site.resultCount = resultCountOf(call.getType());
  if (site.words[0] == "ldu" || site.words[0] == "ldg") {
    LoadInst *load = builder.CreateLoad(call.getType(), call.getArgOperand(0));
    markNonCoherent(*load);
    return {toBits(builder, load)};
  }
  // An atomic intrinsic has its width in its type, and PTX in its name.
  if (site.words[0] == "atomic" && call.arg_size() > 1)
    site.words.push_back(call.getType()->getPrimitiveSizeInBits() == 64 ? "b64"
                         : call.getType()->getPrimitiveSizeInBits() == 16
                             ? "b16"
                             : "b32");
  expandSite(site);
  return site.results;
}

/// Whether the call neither accesses the kernel's data nor synchronises.
static bool isIgnorable(const CallBase &call) {
  const Function *callee = call.getCalledFunction();
  if (!callee)
    return false;
  StringRef name = callee->getName();
  const auto *intrinsic = dyn_cast<IntrinsicInst>(&call);
  if (intrinsic &&
      (intrinsic->isAssumeLikeIntrinsic() ||
       call.onlyAccessesInaccessibleMemory() || name.starts_with("llvm.stack")))
    return true;
  return isPipelineQuit(*callee) ||
         is_contained({"vprintf", "__assertfail", "malloc", "free",
                       "__nvvm_reflect", "llvm.debugtrap", "llvm.prefetch.p0",
                       "cudaGraphSetConditional"},
                      name);
}

/// The results of `call` once it is rewritten, or nothing if it stays.
static std::optional<SmallVector<Value *>> expandCall(CallBase &call) {
  if (call.isInlineAsm())
    return expandInlinePtx(call);
  const Function *callee = call.getCalledFunction();
  StringRef name = callee ? callee->getName() : "";
  if (primitiveOf(call))
    return std::nullopt;
  if (Value *result = expandPipeCall(call))
    return SmallVector<Value *>{result};
  if (Type *type = callee ? typeOfMathResults(*callee) : nullptr)
    return expandMathWithPointers(call, type);
  // Conversions and other arithmetic have no rule, and stay as they are.
  if (StringRef rest = name; rest.consume_front("llvm.nvvm.")) {
    bool isArithmetic =
        call.doesNotAccessMemory() && !call.isConvergent() &&
        !rest.starts_with("read.") && !rest.starts_with("mapa") &&
        !rest.starts_with("getctarank") && !rest.starts_with("isspacep") &&
        !rest.contains("mma") && !rest.starts_with("mul24");
    if (isArithmetic)
      return std::nullopt;
    return expandIntrinsic(call, rest);
  }
  if (callee && (isMath(*callee) || isa<MemIntrinsic>(call) ||
                 (callee->isIntrinsic() &&
                  (call.doesNotAccessMemory() || isa<AssumeInst>(call) ||
                   name == "llvm.fake.use" || name == "llvm.trap"))))
    return std::nullopt;

  IRBuilder<> builder(&call);
  Site site(builder, name, /*isIntrinsic=*/true);
  SmallVector<Value *> results;
  if (callee && isWideTileFunction(*callee)) {
    if (Value *result = expandWideTileCall(site, call))
      results.push_back(result);
  } else if (name == gpuBarrierFunction)
    site.emit(Primitive::Barrier, NeedsEveryThread,
              {site.number(0), site.number(0), site.number(0)});
  else if (callee && isGridSync(*callee))
    site.emit(Primitive::GridBarrier, /*flags=*/0);
  else if (!isIgnorable(call))
    emitUnknown(builder, !callee ? "a call through a pointer"
                         : callee->isDeclaration()
                             ? "a call of '" + displayName(name) +
                                   "', whose body is not in this file,"
                             : "a call of '" + displayName(name) +
                                   "', which is recursive or too large,");
  while (results.size() < resultCountOf(call.getType()))
    results.push_back(emitPrimitive(builder, Primitive::Varying, {}));
  return results;
}

/// CUDA's `atomicAdd` and its kin are relaxed, but clang emits them as
/// sequentially consistent, which would hide a missing fence. LLVM's back end
/// drops the order of any such `atomicrmw`. An operation whose order is meant,
/// such as one of nvcc's `__nv_atomic_` built-ins, has a named scope.
static void relaxCudaAtomic(Instruction &instruction) {
  if (getAtomicSyncScopeID(&instruction) != SyncScope::System)
    return;
  constexpr AtomicOrdering strongest = AtomicOrdering::SequentiallyConsistent;
  auto *update = dyn_cast<AtomicRMWInst>(&instruction);
  if (update && update->getOrdering() == strongest)
    update->setOrdering(AtomicOrdering::Monotonic);
  auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction);
  if (exchange && exchange->getSuccessOrdering() == strongest) {
    exchange->setSuccessOrdering(AtomicOrdering::Monotonic);
    exchange->setFailureOrdering(AtomicOrdering::Monotonic);
  }
}

void expandToPrimitives(Function &function) {
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(function)) {
    if (auto *call = dyn_cast<CallBase>(&instruction))
      calls.push_back(call);
    relaxCudaAtomic(instruction);
  }
  for (CallBase *call : calls) {
    std::optional<SmallVector<Value *>> results = expandCall(*call);
    if (!results)
      continue;
    IRBuilder<> builder(call);
    Type *type = call->getType();
    Value *whole = type->isVoidTy() ? nullptr : PoisonValue::get(type);
    for (auto [index, bits] :
         enumerate(ArrayRef(*results).take_front(resultCountOf(type))))
      whole =
          type->isStructTy()
              ? builder.CreateInsertValue(
                    whole,
                    fromBits(builder, bits, type->getStructElementType(index)),
                    index)
              : fromBits(builder, bits, type);
    if (whole)
      call->replaceAllUsesWith(whole);
    call->eraseFromParent();
  }
  dropImpliedRequirements(function);
  relaxBarrierSites(function);
  findStartingRegisters(function);
}

} // namespace kopt
