// The work of one pass. It holds no analysis of its own: it lowers a copy of
// the kernels, runs the pipeline with one check turned on, and hands on the
// results. A pass that edits the IR does so first, and then verifies its
// result.
#pragma once

#include "Passes/SyncEdits.h"
#include "kernel-opt/Import/MLIRInput.h"
#include "kernel-opt/Passes/Passes.h"

namespace kopt {

/// The lowered kernels, which consecutive passes with the same options share.
struct LoweredKernels {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LoweredKernels)
  explicit LoweredKernels(mlir::Operation *) {}

  std::optional<MLIRKernels> kernels;
  Strings passOptions;
  const PassSession *session = nullptr;
  /// Whether `kernels` also has the unoptimised modules that the verifier
  /// reads.
  bool hasVerifierModules = false;
};

struct PassWork {
  bool Checks::*check;
  /// Changes the IR before it is analysed.
  Expected<SyncEdits> (*edit)(mlir::Operation *, const Options &) = nullptr;
};

struct PassCounts {
  int64_t kernels = 0, proved = 0, faults = 0, unknown = 0, edits = 0;
  bool failsPass = false;
};

class NestedRuns;

/// A copy of a runner shares its report, as the pass manager's copies of a pass
/// for other threads must.
class PassRunner {
public:
  PassRunner(StringRef name, PassWork work, PassSession *session);

  bool changesIR() const { return work.edit != nullptr; }

  /// The session's options with the pass's own on top. The configuration file
  /// is looked for in the folders above the file `input`.
  Expected<Options> resolveOptions(const Strings &given,
                                   const std::string &input = "") const;

  Expected<PassCounts> run(mlir::Operation *root, const Strings &given,
                           LoweredKernels &lowered) const;

  void addToSession(StringRef statistic, int64_t amount) const;

private:
  Expected<SyncEdits> editAndLower(mlir::Operation *root, const Strings &given,
                                   const Options &options,
                                   LoweredKernels &lowered) const;
  Error deliver(mlir::Operation *root, const Report &report,
                const Options &options) const;

  StringRef name;
  PassWork work;
  PassSession *session;
  std::shared_ptr<NestedRuns> runs;
};

} // namespace kopt
