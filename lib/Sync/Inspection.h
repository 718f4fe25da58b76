// Collects what `--print-model` and `--stats` show of one kernel's
// verification. It only watches: no verdict depends on it.
#pragma once

#include "kernel-opt/Model/SyncModel.h"

namespace kopt {

class Inspection {
public:
  Inspection(bool printsModel, bool keepsStats)
      : printsModel(printsModel), keepsStats(keepsStats) {}

  /// Moves what was collected into `report`.
  void finish(SyncReport &report);

private:
  friend class EngineMeter;

  const bool printsModel, keepsStats;
  Strings modelLines;
  /// In the order in which the engines first ran.
  std::vector<EngineStats> engines;
  /// For each budget, the steps that finished meters have been charged, which
  /// the meters around them must not be charged again.
  llvm::SmallDenseMap<const Budget *, int64_t> stepsCharged;
};

/// Charges an engine with the steps that are spent while it lives, except those
/// of meters inside it. It does nothing if `inspection` is null.
class EngineMeter {
public:
  EngineMeter(Inspection *inspection, StringRef engine, const Budget &budget);
  EngineMeter(const EngineMeter &) = delete;
  ~EngineMeter();

  /// Adds to the engine's count of `what`, such as "barriers proved".
  void count(StringRef what, int64_t amount = 1);
  /// For the lifter: counts the model's parts, and prints it if asked to.
  void addModel(const SyncModel &model);

private:
  Inspection *inspection;
  const Budget &budget;
  size_t index = 0;
  int64_t stepsLeftAtStart = 0, chargedAtStart = 0;
};

} // namespace kopt
