// Gives addresses back their pointers.
//
// PTX computes an address as an integer, and does not say which parameters are
// pointers. The analyses find an access's array through `getelementptr`, and
// LLVM promotes a local array only if its address never becomes an integer. So
// each `inttoptr` is followed back through its additions and choices:
//
//   %sum = add i64 %a, %scaled          ; %a is a parameter, %scaled a product
//   %p = inttoptr i64 %sum to ptr       ; %p = getelementptr i8, %a, %scaled
//
// Each new pointer has the value of the integer that it stands for, so the code
// computes what it did. The one risk is to make a pointer of a parameter that
// is an offset, which would then pass for a buffer of its own. So a parameter
// or a loaded value is taken for the base only if all that is added to it is
// plainly an offset. Any other address stays an integer.
#include "Import/PTX/Recover.h"

#include "kernel-opt/Semantics/Primitive.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/NoFolder.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/Local.h"

namespace kopt {

using namespace llvm;

namespace {

/// What an integer is to an address.
enum class Role : uint8_t {
  Offset,
  /// A 64-bit parameter or loaded value, plus offsets.
  MayBePointer,
  /// A pointer may be hidden in it, by a mask or in one of several summands.
  Unclear,
  Pointer,
};

class PointerRecovery {
public:
  PointerRecovery(Function &function, PointerHints isPointer)
      : function(function), builder(function.getContext()) {
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
      append_range(order, make_pointer_range(*block));
    for (Argument &parameter : function.args())
      if (parameter.getType()->isIntegerTy(64)) {
        bool isKnown = isPointer(function.getName(), parameter.getArgNo());
        roles[&parameter] = isKnown ? Role::Pointer : roleOfSource(parameter);
        if (function.getCallingConv() == CallingConv::PTX_Kernel)
          spaces[&parameter] = NVPTXAS::ADDRESS_SPACE_GENERIC;
        if (isKnown)
          needed.insert(&parameter);
      }
    for (Instruction *step : order)
      if (step->getType()->isIntegerTy()) {
        roles.try_emplace(step, classify(*step));
        noteSpace(*step);
      }
  }

  /// Returns, for each parameter that is a pointer, the cast that stands for
  /// it.
  SmallVector<IntToPtrInst *> run() {
    SmallVector<IntToPtrInst *> casts, parameters;
    for (Instruction *step : order)
      if (auto *cast = dyn_cast<IntToPtrInst>(step);
          cast && need(cast->getOperand(0)))
        casts.push_back(cast);
    for (IntToPtrInst *cast : casts)
      checkSpace(*cast);
    // NOLINTNEXTLINE(modernize-loop-convert): `need` adds to the list.
    for (size_t next = 0; next < needed.size(); ++next)
      if (auto *step = dyn_cast<Instruction>(needed[next]))
        for (Value *base : basesOf(*step))
          need(base);

    builder.SetInsertPointPastAllocas(&function);
    for (Argument &parameter : function.args())
      if (needed.contains(&parameter))
        pointers[&parameter] = parameters.emplace_back(cast<IntToPtrInst>(
            builder.CreateIntToPtr(&parameter, builder.getPtrTy())));
    for (Instruction *step : order)
      if (needed.contains(step))
        pointers.try_emplace(step, createPointer(*step));
    for (Instruction *step : order)
      if (auto *phi = dyn_cast<PHINode>(step); phi && needed.contains(phi))
        completePhi(*phi);
    for (IntToPtrInst *cast : casts) {
      builder.SetInsertPoint(cast);
      cast->replaceAllUsesWith(builder.CreatePointerBitCastOrAddrSpaceCast(
          pointerFor(cast->getOperand(0)), cast->getType()));
    }
    for (LoadInst *load : replacedLoads)
      load->eraseFromParent();
    return parameters;
  }

private:
  Role roleOf(const Value *value) const { return roles.lookup(value); }

  static Role roleOfSource(const Value &value) {
    return any_of(value.users(), IsaPred<IntToPtrInst>) ? Role::Pointer
                                                        : Role::MayBePointer;
  }

  static Role roleOfSum(Role a, Role b) {
    return a == Role::Offset || b == Role::Offset || a != b ? std::max(a, b)
                                                            : Role::Unclear;
  }

  /// A value that comes round a loop has no role yet, and is left out. So is a
  /// constant, which may be a null pointer.
  template <typename Values>
  Role roleOfChoice(const Values &choices) const {
    std::optional<Role> common;
    for (const Value *choice : choices) {
      auto found = roles.find(choice);
      if (found == roles.end())
        continue;
      Role role = found->second, other = common.value_or(role);
      common = role == other                   ? role
               : isBase(role) && isBase(other) ? Role::MayBePointer
                                               : Role::Unclear;
    }
    return common.value_or(Role::Offset);
  }

