// The messages name no target, so a kernel that several targets fail to prove
// has one finding.
#include "Pipeline/RequiredProofs.h"

#include "Report/Review/LostProofs.h"
#include "llvm/Support/Path.h"

#include <set>

namespace kopt {

static bool isProved(const KernelReport &kernel) {
  return (kernel.sync || kernel.safety) &&
         llvm::all_of(verdictFields, [&](const VerdictField &field) {
           const std::optional<SyncReport> &own = kernel.*field.member;
           return !own || own->isProved();
         });
}

static bool isSharedProved(const KernelReport &kernel) {
  return (kernel.sync || kernel.safety) &&
         llvm::all_of(verdictFields, [&](const VerdictField &field) {
           const std::optional<SyncReport> &own = kernel.*field.member;
           return !own || own->isProved() || own->isSharedProved;
         });
}

void requireProofs(Report &report, const Options &options) {
  if (!options.verifies())
    return;
  Report missing;
  auto add = [&](const std::string &what) -> Diagnostic & {
    return missing.diagnostics.emplace_back(
        Diagnostic{proofRequiredId.str(), Severity::Error,
                   what + ", and a proof is required"});
  };

  // A baseline from before the safety verifier could not accept its verdicts.
  bool ignoresSafety = options.baselineReport &&
                       !options.baselineReport->kernels.empty() &&
                       !hasSafetyVerdicts(*options.baselineReport);
  for (KernelReport kernel : report.kernels) {
    if (ignoresSafety && kernel.sync)
      kernel.safety.reset();
    Options own = options.forKernel(kernel.name, kernel.symbol);
    if (isProved(kernel) || isUnused(kernel, report) ||
        !(own.requiresProof ||
          (own.requiresSharedProof && !isSharedProved(kernel))))
      continue;
    Diagnostic &finding = add("'" + kernel.name + "' is not proved");
    finding.kernel = kernel.name;
    finding.location = kernel.location;
    finding.related = explainMissingProof(kernel);
    finding.archs = {kernel.arch};
  }

  for (const Diagnostic &remark : report.diagnostics) {
    if (remark.id != "not-analysed")
      continue;
    const std::string &name = remark.kernel;
    // A kernel that is in the report has been judged by its verdict.
    auto isNamed = [&](const KernelReport &kernel) {
      return kernel.name == name && kernel.location == remark.location;
    };
    if (name.empty() ? !options.requiresAnyProof()
                     : llvm::any_of(report.kernels, isNamed) ||
                           !options.selects(name, name) ||
                           !options.forKernel(name, name).requiresAnyProof())
      continue;
    std::string subject =
        name.empty() ? llvm::sys::path::filename(remark.location.file).str()
                     : name;
    Diagnostic &finding =
        add((subject.empty() ? "a file" : "'" + subject + "'") +
            " is not analysed");
    finding.kernel = name;
    finding.location = remark.location;
    finding.related = {{remark.message, remark.location}};
    finding.archs = remark.archs;
  }
  report.merge(std::move(missing));
}

void dropMetRequirements(Report &report) {
  std::set<std::pair<std::string, Location>> proved, unproved, launched;
  for (const KernelReport &kernel : report.kernels) {
    (isProved(kernel) ? proved : unproved)
        .emplace(kernel.name, kernel.location);
    for (const LaunchReport &launch : kernel.launches)
      if (launch.location)
        launched.emplace(kernel.name, kernel.location);
  }
  llvm::erase_if(report.diagnostics, [&](const Diagnostic &finding) {
    std::pair kernel(finding.kernel, finding.location);
    if (finding.id == unusedKernelId)
      return launched.contains(kernel);
    return finding.id == proofRequiredId && proved.contains(kernel) &&
           !unproved.contains(kernel);
  });
}

} // namespace kopt
