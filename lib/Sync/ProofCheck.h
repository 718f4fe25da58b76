// A second opinion on a proof, for `--check-proofs`.
//
// A replay confirms every fault, but nothing in a normal run confirms a proof.
// If the lifter gave
//
//   for (unsigned char i = 1; i != 0; ++i) ...
//   tile[0] = t;
//
// a loop that never ends, the store would be missing from the model, and every
// prover would agree that it has no race. The replay interpreter shares no
// arithmetic with the lifter, so running it on a proved kernel tests the proof.
// Three things count as a disagreement:
//
//  - A replay shows a fault, with the host's values or with sampled ones.
//  - A replay makes an access for which the model has no event.
//  - Where both the race prover and the induction apply, one of them raises a
//    potential fault that a replay confirms.
//
// Each run must satisfy the proof's assumptions. It is a test, so finding
// nothing does not make the proof right.
#pragma once

#include "Sync/LaunchVerifier.h"
#include "kernel-opt/Model/SyncModel.h"

namespace kopt {

/// An `internal-error` if `model` has a fault although it was proved under
/// `assumptions`.
std::optional<Diagnostic>
findDisagreement(SyncModel &model, const Kernel &kernel, const Arch &arch,
                 const std::set<std::string> &assumptions, Budget &budget);

/// The same for a launch that `verdict` proves. It lifts the kernel afresh, and
/// has a budget of its own, so it changes no verdict that it agrees with.
std::optional<Diagnostic> checkProof(const llvm::Function &function,
                                     const Kernel &kernel, const Launch &launch,
                                     const LaunchVerdict &verdict,
                                     const VerifyOptions &options);

} // namespace kopt