  Role classify(const Instruction &step) const {
    bool isWide = step.getType()->isIntegerTy(64);
    auto operand = [&](unsigned index) {
      return roleOf(step.getOperand(index));
    };
    switch (step.getOpcode()) {
    case Instruction::PtrToInt:
      return Role::Pointer;
    case Instruction::Add:
      return roleOfSum(operand(0), operand(1));
    case Instruction::Sub:
      return operand(1) == Role::Offset || (operand(0) == Role::Pointer &&
                                            operand(1) == Role::MayBePointer)
                 ? operand(0)
                 : Role::Unclear;
    case Instruction::PHI:
      return roleOfChoice(step.operand_values());
    case Instruction::Select:
      return roleOfChoice(drop_begin(step.operand_values()));
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::SExt:
      // Only an address of shared, local or constant memory has 32 bits.
      return operand(0) == Role::Pointer &&
                     !isGlobalAddress(step.getOperand(0)) &&
                     step.getType()->getIntegerBitWidth() >= 32
                 ? Role::Pointer
                 : Role::Offset;
    case Instruction::Load:
      return isWide ? roleOfSource(step) : Role::Offset;
    case Instruction::Mul:
      return Role::Offset;
    case Instruction::Shl: {
      auto *amount = dyn_cast<ConstantInt>(step.getOperand(1));
      return isWide && amount && amount->uge(32) ? Role::Unclear : Role::Offset;
    }
    default:
      return isWide &&
                     (!isa<BinaryOperator>(step) ||
                      operand(0) != Role::Offset || operand(1) != Role::Offset)
                 ? Role::Unclear
                 : Role::Offset;
    }
  }

  /// Records which state space the number is an address of, if that is evident.
  void noteSpace(Instruction &step) {
    if (const auto *cast = dyn_cast<PtrToIntInst>(&step)) {
      spaces[&step] = cast->getPointerAddressSpace();
    } else if (isBase(roleOf(&step)) && !isa<PHINode, SelectInst>(step)) {
      for (const Value *base : basesOf(step))
        if (std::optional<unsigned> space = spaces.lookup(base))
          spaces[&step] = space;
    }
  }

  bool isGlobalAddress(const Value *value) const {
    const auto *cast = dyn_cast<PtrToIntInst>(value);
    return isa<Argument>(cast ? cast->getOperand(0) : value) ||
           spaces.lookup(value) == NVPTXAS::ADDRESS_SPACE_GLOBAL;
  }

  /// The analyses give an address the same number in every space, so they would
  /// not notice a missing `cvta`. An `asm` statement's pointer has no space.
  void checkSpace(IntToPtrInst &cast) {
    auto isShared = [](unsigned space) {
      return space == NVPTXAS::ADDRESS_SPACE_SHARED;
    };
    std::optional<unsigned> space = spaces.lookup(cast.getOperand(0));
    if (!space || isShared(*space) == isShared(cast.getAddressSpace()) ||
        all_of(cast.users(), IsaPred<CallInst>))
      return;
    builder.SetInsertPoint(&cast);
    emitUnknown(builder, "an address of another state space");
  }

  static bool isBase(Role role) {
    return role == Role::Pointer || role == Role::MayBePointer;
  }
  bool need(Value *value) {
    return isBase(roleOf(value)) && (needed.insert(value), true);
  }

  /// Which operand of an addition or a subtraction is the pointer.
  unsigned baseIndexOf(const Instruction &sum) const {
    return roleOf(sum.getOperand(0)) != roleOf(&sum);
  }

  SmallVector<Value *> basesOf(Instruction &step) const {
    if (isa<BinaryOperator>(step))
      return {step.getOperand(baseIndexOf(step))};
    if (isa<PtrToIntInst, LoadInst>(step))
      return {};
    return SmallVector<Value *>(
        drop_begin(step.operand_values(), isa<SelectInst>(step)));
  }

  /// At the builder's position.
  Value *pointerFor(Value *integer) {
    if (Value *known = pointers.lookup(integer))
      return known;
    return builder.CreateIntToPtr(
        builder.CreateSExtOrTrunc(integer, builder.getInt64Ty()),
        builder.getPtrTy());
  }

  Value *createPointer(Instruction &step) {
    builder.SetInsertPoint(&step);
    Type *type = builder.getPtrTy();
    if (isa<PHINode>(step))
      return builder.CreatePHI(type, step.getNumOperands());
    if (isa<PtrToIntInst>(step))
      return builder.CreatePointerBitCastOrAddrSpaceCast(step.getOperand(0),
                                                         type);
    if (auto *load = dyn_cast<LoadInst>(&step)) {
      // The integer is made from the pointer, so that there is still one load.
      LoadInst *pointer =
          builder.CreateAlignedLoad(type, load->getPointerOperand(),
                                    load->getAlign(), load->isVolatile());
      pointer->copyMetadata(*load);
      Value *integer = builder.CreatePtrToInt(pointer, load->getType());
      load->replaceAllUsesWith(integer);
      replacedLoads.push_back(load);
      Role role = roleOf(load);
      roles[integer] = role;
      pointers[integer] = pointer;
      return pointer;
    }
    if (isa<SelectInst>(step)) {
      Value *ifTrue = pointerFor(step.getOperand(1));
      return builder.CreateSelect(step.getOperand(0), ifTrue,
                                  pointerFor(step.getOperand(2)));
    }
    if (isa<CastInst>(step))
      return pointerFor(step.getOperand(0));
    unsigned base = baseIndexOf(step);
    Value *offset = step.getOperand(1 - base);
    if (step.getOpcode() == Instruction::Sub)
      offset = builder.CreateNeg(offset);
    return builder.CreatePtrAdd(pointerFor(step.getOperand(base)), offset);
  }

