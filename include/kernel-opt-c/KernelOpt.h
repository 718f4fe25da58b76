// The C API, in the style of MLIR's own. Link with KernelOpt::CAPI.
//
// A string or an operation that a function returns is valid until the results
// are destroyed. An index must be below the matching count.
#ifndef KERNEL_OPT_C_KERNELOPT_H
#define KERNEL_OPT_C_KERNELOPT_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, performance-enum-size): this header is C.

typedef struct KoptResults {
  void *ptr;
} KoptResults;

typedef enum KoptVerdict {
  KoptVerdictNotChecked,
  KoptVerdictProved,
  KoptVerdictFault,
  KoptVerdictUnknown
} KoptVerdict;

typedef enum KoptSeverity {
  KoptSeverityRemark,
  KoptSeverityWarning,
  KoptSeverityError
} KoptSeverity;

/// One kernel on one target, with the occupancy of its first launch.
typedef struct KoptKernel {
  MlirOperation op;
  MlirStringRef name, arch;
  KoptVerdict verdict;
  int64_t registers, staticSharedBytes, blocksPerSM, warpsPerSM;
  bool registersAreRough;
  intptr_t findingCount;
} KoptKernel;

typedef struct KoptFinding {
  MlirOperation op;
  MlirStringRef id, message;
  KoptSeverity severity;
} KoptFinding;

// NOLINTEND(modernize-use-using, performance-enum-size)

/// Offers the passes to `mlirParsePassPipeline`.
void koptRegisterPasses(void);
/// Adds upstream's dialects and the `pipe` dialect.
void koptRegisterInputDialects(MlirDialectRegistry registry);

/// Analyses the kernels under `root`, and prints nothing. Each option is that
/// of a pass, such as "arch=sm_90", or "checks=LIST" (default: occupancy,sync).
KoptResults koptAnalyze(MlirOperation root, intptr_t optionCount,
                        const MlirStringRef *options);
void koptResultsDestroy(KoptResults results);

/// Why the analysis could not run; empty if it did.
MlirStringRef koptResultsGetError(KoptResults results);
intptr_t koptResultsGetKernelCount(KoptResults results);
KoptKernel koptResultsGetKernel(KoptResults results, intptr_t kernel);
KoptFinding koptResultsGetFinding(KoptResults results, intptr_t kernel,
                                  intptr_t finding);
/// Gives the whole JSON report to `callback`.
void koptResultsPrintJSON(KoptResults results, MlirStringCallback callback,
                          void *userData);

#ifdef __cplusplus
}
#endif

#endif
