// The HTML report's figures of a kernel's resources and latency.
#include "Report/HTML/HTMLParts.h"
#include "Report/PipeLoops.h"

#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/Path.h"

#include <cmath>
#include <map>

namespace kopt {

/// `part / whole` of `length`, and never outside it.
static int64_t scaled(double part, double whole, int64_t length) {
  return whole > 0 ? std::llround(std::clamp(part / whole, 0.0, 1.0) * length)
                   : 0;
}

Markup drawBar(double part, double whole) {
  return Markup::of(R"(<span class="bar"><i style="width:{}%"></i></span>)",
                    {scaled(part, whole, 100)});
}

Markup showPlace(const Location &location) {
  if (!location)
    return {};
  Location brief{llvm::sys::path::filename(location.file).str(), location.line};
  return Markup::of(R"(<span class="place" title="{}">{}</span>)",
                    {location.str(), brief.str()});
}

/// A line of source, shortened, since generated code can have a whole kernel on
/// one line.
static Markup showCode(StringRef text) {
  constexpr size_t widest = 240;
  std::string shown;
  for (char letter : text.take_front(widest))
    shown += letter == '\t' ? "    " : std::string(1, letter);
  return shown + (text.size() > widest ? " ..." : "");
}

Markup quoteLine(const Location &location, SourceFiles &sources) {
  const SourceLine *line = sources.lineAt(location);
  return line ? Markup::of("<code>{}</code>",
                           {showCode(StringRef(line->text).trim())})
              : Markup();
}

/// One step curve, with a dot where the launch is now.
static Markup drawCurve(StringRef title, ArrayRef<SweepStep> steps, int64_t now,
                        int64_t warpsNow, int64_t mostWarps) {
  constexpr int64_t left = 34, top = 12, width = 260, height = 120,
                    bottom = top + height;
  if (steps.empty())
    return {};
  int64_t last = steps.back().to;
  auto x = [&](int64_t value) { return left + scaled(value, last, width); };
  auto y = [&](int64_t warps) {
    return bottom - scaled(warps, mostWarps, height);
  };
  Markup svg, outline, tips;
  for (int64_t warps : {int64_t{0}, mostWarps / 2, mostWarps})
    svg.add(R"(<path class="grid" d="M{} {}h{}"/>)"
            R"(<text x="{}" y="{}" text-anchor="end">{}</text>)",
            {left, y(warps), width, left - 6, y(warps) + 4, warps});
  for (int64_t value : {int64_t{0}, last / 2, last})
    svg.add(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)",
            {x(value), bottom + 16, grouped(value)});
  int64_t start = left;
  for (const SweepStep &step : steps) {
    outline.add("V{}H{}", {y(step.warpsPerSM), x(step.to)});
    tips.add(R"(<rect x="{}" y="{}" width="{}" height="{}">)"
             "<title>{} to {}: {}, {}</title></rect>",
             {start, top, std::max<int64_t>(x(step.to) - start, 1), height,
              grouped(step.from), grouped(step.to),
              counted(step.blocksPerSM, "block"),
              counted(step.warpsPerSM, "warp")});
    start = x(step.to);
  }
  svg.add(R"(<path class="area" d="M{} {}{}V{}Z"/>)"
          R"(<path class="line" d="M{} {}{}"/>{})"
          R"(<circle cx="{}" cy="{}" r="4.5"/>)",
          {left, bottom, outline, bottom, left, y(steps.front().warpsPerSM),
           outline, tips, x(now), y(warpsNow)});
  return Markup::of(
      R"(<figure class="curve"><svg viewBox="0 0 320 156" role="img" )"
      R"(aria-label="Warps per SM against {}">{}</svg>)"
      "<figcaption>{} <b>now {}</b></figcaption></figure>",
      {title, svg, title, grouped(now)});
}

Markup drawOccupancyCurves(const KernelReport &kernel,
                           const LaunchReport &launch) {
  assert(launch.sweep && "the curves are drawn from a sweep");
  const Sweep &sweep = *launch.sweep;
  std::optional<const Arch *> arch =
      llvm::expectedToOptional(findArch(kernel.arch));
  int64_t warps = launch.occupancy.warpsPerSM;
  int64_t most = arch ? (*arch)->warpsPerSM : warps;
  return Markup::of(
      R"(<h4>Warps per SM</h4><div class="curves">{}{}{}</div>)",
      {drawCurve("threads per block", sweep.blockSize, launch.block.count(),
                 warps, most),
       drawCurve("registers per thread", sweep.registers,
                 kernel.resources.registers, warps, most),
       drawCurve("shared bytes per block", sweep.sharedBytes,
                 sharedBytesOf(kernel.resources, launch.dynamicSharedBytes),
                 warps, most)});
}

/// Live registers by line.
using FilePressure = std::map<int64_t, int64_t>;