  void completePhi(PHINode &phi) {
    auto *pointer = cast<PHINode>(pointers[&phi]);
    // A switch may lead here twice from one block, which must give one value.
    SmallDenseMap<BasicBlock *, Value *> incoming;
    for (auto [value, block] : zip(phi.incoming_values(), phi.blocks())) {
      builder.SetInsertPoint(block->getTerminator());
      if (!incoming.contains(block))
        incoming[block] = pointerFor(value);
      pointer->addIncoming(incoming[block], block);
    }
  }

  Function &function;
  IRBuilder<> builder;
  /// Each value comes after its operands, unless it is a phi.
  std::vector<Instruction *> order;
  DenseMap<const Value *, Role> roles;
  DenseMap<const Value *, std::optional<unsigned>> spaces;
  /// The integers that get a pointer, and those pointers.
  SetVector<Value *> needed;
  DenseMap<const Value *, WeakTrackingVH> pointers;
  SmallVector<LoadInst *> replacedLoads;
};

} // namespace

/// Removes the arithmetic that no effect depends on, cycles of phis included.
/// Loads stay, since one whose value is unused still races.
static void removeDeadArithmetic(Function &function) {
  SetVector<Instruction *> live;
  for (Instruction &step : instructions(function))
    if (step.isTerminator() || step.mayReadOrWriteMemory() ||
        step.mayHaveSideEffects())
      live.insert(&step);
  for (size_t next = 0; next < live.size(); ++next)
    for (Value *operand : live[next]->operand_values())
      if (auto *step = dyn_cast<Instruction>(operand))
        live.insert(step);
  SmallVector<Instruction *> dead;
  for (Instruction &step : instructions(function))
    if (!live.contains(&step))
      dead.push_back(&step);
  for (Instruction *step : dead)
    step->dropAllReferences();
  for (Instruction *step : dead)
    step->eraseFromParent();
}

/// Replaces `function` by one that takes pointers where it had these `casts`.
static Function &retype(Function &function, ArrayRef<IntToPtrInst *> casts) {
  SmallVector<Type *> types(function.getFunctionType()->params());
  for (IntToPtrInst *each : casts)
    types[cast<Argument>(each->getOperand(0))->getArgNo()] = each->getType();
  auto *type =
      FunctionType::get(function.getReturnType(), types, /*isVarArg=*/false);
  Function *typed = Function::Create(type, function.getLinkage());
  function.getParent()->getFunctionList().insert(function.getIterator(), typed);
  typed->takeName(&function);
  typed->copyAttributesFrom(&function);
  typed->copyMetadata(&function, /*Offset=*/0);
  typed->splice(typed->begin(), &function);
  for (IntToPtrInst *each : casts) {
    each->replaceAllUsesWith(
        typed->getArg(cast<Argument>(each->getOperand(0))->getArgNo()));
    each->eraseFromParent();
  }
  IRBuilder<NoFolder> builder(function.getContext());
  builder.SetInsertPointPastAllocas(typed);
  for (auto [old, own] : zip(function.args(), typed->args())) {
    own.takeName(&old);
    old.replaceAllUsesWith(builder.CreateBitOrPointerCast(&own, old.getType()));
  }
  for (Use &use : function.uses())
    if (auto *call = dyn_cast<CallInst>(use.getUser());
        call && call->isCallee(&use)) {
      builder.SetInsertPoint(call);
      for (auto [argument, wanted] : zip(call->args(), types))
        argument = builder.CreateBitOrPointerCast(argument, wanted);
      call->mutateFunctionType(type);
    }
  function.replaceAllUsesWith(typed);
  function.eraseFromParent();
  return *typed;
}

void recoverPointers(Function &function, PointerHints isPointer) {
  SmallVector<IntToPtrInst *> casts =
      PointerRecovery(function, isPointer).run();
  // A call through a pointer would still pass integers.
  bool keepsType =
      casts.empty() || (function.getCallingConv() != CallingConv::PTX_Kernel &&
                        function.hasAddressTaken());
  removeDeadArithmetic(keepsType ? function : retype(function, casts));
}

} // namespace kopt
