// Runs the engines on one launch, the cheapest first.
#pragma once

#include "kernel-opt/Sync/Verify.h"

#include <set>

namespace kopt {

struct Uncertainty {
  std::string reason, remedy;
  Location location;
};

Verdict toVerdict(const Kernel &kernel, const Uncertainty &unknown);

struct LaunchVerdict {
  std::vector<Diagnostic> faults;
  std::optional<Uncertainty> unknown;
  std::set<std::string> assumptions;
  /// The facts about the launch cannot all hold.
  bool isImpossible = false;
  /// A run of it stays within its shared arrays, and reads what it writes.
  bool isPlausible = true;

  /// Of an open launch: the sizes for which it is proved, if it is not for all.
  std::vector<Launch> rightLaunches;
  /// Of a survey: a name for each doubt, and whether the list is complete.
  std::set<std::string> doubts;
  bool isSurveyed = false;

  bool isProved() const { return faults.empty() && !unknown && !isImpossible; }
};

enum class Effort {
  /// Stops at the first doubt.
  Prove,
  /// Replays doubts too.
  Decide,
  /// Also says whether the launch is plausible.
  Explore,
  /// Lists every doubt, and replays none.
  Survey,
};

/// The metadata by which a survey tells an instruction in any copy of a kernel.
inline constexpr StringRef identityMetadata = "kopt.identity";

/// The kernel's launches that can start, without repeats.
std::vector<Launch> distinctLaunches(const Kernel &kernel, const Arch &arch);

LaunchVerdict verifyLaunch(const llvm::Function &function, const Kernel &kernel,
                           const Launch &launch, const VerifyOptions &options,
                           Effort effort, Budget &budget);

class Prover;
/// Adds to `verdict` what the kernel does too early after the one before it.
void checkGridDependency(Prover &prover, const Launch &launch,
                         const VerifyOptions &options, LaunchVerdict &verdict);

/// For a launch whose block is not constant: finds the sizes that are right.
LaunchVerdict verifyOpenLaunch(const llvm::Function &function,
                               const Kernel &kernel, const Launch &launch,
                               const VerifyOptions &options, Budget &budget);

} // namespace kopt
