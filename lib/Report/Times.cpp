#include "Report/Times.h"

#include "Report/Grouping.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

namespace kopt {

using llvm::formatv;

static std::string threeDigits(double number) {
  return number >= 99.5   ? formatv("{0:f0}", number).str()
         : number >= 9.95 ? formatv("{0:f1}", number).str()
                          : formatv("{0:f2}", number).str();
}

static std::string wholePercent(double share) {
  return formatv("{0:f0}%", 100 * share);
}

std::string describeDuration(double microseconds) {
  return microseconds < 1     ? threeDigits(microseconds * 1e3) + " ns"
         : microseconds < 1e3 ? threeDigits(microseconds) + " us"
         : microseconds < 1e6 ? threeDigits(microseconds / 1e3) + " ms"
                              : threeDigits(microseconds / 1e6) + " s";
}

std::string describeResource(StringRef resource) {
  return llvm::StringSwitch<StringRef>(resource)
      .Case("dram", "DRAM bandwidth")
      .Case("l2", "L2 bandwidth")
      .Case("l1", "L1 and shared memory")
      .Case("issue", "issue slots")
      .Case("tensor", "tensor cores")
      .Case("fp16", "FP16")
      .Case("fp32", "FP32")
      .Case("fp64", "FP64")
      .Case("special", "special functions")
      .Case("barrier", "barriers")
      .Case("blocks", "starting blocks")
      .Case("launch", "the launch itself")
      .Default(resource)
      .str();
}

double microsecondsOf(const TimeReport &time) {
  return time.microseconds.value_or(time.nanosecondsEach.value_or(0) / 1000);
}

Strings describeTime(const TimeReport &time) {
  constexpr size_t mostListed = 4;
  // A kernel further from its roofline has next to no data or arithmetic.
  constexpr double farthest = 1e5;
  double whole = microsecondsOf(time);
  Strings lines{describeDuration(whole) +
                (time.per.empty() ? "" : " for each " + time.per) +
                "; bound by " + describeResource(time.bound)},
      busy;
  for (const ResourceTime &demand :
       ArrayRef(time.demands).take_front(mostListed))
    busy.push_back(describeResource(demand.resource) + " " +
                   wholePercent(demand.microseconds / whole));
  if (!busy.empty())
    lines.push_back("busy: " + llvm::join(busy, ", "));
  if (const std::optional<Roofline> &roof = time.roofline;
      roof && roof->microseconds * farthest > whole)
    lines.push_back(formatv("{0} times the roofline's {1}, which {2} sets",
                            threeDigits(whole / roof->microseconds),
                            describeDuration(roof->microseconds),
                            roof->flops / roof->peakTeraflops >
                                    1e3 * roof->bytes / roof->peakGBps
                                ? "arithmetic"
                                : "DRAM"));
  if (time.baselineMicroseconds > 0) {
    double change = whole / *time.baselineMicroseconds - 1;
    lines.push_back(formatv("{0} {1} than the baseline's {2}",
                            wholePercent(std::abs(change)),
                            change < 0 ? "less" : "more",
                            describeDuration(*time.baselineMicroseconds)));
  }
  if (!time.assumptions.empty())
    lines.push_back("assuming that " + llvm::join(time.assumptions, "; "));
  return lines;
}

std::string describeGain(const TimeReport &time, const TimeGain &gain) {
  return formatv("saves {0}: {1}",
                 wholePercent(1 - gain.microseconds / microsecondsOf(time)),
                 gain.message);
}

std::string renderComparison(const Report &report) {
  std::vector<std::pair<const KernelReport *, const LaunchReport *>> rows;
  size_t others = 0;
  for (const KernelReport &kernel : report.kernels)
    for (const LaunchReport &launch : kernel.launches) {
      if (launch.time && launch.time->microseconds)
        rows.emplace_back(&kernel, &launch);
      else
        ++others;
    }
  auto timeOf = [](const auto &row) { return *row.second->time->microseconds; };
  llvm::stable_sort(rows, [&](const auto &a, const auto &b) {
    return timeOf(a) < timeOf(b);
  });
  const char *layout = "  {0,8}  {1,6}  {2,-20}  {3,9}  {4,9}  {5}\n";
  std::string text = "predicted times, the fastest first\n";
  text += formatv(layout, "time", "ratio", "bound", "registers", "occupancy",
                  "kernel");
  for (const auto &row : rows) {
    auto [kernel, launch] = row;
    text += formatv(layout, describeDuration(timeOf(row)),
                    threeDigits(timeOf(row) / timeOf(rows.front())),
                    printable(describeResource(launch->time->bound)),
                    kernel->resources.registers,
                    percent(launch->occupancy.fraction),
                    printable(shortenName(kernel->name) + "  " + kernel->arch +
                              ", block " + launch->block.str() + ", grid " +
                              launch->grid.value_or(Dim3()).str() + "  " +
                              (kernel->module.empty() ? kernel->location.file
                                                      : kernel->module)));
  }
  if (others > 0)
    text += formatv(
        "  left out: {0} with open sizes, or with no latency analysis\n",
        others);
  return text;
}

} // namespace kopt
