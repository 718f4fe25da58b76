// The report for people: one block of labelled rows per kernel, answer first.
#include "kernel-opt/Report/Formats.h"

#include "Report/PipeLoops.h"
#include "Report/Times.h"
#include "kernel-opt/Support/Text.h"
#include "kernel-opt/Target/Ascend.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

#include <cmath>

namespace kopt {
namespace {

using llvm::formatv;

/// Longer lists are cut here; the JSON report has them whole.
constexpr size_t mostListed = 6;

std::string shortList(Strings items) {
  if (items.size() > mostListed + 1) {
    size_t rest = items.size() - mostListed;
    items.resize(mostListed);
    items.push_back(formatv("and {0} more", rest));
  }
  return llvm::join(items, ", ");
}

std::string limiterName(Limiter limiter) {
  bool isMemory =
      limiter == Limiter::Shared || limiter == Limiter::TensorMemory;
  return spell(limiter).str() + (isMemory ? " memory" : "");
}

std::string expressionOf(const LaunchReport &launch, StringRef name) {
  for (const NamedExpression &expression : launch.expressions)
    if (expression.name == name)
      return expression.value;
  return "";
}

class KernelPrinter {
public:
  KernelPrinter(const KernelReport &kernel, llvm::raw_ostream &out)
      : kernel(kernel), out(out) {}

  void print() {
    out << printable(kernel.name) << "  (" << printable(kernel.arch);
    if (!kernel.gpu.empty())
      out << ", " << printable(kernel.gpu);
    out << ")"
        << (kernel.location ? "  " + printable(kernel.location.str()) : "")
        << "\n";
    for (const LaunchReport &launch : kernel.launches) {
      printOccupancy(launch);
      printLaunch(launch);
      if (launch.waves)
        printWaves(*launch.waves);
      if (kernel.launches.size() == 1)
        printResources();
      if (launch.time)
        printTime(*launch.time);
      printAdvice(launch);
      if (launch.latency)
        printLatency(*launch.latency, launch);
      if (launch.memory)
        printMemory(*launch.memory);
      if (launch.sweep)
        printSweep(*launch.sweep, launch);
      if (kernel.launches.size() > 1)
        out << "  --\n";
    }
    bool isAscend = findAscendArch(kernel.arch);
    if (isAscend)
      printBuffers();
    else if (kernel.launches.size() != 1)
      printResources();
    for (const PipeLoop &loop : kernel.pipeLoops)
      for (const std::string &line : describePipeLoop(loop))
        row("pipes", line);
    if (kernel.sync)
      printVerdict("sync", *kernel.sync,
                   isAscend ? "flags, queues and on-chip memory"
                            : "barriers and shared memory");
    if (kernel.safety)
      printVerdict("safety", *kernel.safety,
                   isAscend ? "on-chip accesses" : "shared and local accesses");
  }

private:
  void printBuffers() {
    for (const BufferUse &use : kernel.resources.buffers)
      row("buffers",
          formatv("{0}: {1} of {2} B ({3}){4}", use.name,
                  grouped(use.usedBytes), grouped(use.capacityBytes),
                  percent(static_cast<double>(use.usedBytes) /
                          std::max<int64_t>(use.capacityBytes, 1)),
                  use.runtimeBytes.empty() ? "" : ", and " + use.runtimeBytes));
  }

  /// `part` is what `isSharedProved` stands for.
  void printVerdict(StringRef label, const SyncReport &sync, StringRef part) {
    row(label, sync.verdict + (sync.reason.empty() ? "" : ": " + sync.reason) +
                   (sync.location.line > 0 ? ", " + place(sync.location) : ""));
    if (!sync.remedy.empty())
      row(label, sync.remedy);
    if (sync.isSharedProved)
      row(label, part.str() + " are proved");
    for (const std::string &assumption :
         sync.isSharedProved ? sync.sharedAssumptions : sync.assumptions)
      row("assuming", assumption);
    for (const EngineStats &stats : sync.stats) {
      std::string text = stats.engine + ": " + counted(stats.steps, "step");
      for (const NamedCount &each : stats.counts)
        text += "; " + each.name + " " + grouped(each.count);
      row("engines", text);
    }
    for (const std::string &line : sync.model)
      out << "  " << printable(line) << "\n";
  }

