// kernel-cc on a compilation database, where a kernel may be launched from
// another file than the one that defines it. There are three rounds:
//   1. Each CUDA file is analysed by itself, and lists the kernels and
//      launching functions that it exports.
//   2. Each file that names another's export is scanned for launches and calls.
//   3. Each file whose exports are used is analysed again with those uses.
// A shard has only its own files in the first and the last round, and all of
// them in the second.
#include "Driver/Modes.h"

#include "Pipeline/RequiredProofs.h"
#include "Pipeline/Shards.h"
#include "Pipeline/WorkFolder.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Target/Ascend.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <set>

namespace kopt {
namespace {

/// Those of `identifiers` that are words of `text`.
llvm::StringSet<> findMentions(StringRef text,
                               const llvm::StringSet<> &identifiers) {
  llvm::StringSet<> found;
  auto isPart = [](char letter) {
    return llvm::isAlnum(letter) || letter == '_';
  };
  while (!(text = text.drop_until(isPart)).empty()) {
    StringRef word = text.take_while(isPart);
    if (identifiers.contains(word))
      found.insert(word);
    text = text.drop_front(word.size());
  }
  return found;
}

class Project {
public:
  Project(const Session &session, const std::vector<Command> &commands)
      : session(session) {
    // Sorted, so that machines whose databases differ in order agree.
    std::map<std::string, int64_t> shardOf;
    for (const Command &command : commands)
      for (const std::string &source : command.cudaSources)
        shardOf[resolvePath(source, command.directory)];
    const Shard &shard = session.options.shard;
    for (auto [index, entry] : llvm::enumerate(shardOf))
      entry.second = static_cast<int64_t>(index) % shard.count + 1;
    hasCuda = !shardOf.empty();
    for (const Command &command : commands) {
      for (const std::string &source : command.cudaSources)
        for (auto [index, arch] : llvm::enumerate(session.archsFor(command))) {
          AnalysisJob job = cudaJob(command, source, arch);
          if (shardOf[job.source] == shard.number)
            jobs.push_back(std::move(job));
          else if (index == 0)
            hostJobs.push_back(std::move(job));
        }
      for (const std::string &source : command.otherSources)
        hostJobs.push_back({&command, source, "", /*isCuda=*/false});
    }
    results.resize(jobs.size());
  }

  Expected<ExitStatus> run(ArrayRef<std::string> problems) {
    if (!hasCuda)
      return makeError(
          "the compilation database has no CUDA source, nor any of Ascend C" +
          (problems.empty() ? "" : " that can be read; " + problems.front()));
    forEachWithProgress("analysing", jobs.size(), session.options,
                        [&](size_t index) {
                          results[index] = runAnalysis(session, jobs[index]);
                        });
    Report report;
    if (Error error = followLaunches(report))
      return error;

    Strings unselected;
    std::vector<AnalysisJob> repairable;
    for (const std::string &problem : problems)
      report.diagnostics.push_back(
          {"not-analysed", Severity::Remark, "not analysed: " + problem});
    requireProofs(report, session.options);
    for (auto [job, result] : llvm::zip(jobs, results)) {
      addUnseenKernels(session, job, result);
      if (!result.failure.empty())
        reportNotAnalysed(session, job, result);
      else if (!result.report.kernels.empty())
        repairable.push_back(job);
      llvm::append_range(unselected, result.unselected);
      report.merge(std::move(result.report));
    }
    bool isWhole = session.options.shard.count == 1;
    if (isWhole && llvm::all_of(results, [](const AnalysisResult &result) {
          return !result.failure.empty() && !result.isCutShort;
        })) {
      printDiagnostics(report.diagnostics, llvm::errs());
      return makeError("no file of the compilation database could be analysed");
    }
    if (isWhole)
      warnOfUnusedEntries(report, session.options);
    else
      report.shard = std::to_string(session.options.shard.number) + "/" +
                     std::to_string(session.options.shard.count);
    sortByLocation(report);
    if (!session.options.reportFolder.empty())
      if (Error error = writeIntoFolder(
              report, session.options.reportFolder,
              "/shard-" + std::to_string(session.options.shard.number),
              /*arch=*/"all", /*variant=*/""))
        return error;
    if (!session.options.patch.empty())
      if (Error error = writePatch(session, report, repairable))
        return error;
    return finishRun(std::move(report), unselected, session.reviewOptions());
  }

private:
  AnalysisJob cudaJob(const Command &command, StringRef source,
                      StringRef arch) const {
    // An absolute source makes its own and its headers' locations absolute.
    AnalysisJob job{&command, resolvePath(source, command.directory),
                    arch.str()};
    // The host code of an Ascend operator is not read.
    job.wantsFacts = !findAscendArch(arch);
    if (!session.options.patch.empty())
      job.options.emplace_back("repairs");
    // The build's object gives exact register counts, unless it is stale.
    llvm::sys::fs::file_status object, text;
    std::string output = resolvePath(command.output, command.directory);
    if (command.isNvcc && !llvm::sys::fs::status(output, object) &&
        !llvm::sys::fs::status(job.source, text) &&
        object.getLastModificationTime() >= text.getLastModificationTime())
      job.options.push_back("cubin=" + output);
    return job;
  }

