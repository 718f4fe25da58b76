// Compares a report with an earlier one. docs/teams.md gives the rules.
#include "kernel-opt/Report/Review.h"

#include "Fingerprints.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <map>
#include <set>

namespace kopt {

using llvm::formatv;

static constexpr StringRef notComparedId = "not-compared";

static bool comesFromComparison(const Diagnostic &finding) {
  return StringRef(finding.id).ends_with("-regression") ||
         finding.id == notComparedId;
}

/// A fingerprint is accepted at as many places as the baseline has it, so a
/// pasted copy of a known fault is new. Targets may word one fault differently,
/// which is why places are counted, and not findings.
static void setStates(std::vector<Diagnostic> &findings,
                      const Report &baseline) {
  std::map<std::string, std::set<Location>> known, matched;
  for (const Diagnostic &old : baseline.diagnostics)
    known[spell(old.severity).str() + (old.fingerprint.empty()
                                           ? fingerprintOfMessage(old)
                                           : old.fingerprint)]
        .insert(old.location);
  auto matches = [&](const Diagnostic &finding, const std::string &print) {
    std::string key = spell(finding.severity).str() + print;
    std::set<Location> &places = matched[key];
    if (places.size() < known[key].size())
      places.insert(finding.location);
    return places.contains(finding.location);
  };
  for (Diagnostic &finding : findings)
    finding.baselineState =
        matches(finding, finding.fingerprint) ||
                matches(finding, fingerprintOfMessage(finding))
            ? BaselineState::Unchanged
            : BaselineState::New;
}

/// How many names, from the last, two paths have in common.
static size_t commonTail(StringRef a, StringRef b) {
  namespace path = llvm::sys::path;
  size_t count = 0;
  for (auto x = path::rbegin(a), y = path::rbegin(b);
       x != path::rend(a) && y != path::rend(b) && *x == *y; ++x, ++y)
    ++count;
  return count;
}

using Kernels = std::vector<const KernelReport *>;

/// Of kernels with its name and target, those most like `kernel`. There are
/// several if one source was compiled with different macros.
static Kernels findClosest(const KernelReport &kernel, Kernels namesakes) {
  auto likeness = [&](const KernelReport *old) {
    return std::tuple(commonTail(old->location.file, kernel.location.file),
                      old->module == kernel.module,
                      old->symbol == kernel.symbol);
  };
  std::tuple<size_t, bool, bool> best;
  for (const KernelReport *old : namesakes)
    best = std::max(best, likeness(old));
  llvm::erase_if(namesakes,
                 [&](const KernelReport *old) { return likeness(old) < best; });
  return namesakes;
}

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
    bool isComparable = other == earlier.end();
    if (isComparable) {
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

  /// The worst earlier launch with this block, or else with any.
  const LaunchReport *findEarlier(const LaunchReport &launch) const {
    const LaunchReport *found = nullptr;
    auto rank = [&](const LaunchReport &old) {
      return std::pair(old.block != launch.block, old.occupancy.fraction);
    };
    for (const KernelReport *old : earlier)
      for (const LaunchReport &each : old->launches)
        // The best block size is no promise about a real launch.
        if ((each.source != LaunchSource::Suggested ||
             launch.source == LaunchSource::Suggested) &&
            (!found || rank(each) < rank(*found)))
          found = &each;
    return found;
  }

  void compareOccupancy(const LaunchReport &launch) {
    const LaunchReport *old = findEarlier(launch);
    // No block fitting is a fault of its own.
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

void compareWithBaseline(Report &report, const Report &baseline,
                         int64_t registerTolerance) {
  llvm::erase_if(report.diagnostics, comesFromComparison);
  setStates(report.diagnostics, baseline);

  std::map<std::pair<std::string, std::string>, Kernels> namesakes;
  for (const KernelReport &old : baseline.kernels)
    namesakes[{old.name, old.arch}].push_back(&old);
  Report regressions;
  for (const KernelReport &kernel : report.kernels)
    if (auto found = namesakes.find({asUTF8(kernel.name), kernel.arch});
        found != namesakes.end())
      KernelComparison(kernel, findClosest(kernel, found->second),
                       regressions.diagnostics)
          .run(registerTolerance);
  report.merge(std::move(regressions));
}

} // namespace kopt
