// The `proof-regression` finding: a kernel that the baseline proves is proved
// no longer. Deleting a barrier can turn `proved` into `unknown`, which is no
// fault and would otherwise pass.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

inline constexpr StringRef proofRegressionId = "proof-regression";
inline constexpr StringRef notComparedId = "not-compared";
inline constexpr StringRef proofRequiredId = "proof-required";
inline constexpr StringRef unusedKernelId = "unused-kernel";

/// Whether nothing can launch `kernel`, so that it needs no proof: the front
/// end has found it unused, and no merged file has added a launch.
bool isUnused(const KernelReport &kernel, const Report &report);

/// Whether the safety verifier has run for `report`.
bool hasSafetyVerdicts(const Report &report);

/// The release that wrote a stored report.
std::string releaseOf(const Report &stored);

/// Notes on why `kernel` is not proved, and what would settle it. A build does
/// not print the verifier's own remark.
std::vector<Note> explainMissingProof(const KernelReport &kernel);

/// A finding for each kernel that `baseline` proves, and that `report` verifies
/// without a proof or could not analyse. A warning where the two kernels may be
/// one, but their template arguments differ.
std::vector<Diagnostic> findLostProofs(const Report &report,
                                       const Report &baseline);

} // namespace kopt
