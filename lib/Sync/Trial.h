// One kernel under the plans that a search tries.
#pragma once

#include "LaunchVerifier.h"
#include "kernel-opt/Sync/Repair.h"
#include "llvm/IR/Function.h"

namespace kopt {

/// A copy of a kernel with a plan in place of its sites.
class PlannedKernel {
public:
  PlannedKernel(const llvm::Function &marked, ArrayRef<SyncSite> sites,
                const SyncPlan &plan);
  PlannedKernel(const PlannedKernel &) = delete;
  ~PlannedKernel() { function.eraseFromParent(); }

  llvm::Function &function;
  /// The site of each barrier that the plan has put in.
  llvm::DenseMap<const llvm::Instruction *, unsigned> siteOf;
};

class Trial {
public:
  Trial(const NormalKernel &kernel, ArrayRef<SyncSite> sites,
        VerifyOptions options);

  /// Fixes the launches, and takes what `plan` leaves open as beyond help.
  void calibrate(const SyncPlan &plan);
  /// Whether `plan` leaves open nothing more than that.
  bool accepts(const SyncPlan &plan);
  Verdict verify(const SyncPlan &plan) const;

  const NormalKernel &kernel;
  ArrayRef<SyncSite> sites;
  VerifyOptions options;
  std::set<unsigned> ownSites;
  std::set<std::string> residue;
  /// False if the verifier cannot list what is open, so accepts no plan.
  bool isJudged = false;
  int64_t stepsSpent = 0;

private:
  std::optional<std::set<std::string>> survey(const SyncPlan &plan,
                                              bool mayStop);

  std::vector<Launch> launches;
  std::map<SyncPlan, bool> answers;
};

/// Puts at each of the kernel's sites all that might help and can run there.
/// Also counts the loops around each site.
void addSaturation(const Trial &trial, SyncPlan &most,
                   std::map<unsigned, size_t> &depths);

} // namespace kopt
