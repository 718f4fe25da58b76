// Chooses synchronisation to add or to drop, with the verifier as the judge. A
// front end marks the places that it can edit, and spells the plan.
#pragma once

#include "kernel-opt/Sync/Verify.h"

#include <map>

namespace kopt {

/// The synchronisation at one site. Its parts run in the order of these fields.
struct SyncAction {
  enum class Level : uint8_t { None, Warp, Block, Cluster, Grid };
  /// The value of `copyWait` for a commit followed by a wait for every group.
  static constexpr int allCopies = -1;

  bool waitsForGrid = false;
  /// The `cp.async` groups that may stay in flight.
  std::optional<int> copyWait;
  /// A `cp.async.bulk.wait_group 0`, and a `wgmma.wait_group 0`.
  bool waitsForBulk = false, waitsForProducts = false;
  bool fencesProxy = false, fences = false;
  Level barrier = Level::None;

  auto operator<=>(const SyncAction &) const = default;
  /// Such as "a block barrier", one for each part.
  Strings describe() const;
};

/// By the number of the site.
using SyncPlan = std::map<unsigned, SyncAction>;

/// A place between two statements. In a kernel it is a Primitive::Site.
struct SyncSite {
  /// Its barrier would be a `gpu.barrier`.
  bool needsEveryThread = false;
  /// It is a statement of the kernel's own body, under no branch or loop.
  bool isOutermost = false;
};

struct RepairResult {
  SyncPlan plan;
  /// By position in the input: the kernels that no synchronisation can mend,
  /// and those in which the plan orders accesses that may not need it.
  std::vector<size_t> unrepairable, conservative;
  bool isOverBudget = false;
};

/// A plan with which the kernels have no fault that synchronisation can remove,
/// and from which nothing can be dropped or weakened. Kernels that share a site
/// share what is put there. The result is empty if the search outruns its
/// budget.
RepairResult planInsertions(ArrayRef<NormalKernel> kernels,
                            ArrayRef<SyncSite> sites,
                            const VerifyOptions &options);

/// What is left of `existing` once the barriers that order nothing are dropped
/// or weakened. Unless `trustsAssumptions`, pointers may alias and a launch is
/// only what is known of it.
SyncPlan planRemovals(ArrayRef<NormalKernel> kernels, ArrayRef<SyncSite> sites,
                      SyncPlan existing, const VerifyOptions &options,
                      bool trustsAssumptions);

bool hasFault(const NormalKernel &kernel, ArrayRef<SyncSite> sites,
              const SyncPlan &plan, const VerifyOptions &options);

/// The numbers of the sites in a normalised kernel.
std::set<unsigned> sitesOf(const llvm::Function &kernel);

/// The remarks on the two kinds of kernel in a RepairResult.
Diagnostic describeUnrepairable(const Kernel &kernel);
Diagnostic describeCaution(const Kernel &kernel);

/// A `redundant-sync` remark for each such barrier in the kernel's own body.
std::vector<Diagnostic> findRedundantBarriers(const NormalKernel &kernel,
                                              const VerifyOptions &options,
                                              bool trustsAssumptions);

} // namespace kopt
