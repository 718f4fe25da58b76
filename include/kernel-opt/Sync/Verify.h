// The synchronisation verifier. docs/sync.md says what a verdict means.
#pragma once

#include "kernel-opt/Model/Kernel.h"
#include "kernel-opt/Symbolic/Solver.h"

#include <set>

namespace kopt {

inline constexpr StringRef provedVerdict = "proved", faultVerdict = "fault",
                           unknownVerdict = "unknown";

struct NormalKernel {
  /// Null if there is no such kernel.
  const llvm::Function *function = nullptr;
  Kernel kernel;
};

struct VerifyOptions {
  const Arch &arch;
  /// The user's.
  ArrayRef<Expr> assumptions;
  int64_t budgetSteps = Budget::defaultSteps;
  /// Another kernel of the module, for a launch that may overlap it.
  std::function<NormalKernel(StringRef symbol)> findKernel;

  /// What normalising the kernel took, which counts towards its deadline.
  std::chrono::milliseconds timeUsed{};

  // For judging repairs.
  /// Takes no standing assumption about pointers, pitches or the launch.
  bool isStrict = false;
  /// The order of two atomics matters, though they never race.
  bool ordersAtomics = false;
  /// The steps that a whole search may take. By default it has no limit.
  int64_t searchSteps = INT64_MAX;
  /// A survey stops at the first doubt that is not among these.
  const std::set<std::string> *tolerated = nullptr;
};

struct Verdict {
  SyncReport report;
  /// The faults, or else a remark on why the verdict is unknown.
  std::vector<Diagnostic> diagnostics;
};

/// `function` is the kernel, normalised, and `kernel` has at least one launch.
Verdict verifyKernel(const llvm::Function &function, const Kernel &kernel,
                     const VerifyOptions &options);

/// The verdict on a kernel that cannot be checked at all.
Verdict unverifiable(const Kernel &kernel, const std::string &reason);

} // namespace kopt
