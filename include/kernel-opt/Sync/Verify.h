// The synchronisation verifier. docs/sync.md says what a verdict means.
#pragma once

#include "kernel-opt/Model/Kernel.h"
#include "kernel-opt/Symbolic/Solver.h"

#include <set>

namespace kopt {

class Inspection;
class LaunchChecker;

/// How reports spell the verdicts. To test for one, use SyncReport::kind.
inline constexpr StringRef provedVerdict = "proved", faultVerdict = "fault",
                           unknownVerdict = "unknown";

/// A kernel whose function has been through the Normalizer.
struct NormalKernel {
  /// Null if there is no such kernel.
  const llvm::Function *function = nullptr;
  Kernel kernel;
};

struct VerifyOptions {
  const Arch &arch;
  /// The facts that the user gave with `--assume`.
  ArrayRef<Expr> assumptions;
  int64_t budgetSteps = Budget::defaultSteps;
  /// Another kernel of the module, for a launch that may overlap it.
  std::function<NormalKernel(StringRef symbol)> findKernel;

  /// Processor time that already counts towards the budget's deadline.
  std::chrono::milliseconds timeUsed{};

  // The rest of these are set by the search for repairs.
  /// Pointer arguments may alias, pitches may be small, and the launch is only
  /// what is known of it.
  bool isStrict = false;
  /// Two atomics count as conflicting. They never race, but a barrier that
  /// fixes their order is not redundant.
  bool ordersAtomics = false;
  /// The steps that a whole search may take. By default it has no limit.
  int64_t searchSteps = INT64_MAX;
  /// A listing of potential faults stops at the first whose key is not here.
  const std::set<std::string> *tolerated = nullptr;

  /// For `--print-model` and `--stats`; null if neither is given.
  Inspection *inspection = nullptr;
  /// As the options `check-proofs` and `pedantic`.
  bool checksProofs = false, isPedantic = false;
  // These too are set by the search for repairs.
  /// The global arrays whose races need not be looked for.
  std::set<std::string> raceFreeArrays;
  /// A listing has the races between blocks, even if nothing could order them.
  bool listsRacesBetweenBlocks = false;

  /// A race that needs particular arguments or data is replayed too, for a
  /// `possible-race`.
  bool showsPossibleRaces = false;
  /// If only global memory is in doubt, the rest gets a verdict of its own.
  bool judgesSharedMemory = false;
  /// Races in global memory are not looked for.
  bool skipsGlobalRaces = false;
  /// Nothing will show the verdict, so the budget goes where faults are likely.
  bool seeksOnlyFaults = false;
  /// If it is set, the steps that the verifier takes are added to it.
  int64_t *stepsTaken = nullptr;
  /// If it is set, steps beyond the budget that replays may take off it.
  int64_t *replayReserve = nullptr;
  /// If it is set, it verifies each launch, and synchronisation is not checked.
  const LaunchChecker *checker = nullptr;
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
