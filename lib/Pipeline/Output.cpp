// Finishes a report (co-residency, required proofs, suppressions and the
// baseline), and writes it to a file or into a build's folder of reports.
#include "kernel-opt/Pipeline/Output.h"

#include "Pipeline/RequiredProofs.h"
#include "Pipeline/Shards.h"
#include "Report/JSONStream.h"
#include "Report/Review/CompactBaseline.h"
#include "Report/Review/Exclusion.h"
#include "Report/Review/LostProofs.h"
#include "Report/Times.h"
#include "Support/FileWriter.h"
#include "kernel-opt/Performance/Advice.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Report/Review.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"
#include "llvm/Support/xxhash.h"

namespace kopt {

/// Adds `name`, or `name@threads`, to `entry`. Returns the block's demand.
static Expected<BlockDemand> addMember(const Report &report, StringRef member,
                                       CoResidency &entry) {
  auto [name, size] = member.rsplit('@');
  int64_t threads = 0;
  if (member.contains('@') && (size.getAsInteger(10, threads) || threads < 1))
    return makeError("co-resident: expected a block size after the '@' in '" +
                     printable(member) + "'");
  Strings names;
  for (const KernelReport &kernel : report.kernels) {
    names.push_back(kernel.name);
    bool matches = foldName(kernel.name) == foldName(name) &&
                   (kernel.name == name || name.contains('<'));
    if (kernel.arch != entry.arch || kernel.launches.empty() ||
        !(matches || kernel.symbol == name ||
          kernel.module + "::" + kernel.name == name))
      continue;
    const LaunchReport &launch = kernel.launches.front();
    entry.kernels.push_back(kernel.name);
    entry.threads.push_back(threads > 0 ? threads : launch.block.count());
    return BlockDemand{
        entry.threads.back(),
        kernel.resources.registers,
        sharedBytesOf(kernel.resources, launch.dynamicSharedBytes),
        kernel.resources.barriers,
        /*carveOutPercent=*/std::nullopt,
        kernel.resources.tensorColumns};
  }
  if (llvm::is_contained(names, name))
    return makeError("co-resident: '" + printable(name) +
                     "' is not compiled for " + entry.arch +
                     "; choose one target with the arch option");
  return makeError("co-resident: no kernel is named '" + printable(name) + "'" +
                   suggestion(name, names));
}

Error addCoResidency(Report &report, const Options &options) {
  if (options.coResident.empty())
    return Error::success();
  llvm::SetVector<StringRef> archNames;
  for (const KernelReport &kernel : report.kernels)
    archNames.insert(kernel.arch);
  report.coResidency.clear();
  Error firstProblem = Error::success();
  for (StringRef archName : archNames) {
    Expected<const Arch *> arch = findArch(archName);
    if (!arch)
      return arch.takeError();
    CoResidency entry{archName.str()};
    std::vector<BlockDemand> demands;
    for (const std::string &member : options.coResident) {
      Expected<BlockDemand> demand = addMember(report, member, entry);
      if (demand)
        demands.push_back(*demand);
      else if (firstProblem)
        llvm::consumeError(demand.takeError());
      else
        firstProblem = demand.takeError();
    }
    if (demands.size() == options.coResident.size()) {
      entry.mixes = findFullMixes(**arch, demands);
      report.coResidency.push_back(std::move(entry));
    }
  }
  // It is an error only if no target has all the kernels.
  if (report.coResidency.empty())
    return firstProblem;
  llvm::consumeError(std::move(firstProblem));
  return Error::success();
}

void reviewReport(Report &report, const Options &options) {
  StringRef input =
      options.standardInput ? *options.standardInput : StringRef();
  dropExcluded(report, options.excludes);
  dropMetRequirements(report);
  requireProofs(report, options);
  markFindings(report, input);
  if (!options.baselineReport)
    return;
  compareWithBaseline(report, *options.baselineReport,
                      options.registerTolerance.value_or(0), options.baseline);
  // The comparison adds findings, which a NOLINT comment may suppress too.
  markFindings(report, input);
}

/// Adds the occupancy sweeps that the HTML report draws. A stored report seldom
/// has them, but they can be computed from its resources.
static Report withSweeps(Report report) {
  for (KernelReport &kernel : report.kernels) {
    const Resources &resources = kernel.resources;
    std::optional<const Arch *> arch =
        llvm::expectedToOptional(findArch(kernel.arch));
    for (LaunchReport &launch : kernel.launches) {
      BlockDemand demand{launch.block.count(), resources.registers,
                         sharedBytesOf(resources, launch.dynamicSharedBytes),
                         resources.barriers};
      demand.tensorColumns = resources.tensorColumns;
      if (launch.sweep || !arch || demand.threads < 1 ||
          demand.threads > (*arch)->threadsPerBlock() ||
          demand.registersPerThread < 1 ||
          demand.registersPerThread > (*arch)->registersPerThread ||
          demand.sharedBytes < 0 ||
          demand.sharedBytes > (*arch)->sharedBytesPerBlock())
        continue;
      auto sharedBytesFor = [&](int64_t) { return demand.sharedBytes; };
      // A report does not store the carve-out. If the occupancy cannot be
      // reproduced without it, the sweep would be wrong too.
      if (computeOccupancy(**arch, demand).blocksPerSM ==
          launch.occupancy.blocksPerSM)
        launch.sweep = sweepOccupancy({**arch, demand, {}, 0, sharedBytesFor});
    }
  }
  return report;
}

std::string renderReport(const Report &report, const Options &options) {
  switch (options.formatOfReport()) {
  case ReportFormat::Text:
    return options.compares ? renderComparison(report) : renderText(report);
  case ReportFormat::JSON:
    return renderJSON(report);
  case ReportFormat::SARIF:
    return renderSARIF(report);
  case ReportFormat::HTML:
    return renderHTML(withSweeps(report));
  }
  llvm_unreachable("every format is handled");
}

Error writeReport(const Report &report, const Options &options,
                  bool toStandardOutput) {
  if (!options.newBaseline.empty())
    if (Error error = writeFile(options.newBaseline,
                                renderBaseline(report, options.newBaseline)))
      return error;
  if (options.report.empty() && !toStandardOutput)
    return Error::success();
  return writeFileWith(options.report.empty() ? "-" : options.report,
                       [&](llvm::raw_ostream &out) {
                         if (options.formatOfReport() == ReportFormat::JSON)
                           writeJSON(report, out);
                         else
                           out << renderReport(report, options);
                       });
}

Error writeIntoFolder(const Report &report, StringRef folder, StringRef source,
                      StringRef arch, StringRef variant) {
  if (std::error_code error = llvm::sys::fs::create_directories(folder))
    return makeError("cannot create '" + folder + "': " + error.message());
  llvm::SmallString<128> identity(source);
  std::ignore = llvm::sys::fs::make_absolute(identity);
  identity += variant;
  std::string name = llvm::formatv(
      "{0}.{1}.{2:x-16}.json", llvm::sys::path::filename(source),
      arch.empty() ? "default" : arch, llvm::xxh3_64bits(identity.str()));
  return writeFile(joinPath(folder, name), renderJSON(report));
}

Expected<Report> mergeFolder(StringRef folder, StringRef except) {
  Strings files;
  std::error_code error;
  for (llvm::sys::fs::directory_iterator entry(folder, error), end;
       entry != end && !error; entry.increment(error))
    if (entry->path().ends_with(".json") &&
        !llvm::sys::fs::equivalent(entry->path(), except))
      files.push_back(entry->path());
  if (error)
    return makeError("cannot read the folder '" + folder +
                     "': " + error.message());
  if (files.empty())
    return makeError("the folder '" + folder + "' has no reports");
  llvm::sort(files);
  // One merge of all the parts takes less time than one for each.
  Report all, parts;
  Strings shards;
  auto moveTo = [](auto &into, auto &from) {
    std::move(from.begin(), from.end(), std::back_inserter(into));
  };
  for (const std::string &file : files) {
    Expected<Report> report = readReport(file);
    if (!report)
      return report;
    // A merge does not make another release's proofs this one's.
    if (releaseOf(*report) != version())
      all.analyzerVersion = releaseOf(*report);
    if (!report->shard.empty())
      shards.push_back(report->shard);
    moveTo(parts.kernels, report->kernels);
    moveTo(parts.diagnostics, report->diagnostics);
    moveTo(parts.coResidency, report->coResidency);
  }
  if (Error missing = checkShards(shards))
    return missing;
  all.merge(std::move(parts));
  if (!shards.empty())
    sortByLocation(all);
  return all;
}

std::vector<Diagnostic> summarize(const Report &report) {
  Report remarks;
  for (const KernelReport &kernel : report.kernels) {
    for (const LaunchReport &launch : kernel.launches) {
      std::string message = llvm::formatv(
          "'{0}' on {1}, blocks of {2}: {3} ({4}, {5} B shared)", kernel.name,
          kernel.arch, launch.block.str(), describeOccupancy(launch.occupancy),
          counted(kernel.resources.registers, "register"),
          grouped(sharedBytesOf(kernel.resources, launch.dynamicSharedBytes)));
      Diagnostic remark{"occupancy", Severity::Remark, message, kernel.name,
                        kernel.location};
      for (const Advice &advice : launch.advice)
        remark.related.push_back({advice.message, kernel.location});
      remarks.merge({{}, {remark}});
    }
  }
  return remarks.diagnostics;
}

Error listGpus(const Options &options) {
  Expected<CardCatalog> catalog = options.loadCards();
  if (!catalog)
    return catalog.takeError();
  printDevices(*catalog, llvm::outs());
  return Error::success();
}

ExitStatus reportFailure(StringRef program, Error error) {
  llvm::WithColor::error(llvm::errs(), program)
      << toString(std::move(error)) << "\n";
  return CouldNotRun;
}

} // namespace kopt
