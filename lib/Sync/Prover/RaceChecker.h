// Proves that no two accesses race, for two symbolic threads.
//
//   tile[t] = in[t];
//   out[t] = tile[63 - t];
//
// For each pair of accesses to one object, of which one writes, it asks the
// solver whether both can run, in different threads, on overlapping bytes, with
// nothing to order them. Here `t == 63 - t'` satisfies that, so the pair
// becomes a potential fault. Guards and offsets are exact and the order is
// under-approximated, so a refuted question means that the pair cannot race.
//
// Accesses are asked about in families (AccessFamilies.h), which are halved
// only where they may race.
#pragma once

#include "Sync/Prover/BarrierOrder.h"
#include "Sync/Prover/Settled.h"

namespace kopt {

struct RaceOptions {
  /// As in VerifyOptions.
  bool ordersAtomics = false;
  /// The caller lists every potential race, and needs no reason for any.
  bool listsAll = false;
  /// The list has races between blocks that no repair could order.
  bool listsOtherBlocks = false;
  /// Only the arrays that are in global memory, or only the others.
  std::optional<bool> isGlobal;
};

/// How the pairs of families that conflict were proved free of races.
struct RaceCounts {
  int64_t separatedByBarriers = 0, refutedBySolver = 0;
};

/// Checks every pair of accesses, except those that another engine has settled.
RaceCounts checkRaces(Prover &prover, const BarrierOrder &barriers,
                      const RaceOptions &options, const Settled &settled,
                      PotentialFaultSink sink);

/// Roughly how many questions checkRaces would ask about shared memory.
size_t countSharedPairs(Prover &prover, const BarrierOrder &barriers,
                        const RaceOptions &options);

} // namespace kopt
