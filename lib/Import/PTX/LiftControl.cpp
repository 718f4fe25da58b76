// A function's parameters and statements, and the PTX manual's "Control Flow
// Instructions". A predicated instruction becomes an `if` around itself.
#include "Import/PTX/FunctionLifter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

namespace kopt::ptx {

using llvm::BasicBlock;
using llvm::Type;

FunctionLifter::FunctionLifter(
    const Module &syntax, const Function &source, llvm::Function &function,
    const llvm::StringMap<llvm::GlobalValue *> &globals, SourceLines &lines)
    : syntax(syntax), source(source), function(function), globals(globals),
      lines(lines), builder(function.getContext()),
      scopes(source.outerScopes.size()) {}

BasicBlock *FunctionLifter::createBlock() {
  return BasicBlock::Create(function.getContext(), "", &function);
}

BasicBlock *FunctionLifter::blockOf(StringRef label) {
  for (unsigned scope = statement->scope;; scope = source.outerScopes[scope]) {
    if (BasicBlock *block = scopes[scope].labels.lookup(label))
      return block;
    if (scope == 0)
      break;
  }
  fail(label, "there is no such label in this block or around it");
  return builder.GetInsertBlock();
}

/// An aggregate result is written through a pointer that follows the
/// parameters.
void FunctionLifter::bindParameters() {
  llvm::Argument *argument = function.arg_begin();
  for (const Variable &parameter : source.parameters) {
    // A compiler's `kernel_param_3` says no more than the position does.
    if (!parameter.name.contains("_param_"))
      argument->setName(parameter.name);
    if (isAggregate(parameter))
      scopes[0].names[parameter.name] = {&parameter, nullptr, argument};
    else
      builder.CreateStore(toBits(argument),
                          declare(parameter, parameter.name, 0).slot);
    ++argument;
  }
  for (const Variable &result : source.results) {
    if (isAggregate(result))
      scopes[0].names[result.name] = {&result, nullptr, argument++};
    else
      declare(result, result.name, 0);
  }
}

void FunctionLifter::liftReturn() {
  const Statement *place = std::exchange(statement, nullptr);
  Type *type = function.getReturnType();
  Value *whole = type->isVoidTy() ? nullptr : llvm::PoisonValue::get(type);
  unsigned index = 0;
  for (const Variable &result : source.results)
    if (llvm::AllocaInst *slot =
            isAggregate(result) ? nullptr : slotOf(result.name)) {
      Value *bits = builder.CreateZExtOrTrunc(
          builder.CreateLoad(slot->getAllocatedType(), slot),
          builder.getIntNTy(result.type.bits));
      whole = type->isStructTy()
                  ? builder.CreateInsertValue(whole, bits, index++)
                  : bits;
    }
  builder.Insert(llvm::ReturnInst::Create(function.getContext(), whole));
  statement = place;
}

/// `brx.idx index, list`.
void FunctionLifter::liftIndirectBranch(const Instruction &instruction) {
  if (!hasOperands(instruction, 2))
    return;
  Strings labels =
      splitPtxOperands(source.branchTargets.lookup(instruction.operands[1]));
  if (labels.empty())
    return fail(instruction.operands[1], "expected a '.branchtargets' list");
  // An index beyond the list is undefined, and counts as a failed assertion.
  BasicBlock *within = createBlock(), *beyond = createBlock();
  Value *position = read(instruction.operands[0], {});
  builder.CreateCondBr(
      builder.CreateICmpULT(position, builder.getInt32(labels.size())), within,
      beyond);
  builder.SetInsertPoint(within);
  llvm::SwitchInst *choice =
      builder.CreateSwitch(position, blockOf(labels.back()));
  for (auto [index, label] : llvm::enumerate(llvm::drop_end(labels)))
    choice->addCase(builder.getInt32(index), blockOf(label));
  builder.SetInsertPoint(beyond);
  builder.CreateUnreachable();
}

/// `call (results), callee, (arguments), prototype`, of which only the callee
/// is required.
void FunctionLifter::liftCall(const Instruction &instruction) {
  ArrayRef<std::string> operands = instruction.operands;
  auto takeList = [&] {
    return !operands.empty() && operands.front().starts_with("(")
               ? splitPtxOperands(StringRef(operands.consume_front())
                                      .drop_front()
                                      .rtrim(')'))
               : Strings();
  };
  Strings results = takeList();
  if (operands.empty())
    return fail("", "expected a function to call");
  StringRef name = operands.consume_front();

  SmallVector<Value *> arguments;
  for (const std::string &operand : takeList()) {
    std::optional<Binding> binding = lookUp(operand);
    if (!binding || !binding->variable ||
        binding->variable->space != StateSpace::Parameter)
      arguments.push_back(readBits(operand, {.bits = 64}));
    else if (binding->slot)
      arguments.push_back(
          builder.CreateLoad(binding->slot->getAllocatedType(), binding->slot));
    else
      arguments.push_back(binding->address);
  }
  SmallVector<Type *> resultTypes;
  llvm::erase_if(results, [&](const std::string &result) {
    if (std::optional<Binding> binding = lookUp(result);
        binding && binding->address) {
      arguments.push_back(binding->address);
      return true;
    }
    if (llvm::AllocaInst *slot = slotOf(result))
      resultTypes.push_back(slot->getAllocatedType());
    return false;
  });
  if (!error.empty())
    return;

  std::optional<Binding> binding = lookUp(name);
  auto *callee = llvm::dyn_cast_or_null<llvm::Function>(
      binding ? binding->address : nullptr);
  llvm::CallInst *call = nullptr;
  if (callee) {
    Type *returned = callee->getReturnType();
    if (callee->getCallingConv() == llvm::CallingConv::PTX_Kernel)
      return fail(name, "a kernel cannot be called");
    if (callee->arg_size() != arguments.size() ||
        results.size() > (returned->isStructTy()
                              ? returned->getStructNumElements()
                              : !returned->isVoidTy()))
      return fail(name, "the call does not match the function's parameters");
    for (auto [argument, parameter] : llvm::zip(arguments, callee->args())) {
      Type *type = parameter.getType();
      if (argument->getType() != type)
        argument = type->isPointerTy()
                       ? toPointer(toBits(argument), std::nullopt)
                       : builder.CreateZExtOrTrunc(toBits(argument), type);
    }
    call = builder.CreateCall(callee, arguments);
    if (callee->getName() == "__assertfail")
      builder.CreateIntrinsic(llvm::Intrinsic::trap, {});
  } else {
    Type *returned =
        resultTypes.empty() ? builder.getVoidTy()
        : resultTypes.size() == 1
            ? resultTypes.front()
            : llvm::StructType::get(builder.getContext(), resultTypes);
    auto types = llvm::to_vector(
        llvm::map_range(arguments, std::mem_fn(&Value::getType)));
    call = builder.CreateCall(
        llvm::FunctionType::get(returned, types, /*isVarArg=*/false),
        toPointer(readAddress(name), std::nullopt), arguments);
  }
  for (auto [index, result] : llvm::enumerate(results))
    write(result, call->getType()->isStructTy()
                      ? builder.CreateExtractValue(call, index)
                      : call);
}

void FunctionLifter::liftUnguarded(const Instruction &instruction) {
  StringRef opcode = instruction.opcode;
  if (opcode == "bra") {
    if (hasOperands(instruction, 1))
      builder.CreateBr(blockOf(instruction.operands[0]));
  } else if (opcode == "brx") {
    liftIndirectBranch(instruction);
  } else if (opcode == "call") {
    liftCall(instruction);
  } else if (opcode == "ret" || (opcode == "exit" && source.isKernel)) {
    if (hasOperands(instruction, 0))
      liftReturn();
  } else if (opcode == "exit" || opcode == "trap") {
    hasOperands(instruction, 0);
    builder.CreateIntrinsic(
        opcode == "trap" ? llvm::Intrinsic::ID(llvm::Intrinsic::trap)
                         : llvm::Intrinsic::ID(llvm::Intrinsic::nvvm_exit),
        {});
    builder.CreateUnreachable();
  } else if (!liftArithmetic(instruction) && !liftAccess(instruction) &&
             !liftBlockBarrier(instruction)) {
    liftAsInlineAsm(instruction);
  }
}

void FunctionLifter::liftStatement() {
  auto goOnIn = [&](BasicBlock *next) {
    if (!builder.GetInsertBlock()->getTerminator())
      builder.CreateBr(next);
    next->moveAfter(builder.GetInsertBlock());
    builder.SetInsertPoint(next);
  };
  switch (statement->kind) {
  case Statement::Kind::Line:
    return lines.moveTo(source.lines[statement->index]);
  case Statement::Kind::Label:
    return goOnIn(blockOf(statement->text));
  case Statement::Kind::Declaration:
    if (const Variable &variable = source.variables[statement->index];
        variable.rangeSize)
      scopes[statement->scope].ranges[variable.name] = &variable;
    else
      declare(variable, variable.name, statement->scope);
    return;
  case Statement::Kind::Instruction:
    break;
  }
  std::optional<PtxInstruction> parsed = parsePtxInstruction(statement->text);
  if (!parsed)
    return fail("", "expected an instruction");
  Instruction instruction(std::move(*parsed));
  builder.SetCurrentDebugLocation(lines.locationOf(*statement));
  if (builder.GetInsertBlock()->getTerminator())
    goOnIn(createBlock());
  if (instruction.guard.empty())
    return liftUnguarded(instruction);

  StringRef guard = instruction.guard;
  bool isNegated = guard.consume_front("!");
  bool jumps = instruction.opcode == "bra" && instruction.operands.size() == 1;
  BasicBlock *taken = jumps ? blockOf(instruction.operands[0]) : createBlock(),
             *next = createBlock();
  builder.CreateCondBr(read(guard, {ScalarType::Kind::Predicate, 1}),
                       isNegated ? next : taken, isNegated ? taken : next);
  if (!jumps) {
    goOnIn(taken);
    liftUnguarded(instruction);
  }
  goOnIn(next);
}

/// A register that nothing has written holds some value of the thread's own.
/// LLVM's `undef` would let the normaliser fold away what depends on it.
void FunctionLifter::promoteRegisters() {
  llvm::EliminateUnreachableBlocks(function);
  // For a register with several definitions, mem2reg visits every block that
  // they dominate, which is quadratic in a long kernel of predicated loads.
  // SSAUpdater visits only those in which the register is live.
  llvm::erase_if(registers, [](llvm::AllocaInst *slot) {
    if (llvm::count_if(slot->users(), llvm::IsaPred<llvm::StoreInst>) < 2)
      return false;
    SmallVector<llvm::Instruction *> accesses;
    for (llvm::User *user : slot->users())
      accesses.push_back(llvm::cast<llvm::Instruction>(user));
    llvm::SSAUpdater updater;
    llvm::LoadAndStorePromoter(accesses, updater).run(accesses);
    slot->eraseFromParent();
    return true;
  });
  llvm::DominatorTree dominators(function);
  llvm::PromoteMemToReg(registers, dominators);
  llvm::SmallDenseMap<Type *, Value *> unwritten;
  builder.SetInsertPoint(function.getEntryBlock().getTerminator());
  for (llvm::Instruction &user : llvm::instructions(function))
    for (llvm::Use &operand : user.operands()) {
      Type *type = operand->getType();
      if (!llvm::isa<llvm::UndefValue>(operand) || !type->isIntegerTy())
        continue;
      Value *&value = unwritten[type];
      if (!value)
        value = emitAsm("mov.b64 $0, %unwritten", type, {},
                        /*hasEffects=*/false);
      operand.set(value);
    }
}

Error FunctionLifter::lift() {
  lines.enterFunction(source, function);
  builder.SetInsertPoint(createBlock());
  bindParameters();
  BasicBlock *first = createBlock();
  builder.CreateBr(first);
  builder.SetInsertPoint(first);
  for (const Statement &each : source.statements)
    if (statement = &each;
        each.kind == Statement::Kind::Label &&
        !scopes[each.scope].labels.try_emplace(each.text, createBlock()).second)
      fail("", "this label is defined twice");
  for (const Statement &each : source.statements) {
    if (!error.empty())
      break;
    statement = &each;
    liftStatement();
  }
  if (error.empty() && !builder.GetInsertBlock()->getTerminator())
    liftReturn();
  if (!error.empty())
    return makeError(error);
  promoteRegisters();
  return Error::success();
}

} // namespace kopt::ptx