  /// Finds the launches and calls that each file makes of other files'
  /// `exports`. A file is parsed only if its preprocessed text names one of
  /// them.
  HostFacts scanHosts(const HostFacts &exports, StringRef exportsPath,
                      Report &report) {
    std::vector<AnalysisJob> scans = hostJobs;
    std::vector<const HostFacts *> own(scans.size());
    for (auto [index, job] : llvm::enumerate(jobs))
      if (index == 0 || jobs[index - 1].source != job.source) {
        scans.push_back(job);
        own.push_back(&results[index].facts);
      }
    std::vector<AnalysisResult> found(scans.size());
    // For each file that cannot be read, the exports that it may use.
    std::vector<llvm::StringSet<>> unread(scans.size());
    forEachWithProgress(
        "following launches", scans.size(), session.options, [&](size_t index) {
          llvm::StringSet<> identifiers;
          for (const Export &entry : exports.exports)
            if (!own[index] ||
                llvm::none_of(own[index]->exports, [&](const Export &mine) {
                  return mine.symbol == entry.symbol;
                }))
              identifiers.insert(entry.identifier);
          AnalysisJob &scan = scans[index];
          scan.source = resolvePath(scan.source, scan.command->directory);
          scan.options = {"checks=none", "host-facts-in=" + exportsPath.str()};
          scan.wantsFacts = true;
          std::string text =
              identifiers.empty() ? "" : preprocess(session, scan);
          if (!text.empty())
            identifiers = findMentions(text, identifiers);
          if (!text.empty() && !identifiers.empty())
            found[index] = runAnalysis(session, scan);
          if ((text.empty() && scan.isCuda) || !found[index].failure.empty())
            unread[index] = std::move(identifiers);
        });

    HostFacts facts;
    for (auto [scan, result] : llvm::zip(scans, found)) {
      if (!result.failure.empty())
        report.diagnostics.push_back(
            {"not-analysed",
             Severity::Remark,
             "launches not followed: " + result.failure,
             "",
             {scan.source}});
      facts.merge({result.facts.kernels, result.facts.calls});
    }
    // Such a file may set a kernel's attributes, such as its limit on dynamic
    // shared memory.
    std::set<StringRef> doubtful;
    for (const llvm::StringSet<> &identifiers : unread)
      for (const Export &entry : exports.exports)
        if (identifiers.contains(entry.identifier))
          doubtful.insert(entry.symbol);
    for (KernelUses &uses : facts.kernels)
      uses.settings.incomplete |= doubtful.contains(uses.symbol);
    return facts;
  }

  /// Rounds 2 and 3, which replace entries of `results`.
  Error followLaunches(Report &report) {
    HostFacts exports;
    for (const AnalysisResult &result : results)
      exports.merge({{}, {}, result.facts.exports});
    if (exports.exports.empty())
      return Error::success();
    Expected<ScratchFolder> folder = ScratchFolder::create();
    if (!folder)
      return folder.takeError();
    scratch.emplace(std::move(*folder));
    if (Error error = writeHostFacts(scratch->path("exports.json"), exports))
      return error;
    HostFacts facts = scanHosts(exports, scratch->path("exports.json"), report);
    if (Error error = writeHostFacts(scratch->path("facts.json"), facts))
      return error;

    llvm::StringSet<> used;
    used.insert_range(llvm::map_range(
        facts.kernels, [](const KernelUses &uses) { return uses.symbol; }));
    used.insert_range(llvm::map_range(
        facts.calls, [](const LauncherCall &call) { return call.symbol; }));
    std::vector<size_t> affected;
    for (auto [index, result] : llvm::enumerate(results))
      if (llvm::any_of(result.facts.exports, [&](const Export &entry) {
            return used.contains(entry.symbol);
          }))
        affected.push_back(index);
    forEachWithProgress(
        "analysing again", affected.size(), session.options,
        [&](size_t position) {
          AnalysisJob &job = jobs[affected[position]];
          job.options.push_back("host-facts-in=" + scratch->path("facts.json"));
          AnalysisResult again = runAnalysis(session, job);
          // The first round's faults stand, and its proofs lack some launches.
          if (again.isCutShort)
            again.report.merge(
                onlyFaults(std::move(results[affected[position]].report)));
          results[affected[position]] = std::move(again);
        });
    return Error::success();
  }

  const Session &session;
  std::vector<AnalysisJob> jobs, hostJobs;
  std::vector<AnalysisResult> results;
  bool hasCuda = false;
  /// It holds the facts that the jobs of the last round name.
  std::optional<ScratchFolder> scratch;
};

} // namespace

Expected<ExitStatus> runProject(const Session &session) {
  Strings problems;
  Expected<std::vector<Command>> commands =
      readDatabase(session.options.compileCommands, problems);
  if (!commands)
    return commands.takeError();
  Strings sources;
  for (const Command &command : *commands)
    for (const std::string &source : command.cudaSources)
      sources.push_back(resolvePath(source, command.directory));
  Expected<Session> configured = session.configuredFor(sources);
  if (!configured)
    return configured.takeError();
  return Project(*configured, *commands).run(problems);
}

} // namespace kopt
