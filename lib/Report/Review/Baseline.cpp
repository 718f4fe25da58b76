// Compares a report with an earlier one. docs/teams.md gives the rules.
#include "kernel-opt/Report/Review.h"

#include "Report/Review/Copies.h"
#include "Report/Review/Fingerprints.h"
#include "Report/Review/LostProofs.h"
#include "Report/Review/Namesakes.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>
#include <set>

namespace kopt {

using llvm::formatv;

static bool comesFromComparison(const Diagnostic &finding) {
  return StringRef(finding.id).ends_with("-regression") ||
         finding.id == notComparedId;
}

/// Whether `finding` requires a proof of new code, which only resembles code
/// that `baseline` excuses. Another release's baseline keeps excusing it, so
/// that an upgrade fails nothing.
static bool isNewRequirement(const Diagnostic &finding, const Report &baseline,
                             StringRef baselinePath, SourceFiles &sources) {
  if (finding.id != proofRequiredId || releaseOf(baseline) != version())
    return false;
  auto alike =
      llvm::make_filter_range(baseline.diagnostics, [&](const Diagnostic &old) {
        return old.fingerprint == finding.fingerprint;
      });
  return !alike.empty() && llvm::all_of(alike, [&](const Diagnostic &old) {
    return isCopyOf(finding, old, baselinePath, sources);
  });
}

/// Marks each finding as new or unchanged. A fingerprint is accepted at only as
/// many locations as it has in the baseline, so a pasted copy of a known fault
/// is new. Locations are counted rather than findings, because two targets may
/// word one fault differently and so report it twice.
static void setStates(std::vector<Diagnostic> &findings, const Report &baseline,
                      StringRef baselinePath) {
  SourceFiles sources;
  std::map<std::string, std::set<Location>> known, matched;
  for (const Diagnostic &old : baseline.diagnostics)
    known[spell(old.severity).str() + (old.fingerprint.empty()
                                           ? fingerprintOfMessage(old)
                                           : old.fingerprint)]
        .insert(old.location);
  auto matches = [&](const Diagnostic &finding,
                     const std::string &fingerprint) {
    std::string key = spell(finding.severity).str() + fingerprint;
    std::set<Location> &places = matched[key];
    if (places.size() < known[key].size())
      places.insert(finding.location);
    return places.contains(finding.location);
  };
  for (Diagnostic &finding : findings)
    finding.baselineState =
        !isNewRequirement(finding, baseline, baselinePath, sources) &&
                (matches(finding, finding.fingerprint) ||
                 matches(finding, fingerprintOfMessage(finding)))
            ? BaselineState::Unchanged
            : BaselineState::New;
}

using Kernels = Namesakes::Kernels;

namespace {

/// A figure regresses only if it is worse than that of every `earlier` kernel.
class KernelComparison {
public:
  KernelComparison(const KernelReport &kernel, Kernels earlier,
                   std::vector<Diagnostic> &findings)
      : kernel(kernel), now(kernel.resources), earlier(std::move(earlier)),
        findings(findings) {}

  void run(int64_t registerTolerance) {
    auto other = llvm::find_if(earlier, [&](const KernelReport *old) {
      return old->resources.registerSource != now.registerSource;
    });
    bool isRough = now.registersAreRough ||
                   llvm::any_of(earlier, [](const KernelReport *old) {
                     return old->resources.registersAreRough;
                   });
    bool isComparable = other == earlier.end() && !isRough;
    if (isRough) {
      add(notComparedId,
          formatv("has only a rough register figure on {0}, now or in the "
                  "baseline, so registers and spills are not compared",
                  kernel.arch))
          .severity = Severity::Warning;
    } else if (isComparable) {
      compareRegisters(registerTolerance);
      compareSpills();
    } else {
      add(notComparedId,
          formatv("has its registers on {0} from '{1}', and the baseline from "
                  "'{2}', so registers and spills are not compared",
                  kernel.arch, spell(now.registerSource),
                  spell((*other)->resources.registerSource)))
          .severity = Severity::Warning;
    }
    for (const LaunchReport &launch : kernel.launches)
      if (isComparable ||
          !llvm::is_contained(launch.occupancy.limiters, Limiter::Registers))
        compareOccupancy(launch);
  }

private:
  Diagnostic &add(StringRef id, const std::string &what) {
    Diagnostic &finding = findings.emplace_back(
        Diagnostic{id.str(), Severity::Error, "'" + kernel.name + "' " + what,
                   kernel.name, kernel.location});
    finding.archs = {kernel.arch};
    finding.baselineState = BaselineState::New;
    return finding;
  }

  int64_t most(int64_t Resources::*figure) const {
    int64_t value = 0;
    for (const KernelReport *old : earlier)
      value = std::max(value, old->resources.*figure);
    return value;
  }

  void compareRegisters(int64_t tolerance) {
    int64_t before = most(&Resources::registers);
    if (now.registers <= before || now.registers - before <= tolerance)
      return;
    Diagnostic &finding =
        add("register-regression",
            formatv("takes {0}{1} registers on {2}, up from {3}",
                    now.registerRange ? "an estimated " : "", now.registers,
                    kernel.arch, before));
    if (now.peakPressure && now.peakPressure->location)
      finding.related.push_back(
          {"the most registers are live here", now.peakPressure->location});
  }