  /// A label that repeats is printed once.
  void row(StringRef label, const std::string &text) {
    out << formatv("  {0,-10} {1}\n", label == lastLabel ? "" : label,
                   printable(text));
    lastLabel = label;
  }

  std::string place(const Location &location) const {
    if (location.line <= 0)
      return "an unknown line";
    if (location.file == kernel.location.file)
      return formatv("line {0}", location.line);
    return formatv("{0}:{1}", llvm::sys::path::filename(location.file),
                   location.line);
  }

  void printOccupancy(const LaunchReport &launch) {
    const Occupancy &occupancy = launch.occupancy;
    Strings limits;
    for (const Limit &limit : occupancy.limits)
      limits.push_back(
          formatv("{0} {1}", limiterName(limit.resource), limit.blocks));
    lastLabel = "";
    row("occupancy", describeOccupancy(occupancy));
    if (launch.sameAcrossRange == false)
      row("occupancy",
          "may differ: it changes within the register estimate's range");
    row("limits", "blocks that each allows: " + llvm::join(limits, ", "));
  }

  void printLaunch(const LaunchReport &launch) {
    std::string text = "block " + launch.block.str();
    std::string block = expressionOf(launch, "block");
    if (launch.source == LaunchSource::Suggested)
      text += block.empty()
                  ? (launch.location ? " (suggested: the host's is not known)"
                                     : " (suggested: no launch is known)")
                  : " (suggested: the host passes " + block + ")";
    else if (launch.source != LaunchSource::Host)
      text += formatv(" ({0})", spell(launch.source));
    if (std::string grid =
            launch.grid ? launch.grid->str() : expressionOf(launch, "grid");
        !grid.empty())
      text += ", grid " + grid;
    if (launch.cluster)
      text += ", cluster " + launch.cluster->str();
    if (launch.cooperative)
      text += ", cooperative";
    if (launch.location)
      text += ", at " + place(launch.location);
    row("launch", text);

    if (launch.dynamicSharedBytes.value_or(0) > 0)
      row("launch",
          grouped(*launch.dynamicSharedBytes) + " B of dynamic shared memory");
    else if (std::string bytes = expressionOf(launch, "dynamic_shared_bytes");
             !launch.dynamicSharedBytes)
      row("launch", formatv("dynamic shared memory is {0}, counted as 0 B; "
                            "dynamic-smem sets it",
                            bytes.empty() ? "unknown" : bytes));
    if (launch.occupancy.idleLanes > 0)
      row("launch", counted(launch.occupancy.idleLanes, "idle lane") +
                        " in each block's last warp");
  }

  void printWaves(const Waves &waves) {
    std::string text =
        formatv("{0}, with room for {1} each", counted(waves.waves, "wave"),
                counted(waves.blocksPerWave, "block"));
    if (waves.tailBlocks > 0)
      text += formatv("; the last has {0}", grouped(waves.tailBlocks));
    row("waves",
        text + formatv("; {0} of {1} SMs get work ({2})", waves.busySMs,
                       waves.sms, percent(waves.busyShare))
                   .str());
  }

  void printResources() {
    const Resources &resources = kernel.resources;
    if (!kernel.figuresFrom.empty())
      row("code",
          "the figures are of " + kernel.figuresFrom + "'s" +
              (kernel.verdictsFrom.empty()
                   ? ""
                   : ", the verdicts of " + kernel.verdictsFrom + "'s"));
    std::string source = resources.registersAreRough
                             ? "a rough guess"
                             : spell(resources.registerSource).str();
    if (resources.registerRange)
      source += formatv(", {0} to {1}", resources.registerRange->low,
                        resources.registerRange->high);
    if (resources.registerCap)
      source += formatv("; capped at {0}", *resources.registerCap);
    if (!resources.registerNote.empty())
      source += "; " + resources.registerNote;
    row("registers",
        formatv("{0} per thread ({1})", resources.registers, source));
    if (const std::optional<PeakPressure> &peak = resources.peakPressure;
        peak && peak->location.line > 0 && !peak->values.empty()) {
      Strings values;
      for (const LiveValue &value : peak->values)
        values.push_back(
            value.registers == 1
                ? value.name
                : formatv("{0} ({1})", value.name, value.registers).str());
      row("registers", formatv("peak at {0}: {1}", place(peak->location),
                               shortList(values)));
    }

    Strings variables;
    for (const SharedAllocation &variable : resources.sharedVariables)
      variables.push_back(variable.name + " " + grouped(variable.bytes));
    row("shared",
        grouped(resources.staticSharedBytes) + " B static" +
            (variables.empty() ? "" : " (" + shortList(variables) + ")") +
            "; " + counted(resources.barriers, "barrier"));
    if (resources.tensorColumns > 0)
      row("tensor", counted(resources.tensorColumns, "column"));

    if (resources.localBytes > 0)
      row("local",
          grouped(resources.localBytes) + " B per thread" +
              (resources.spillBytes > 0
                   ? "; " + grouped(resources.spillBytes) + " B spilled"
                   : ""));
    for (const LocalArray &array :
         ArrayRef(resources.localArrays).take_front(mostListed))
      row("local",
          formatv("{0} ({1} B) {2} at {3}", array.name, grouped(array.bytes),
                  array.reason, place(array.location)));
  }

