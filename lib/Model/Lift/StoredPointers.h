// Which objects a pointer may lead to, if the kernel loads it from memory that
// it also writes.
//
//   __shared__ int a[64], b[64], *buffers[2];
//   if (t < 2) buffers[t] = t ? b : a;
//   __syncthreads();
//   buffers[k % 2][t] = t;  // writes a[t] or b[t]
//
// Shared memory starts with no valid pointer in it, so a loaded pointer is one
// that the kernel stores in those bytes, at any time. A write that the lifter
// reaches later may add to the answer, and the kernel is then lifted again.
// Answers only grow, and soon become "unknown", so that ends.
#pragma once

#include "Model/Lift/PointerResolver.h"
#include "llvm/ADT/SetVector.h"

namespace kopt::lift {

class StoredPointers {
public:
  struct Targets {
    /// Some write may overlap the pointer's bytes.
    bool isWritten = false;
    /// One of those is not a store of a pointer into one of `objects`.
    bool isUnknown = false;
    llvm::SmallSetVector<const MemoryObject *, 2> objects;
    /// Some pointer is not to the start of its object.
    bool hasOffset = false;

    bool operator==(const Targets &) const = default;
  };

  StoredPointers(const SyncModel &model, PointerResolver &pointers)
      : model(model), pointers(pointers) {}

  /// `value` is null unless the write is a plain store of one scalar.
  void noteWrite(const Place &place, Term bytes, Term value);

  /// For the pointer `leaf` that `load` reads at `place`, as far as is known.
  Targets targetsOf(const llvm::Instruction &load, const Leaf &leaf,
                    const Place &place);

  /// Ends a pass over the kernel. Returns whether an answer was incomplete.
  bool finishPass();

private:
  struct Write {
    Interval offsets;
    Term offset, bytes, value;
  };
  struct Read {
    const MemoryObject *object;
    Interval offsets;
    Term offset;
    unsigned bytes;
    Targets *targets;
  };
  static Term valueSeen(const Write &write, const Read &read);
  void addWritesTo(const Read &read);

  const SyncModel &model;
  PointerResolver &pointers;
  /// Of the current pass.
  llvm::DenseMap<const MemoryObject *, std::vector<Write>> writes;
  std::vector<Read> reads;
  bool writesAnywhere = false;
  /// By load, offset of the leaf, and object. These outlast a pass.
  std::map<
      std::tuple<const llvm::Instruction *, unsigned, const MemoryObject *>,
      Targets>
      answers;
};

} // namespace kopt::lift
