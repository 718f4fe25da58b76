// The verifier of bounds, alignment, initialisation and index overflow.
// docs/safety.md says what a verdict means.
#pragma once

#include "kernel-opt/Sync/Pipes.h"

namespace kopt {

/// As verifyKernel. `function` should come from a Normalizer that has
/// `checksLocals`, or else the faults of local variables may be missed. An
/// index may overflow if that takes a buffer of more than `mostBufferBytes`.
Verdict verifySafety(const llvm::Function &function, const Kernel &kernel,
                     const VerifyOptions &options, int64_t mostBufferBytes);

/// The same for an Ascend kernel, which has kept its DescribeTensor calls.
Verdict verifyPipeSafety(const NormalKernel &kernel,
                         const PipeOptions &options);

/// Gives a remark on an unknown verdict the safety verifier's id.
Verdict asSafetyVerdict(Verdict verdict);

/// Lets each of a kernel's two verdicts take account of the other. A proof
/// drops the assumptions that the other has proved, and takes on those of that
/// proof. One whose assumption a fault refutes becomes unknown, and gets its
/// remark.
void reconcileVerdicts(KernelReport &kernel,
                       std::vector<Diagnostic> &diagnostics);

} // namespace kopt
