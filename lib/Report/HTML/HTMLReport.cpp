// The report as one page: a summary, a table of the kernels, then a section for
// each.
#include "kernel-opt/Report/Formats.h"

#include "Report/Grouping.h"
#include "Report/HTML/HTMLParts.h"
#include "Report/Summary.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <deque>
#include <map>
#include <set>

namespace kopt {
namespace {

using Findings = std::vector<const Diagnostic *>;

/// The CSS class of a verdict's badge.
StringRef badgeClassOf(VerdictKind kind) {
  switch (kind) {
  case VerdictKind::Proved:
    return "good";
  case VerdictKind::Fault:
    return "error";
  case VerdictKind::Unknown:
    return "warning";
  }
  llvm_unreachable("every verdict is handled");
}

Markup showVerdict(const std::optional<SyncReport> &verdict) {
  if (!verdict)
    return {};
  return Markup::of(R"(<span class="badge {}">{}</span>)",
                    {badgeClassOf(verdict->kind()), verdict->verdict});
}

/// Findings are listed by this key: accepted ones last, and errors first.
std::tuple<bool, bool, bool> listingKey(const Diagnostic &finding) {
  return {finding.isAccepted(), finding.severity != Severity::Error,
          finding.severity != Severity::Warning};
}

/// A cell that sorts by `key`. One with no key sorts last.
Markup numberCell(std::optional<int64_t> key, const Markup &content) {
  return key ? Markup::of(R"(<td class="number" data-key="{}">{}</td>)",
                          {*key, content})
             : Markup::of(R"(<td class="number">&ndash;</td>)");
}

Markup numberCell(std::optional<int64_t> number) {
  return numberCell(number, grouped(number.value_or(0)));
}

class PageWriter {
public:
  explicit PageWriter(const Report &report)
      : report(report), findings(report.kernels.size()) {
    std::multimap<StringRef, size_t> byName;
    for (auto [index, kernel] : llvm::enumerate(report.kernels))
      byName.emplace(kernel.name, index);
    for (const FindingGroup &group : findGroups(report.diagnostics)) {
      const Diagnostic &lead =
          leads.emplace_back(describeGroup(report.diagnostics, group));
      for (size_t position : group)
        leadOf[&report.diagnostics[position]] = &lead;
    }
    for (const Diagnostic &finding : report.diagnostics) {
      std::vector<size_t> owners;
      for (auto [name, index] :
           llvm::make_range(byName.equal_range(finding.kernel)))
        if (finding.archs.empty() ||
            llvm::is_contained(finding.archs, report.kernels[index].arch))
          owners.push_back(index);
      keepNearest(owners, finding);
      for (size_t index : owners)
        findings[index].push_back(&finding);
      if (owners.empty())
        others.push_back(&finding);
    }
  }

  Markup write() {
    Markup body = Markup::of("<h1>kernel-opt report</h1>{}{}",
                             {drawSummary(), drawTable()});
    for (size_t index = 0; index < report.kernels.size(); ++index)
      body += drawKernel(index);
    if (!others.empty())
      body.add("<section><h2>Other findings</h2>{}</section>",
               {drawFindings(others)});
    for (const CoResidency &entry : report.coResidency)
      body += drawMixes(entry);
    return body;
  }

private:
  /// Kernels of several files may have the same name. If some of `owners` are
  /// in a file that `finding` mentions, this drops the others.
  void keepNearest(std::vector<size_t> &owners,
                   const Diagnostic &finding) const {
    auto isElsewhere = [&](size_t index) {
      const std::string &file = report.kernels[index].location.file;
      return file != finding.location.file &&
             llvm::none_of(finding.related, [&](const Note &note) {
               return note.location.file == file;
             });
    };
    if (!llvm::all_of(owners, isElsewhere))
      llvm::erase_if(owners, isElsewhere);
  }

