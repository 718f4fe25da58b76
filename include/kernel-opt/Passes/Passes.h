// The analyses as MLIR passes. Passes.td declares them, and docs/passes.md
// describes them.
#pragma once

#include "kernel-opt/Pipeline/Options.h"
#include "kernel-opt/Report/Report.h"

namespace mlir {
class OpPassManager;
class Pass;
} // namespace mlir

namespace kopt {

/// What a tool shares with the passes that it runs.
struct PassSession {
  /// A pass's own options are applied on top of these.
  Options options;
  /// Every pass adds to it, and leaves writing it to the tool.
  Report report;
  /// By pass and name, where MLIR is a release build, which counts none itself.
  std::map<std::string, std::map<std::string, int64_t>> statistics;
};

/// Without a session, each pass writes its own report, to standard error unless
/// its `report` option names a file, and a fault fails the pass.
void registerPasses(PassSession *session = nullptr);

std::unique_ptr<mlir::Pass>
createAnalyzeOccupancyPass(PassSession *session = nullptr);

std::unique_ptr<mlir::Pass>
createAnalyzeLatencyPass(PassSession *session = nullptr);
std::unique_ptr<mlir::Pass>
createAnalyzeMemoryPass(PassSession *session = nullptr);

std::unique_ptr<mlir::Pass>
createVerifySyncPass(PassSession *session = nullptr);
std::unique_ptr<mlir::Pass>
createVerifySafetyPass(PassSession *session = nullptr);

std::unique_ptr<mlir::Pass>
createInsertSyncPass(PassSession *session = nullptr);
std::unique_ptr<mlir::Pass>
createRemoveRedundantSyncPass(PassSession *session = nullptr);

/// Whether `passes` has at least one pass, and all of them are this library's
/// passes that leave the code as it is.
bool hasOnlyAnalysisPasses(mlir::OpPassManager &passes);

/// The options with which each of this library's passes in `passes` would run.
Expected<std::vector<Options>> optionsOfPasses(mlir::OpPassManager &passes);

} // namespace kopt
