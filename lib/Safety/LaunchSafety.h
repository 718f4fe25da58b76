// Verifies the accesses of one launch.
//
// Each access, each index that must fit its type and each use of a local
// variable is a question about one thread (Question.h). The solver refutes it,
// or a replay shows it, or the verdict is unknown. Shared and local memory come
// first, so that a hard question about global memory cannot starve them.
#pragma once

#include "Sync/LaunchVerifier.h"

namespace kopt {

class SafetyChecker : public LaunchChecker {
public:
  explicit SafetyChecker(int64_t mostBufferBytes)
      : mostBufferBytes(mostBufferBytes) {}

  /// With `options.skipsGlobalRaces`, global memory and overflow are left out.
  LaunchVerdict verify(const llvm::Function &function, const Kernel &kernel,
                       const Launch &launch, const VerifyOptions &options,
                       Effort effort, Budget &budget) const override;

private:
  int64_t mostBufferBytes;
  /// A kernel has one warning, so later launches need not look for another.
  mutable bool hasWarning = false;
  /// The launches of a known block that are not proved.
  mutable unsigned doubtCount = 0;
};

} // namespace kopt
