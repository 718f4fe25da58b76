// Confirms potential faults, by running the kernel's steps on concrete inputs.
//
//   if (tiles > 1) SetFlag<V_MTE2>(0);
//   WaitFlag<V_MTE2>(0);
//
// The proof says that the wait may lack a set when `tiles <= 1`. The solver
// picks a value that fits, each core's instructions are listed for it
// (Trace.h), the lists are run on the pipes with vector clocks (Executor.h),
// and the run is searched for faults (Findings.h).
//
// The proof only suggests inputs and pairs of accesses. A fault is reported
// because a run has it, so an imprecise proof costs a verdict of `unknown`, and
// not a false alarm.
#pragma once

#include "Sync/Ascend/LiftedKernel.h"

namespace kopt::pipes {

/// The faults of the first replay that goes wrong, each with a note that gives
/// the inputs. Empty if none does, which proves nothing.
std::vector<Diagnostic> confirm(LiftedKernel &lifted, ArrayRef<Step> steps,
                                ArrayRef<PotentialPipeFault> potentialFaults);

/// The same with no help from the proof: every pair of conflicting accesses is
/// compared, on sample inputs. For `--check-proofs`.
std::vector<Diagnostic> replayAllPairs(LiftedKernel &lifted,
                                       ArrayRef<Step> steps);

} // namespace kopt::pipes
