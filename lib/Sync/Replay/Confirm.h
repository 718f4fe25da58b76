// Turns a potential fault into a reported one, by making it happen.
//
// The provers over-approximate, so a pair of accesses that they cannot separate
// need not race. For
//
//   tile[t] = in[t];
//   out[t] = tile[63 - t];
//
// the solver suggests threads 0 and 63 of a block of 64 (Scenario.h). The
// interpreter runs the kernel's IR for that launch (ReplayInterpreter.h), and
// the HappensBeforeMachine finds that nothing orders the write of `tile[63]`
// and its read. Only then is the race reported (Describe.h).
//
// A report is sound because it is of an execution that was observed, in a
// launch that satisfies all known facts. The one thing made up is the contents
// of memory, so a fault that may depend on them must show with several
// different contents (InputDependence.h). A fault that does not show proves
// nothing, and the verdict is then `unknown`.
#pragma once

#include "Sync/Prover/Prover.h"
#include "Sync/Replay/Witness.h"

namespace kopt {

/// Nothing unless a replay shows the fault. With `isThorough`, a race that the
/// smallest arguments do not show is also tried with larger ones. Without
/// `allowsPossible`, the witness is certain.
std::optional<Witness> confirm(Prover &prover, const PotentialFault &fault,
                               bool isThorough, bool allowsPossible = false);

/// Whether the kernel may be meant for this launch: a replay stays within its
/// shared arrays, and reads no shared memory that it never writes.
bool isPlausibleLaunch(Prover &prover);

} // namespace kopt