  void printTime(const TimeReport &time) {
    for (const std::string &line : describeTime(time))
      row("time", line);
    for (const TimeGain &gain : ArrayRef(time.gains).take_front(mostListed))
      row("try",
          describeGain(time, gain) +
              (gain.location.line ? ", at " + place(gain.location) : ""));
  }

  void printAdvice(const LaunchReport &launch) {
    for (const Advice &advice : launch.advice)
      row("advice", advice.message);
    if (launch.headroom)
      row("headroom",
          formatv("{0} and {1} before a block is lost",
                  counted(launch.headroom->registers, "register"),
                  counted(launch.headroom->sharedBytes, "shared byte")));
  }

  void printLatency(const Latency &latency, const LaunchReport &launch) {
    row("latency",
        formatv(
            "{0}: needs {1} per SM, has {2}; its busiest resource is {3} used",
            latency.hidden ? "hidden" : "exposed",
            counted(latency.warpsNeeded, "warp"), latency.residentWarps,
            percent(std::round(latency.shareOfPeak * 100) / 100)));
    if (latency.hidden && launch.occupancy.fraction < 1)
      row("latency", "raising the occupancy won't help");
    row("latency", formatv("it takes {0} ({1} threads) to hide it fully",
                           counted(latency.warpsToHideFully, "warp"),
                           grouped(latency.warpsToHideFully * warpSize)));
    for (const RegionLatency &region : latency.regions)
      row("latency",
          formatv("{0}: {1:f0} cycles alone, bound by {2} at {3:f1}; needs {4}",
                  region.isLoop ? "loop at " + place(region.location)
                                : "kernel body",
                  region.latencyCycles, region.bound, region.boundCycles,
                  counted(region.warpsNeeded, "warp")));
    for (const Remedy &remedy : latency.remedies)
      row("remedy", remedy.message);
  }

  static std::string describeCost(const AccessReport &access) {
    if (access.conflictDegree.value_or(1) > 1)
      return formatv("{0}-way bank conflict", *access.conflictDegree);
    if (access.wastedBytes.value_or(0) >= 32)
      return formatv("{0} per request, {1} B wasted",
                     counted(access.sectors.value_or(0), "sector"),
                     grouped(*access.wastedBytes));
    return "";
  }

  void printMemory(const MemoryReport &memory) {
    for (const IndexForm &index : memory.indices)
      row("index", formatv("{0}{1} at {2}", index.form,
                           index.gridStride ? ", in a grid-stride loop" : "",
                           place(index.location)));
    Strings lines;
    int64_t efficient = 0;
    for (const AccessReport &access : memory.accesses) {
      std::string cost = describeCost(access);
      if (cost.empty() && (access.wavefronts || access.sectors)) {
        ++efficient;
        continue;
      }
      std::string line = formatv(
          "{0} {1}{2} at {3}: {4}{5}", access.space, access.kind,
          access.variable.empty() ? "" : " of '" + access.variable + "'",
          place(access.location), cost.empty() ? "unknown" : cost,
          access.caveat.empty() ? "" : " (" + access.caveat + ")");
      if (!llvm::is_contained(lines, line))
        lines.push_back(line);
    }
    if (!memory.accesses.empty())
      row("memory",
          formatv(
              "{0} of {1} accesses have no bank conflict and waste no sector",
              efficient, memory.accesses.size()));
    for (const std::string &line : ArrayRef(lines).take_front(mostListed))
      row("memory", line);
    if (lines.size() > mostListed)
      row("memory", formatv("and {0} more in the JSON report",
                            lines.size() - mostListed));
  }

