#include "kernel-opt-c/KernelOpt.h"

#include "kernel-opt/Import/MLIRInput.h"
#include "kernel-opt/Passes/Analysis.h"
#include "kernel-opt/Passes/Passes.h"
#include "kernel-opt/Report/Formats.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"

using namespace kopt;

namespace {

struct Results {
  /// Absent if an option is wrong.
  std::optional<KernelResults> analysis;
  std::string error;

  ArrayRef<KernelResult> kernels() const {
    return analysis ? analysis->kernels() : ArrayRef<KernelResult>();
  }
};

} // namespace

static Results *contentsOf(KoptResults results) {
  return static_cast<Results *>(results.ptr);
}

static KoptVerdict verdictOf(const std::optional<SyncReport> &sync) {
  return !sync              ? KoptVerdictNotChecked
         : sync->isProved() ? KoptVerdictProved
         : sync->isFault()  ? KoptVerdictFault
                            : KoptVerdictUnknown;
}

void koptRegisterPasses() { registerPasses(); }

void koptRegisterInputDialects(MlirDialectRegistry registry) {
  registerInputDialects(*unwrap(registry));
}

KoptResults koptAnalyze(MlirOperation root, intptr_t optionCount,
                        const MlirStringRef *options) {
  auto results = std::make_unique<Results>();
  Options parsed;
  for (MlirStringRef option : ArrayRef(options, optionCount)) {
    StringRef text = unwrap(option);
    if (Error error =
            applyOption(parsed, text,
                        text.starts_with("checks=") ? InPlugin : InPass, "")) {
      results->error = toString(std::move(error));
      return {results.release()};
    }
  }
  results->error = results->analysis.emplace(unwrap(root), parsed).error();
  return {results.release()};
}

void koptResultsDestroy(KoptResults results) { delete contentsOf(results); }

MlirStringRef koptResultsGetError(KoptResults results) {
  return wrap(StringRef(contentsOf(results)->error));
}

intptr_t koptResultsGetKernelCount(KoptResults results) {
  return std::ssize(contentsOf(results)->kernels());
}

KoptKernel koptResultsGetKernel(KoptResults results, intptr_t kernel) {
  const KernelResult &own = contentsOf(results)->kernels()[kernel];
  const KernelReport &report = own.report;
  Occupancy occupancy =
      report.launches.empty() ? Occupancy() : report.launches[0].occupancy;
  return {wrap(own.op),
          wrap(StringRef(report.name)),
          wrap(StringRef(report.arch)),
          verdictOf(report.sync),
          report.resources.registers,
          report.resources.staticSharedBytes,
          occupancy.blocksPerSM,
          occupancy.warpsPerSM,
          report.resources.registersAreRough,
          std::ssize(own.findings)};
}

KoptFinding koptResultsGetFinding(KoptResults results, intptr_t kernel,
                                  intptr_t finding) {
  const Finding &own = contentsOf(results)->kernels()[kernel].findings[finding];
  return {wrap(own.op), wrap(StringRef(own.id)), wrap(StringRef(own.message)),
          own.severity == Severity::Error     ? KoptSeverityError
          : own.severity == Severity::Warning ? KoptSeverityWarning
                                              : KoptSeverityRemark};
}

void koptResultsPrintJSON(KoptResults results, MlirStringCallback callback,
                          void *userData) {
  const std::optional<KernelResults> &analysis = contentsOf(results)->analysis;
  std::string text = renderJSON(analysis ? analysis->report() : Report());
  callback(wrap(StringRef(text)), userData);
}
