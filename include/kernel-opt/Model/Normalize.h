// The form in which a kernel's synchronisation is checked: one function of
// plain instructions and primitives. No step may add, move or merge an access,
// as an optimiser does on the assumption that there are no races.
#pragma once

#include "kernel-opt/Model/Prepare.h"
#include "kernel-opt/Semantics/Operation.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

namespace llvm {
class DataLayout;
class GlobalVariable;
class Type;
class Value;
} // namespace llvm

namespace kopt {

/// Rewrites kernels in place, and the functions that they call once for all.
class Normalizer {
public:
  explicit Normalizer(const Preparer &preparer) : preparer(preparer) {}

  /// Afterwards loops are natural and in LCSSA form, and the only terminators
  /// are branches and returns. A failed assertion is an `llvm.assume`.
  void normalize(llvm::Function &kernel);

  /// As `normalize`, for an Ascend kernel. It also settles which cores run it,
  /// in `coreMixAttribute`, and which ids the kernel reserves.
  void normalizeAscend(llvm::Function &kernel);

  /// The first steps of that, which leave the calls of Semantics/Pipes.h.
  void flattenAscend(llvm::Function &kernel);

  /// The first steps of `normalize`: inlines calls and promotes local
  /// variables.
  void flatten(llvm::Function &function);

private:
  void cleanUp(llvm::Function &function) const;
  bool unrollOverLocals(llvm::Function &kernel) const;

  const Preparer &preparer;
  /// False while a function's callees are being flattened.
  llvm::DenseMap<const llvm::Function *, bool> isFlat;
  llvm::DenseSet<const llvm::Function *> normalized;
};

/// The integers, pointers and local variables that addresses, branches and
/// synchronisation are computed from.
llvm::DenseSet<const llvm::Value *>
findSteeringValues(const llvm::Function &kernel);

/// The variable or parameter that an address is computed from, if just one.
const llvm::Value *objectBehind(const llvm::Value *address);

/// Gives the idioms of waiting their meaning: a spin on an mbarrier blocks, and
/// a volatile flag that a loop polls is a relaxed atomic.
void recognizeWaits(llvm::Function &kernel);

/// A scalar inside a value.
struct Leaf {
  unsigned offsetBytes = 0;
  unsigned bits = 0;
  llvm::Type *type = nullptr;

  unsigned bytes() const { return (bits + 7) / 8; }
};

SmallVector<Leaf, 1> leavesOf(llvm::Type *type, const llvm::DataLayout &layout);

/// Where the leaves of the member at `indices` start among those of `type`.
unsigned firstLeafOf(llvm::Type *type, ArrayRef<unsigned> indices,
                     const llvm::DataLayout &layout);

/// The shared variables of a kernel, at the addresses that the verifier gives
/// them. All `extern` arrays are one, at the end.
class SharedLayout {
public:
  /// Addresses in another block's shared memory add this, times its rank plus
  /// one.
  static constexpr int64_t remoteUnit = 1 << 24;

  struct Variable {
    const llvm::GlobalVariable *global = nullptr;
    std::string name;
    int64_t address = 0;
    /// Absent for dynamic shared memory.
    std::optional<int64_t> bytes;
    int64_t alignment = 1;
  };

  explicit SharedLayout(const llvm::Function &kernel);
  const Variable *find(const llvm::GlobalVariable &global) const;
  /// Null in a gap between variables.
  const Variable *at(int64_t address) const;

  std::vector<Variable> variables;
};

} // namespace kopt