/// The lines that have a count, with the short gaps between them.
static Markup listFile(const std::string &file, const FilePressure &counts,
                       int64_t most, SourceFiles &sources) {
  constexpr int64_t longestGap = 6;
  Markup rows;
  auto addRow = [&](int64_t number, std::optional<int64_t> live) {
    const SourceLine *line = sources.lineAt({file, number});
    rows.add(R"(<tr class="{}"><td>{}</td><td>{}</td><td>{}</td><td>{}</td>)"
             "</tr>",
             {StringRef(live == most ? "peak" : ""),
              live ? drawBar(*live, most) : Markup(),
              live ? Markup(*live) : Markup(), number,
              line ? showCode(line->text) : Markup()});
  };
  int64_t previous = 0;
  for (auto [number, live] : counts) {
    if (previous > 0 && number - previous > longestGap)
      rows.add("<tr><td></td><td></td><td>&vellip;</td><td></td></tr>");
    else if (previous > 0)
      for (int64_t between = previous + 1; between < number; ++between)
        addRow(between, std::nullopt);
    addRow(number, live);
    previous = number;
  }
  return Markup::of(R"(<div class="listing"><table class="source"><thead><tr>)"
                    R"(<th colspan="2">live</th><th>line</th><th>{}</th></tr>)"
                    "</thead><tbody>{}</tbody></table></div>",
                    {file, rows});
}

Markup drawPressure(const Resources &resources, SourceFiles &sources) {
  const std::optional<PeakPressure> &peak = resources.peakPressure;
  std::vector<LinePressure> lines = resources.linePressure;
  if (lines.empty() && peak)
    lines.push_back({peak->location, peak->registers});
  llvm::MapVector<StringRef, FilePressure> files;
  int64_t most = 0;
  for (const LinePressure &line : lines) {
    if (line.location.line < 1)
      continue;
    files[line.location.file][line.location.line] = line.registers;
    most = std::max(most, line.registers);
  }
  if (files.empty())
    return {};
  Markup part = Markup::of("<h4>Register pressure</h4>");
  for (const auto &[file, counts] : files)
    part += listFile(file.str(), counts, most, sources);
  if (!peak || peak->values.empty())
    return part;
  Markup values;
  for (const LiveValue &value : peak->values)
    values.add(R"( <span class="chip">{} <b>&times;{}</b></span>)",
               {value.name, value.registers});
  part.add("<p>Live at {}:{}</p>", {showPlace(peak->location), values});
  return part;
}

Markup drawChains(const Latency &latency, SourceFiles &sources) {
  Markup part =
      Markup::of(R"(<h4>Latency <span class="badge {}">{}</span></h4>)"
                 "<p>It needs {} per SM and has {}, for {} of peak.</p>",
                 {StringRef(latency.hidden ? "good" : "warning"),
                  StringRef(latency.hidden ? "hidden" : "exposed"),
                  counted(latency.warpsNeeded, "warp"), latency.residentWarps,
                  percent(std::round(latency.shareOfPeak * 100) / 100)});
  if (latency.hidden)
    return part;
  for (const RegionLatency &region : latency.regions) {
    part.add("<p>{} {} takes {} alone and is bound by {}.</p>",
             {StringRef(region.isLoop ? "The loop at" : "The body at"),
              showPlace(region.location),
              counted(std::llround(region.latencyCycles), "cycle"),
              region.bound});
    for (const Stall &stall : region.stalls)
      part.add(R"(<div class="chain"><div class="step">{}{}</div>)"
               R"(<div class="wait">{}<br>{}{}</div>)"
               R"(<div class="step">{}{}</div></div>)",
               {showPlace(stall.producer), quoteLine(stall.producer, sources),
                counted(stall.cycles, "cycle"), stall.kind,
                StringRef(stall.loopCarried ? ", loop-carried" : ""),
                showPlace(stall.consumer), quoteLine(stall.consumer, sources)});
  }
  Markup remedies;
  for (const Remedy &remedy : latency.remedies)
    remedies.add("<li>{}</li>", {remedy.message});
  part.add("<ul>{}</ul>", {remedies});
  return part;
}

Markup drawPipeLoops(ArrayRef<PipeLoop> loops) {
  Markup items;
  for (const PipeLoop &loop : loops)
    for (const std::string &line : describePipeLoop(loop))
      items.add("<li>{}</li>", {line});
  return items.empty() ? items
                       : Markup::of("<h4>Pipes</h4><ul>{}</ul>", {items});
}

Markup drawBuffers(const Resources &resources) {
  Markup rows;
  for (const BufferUse &buffer : resources.buffers)
    rows.add(
        "<dt>{}</dt><dd>{} {} of {} B{}</dd>",
        {buffer.name, drawBar(buffer.usedBytes, buffer.capacityBytes),
         grouped(buffer.usedBytes), grouped(buffer.capacityBytes),
         buffer.runtimeBytes.empty() ? "" : ", and " + buffer.runtimeBytes});
  return rows.empty() ? rows
                      : Markup::of(R"(<h4>On-chip buffers</h4>)"
                                   R"(<dl class="buffers">{}</dl>)",
                                   {rows});
}

} // namespace kopt
