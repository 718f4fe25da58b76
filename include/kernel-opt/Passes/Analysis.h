// The results as an MLIR analysis, for a compiler's own passes:
//
//   auto &sync = getAnalysis<kopt::SyncAnalysis>();
//   for (const kopt::KernelResult &kernel : sync.kernels())
//     for (const kopt::Finding &finding : kernel.findings)
//       finding.op->emitRemark(finding.message);
//
// Nothing is printed, and neither a configuration file nor a baseline is read.
#pragma once

#include "kernel-opt/Pipeline/Options.h"
#include "kernel-opt/Report/Report.h"
#include "mlir/Support/TypeID.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace kopt {

struct RelatedOperation {
  std::string message;
  mlir::Operation *op = nullptr;
};

/// A Diagnostic, with the operations that it is about. They are exact even
/// where operations share a location or have none, and are never null.
struct Finding {
  std::string id;
  Severity severity = Severity::Remark;
  std::string message;
  mlir::Operation *op = nullptr;
  std::vector<RelatedOperation> related;
};

/// One kernel on one target.
struct KernelResult {
  /// The function, `gpu.launch`, mapped loop or `gpu.binary`.
  mlir::Operation *op = nullptr;
  KernelReport report;
  std::vector<Finding> findings;
};

/// Runs `options.checks`, or else occupancy and the verifier, on the kernels
/// under `root`.
class KernelResults {
public:
  KernelResults(mlir::Operation *root, Options options);

  /// Why the analysis could not run; empty if it did. IR with no kernel is no
  /// error.
  StringRef error() const { return problem; }
  /// In the order of the input.
  ArrayRef<KernelResult> kernels() const { return results; }
  /// For the first target of the kernel that is or contains `op`; null if there
  /// is none.
  const KernelResult *lookup(mlir::Operation *op) const;
  /// The same results, for the functions of Report/Formats.h.
  const Report &report() const { return whole; }

private:
  Error run(mlir::Operation *root, Options options);

  std::string problem;
  std::vector<KernelResult> results;
  Report whole;
};

/// The verdict on each kernel's synchronisation, for the input's own targets
/// and launches.
class SyncAnalysis : public KernelResults {
public:
  explicit SyncAnalysis(mlir::Operation *root);
};

/// The resources and the occupancy of each kernel, likewise.
class OccupancyAnalysis : public KernelResults {
public:
  explicit OccupancyAnalysis(mlir::Operation *root);
};

} // namespace kopt

MLIR_DECLARE_EXPLICIT_TYPE_ID(kopt::SyncAnalysis)
MLIR_DECLARE_EXPLICIT_TYPE_ID(kopt::OccupancyAnalysis)
