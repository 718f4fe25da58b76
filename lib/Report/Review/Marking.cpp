// Gives each finding its fingerprint and its NOLINT suppression, both of which
// need the text of the source.
#include "kernel-opt/Report/Review.h"

#include "Report/Review/Fingerprints.h"
#include "Report/Review/Suppressions.h"

namespace kopt {

/// The edits that repair a kernel are all attached to one of its findings. If
/// that finding is suppressed, they move to a fault of the kernel that is not.
static void handOverRepairs(std::vector<Diagnostic> &findings) {
  for (Diagnostic &holder : findings) {
    if (!holder.suppressed || holder.fixes.empty())
      continue;
    auto unsuppressed = llvm::find_if(findings, [&](const Diagnostic &each) {
      return each.kernel == holder.kernel && !each.suppressed &&
             each.severity == Severity::Error &&
             !llvm::is_contained(
                 {"launch-invalid", "budget-exceeded", "proof-required"},
                 each.id);
    });
    if (unsuppressed != findings.end() && unsuppressed->fixes.empty())
      unsuppressed->fixes = holder.fixes;
    holder.fixes.clear();
  }
}

void markFindings(Report &report, StringRef standardInput) {
  SourceFiles sources(standardInput);
  Suppressions suppressions(sources);
  for (Diagnostic &finding : report.diagnostics) {
    if (!finding.fingerprint.empty())
      continue;
    finding.fingerprint = fingerprintOf(finding, sources);
    finding.suppressed = suppressions.find(finding);
  }
  handOverRepairs(report.diagnostics);
}

} // namespace kopt
