// Verifies one launch of a kernel: lifts it, and runs the engines on the model,
// the cheapest first. A new check of CUDA kernels is called from here.
#pragma once

#include "kernel-opt/Sync/Verify.h"

#include <set>

namespace kopt {

/// Why a verdict is `unknown`, and what would settle it.
struct Uncertainty {
  std::string reason, remedy;
  Location location;
  /// A fault that a replay shows for some values that the code leaves open.
  std::optional<Diagnostic> possibleFault;
  /// Nothing was in doubt until the races in global memory were looked for.
  bool isAboutGlobalMemory = false;
};

/// Says whether it was the steps or the deadline that ended `budget`.
Uncertainty describeSpent(const Budget &budget);

Verdict toVerdict(const Kernel &kernel, const Uncertainty &unknown);

struct LaunchVerdict {
  std::vector<Diagnostic> faults;
  std::optional<Uncertainty> unknown;
  std::set<std::string> assumptions;
  /// The facts about the launch cannot all hold, so it never happens.
  bool isImpossible = false;
  /// With Effort::Explore: a replay stays within the shared arrays and reads
  /// only what it has written, so the author may have meant this block size.
  bool isPlausible = true;

  /// If the block's size is open and the proof holds only for some sizes, the
  /// launches with those sizes.
  std::vector<Launch> provedLaunches;
  /// With Effort::List: the key of each potential fault (Repair/FaultKeys.h),
  /// and whether those are all of them.
  std::set<std::string> faultKeys;
  bool hasAllKeys = false;
  /// With Effort::List: the names of the global arrays that are in no race.
  std::set<std::string> raceFreeArrays;
  /// Remarks on the formal faults that a proof lists among its assumptions.
  std::vector<Diagnostic> formalFaults;

  bool isProved() const { return faults.empty() && !unknown && !isImpossible; }
};

enum class Effort {
  /// Stops at the first potential fault.
  Prove,
  /// Replays potential faults, to tell a fault from `unknown`.
  Decide,
  /// As Decide, and also says whether the launch is plausible.
  Explore,
  /// Lists every potential fault and replays none, for the repair search.
  List,
};

struct SyncModel;

/// Whether the kernel orders threads in ways that only a run can follow:
/// mbarriers, named or cluster barriers, or asynchronous use of shared memory.
bool isPipeline(const SyncModel &model);

/// The kernel's launches that can start, without repeats. With `keepsSizes`,
/// two that differ only in the sizes of their memory are no repeats.
std::vector<Launch> distinctLaunches(const Kernel &kernel, const Arch &arch,
                                     bool keepsSizes = false);

/// Another verifier of one launch, which shares the choice of launches and
/// block sizes, and the way that their verdicts add up.
class LaunchChecker {
public:
  virtual ~LaunchChecker() = default;
  virtual LaunchVerdict verify(const llvm::Function &function,
                               const Kernel &kernel, const Launch &launch,
                               const VerifyOptions &options, Effort effort,
                               Budget &budget) const = 0;
};

inline std::string withArticle(const std::string &id) {
  return (StringRef("aeiou").contains(id[0]) ? "an " : "a ") + id;
}

/// The id of the warning for a fault that needs particular values; empty if it
/// has none.
StringRef possibleIdOf(StringRef id);

LaunchVerdict verifyLaunch(const llvm::Function &function, const Kernel &kernel,
                           const Launch &launch, const VerifyOptions &options,
                           Effort effort, Budget &budget);

/// For a launch whose block's size is not a constant. BlockSizes.cpp says which
/// sizes it tries.
LaunchVerdict verifyOpenLaunch(const llvm::Function &function,
                               const Kernel &kernel, const Launch &launch,
                               const VerifyOptions &options, Budget &budget);

} // namespace kopt
