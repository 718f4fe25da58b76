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

/// Rewrites kernels in place. A function that several of them call is flattened
/// only once.
class Normalizer {
public:
  explicit Normalizer(const Preparer &preparer) : preparer(preparer) {}

  /// Inlining and unrolling stop before a function grows past this size.
  size_t mostInstructions = 200000;
  /// Keeps the reads of unwritten local variables, and the accesses beyond
  /// their ends, which promotion to registers would fold away.
  bool checksLocals = false;

  /// Afterwards loops are natural and in LCSSA form, and the only terminators
  /// are branches and returns. A failed assertion is an `llvm.assume`.
  void normalize(llvm::Function &kernel);

  /// As `normalize`, for an Ascend kernel. It also records which kinds of core
  /// run the kernel, in `coreMixAttribute`, and makes constants of the event
  /// ids that the kernel reserves.
  void normalizeAscend(llvm::Function &kernel);

  /// The first steps of `normalizeAscend`. The calls of Semantics/Pipes.h are
  /// still calls afterwards, not primitives.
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
  llvm::DenseSet<const llvm::Function *> normalized, tooLarge;
};

/// The values that steer a kernel: the integers, pointers and local variables
/// that its addresses, branches and synchronisation are computed from. The rest
/// is data, which can be modelled coarsely.
llvm::DenseSet<const llvm::Value *>
findSteeringValues(const llvm::Function &kernel);

/// Follows `address` back through offsets and casts, also those to integers.
/// Returns the variable or parameter that it comes from, or else the value at
/// which the search stops, such as a phi or a load.
const llvm::Value *objectBehind(const llvm::Value *address);

/// Rewrites the loops in which a thread waits: a spin on an mbarrier becomes a
/// blocking wait, and a volatile flag that a loop polls becomes a relaxed
/// atomic.
void recognizeWaits(llvm::Function &kernel);

/// A scalar inside a struct, an array or a vector. A scalar is its own leaf.
struct Leaf {
  unsigned offsetBytes = 0;
  unsigned bits = 0;
  llvm::Type *type = nullptr;

  unsigned bytes() const { return (bits + 7) / 8; }
};

/// In the order of their offsets.
SmallVector<Leaf, 1> leavesOf(llvm::Type *type, const llvm::DataLayout &layout);

/// Where the leaves of the member at `indices` start among those of `type`.
unsigned firstLeafOf(llvm::Type *type, ArrayRef<unsigned> indices,
                     const llvm::DataLayout &layout);

/// The shared variables of a kernel, at the addresses that the verifier gives
/// them. All `extern` arrays are one, at the end.
class SharedLayout {
public:
  /// The address `a` in the shared memory of the block of rank `r` in the
  /// cluster is `a + (r + 1) * remoteUnit`.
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
  /// Null unless `global` is a shared variable of the kernel.
  const Variable *find(const llvm::GlobalVariable &global) const;
  /// The variable that holds `address`; null in a gap between variables.
  const Variable *at(int64_t address) const;

  std::vector<Variable> variables;
};

} // namespace kopt