  Markup drawSummary() const {
    RunSummary summary = summarizeRun(report);
    Markup part = Markup::of("<p>{}</p>", {summary.headline}), faults, reasons;
    for (const Diagnostic &fault : summary.faults)
      faults.add(
          "<li><b>{}</b> {} {}</li>",
          {fault.id, shortenName(fault.kernel), showPlace(fault.location)});
    for (const NamedCount &reason : summary.unknownReasons)
      reasons.add("<li>{}: {}</li>",
                  {counted(reason.count, "kernel"), reason.name});
    if (!faults.empty())
      part.add("<h3>Faults</h3><ul>{}</ul>", {faults});
    if (!reasons.empty())
      part.add("<h3>Unknown, because</h3><ul>{}</ul>", {reasons});
    if (summary.gaps > 0)
      part.add("<p>Files or kernels that were not analysed: {}.</p>",
               {summary.gaps});
    return Markup::of(R"(<div id="summary">{}</div>)", {part});
  }

  Markup drawRow(size_t index) const {
    const KernelReport &kernel = report.kernels[index];
    const Resources &resources = kernel.resources;
    auto count = [&](Severity severity) -> int64_t {
      return llvm::count_if(findings[index], [&](const Diagnostic *finding) {
        return finding->severity == severity && !finding->isAccepted();
      });
    };
    Markup row = Markup::of(
        R"(<td><a href="#kernel-{}">{}</a></td><td>{}</td><td>{}</td><td>{}</td>{}{})",
        {static_cast<int64_t>(index), shortenName(kernel.name), kernel.arch,
         showVerdict(kernel.sync), showVerdict(kernel.safety),
         numberCell(count(Severity::Error)),
         numberCell(count(Severity::Warning))});
    std::optional<double> lowest;
    std::optional<int64_t> needed;
    for (const LaunchReport &launch : kernel.launches) {
      lowest = std::min(lowest.value_or(1), launch.occupancy.fraction);
      if (launch.latency)
        needed = std::max(needed.value_or(0), launch.latency->warpsNeeded);
    }
    row += lowest ? numberCell(std::llround(*lowest * 1000),
                               Markup::of("{} {}", {percent(*lowest),
                                                    drawBar(*lowest, 1)}))
                  : numberCell(std::nullopt);
    row += numberCell(needed);
    for (int64_t figure :
         {resources.registers,
          sharedBytesOf(resources, resources.dynamicSharedBytes),
          resources.localBytes})
      row += numberCell(lowest ? std::optional(figure) : std::nullopt);
    return Markup::of("<tr>{}</tr>", {row});
  }

  Markup drawTable() const {
    Markup head, rows;
    for (StringRef title : {"kernel", "target", "sync", "safety"})
      head.add("<th><button>{}</button></th>", {title});
    for (StringRef title : {"errors", "warnings", "occupancy", "warps needed",
                            "registers", "shared B", "local B"})
      head.add(R"(<th class="number"><button>{}</button></th>)", {title});
    for (size_t index = 0; index < report.kernels.size(); ++index)
      rows += drawRow(index);
    return Markup::of(
        R"(<input id="filter" type="search" placeholder="Filter the table" )"
        R"(aria-label="Filter the table"><div class="wide"><table id="kernels">)"
        "<thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>",
        {head, rows});
  }

  Markup drawFindings(Findings list) {
    llvm::stable_sort(list, [](const Diagnostic *a, const Diagnostic *b) {
      return listingKey(*a) < listingKey(*b);
    });
    Markup part;
    std::set<const Diagnostic *> own;
    for (const Diagnostic *finding : list)
      if (const Diagnostic *lead = leadOf.at(finding); own.insert(lead).second)
        part += drawGroup(*lead);
    return part;
  }

  /// The first kernel that has a group shows it, and the others link to that.
  Markup drawGroup(const Diagnostic &lead) {
    auto [anchor, isNew] = anchors.try_emplace(&lead, std::ssize(anchors));
    if (isNew)
      return Markup::of(R"(<div id="finding-{}">{}</div>)",
                        {anchor->second, drawFinding(lead, sources)});
    return Markup::of(R"(<p>The same <a href="#finding-{}">{}</a> {}</p>)",
                      {anchor->second, lead.id, showPlace(lead.location)});
  }