  void compareSpills() {
    if (int64_t spilled = most(&Resources::spillBytes);
        now.spillBytes > spilled) {
      add("spill-regression",
          formatv("spills {0} B on {1}, up from {2} B", grouped(now.spillBytes),
                  kernel.arch, grouped(spilled)));
    } else if (int64_t local = most(&Resources::localBytes);
               now.localBytes > local) {
      Diagnostic &finding =
          add("spill-regression",
              formatv("takes {0} B of local memory on {1}, up from {2} B",
                      grouped(now.localBytes), kernel.arch, grouped(local)));
      for (const LocalArray &array : now.localArrays)
        finding.related.push_back(
            {array.name + " " + array.reason, array.location});
    }
  }

  /// The baseline's launch to compare with: the one of lowest occupancy among
  /// those with the same block, or among all if none has it.
  const LaunchReport *findEarlier(const LaunchReport &launch) const {
    const LaunchReport *found = nullptr;
    auto rank = [&](const LaunchReport &old) {
      return std::pair(old.block != launch.block, old.occupancy.fraction);
    };
    for (const KernelReport *old : earlier)
      for (const LaunchReport &each : old->launches)
        // A suggested launch has the best block size, so a real one that does
        // worse has not regressed.
        if ((each.source != LaunchSource::Suggested ||
             launch.source == LaunchSource::Suggested) &&
            (!found || rank(each) < rank(*found)))
          found = &each;
    return found;
  }

  void compareOccupancy(const LaunchReport &launch) {
    const LaunchReport *old = findEarlier(launch);
    // A launch of which no block fits is left to `launch-invalid`.
    if (!old || launch.occupancy.blocksPerSM == 0 ||
        launch.occupancy.warpsPerSM >= old->occupancy.warpsPerSM)
      return;
    Diagnostic &finding = add(
        "occupancy-regression",
        formatv(
            "reaches {0} occupancy on {1} with blocks of {2}, down from {3}",
            percent(launch.occupancy.fraction), kernel.arch, launch.block.str(),
            percent(old->occupancy.fraction)));
    finding.related.push_back(
        {"now " + describeOccupancy(launch.occupancy),
         launch.location ? launch.location : kernel.location});
  }

  const KernelReport &kernel;
  const Resources &now;
  Kernels earlier;
  std::vector<Diagnostic> &findings;
};

} // namespace

/// A warning for each target of `report` that `baseline` lacks altogether,
/// though it has one of the kernels for another target.
static std::vector<Diagnostic> findMissingTargets(const Report &report,
                                                  const Report &baseline) {
  std::set<StringRef> settled;
  std::map<StringRef, StringRef> archByName;
  for (const KernelReport &old : baseline.kernels) {
    settled.insert(old.arch);
    archByName.emplace(old.name, old.arch);
  }
  std::vector<Diagnostic> findings;
  for (const KernelReport &kernel : report.kernels) {
    auto other = archByName.find(kernel.name);
    if (other == archByName.end() || !settled.insert(kernel.arch).second)
      continue;
    Diagnostic &finding = findings.emplace_back(Diagnostic{
        notComparedId.str(), Severity::Warning,
        formatv("the baseline has '{0}' for {1} and no kernel for {2}, so no "
                "proofs or figures are compared on {2}",
                kernel.name, other->second, kernel.arch),
        kernel.name, kernel.location});
    finding.archs = {kernel.arch};
    finding.baselineState = BaselineState::New;
  }
  return findings;
}

/// A launch is compared with the baseline's that has its block and grid, or
/// else with the kernel's only one.
static void noteEarlierTimes(KernelReport &kernel, const Kernels &earlier) {
  for (LaunchReport &launch : kernel.launches)
    for (const KernelReport *old : earlier)
      for (const LaunchReport &before : old->launches)
        if (launch.time && launch.time->microseconds && before.time &&
            ((old->launches.size() == 1 && kernel.launches.size() == 1) ||
             (before.block == launch.block && before.grid == launch.grid)))
          launch.time->baselineMicroseconds = before.time->microseconds;
}

/// A baseline from before the safety verifier could not accept its faults, so
/// they must not fail the run.
static void demoteUnrecordedFaults(Report &report, const Report &baseline) {
  if (baseline.kernels.empty() || hasSafetyVerdicts(baseline))
    return;
  for (Diagnostic &finding : report.diagnostics)
    if (finding.severity == Severity::Error && !finding.isAccepted() &&
        llvm::is_contained({"out-of-bounds", "misaligned-access",
                            "uninitialized-read", "index-overflow"},
                           finding.id)) {
      finding.severity = Severity::Warning;
      finding.related.push_back({"the baseline was recorded without the safety "
                                 "check; record it again to make this an error",
                                 finding.location});
    }
}

void compareWithBaseline(Report &report, const Report &baseline,
                         int64_t registerTolerance) {
  compareWithBaseline(report, baseline, registerTolerance, /*baselinePath=*/"");
}

void compareWithBaseline(Report &report, const Report &baseline,
                         int64_t registerTolerance, StringRef baselinePath) {
  llvm::erase_if(report.diagnostics, comesFromComparison);
  setStates(report.diagnostics, baseline, baselinePath);
  demoteUnrecordedFaults(report, baseline);

  Namesakes namesakes(baseline);
  Report regressions{{}, findLostProofs(report, baseline)};
  llvm::append_range(regressions.diagnostics,
                     findMissingTargets(report, baseline));
  for (KernelReport &kernel : report.kernels)
    if (Kernels earlier = namesakes.closestTo(kernel); !earlier.empty()) {
      noteEarlierTimes(kernel, earlier);
      KernelComparison(kernel, std::move(earlier), regressions.diagnostics)
          .run(registerTolerance);
    }
  report.merge(std::move(regressions));
}

} // namespace kopt
