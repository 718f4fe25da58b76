// Finds the variables that stay in local memory, and the reason to show the
// user. Registers cannot be indexed, so in
//
//   float table[64];
//   out[i] = table[pick];
//
// the array must live on the stack. Any alloca that survives the optimiser is
// taken to stay there. Spills are not counted here; see Registers.cpp.
#include "kernel-opt/Performance/LocalMemory.h"

#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;

/// The nearest named variable from which `index` is computed.
static std::string describeIndex(const Value &index) {
  constexpr size_t mostVisited = 16;
  SmallSetVector<const Value *, 16> work;
  work.insert(&index);
  for (size_t next = 0; next < std::min(work.size(), mostVisited); ++next) {
    if (std::string name = variableName(*work[next]); !name.empty())
      return "'" + name + "'";
    if (isa<CastInst, BinaryOperator, PHINode, SelectInst>(work[next]))
      work.insert_range(cast<User>(work[next])->operand_values());
  }
  return "a value known only at run time";
}

namespace {

/// What the code does with the address of a variable.
struct AddressUses {
  const Instruction *indexed = nullptr;
  const Value *index = nullptr;
  const Instruction *escapes = nullptr;
  bool isWritten = false;
  bool isPrintfBuffer = false;
};

} // namespace

static AddressUses findUses(const Value &storage) {
  AddressUses found;
  SmallSetVector<const Value *, 16> pointers;
  pointers.insert(&storage);
  for (size_t next = 0; next < pointers.size(); ++next) {
    for (const Use &use : pointers[next]->uses()) {
      const auto *user = cast<Instruction>(use.getUser());
      if (const auto *address = dyn_cast<GetElementPtrInst>(user)) {
        const auto *variable =
            find_if(address->indices(),
                    [](const Value *index) { return !isa<Constant>(index); });
        // A read shows the cause better than the loop that filled the array.
        bool isRead = any_of(address->users(), IsaPred<LoadInst>);
        if (variable != address->idx_end() && (!found.indexed || isRead)) {
          found.indexed = user;
          found.index = *variable;
        }
      }
      if (isa<GetElementPtrInst, AddrSpaceCastInst, PHINode, SelectInst>(user))
        pointers.insert(user);
      if ((isa<StoreInst>(user) && use.getOperandNo() == 1) ||
          (isa<MemIntrinsic>(user) && use.getOperandNo() == 0))
        found.isWritten = true;
      else if (!isa<LoadInst, GetElementPtrInst, AddrSpaceCastInst,
                    IntrinsicInst>(user))
        found.escapes = user;
      if (const auto *call = dyn_cast<CallBase>(user))
        found.isPrintfBuffer |=
            call->getCalledOperand()->getName() == "vprintf";
    }
  }
  return found;
}

LocalUsage measureLocal(const Function &kernel) {
  const DataLayout &layout = kernel.getDataLayout();
  LocalUsage usage;
  auto add = [&](const Value &storage, int64_t bytes, Align alignment,
                 const AddressUses &uses) {
    usage.bytes = alignTo(usage.bytes, alignment) + bytes;
    LocalArray array{variableName(storage), bytes,
                     "is accessed in a way that registers cannot serve",
                     locationOf(kernel)};
    if (array.name.empty())
      array.name = uses.isPrintfBuffer ? "printf's arguments" : "an array";
    if (uses.indexed) {
      array.reason = "is indexed by " + describeIndex(*uses.index);
      array.location = locationOf(*uses.indexed);
    } else if (uses.escapes) {
      array.reason = isa<CallBase>(uses.escapes) ? "is passed by address"
                                                 : "has its address taken";
      array.location = locationOf(*uses.escapes);
    }
    usage.arrays.push_back(std::move(array));
  };

  // A by-value argument that the kernel writes is first copied to the stack.
  for (const Argument &argument : kernel.args())
    if (argument.hasByValAttr())
      if (AddressUses uses = findUses(argument); uses.isWritten && uses.indexed)
        add(argument, layout.getTypeAllocSize(argument.getParamByValType()),
            argument.getParamAlign().valueOrOne(), uses);

  for (const Instruction &instruction : instructions(kernel))
    if (const auto *variable = dyn_cast<AllocaInst>(&instruction))
      if (std::optional<TypeSize> bytes = variable->getAllocationSize(layout);
          bytes && !variable->use_empty())
        add(*variable, bytes->getKnownMinValue(), variable->getAlign(),
            findUses(*variable));
  usage.bytes = alignTo(usage.bytes, 8);
  return usage;
}

} // namespace kopt
