// What a prover hands on when it cannot prove something. The provers
// over-approximate, so it is reported as a fault only if a replay confirms it.
#pragma once

#include "Sync/Prover/SymbolicThread.h"

namespace kopt {

struct PotentialFault {
  enum class Kind {
    /// `first` and `second` may touch the same bytes with no order between
    /// them.
    Race,
    /// Some of the threads that the barrier `first` needs may not reach it.
    Divergence,
    /// The mask of the warp operation `first` may not match its lanes.
    Mask,
    /// Something near `first` may go wrong, and any fault that a replay shows
    /// confirms it.
    Execution,
    /// The loop that polls with `first` may wait for ever.
    EndlessWait,
  };

  Kind kind = Kind::Race;
  const Event *first = nullptr, *second = nullptr;
  /// When it goes wrong. Null if no replay should be tried.
  Term condition;
  /// Of a race: the distance between the two addresses, as a hint for the
  /// solver.
  Terms differences;
  /// The thread of `second`; that of `first` has the model's own variables.
  const SymbolicThread *other = nullptr;
  /// The words of the `unknown` verdict, if no replay confirms it.
  std::string reason, remedy;
  /// It may happen only for unusual arguments, so a replay with the solver's
  /// own values would not show that real launches have it.
  bool needsUsualSizes = false;
  /// Some arguments or grids avoid it, so it is at most a `possible-race`.
  bool needsCertainArguments = false;
};

/// Takes a potential fault, and returns whether to look for more.
using PotentialFaultSink = llvm::function_ref<bool(const PotentialFault &)>;

} // namespace kopt