  void printSweep(const Sweep &sweep, const LaunchReport &launch) {
    auto table = [&](StringRef title, ArrayRef<SweepStep> steps,
                     int64_t current) {
      row("sweep", formatv("{0,17}  blocks  warps", title));
      for (const SweepStep &step : steps) {
        std::string values = step.from == step.to
                                 ? grouped(step.from)
                                 : grouped(step.from) + "-" + grouped(step.to);
        std::string bar(std::clamp<int64_t>(step.warpsPerSM, 0, 64) / 2, '#');
        std::string line = formatv(
            "{0,17}  {1,6}  {2,5}  {3}{4}", values, step.blocksPerSM,
            step.warpsPerSM, bar,
            step.from <= current && current <= step.to ? " <- now" : "");
        row("sweep", StringRef(line).rtrim().str());
      }
    };
    table("block size", sweep.blockSize, launch.block.count());
    table("registers", sweep.registers, kernel.resources.registers);
    table("shared bytes", sweep.sharedBytes,
          sharedBytesOf(kernel.resources, launch.dynamicSharedBytes));
  }

  const KernelReport &kernel;
  llvm::raw_ostream &out;
  StringRef lastLabel;
};

void printCoResidency(const CoResidency &entry, llvm::raw_ostream &out) {
  Strings headings;
  for (auto [name, threads] : llvm::zip(entry.kernels, entry.threads))
    headings.push_back(formatv("{0}@{1}", printable(name), threads));
  out << "blocks that share an SM  (" << printable(entry.arch) << ")\n  "
      << llvm::join(headings, "  ") << "  warps  occupancy\n";
  for (const BlockMix &mix : entry.mixes) {
    for (auto [heading, blocks] : llvm::zip(headings, mix.blocks))
      out << "  "
          << llvm::right_justify(std::to_string(blocks), heading.size());
    out << formatv("  {0,5}  {1,9}\n", mix.warps, percent(mix.fraction));
  }
}

/// Lists the suppressed findings and the baseline's faults, which are not
/// printed as diagnostics and would otherwise go unseen.
std::string listAccepted(ArrayRef<Diagnostic> findings) {
  std::string text;
  for (const Diagnostic &finding : findings) {
    if (!finding.suppressed &&
        (!finding.isAccepted() || finding.severity != Severity::Error))
      continue;
    std::string line = formatv("  {0,-10} {1} in '{2}'",
                               finding.suppressed ? "suppressed" : "known",
                               finding.id, finding.kernel);
    if (finding.location)
      line += " at " + finding.location.str();
    if (finding.suppressed && !finding.suppressed->reason.empty())
      line += ": " + finding.suppressed->reason;
    text += printable(line) + "\n";
  }
  return text;
}

} // namespace

int64_t sharedBytesOf(const Resources &resources,
                      std::optional<int64_t> dynamicBytes) {
  int64_t sum = 0;
  return llvm::AddOverflow(resources.staticSharedBytes,
                           dynamicBytes.value_or(0), sum)
             ? INT64_MAX
             : sum;
}

std::string describeOccupancy(const Occupancy &occupancy) {
  Strings limiters;
  for (Limiter limiter : occupancy.limiters)
    limiters.push_back(limiterName(limiter));
  if (occupancy.blocksPerSM == 0)
    return "0%: no block fits; limited by " + listed(limiters);
  return formatv("{0}: {1}, {2} per SM; limited by {3}",
                 percent(occupancy.fraction),
                 counted(occupancy.blocksPerSM, "block"),
                 counted(occupancy.warpsPerSM, "warp"), listed(limiters));
}

std::string renderText(const Report &report) {
  std::string text;
  llvm::raw_string_ostream out(text);
  llvm::ListSeparator gap("\n");
  for (const KernelReport &kernel : report.kernels)
    KernelPrinter(kernel, out << gap).print();
  for (const CoResidency &entry : report.coResidency)
    printCoResidency(entry, out << gap);
  if (std::string rows = listAccepted(report.diagnostics); !rows.empty())
    out << gap << "accepted findings\n" << rows;
  return text;
}

} // namespace kopt
