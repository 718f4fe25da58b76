#include "Report/Summary.h"

#include "Report/Grouping.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>
#include <set>

namespace kopt {

/// `reason` without the names that it quotes, so that like reasons count as
/// one.
static std::string withoutNames(StringRef reason) {
  std::string text;
  while (!reason.empty()) {
    // An apostrophe within a word starts no name.
    bool startsName = reason.starts_with("'") &&
                      (text.empty() || text.back() == ' ') &&
                      reason.drop_front().contains('\'');
    text += startsName ? "'...'" : reason.take_front();
    reason = startsName ? reason.drop_front().split('\'').second
                        : reason.drop_front();
  }
  return text;
}

RunSummary summarizeRun(const Report &report) {
  RunSummary summary;
  std::map<std::string, int64_t> verdicts, reasons;
  for (const KernelReport &kernel : report.kernels) {
    const SyncReport *worst = nullptr;
    for (const VerdictField &field : verdictFields)
      if (const std::optional<SyncReport> &own = kernel.*field.member;
          own && (!worst || worst->isProved() || own->isFault()))
        worst = &*own;
    if (!worst)
      continue;
    ++verdicts[worst->isFault() ? "faulty" : worst->verdict];
    if (worst->kind() == VerdictKind::Unknown)
      ++reasons[withoutNames(worst->reason)];
  }
  for (const auto &[reason, count] : reasons)
    summary.unknownReasons.push_back({reason, count});
  llvm::stable_sort(summary.unknownReasons,
                    [](const NamedCount &a, const NamedCount &b) {
                      return a.count > b.count;
                    });

  int64_t accepted = 0;
  std::set<std::pair<StringRef, StringRef>> gaps;
  for (const FindingGroup &group : findGroups(report.diagnostics)) {
    const Diagnostic &first = report.diagnostics[group.front()];
    if (first.id == "not-analysed")
      for (size_t position : group)
        gaps.emplace(first.location.file, report.diagnostics[position].kernel);
    if (first.severity == Severity::Error && first.isAccepted())
      ++accepted;
    else if (first.severity == Severity::Error)
      summary.faults.push_back(describeGroup(report.diagnostics, group));
  }
  summary.gaps = std::ssize(gaps);

  Strings parts;
  for (const auto &[verdict, count] : verdicts)
    parts.push_back(grouped(count) + " " + verdict);
  summary.headline =
      counted(report.kernels.size(), "kernel") +
      (parts.empty() ? "" : " (" + llvm::join(parts, ", ") + ")") + ", " +
      counted(summary.faults.size(), "error") +
      (accepted > 0
           ? ", and " + grouped(accepted) + " suppressed or in the baseline."
           : ".");
  return summary;
}

std::string renderSummary(const RunSummary &summary) {
  std::string text = "summary: " + summary.headline + "\n";
  auto add = [&](const std::string &line) { text += printable(line) + "\n"; };
  if (!summary.faults.empty())
    add("  faults");
  for (const Diagnostic &fault : summary.faults)
    add("    " + fault.id +
        (fault.kernel.empty() ? ""
                              : " in '" + shortenName(fault.kernel) + "'") +
        (fault.location ? " at " + fault.location.str() : ""));
  if (!summary.unknownReasons.empty())
    add("  unknown, because");
  for (const NamedCount &reason : summary.unknownReasons)
    add(llvm::formatv("  {0,7}  {1}", grouped(reason.count), reason.name));
  if (summary.gaps > 0)
    add("  files or kernels that were not analysed: " + grouped(summary.gaps));
  return text;
}

} // namespace kopt
