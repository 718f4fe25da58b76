// A kernel's static shared memory and named barriers, as ptxas would count
// them.
//
// The shared size is more than the sum of the variables, because of the padding
// between them, and that depends on their order. So this file lays them out in
// ptxas's order.
#include "kernel-opt/Performance/SharedMemory.h"

#include "kernel-opt/Model/Prepare.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Semantics/InlinePtx.h"
#include "kernel-opt/Semantics/Operation.h"
#include "kernel-opt/Target/Occupancy.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace kopt {

using namespace llvm;

/// ptxas places the variables of a lower rank first.
static int placementRank(SharedVariable::Scope scope) {
  switch (scope) {
  case SharedVariable::Scope::Visible:
    return 0;
  case SharedVariable::Scope::Function:
    return 1;
  case SharedVariable::Scope::Internal:
    return 2;
  }
  llvm_unreachable("every scope is handled");
}

SharedUsage layOutShared(std::vector<SharedVariable> variables,
                         int64_t dynamicAlignmentBytes) {
  // Far beyond any device, and small enough that sums cannot overflow.
  constexpr int64_t mostBytes = int64_t{1} << 48;
  stable_sort(variables, [](const SharedVariable &a, const SharedVariable &b) {
    return placementRank(a.scope) < placementRank(b.scope);
  });
  SharedUsage usage;
  for (const SharedVariable &variable : variables) {
    int64_t offset =
        alignTo(usage.staticBytes,
                std::clamp<int64_t>(variable.alignmentBytes, 1, mostBytes));
    int64_t bytes =
        variable.bytes < 0 ? mostBytes : std::min(variable.bytes, mostBytes);
    usage.variables.push_back({variable.name, offset, bytes});
    usage.staticBytes = std::min(offset + bytes, mostBytes);
  }
  if (dynamicAlignmentBytes > 0)
    usage.staticBytes = alignTo(usage.staticBytes,
                                std::max<int64_t>(dynamicAlignmentBytes, 16));
  return usage;
}

/// The functions whose instructions refer to `variable`.
static SmallPtrSet<const Function *, 4>
usersOf(const GlobalVariable &variable) {
  SmallPtrSet<const Function *, 4> functions;
  SmallVector<const User *> work(variable.users());
  while (!work.empty()) {
    const User *user = work.pop_back_val();
    if (const auto *instruction = dyn_cast<Instruction>(user))
      functions.insert(instruction->getFunction());
    else if (!isa<GlobalValue>(user))
      append_range(work, user->users());
  }
  return functions;
}

SharedUsage measureShared(const Function &kernel) {
  const DataLayout &layout = kernel.getDataLayout();
  std::vector<const Function *> reachable = reachableFunctions(kernel);
  std::vector<SharedVariable> variables;
  int64_t dynamicAlignmentBytes = 0;
  bool usesDynamic = false;
  for (const GlobalVariable &global : kernel.getParent()->globals()) {
    if (global.getAddressSpace() != NVPTXAS::ADDRESS_SPACE_SHARED ||
        !global.getValueType()->isSized())
      continue;
    auto users = usersOf(global);
    bool isUsed = any_of(reachable, [&](const Function *function) {
      return users.contains(function);
    });
    int64_t bytes = layout.getTypeAllocSize(global.getValueType());
    int64_t alignmentBytes =
        global.getAlign()
            .value_or(layout.getPrefTypeAlign(global.getValueType()))
            .value();
    if (bytes == 0 &&
        (global.isDeclaration() || global.getValueType()->isArrayTy())) {
      dynamicAlignmentBytes = std::max(dynamicAlignmentBytes, alignmentBytes);
      usesDynamic |= isUsed;
    } else if (isUsed) {
      // LLVM moves an internal variable with one user into that function.
      using Scope = SharedVariable::Scope;
      Scope scope = !global.hasLocalLinkage() ? Scope::Visible
                    : users.size() == 1       ? Scope::Function
                                              : Scope::Internal;
      variables.push_back({variableName(global), bytes, alignmentBytes, scope});
    }
  }
  SharedUsage usage = layOutShared(std::move(variables), dynamicAlignmentBytes);
  usage.usesDynamic = usesDynamic;
  return usage;
}

static constexpr int64_t allBarriers = 16;

/// The barriers that a block is given in order to use `id`: all of them if the
/// id is not known.
static int64_t barriersUpTo(std::optional<int64_t> id) {
  return std::clamp<int64_t>(id.value_or(allBarriers), 0, allBarriers - 1) + 1;
}

static int64_t barriersUpTo(const Value *id) {
  const auto *constant = dyn_cast<ConstantInt>(id);
  return barriersUpTo(constant ? constant->getValue().trySExtValue()
                               : std::nullopt);
}

static int64_t barriersInAssembly(const CallBase &call) {
  int64_t count = 0;
  for (const PtxInstruction &instruction : parseInlinePtx(
           cast<InlineAsm>(call.getCalledOperand())->getAsmString())) {
    std::optional<Operation> operation = describePtx(instruction.mnemonic);
    if (operation && operation->barrierOperand &&
        *operation->barrierOperand < instruction.operands.size())
      count = std::max(
          count, barriersUpTo(asmConstant(
                     call, instruction.operands[*operation->barrierOperand])));
  }
  return count;
}

int64_t countBarriers(const Function &kernel) {
  int64_t count = 0;
  for (const Function *function : reachableFunctions(kernel)) {
    for (const Instruction &instruction : instructions(function)) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      if (!call)
        continue;
      if (call->isInlineAsm())
        count = std::max(count, barriersInAssembly(*call));
      else if (auto operation =
                   describeIntrinsic(call->getCalledOperand()->getName());
               operation && operation->barrierOperand && !call->arg_empty())
        count = std::max(count, barriersUpTo(call->getArgOperand(0)));
    }
  }
  return count;
}

/// The columns that `call` allocates.
static int64_t tensorColumnsOf(const CallBase &call) {
  constexpr int64_t fewest = 32;
  auto valueOf = [](const Value *count) {
    const auto *known = dyn_cast_or_null<ConstantInt>(count);
    return known ? known->getSExtValue() : fewest;
  };
  const auto *code = dyn_cast<InlineAsm>(call.getCalledOperand());
  if (!code)
    return call.getCalledOperand()->getName().starts_with(
               "llvm.nvvm.tcgen05.alloc")
               ? valueOf(call.getArgOperand(1))
               : 0;
  int64_t total = 0;
  if (code->getAsmString().contains("tcgen05.alloc"))
    for (const PtxInstruction &each : parseInlinePtx(code->getAsmString())) {
      if (!each.mnemonic.starts_with("tcgen05.alloc") ||
          each.operands.size() != 2)
        continue;
      total += std::clamp<int64_t>(
          asmConstant(call, each.operands[1]).value_or(fewest), 0,
          tensorColumnsPerSM);
    }
  return total;
}

int64_t countTensorColumns(const Function &kernel) {
  int64_t total = 0;
  for (const Function *function : reachableFunctions(kernel))
    for (const Instruction &instruction : instructions(function))
      if (const auto *call = dyn_cast<CallBase>(&instruction))
        total += tensorColumnsOf(*call);
  // More can only be allocations that follow or exclude each other.
  return std::clamp<int64_t>(total, 0, tensorColumnsPerSM);
}

} // namespace kopt
