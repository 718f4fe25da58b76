// Hands results to MLIR in its own forms: diagnostics, attributes and remarks.
#pragma once

#include "kernel-opt/Import/MLIRInput.h"

namespace mlir {
class MLIRContext;
} // namespace mlir

namespace kopt {

void emitDiagnostic(const Diagnostic &finding, mlir::MLIRContext *context);

/// Leaves `kopt.occupancy` on each kernel's operation, with the figures of its
/// first target and launch, and `kopt.sync` with the worst of its verdicts.
void annotateKernels(const Report &report, const MLIRKernels &lowered);

/// Tells the context's remark engine, if it has one, of each kernel's figures,
/// verdict and findings. Their category is `kernel-opt`, and their subcategory
/// is `pass`.
void emitRemarks(const Report &report, StringRef pass,
                 mlir::MLIRContext *context);

} // namespace kopt
