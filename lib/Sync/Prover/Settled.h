// What a run of the model has proved, so that the race prover need not.
#pragma once

#include "kernel-opt/Model/SyncModel.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/DenseSet.h"

namespace kopt {

struct Settled {
  /// By position, the accesses that have no race with each other. It may be
  /// empty.
  llvm::BitVector accesses;
  /// The positions of further pairs, the lower first. They have no race within
  /// a block, nor within a cluster if one of the two is remote.
  llvm::DenseSet<std::pair<unsigned, unsigned>> pairs;

  bool hasPair(const Event &a, const Event &b) const {
    return pairs.contains(
        {std::min(a.position, b.position), std::max(a.position, b.position)});
  }
};

} // namespace kopt
