// Gives each array in a local object an alloca of its own.
//
//   class Kernel { LocalTensor<float> tile; Point corners[24]; };
//
// One access to `corners[i]` keeps SROA from promoting any part of the object,
// and the lifter then cannot tell which buffer `tile` is in. An index may not
// leave its array, so the array can move out of the object.
#include "Model/Normalize/Steps.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;

namespace {

/// The ways in which the code uses one local object.
class ObjectUses {
public:
  explicit ObjectUses(AllocaInst &object) : layout(object.getDataLayout()) {
    follow(object, /*offset=*/0);
  }

  /// The instructions that name an array member, by its offset and its type.
  MapVector<std::pair<int64_t, Type *>, SmallVector<Instruction *>> arrays;
  /// Some other use may touch any byte.
  bool escapes = false;

  /// Whether these bytes are only ever reached as that one array.
  bool isOnlyAsArray(int64_t offset, Type *type) const {
    auto overlaps = [&](int64_t start, int64_t bytes) {
      return start < offset + sizeOf(type) && offset < start + bytes;
    };
    return none_of(
               accesses,
               [&](auto each) { return overlaps(each.first, each.second); }) &&
           count_if(make_first_range(arrays), [&](auto other) {
             return overlaps(other.first, sizeOf(other.second));
           }) == 1;
  }

private:
  int64_t sizeOf(Type *type) const { return layout.getTypeAllocSize(type); }

  void follow(Value &pointer, int64_t offset) {
    for (Use &use : pointer.uses()) {
      auto *user = cast<Instruction>(use.getUser());
      auto *step = dyn_cast<GetElementPtrInst>(user);
      const auto *bulk = dyn_cast<MemIntrinsic>(user);
      APInt added(layout.getIndexTypeSizeInBits(pointer.getType()), 0);
      if (step && step->accumulateConstantOffset(layout, added)) {
        if (step->getSourceElementType()->isStructTy() &&
            step->getResultElementType()->isArrayTy())
          arrays[{offset + added.getSExtValue(), step->getResultElementType()}]
              .push_back(step);
        else
          follow(*step, offset + added.getSExtValue());
      } else if (isa<LoadInst>(user) ||
                 (isa<StoreInst>(user) &&
                  use.getOperandNo() == StoreInst::getPointerOperandIndex())) {
        accesses.emplace_back(offset, sizeOf(getLoadStoreType(user)));
      } else if (bulk && bulk->getLengthInBytes()) {
        accesses.emplace_back(offset, bulk->getLengthInBytes()->getSExtValue());
      } else {
        escapes |= !user->isLifetimeStartOrEnd();
      }
    }
  }

  const DataLayout &layout;
  /// The offset and the size of each access that is not through one of
  /// `arrays`.
  SmallVector<std::pair<int64_t, int64_t>> accesses;
};

} // namespace

bool splitMemberArrays(Function &kernel) {
  bool isChanged = false;
  for (Instruction &instruction : kernel.getEntryBlock()) {
    auto *object = dyn_cast<AllocaInst>(&instruction);
    if (!object || !object->getAllocatedType()->isStructTy())
      continue;
    ObjectUses uses(*object);
    for (const auto &[member, names] : uses.arrays) {
      auto [offset, type] = member;
      if (uses.escapes || !uses.isOnlyAsArray(offset, type))
        continue;
      AllocaInst *own = IRBuilder<>(object).CreateAlloca(type);
      own->setAlignment(std::max(own->getAlign(), object->getAlign()));
      for (Instruction *name : names) {
        name->replaceAllUsesWith(own);
        name->eraseFromParent();
      }
      isChanged = true;
    }
  }
  return isChanged;
}

} // namespace kopt
