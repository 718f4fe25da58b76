// Gives the allocations of Blackwell's tensor memory their addresses.
//
//   tcgen05.alloc [slot], 128;  __syncthreads();
//   tcgen05.ld {x}, [slot[0] + (32 * warp << 16)];
//
// The hardware chooses the columns, and threads learn them through shared
// memory, whose contents a proof does not follow. Any choice behaves alike, so
// each slot gets the next free columns here, and a load of a slot that goes
// into a tensor memory address becomes that constant. The load itself stays, so
// that it is still checked for a race with the allocation.
#include "Model/Normalize/Steps.h"

#include "Semantics/Rules.h"
#include "Semantics/TensorMemory.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

namespace kopt {

using namespace llvm;
using namespace PatternMatch;

/// An address, as a value and a constant offset from it.
using Slot = std::pair<const Value *, int64_t>;

static Slot slotOf(const Value *address, const DataLayout &layout) {
  for (int64_t offset = 0;;) {
    const auto *step = dyn_cast<Operator>(address);
    const auto *element = dyn_cast<GEPOperator>(address);
    APInt part(element ? layout.getIndexTypeSizeInBits(element->getType()) : 64,
               0);
    const APInt *added = nullptr;
    if (element && element->accumulateConstantOffset(layout, part))
      offset += part.getSExtValue();
    else if (match(address, m_Add(m_Value(), m_APInt(added))))
      offset += added->getSExtValue();
    else if (!step || !Instruction::isCast(step->getOpcode()))
      return {address, offset};
    address = step->getOperand(0);
  }
}

/// The loads from which the operands of `marker` are computed.
static SmallVector<LoadInst *> findAddressLoads(Function &kernel,
                                                const Function *marker) {
  SmallSetVector<Instruction *, 16> work;
  for (Instruction &instruction : instructions(kernel))
    if (auto *call = dyn_cast<CallInst>(&instruction);
        call && call->getCalledFunction() == marker)
      work.insert(call);
  SmallVector<LoadInst *> loads;
  for (size_t next = 0; next < work.size(); ++next)
    if (auto *load = dyn_cast<LoadInst>(work[next]))
      loads.push_back(load);
    else
      for (Value *operand : work[next]->operand_values())
        if (auto *source = dyn_cast<Instruction>(operand))
          work.insert(source);
  return loads;
}

/// Returns the first column of each slot.
static DenseMap<Slot, int64_t> placeAllocations(Function &kernel) {
  constexpr unsigned countOperand = 1, firstOperand = 2, slotOperand = 3;
  DenseMap<Slot, int64_t> firstColumns;
  MapVector<Slot, SmallVector<Instruction *, 1>> bySlot;
  for (Instruction &call : instructions(kernel))
    if (primitiveOf(call) == Primitive::AllocateTensorMemory &&
        (flagsOf(call) & Acquires))
      bySlot[slotOf(call.getOperand(slotOperand), kernel.getDataLayout())]
          .push_back(&call);
  int64_t next = 0;
  for (const auto &[slot, calls] : bySlot) {
    int64_t first = firstColumns[slot] = next;
    for (Instruction *call : calls) {
      IRBuilder<> builder(call);
      const auto *count = dyn_cast<ConstantInt>(call->getOperand(countOperand));
      next = std::max(next,
                      first + (count ? count->getSExtValue() : tensorColumns));
      if (first > 0 && next > tensorColumns)
        emitUnknown(builder, "an allocation that reuses tensor memory");
      else if (call != calls.front())
        emitUnknown(builder, "a second allocation through one slot");
      call->setOperand(firstOperand, builder.getInt64(first));
      call->setOperand(slotOperand, builder.getInt64(0));
      call->replaceAllUsesWith(builder.getInt64(first));
    }
  }
  return firstColumns;
}

bool placeTensorMemory(Function &kernel) {
  Function *marker = kernel.getParent()->getFunction(tensorAddressMarker);
  DenseMap<Slot, int64_t> firstColumns = placeAllocations(kernel);
  if (!marker)
    return !firstColumns.empty();
  for (LoadInst *load : findAddressLoads(kernel, marker)) {
    auto found = firstColumns.find(
        slotOf(load->getPointerOperand(), kernel.getDataLayout()));
    if (found == firstColumns.end() || !load->getType()->isIntOrPtrTy())
      continue;
    IRBuilder<> builder(load->getNextNode());
    load->replaceAllUsesWith(
        fromBits(builder, builder.getInt64(found->second), load->getType()));
    builder.CreateIntrinsic(Intrinsic::fake_use, ArrayRef<Value *>(load));
  }
  bool isUsed = !firstColumns.empty();
  for (User *user : make_early_inc_range(marker->users()))
    if (auto *call = cast<CallInst>(user); call->getFunction() == &kernel) {
      call->replaceAllUsesWith(call->getArgOperand(0));
      call->eraseFromParent();
      isUsed = true;
    }
  if (isUsed) {
    noteAssumption(kernel, Assumption::TensorSlotsAreKept);
    noteAssumption(kernel, Assumption::TensorFencesAreThere);
  }
  if (any_of(instructions(kernel), [](const Instruction &call) {
        return primitiveOf(call) == Primitive::Access &&
               (flagsOf(call) & InCopyQueue) && (flagsOf(call) & InTensorCore);
      }))
    noteAssumption(kernel, Assumption::TensorCoreKeepsOrder);
  return isUsed;
}

} // namespace kopt
