// Two layouts: that of the scalars inside an aggregate or a vector, and that of
// the variables in shared memory.
#include "kernel-opt/Model/Normalize.h"

#include "Semantics/TensorMemory.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

namespace kopt {

using namespace llvm;

static void addLeaves(Type *type, uint64_t offsetBytes,
                      const DataLayout &layout, SmallVector<Leaf, 1> &leaves) {
  // A huge array is truncated, which bounds the work on one instruction. The
  // lifter refuses a kernel that has such a value.
  constexpr size_t mostLeaves = 1 << 16;
  if (auto *members = dyn_cast<StructType>(type)) {
    for (auto [index, member] : enumerate(members->elements()))
      addLeaves(member,
                offsetBytes +
                    layout.getStructLayout(members)->getElementOffset(index),
                layout, leaves);
  } else if (type->isArrayTy() || type->isVectorTy()) {
    Type *element = type->getContainedType(0);
    uint64_t count = type->isArrayTy()
                         ? type->getArrayNumElements()
                         : cast<FixedVectorType>(type)->getNumElements();
    uint64_t bits = type->isArrayTy() ? layout.getTypeAllocSizeInBits(element)
                                      : layout.getTypeSizeInBits(element);
    for (uint64_t index = 0;
         index < std::min(count, mostLeaves - leaves.size()); ++index)
      addLeaves(element, offsetBytes + index * bits / 8, layout, leaves);
  } else if (type->isSized()) {
    leaves.push_back({static_cast<unsigned>(offsetBytes),
                      static_cast<unsigned>(layout.getTypeSizeInBits(type)),
                      type});
  }
}

SmallVector<Leaf, 1> leavesOf(Type *type, const DataLayout &layout) {
  SmallVector<Leaf, 1> leaves;
  addLeaves(type, /*offsetBytes=*/0, layout, leaves);
  return leaves;
}

unsigned firstLeafOf(Type *type, ArrayRef<unsigned> indices,
                     const DataLayout &layout) {
  unsigned first = 0;
  for (unsigned index : indices) {
    if (type->isArrayTy())
      first += index * leavesOf(type->getArrayElementType(), layout).size();
    else
      for (Type *member : type->subtypes().take_front(index))
        first += leavesOf(member, layout).size();
    type = type->getContainedType(type->isArrayTy() ? 0 : index);
  }
  return first;
}

/// An `extern __shared__` array, whose size the launch gives.
static bool isDynamic(const GlobalVariable &global) {
  return !global.getValueType()->isSized() ||
         global.getDataLayout().getTypeAllocSize(global.getValueType()) == 0;
}

SharedLayout::SharedLayout(const Function &kernel) {
  // The largest swizzle of a tensor map repeats after this many bytes.
  constexpr int64_t windowAlignment = 1024;
  // With a gap after each variable, an access that runs a little past its end
  // is not taken for an access to the next.
  constexpr int64_t gapBytes = 128;
  SetVector<const Constant *> constants;
  for (const Instruction &instruction : instructions(kernel))
    for (const Value *operand : instruction.operand_values())
      if (isa<GlobalVariable, ConstantExpr, ConstantAggregate>(operand))
        constants.insert(cast<Constant>(operand));
  const GlobalVariable *dynamic = nullptr;
  // ptxas aligns dynamic shared memory as it is declared, and at least thus.
  int64_t dynamicAlignment = 16;
  int64_t end = windowAlignment, staticBytes = 0;
  auto add = [&](const GlobalVariable &global, std::optional<int64_t> bytes,
                 int64_t alignment) {
    std::string name = variableName(global);
    // MLIR names the buffers of a gpu.func after the function.
    if (StringRef(name).starts_with("__wg_"))
      name = "workgroup#" + StringRef(name).rsplit('_').second.str();
    end = alignTo(end, alignment);
    variables.push_back({&global, name, end, bytes, alignment});
    end += std::min(bytes.value_or(0), remoteUnit) + gapBytes;
  };
  for (size_t next = 0; next < constants.size(); ++next) {
    const auto *global = dyn_cast<GlobalVariable>(constants[next]);
    if (!global) {
      for (const Value *operand : constants[next]->operand_values())
        if (!isa<Function>(operand))
          constants.insert(cast<Constant>(operand));
    } else if (spaceOfAddressSpace(global->getAddressSpace()) !=
               Space::Shared) {
      continue;
    } else if (isDynamic(*global)) {
      dynamic = dynamic ? dynamic : global;
      dynamicAlignment = std::max<int64_t>(
          dynamicAlignment, global->getAlign().valueOrOne().value());
    } else {
      const DataLayout &layout = kernel.getDataLayout();
      add(*global, layout.getTypeAllocSize(global->getValueType()),
          layout.getPreferredAlign(global).value());
      if (global->getName() == tensorMemoryName)
        continue;
      staticBytes = alignTo(staticBytes, global->getAlign().valueOrOne()) +
                    std::min(variables.back().bytes.value_or(0), remoteUnit);
    }
  }
  if (!dynamic)
    return;
  // On the device it follows the static variables with no gaps, and its address
  // here has the same low bits.
  end = alignTo(end, windowAlignment) +
        alignTo(staticBytes, dynamicAlignment) % windowAlignment;
  add(*dynamic, std::nullopt,
      staticBytes > 0 ? dynamicAlignment
                      : std::max(dynamicAlignment, windowAlignment));
}

const SharedLayout::Variable *
SharedLayout::find(const GlobalVariable &global) const {
  for (const Variable &variable : variables)
    if (variable.global == &global ||
        (!variable.bytes && isDynamic(global) &&
         spaceOfAddressSpace(global.getAddressSpace()) == Space::Shared))
      return &variable;
  return nullptr;
}

const SharedLayout::Variable *SharedLayout::at(int64_t address) const {
  for (const Variable &variable : variables)
    if (address >= variable.address &&
        address - variable.address < variable.bytes.value_or(remoteUnit))
      return &variable;
  return nullptr;
}

} // namespace kopt
