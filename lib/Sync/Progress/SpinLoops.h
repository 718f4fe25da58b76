// Finds the loops that only another thread's write can end.
//
//   while (atomicAdd(&ready, 0) == 0) {}        // a spin loop
//   while (atomicCAS(&lock, 0, 1) != 0) {}      // and so is this
//   while ((i = atomicAdd(&next, 1)) < n) {}    // ends by itself
//
// A loop spins if its exit test changes only with the values that it reads from
// fixed addresses, and it does not move those values on. A loop with a timeout
// does not, nor does one that retries a compare-and-swap with the value that it
// has just seen.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

/// Who is meant to set what a loop polls.
enum class Setter : uint8_t {
  Launch,
  /// Another kernel or the host.
  Outside,
  /// Either the outside, or a block that the grid lacks by mistake.
  Unclear,
};

/// A read on which a spin loop's exit test depends.
struct Poll {
  const Event *read = nullptr;
  /// A variable for the value at its address.
  Term value;
  /// The writes that may change those bytes.
  SmallVector<const Event *> writes;
  Setter setter = Setter::Launch;
};

struct SpinLoop {
  const LoopModel *loop = nullptr;
  SmallVector<Poll, 1> polls;
  /// The condition under which the loop goes on, in the polls' values.
  Term stays;
  /// Another kernel or the host can end it alone, through global memory that
  /// the kernel has no code to set. If they cannot, `stays` is the condition
  /// that it goes on whatever they write.
  bool isEndedFromOutside = false;
};

/// In program order. A loop that polls and is not among them is assumed to end,
/// which this records in the model.
std::vector<SpinLoop> findSpinLoops(Prover &prover);

/// The condition that `write` runs, and touches a byte that `read` does in the
/// model's own thread.
Term writesBytesOf(const Prover &prover, const EventInstance &write,
                   const Event &read);

/// A new thread that may be any of the launch, in any iteration.
inline const SymbolicThread &addAnyThread(Prover &prover) {
  return prover.addThread(prover.self, Prover::NewThread | Prover::NewBlock |
                                           Prover::NewCounters);
}

} // namespace kopt
