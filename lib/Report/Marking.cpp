// Adds to findings what only their source can tell.
#include "kernel-opt/Report/Review.h"

#include "Fingerprints.h"
#include "Suppressions.h"

namespace kopt {

/// One finding holds the repair of its whole kernel. If that one is suppressed,
/// the repair goes to a fault that still needs it.
static void handOverRepairs(std::vector<Diagnostic> &findings) {
  for (Diagnostic &holder : findings) {
    if (!holder.suppressed || holder.fixes.empty())
      continue;
    auto heir = llvm::find_if(findings, [&](const Diagnostic &each) {
      return each.kernel == holder.kernel && !each.suppressed &&
             each.severity == Severity::Error && each.id != "launch-invalid" &&
             each.id != "budget-exceeded";
    });
    if (heir != findings.end() && heir->fixes.empty())
      heir->fixes = holder.fixes;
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
