// Judges the plans that the search tries, for one kernel. A kernel need not be
// provable to be repaired: the potential faults that remain with every barrier
// in place are tolerated, and a plan is accepted if it adds no other.
#pragma once

#include "Sync/LaunchVerifier.h"
#include "kernel-opt/Sync/Repair.h"
#include "llvm/IR/Function.h"

namespace kopt {

/// 0 for no barrier, and more for a barrier that more threads take part in.
unsigned strengthOf(SyncAction::Level level);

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

  /// For a search that only adds: a global array that has no race without a
  /// plan has none with one, so it is not checked again.
  void skipRaceFreeArrays();
  /// Chooses the launches to judge by, and from now on tolerates the potential
  /// faults that the kernel has with `plan`. If `isProved`, it has none.
  void calibrate(const SyncPlan &plan, bool isProved = false);
  /// Whether the kernel has only tolerated potential faults with `plan`.
  bool accepts(const SyncPlan &plan);
  Verdict verify(const SyncPlan &plan) const;

  const NormalKernel &kernel;
  ArrayRef<SyncSite> sites;
  VerifyOptions options;
  std::set<unsigned> ownSites;
  std::set<std::string> toleratedKeys;
  /// False if the verifier cannot list the potential faults. No plan is then
  /// accepted.
  bool isJudged = false;
  /// Whether its proof is a run of the model, as that of a pipeline is.
  bool runsPipeline = false;
  int64_t stepsSpent = 0;

private:
  /// Nothing if the list is incomplete. With `mayStop`, it ends at the first
  /// key that is not tolerated.
  std::optional<std::set<std::string>> listFaultKeys(const SyncPlan &plan,
                                                     bool mayStop);

  SyncPlan ownPartOf(const SyncPlan &whole) const;

  std::vector<Launch> launches;
  std::map<SyncPlan, bool> answers;
};

/// Puts at each of the kernel's sites all that might help and can run there.
/// Also counts the loops around each site. Returns the sites at which the
/// kernel goes from one kind of access or operation to another.
std::set<unsigned> addAllThatMayHelp(Trial &trial, SyncPlan &most,
                                     std::map<unsigned, size_t> &depths);

} // namespace kopt
