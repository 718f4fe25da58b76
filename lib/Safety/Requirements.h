// What a proof asks of a launch whose buffers or sizes are not known. Each
// requirement becomes one of its assumptions.
#pragma once

#include "Safety/Witnesses.h"

namespace kopt {

class Requirements {
public:
  explicit Requirements(Prover &prover) : prover(prover) {}

  /// The object of `access` must have `bytes`, which no thread's values vary.
  void needBytes(const Event &access, Term bytes);
  void needAlignment(const MemoryObject &object, int64_t alignment);
  /// The host gives the object of `access` a size that is not constant.
  void noteSize(const Event &access, Term bytes);

  /// The sizes of the global buffers, where they are not constant.
  ArrayRef<Witnesses::Demand> demands() const { return sizes; }
  /// Records the assumptions in the model.
  void list();

private:
  Prover &prover;
  /// None of an object's extents is plainly below another.
  llvm::MapVector<const MemoryObject *, Terms> extents;
  llvm::MapVector<const MemoryObject *, int64_t> alignments;
  SmallVector<Witnesses::Demand> sizes;
};

/// Takes the open arguments that go into indices not to be negative, unless the
/// kernel or the host provides for that, and an open grid not to be huge.
void assumeOrdinarySizes(Prover &prover);

} // namespace kopt
