// The concrete launch that a replay runs, and the search for one.
//
// A potential fault holds a condition on the launch and on two threads. For
//
//   if (t < n) tile[t] = in[t];
//   out[t] = tile[63 - t];
//
// it is `t < n && t == 63 - t'`. The search fixes the block size, the
// arguments, the grid and the block ids in turn, each at a preferred or else a
// small value that keeps the condition satisfiable, and then takes the thread
// ids from the solver. Those may be spurious, but they only choose what to
// replay: a poor scenario shows no fault, and so never gives a false report.
#pragma once

#include "kernel-opt/Model/SyncModel.h"

namespace kopt {

class Prover;
struct PotentialFault;

/// A launch in which everything is fixed but the contents of memory. Threads
/// are numbered as the HappensBeforeMachine does: block by block, in the order
/// of `blocks`.
struct Scenario {
  Dim3 block, grid;
  /// The ids of the blocks to run. Those of a cluster are consecutive.
  std::vector<Dim3> blocks;
  /// A value for each of SyncModel::inputs.
  std::vector<int64_t> inputs;
  /// The two threads of a potential race, which run before the others.
  SmallVector<unsigned, 2> threads;

  /// `threadIdx` and `blockIdx`.
  Dim3 threadIdOf(unsigned thread) const;
  const Dim3 &blockIdOf(unsigned thread) const {
    return blocks[thread / block.count()];
  }
};

/// Adds all blocks of the cluster that holds `block`, unless they are there.
void addCluster(Scenario &scenario, Dim3 block, const Dim3 &cluster);

/// A launch that satisfies the known facts, and in which `fault.condition` may
/// hold. Each integer argument is `preferredArgument` where that is possible.
/// Nothing if the solver finds no values.
std::optional<Scenario> findScenario(Prover &prover,
                                     const PotentialFault &fault,
                                     int64_t preferredArgument = 1);

} // namespace kopt
