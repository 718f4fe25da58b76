// The `require-proof` option, and its finding `proof-required`.
//
// The finding is added to a finished report and not by the verifier, so that it
// also covers what the verifier never saw: a file that could not be analysed, a
// kernel without a target, and a stored report without verdicts.
#pragma once

#include "kernel-opt/Pipeline/Options.h"
#include "kernel-opt/Report/Report.h"

namespace kopt {

/// Adds an error for each kernel or file of `report` that lacks a proof which
/// `options` require. A run without a verifier requires none.
void requireProofs(Report &report, const Options &options);

/// Removes those errors from kernels that are proved after a merge. A kernel in
/// a header may be unknown in a file that never launches it, and proved in the
/// file that does. Its `unused-kernel` remark then goes too.
void dropMetRequirements(Report &report);

} // namespace kopt
