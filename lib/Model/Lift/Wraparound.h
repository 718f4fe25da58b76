// Decides which of a loop's closed forms must wrap around.
//
// Closed forms are over the mathematical integers, since an index is taken not
// to overflow. But unsigned arithmetic wraps by definition, and a loop may
// count on that:
//
//   for (unsigned i = tid; i < n; i += 128)     // its own test keeps i small
//   for (unsigned bit = 1; bit; bit <<= 1)      // ends when bit wraps to 0
//   for (int k = 0; k < 9; ++k) x += 1u << 29;  // wraps for certain
//
// As 2^k, `bit` would never be 0, and the code after its loop would seem dead.
// So a value that may wrap keeps its plain form only if the loop's test bounds
// it, if it grows too slowly to wrap in an ordinary run, or if it is an index
// that the test does not read. Those are what the assumption that index
// arithmetic does not overflow covers. Any other value is reduced modulo
// 2^32, or becomes an unknown function if it has 64 bits.
#pragma once

#include "Model/Lift/KnownLaunch.h"
#include "Model/Lift/Recurrences.h"

namespace llvm {
class Loop;
class PHINode;
} // namespace llvm

namespace kopt::lift {

/// What the dry run and a first solution of the recurrences show of a loop.
struct LoopShape {
  const llvm::Loop &loop;
  Term counter;
  /// When the back edge is taken, in terms of the recurrences' probes.
  Term continues;
  /// Replaces each probe by its plain closed form.
  Substitution &closedForms;
  /// The highest iteration, if the code spells it out.
  std::optional<int64_t> countedTrips;
};

/// Whether `phi` goes into an address, other than by deciding a comparison.
bool isIndex(const llvm::PHINode &phi);

/// Whether `recurrence`, a leaf of `phi` that has its plain closed form, must
/// be solved again with `wraps` set.
bool mustWrap(const Recurrence &recurrence, const llvm::PHINode &phi,
              const LoopShape &shape, KnownLaunch &launch);

} // namespace kopt::lift