  static Markup listFacts(const KernelReport &kernel) {
    const Resources &resources = kernel.resources;
    Markup facts;
    auto add = [&](StringRef label, const std::string &text) {
      if (!text.empty())
        facts.add("<dt>{}</dt><dd>{}</dd>", {label, text});
    };
    if (!kernel.launches.empty()) {
      add("registers", grouped(resources.registers) + " per thread (" +
                           (resources.registersAreRough
                                ? "a rough guess"
                                : spell(resources.registerSource).str()) +
                           ")");
      add("shared", grouped(resources.staticSharedBytes) + " B static, " +
                        grouped(resources.dynamicSharedBytes) + " B dynamic");
    }
    if (resources.localBytes > 0)
      add("local", grouped(resources.localBytes) + " B per thread, " +
                       grouped(resources.spillBytes) + " B spilled");
    if (kernel.sync) {
      add("unknown, as", kernel.sync->reason);
      add("proved, if", llvm::join(kernel.sync->assumptions, "; "));
      add("shared memory proved, if",
          llvm::join(kernel.sync->sharedAssumptions, "; "));
      for (const EngineStats &stats : kernel.sync->stats) {
        std::string text = counted(stats.steps, "step");
        for (const NamedCount &each : stats.counts)
          text += "; " + each.name + " " + grouped(each.count);
        add(stats.engine, text);
      }
      if (!kernel.sync->model.empty())
        facts.add("<dt>model</dt><dd><code>{}</code></dd>",
                  {llvm::join(kernel.sync->model, "\n")});
    }
    if (kernel.safety) {
      add("safety unknown, as", kernel.safety->reason);
      add("safe, if", llvm::join(kernel.safety->assumptions, "; "));
      add("shared and local accesses safe, if",
          llvm::join(kernel.safety->sharedAssumptions, "; "));
    }
    return Markup::of("<dl>{}</dl>", {facts});
  }

  Markup drawLaunch(const KernelReport &kernel, const LaunchReport &launch) {
    Markup advice;
    for (const Advice &each : launch.advice)
      advice.add("<li>{}</li>", {each.message});
    return Markup::of(
        "<h3>Block {}{} <small>{}</small> {}</h3><p>Occupancy {}.</p>"
        "<ul>{}</ul>{}{}{}",
        {launch.block.str(), launch.grid ? ", grid " + launch.grid->str() : "",
         spell(launch.source), showPlace(launch.location),
         describeOccupancy(launch.occupancy), advice,
         launch.time ? drawTime(*launch.time) : Markup(),
         launch.sweep ? drawOccupancyCurves(kernel, launch) : Markup(),
         launch.latency ? drawChains(*launch.latency, sources) : Markup()});
  }

  Markup drawKernel(size_t index) {
    const KernelReport &kernel = report.kernels[index];
    Markup launches;
    for (const LaunchReport &launch : kernel.launches)
      launches += drawLaunch(kernel, launch);
    return Markup::of(
        R"(<section id="kernel-{}"><h2>{} {} <small>{} {}</small> {}</h2>)"
        "{}{}{}{}{}</section>",
        {static_cast<int64_t>(index), kernel.name,
         showVerdict(kernel.sync ? kernel.sync : kernel.safety), kernel.arch,
         kernel.gpu, showPlace(kernel.location), listFacts(kernel),
         drawFindings(findings[index]),
         Markup::of("{}{}", {drawBuffers(kernel.resources),
                             drawPipeLoops(kernel.pipeLoops)}),
         drawPressure(kernel.resources, sources), launches});
  }

  static Markup drawMixes(const CoResidency &entry) {
    Markup head, rows;
    for (auto [name, threads] : llvm::zip(entry.kernels, entry.threads))
      head.add(R"(<th class="number">{}@{}</th>)", {name, threads});
    for (const BlockMix &mix : entry.mixes) {
      Markup cells;
      for (int64_t blocks : mix.blocks)
        cells += numberCell(blocks);
      rows.add("<tr>{}{}</tr>",
               {cells, numberCell(mix.warps, percent(mix.fraction))});
    }
    return Markup::of(
        "<section><h2>Blocks that share an SM <small>{}</small></h2><table>"
        R"(<tr>{}<th class="number">occupancy</th></tr>{}</table></section>)",
        {entry.arch, head, rows});
  }

  const Report &report;
  SourceFiles sources;
  /// By kernel.
  std::vector<Findings> findings;
  Findings others;
  /// What stands for each group of findings.
  std::deque<Diagnostic> leads;
  std::map<const Diagnostic *, const Diagnostic *> leadOf;
  /// The numbers of the groups that have been drawn.
  std::map<const Diagnostic *, int64_t> anchors;
};

} // namespace

std::string renderHTML(const Report &report) {
  return wrapInPage(PageWriter(report).write());
}

} // namespace kopt
