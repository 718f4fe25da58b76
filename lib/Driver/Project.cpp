// kernel-cc on a compilation database, where a kernel may be launched from
// another file than the one that defines it. There are three rounds:
//   1. Each CUDA file is analysed by itself, and lists the kernels and
//      launching functions that it exports.
//   2. Each file that names another's export is scanned for launches and calls.
//   3. Each file whose exports are used is analysed again with those uses.
#include "Driver/Modes.h"

#include "Pipeline/RequiredProofs.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/ThreadPool.h"

#include <mutex>

namespace kopt {
namespace {

/// Runs `work` for 0 to `count` on all cores, with a bar on a terminal.
void forEachWithProgress(StringRef title, size_t count, const Options &options,
                         llvm::function_ref<void(size_t)> work) {
  constexpr size_t barWidth = 30;
  bool shows = count > 0 && llvm::errs().is_displayed();
  std::mutex mutex;
  size_t done = 0;
  auto draw = [&] {
    if (shows)
      llvm::errs() << llvm::formatv("\r\x1b[K{0} [{1,-30}] {2}/{3}", title,
                                    std::string(barWidth * done / count, '='),
                                    done, count);
  };
  draw();
  llvm::DefaultThreadPool pool(
      llvm::hardware_concurrency(options.jobs.value_or(0)));
  for (size_t index = 0; index < count; ++index)
    pool.async([&, index] {
      work(index);
      std::scoped_lock lock(mutex);
      ++done;
      draw();
    });
  pool.wait();
  if (shows)
    llvm::errs() << "\r\x1b[K";
}

bool mentionsAny(StringRef text, const llvm::StringSet<> &identifiers) {
  auto isPart = [](char letter) {
    return llvm::isAlnum(letter) || letter == '_';
  };
  while (!(text = text.drop_until(isPart)).empty()) {
    StringRef word = text.take_while(isPart);
    if (identifiers.contains(word))
      return true;
    text = text.drop_front(word.size());
  }
  return false;
}

class Project {
public:
  Project(const Session &session, const std::vector<Command> &commands)
      : session(session) {
    for (const Command &command : commands) {
      for (const std::string &source : command.cudaSources)
        for (const std::string &arch : session.archsFor(command))
          jobs.push_back(cudaJob(command, source, arch));
      for (const std::string &source : command.otherSources)
        hostJobs.push_back({&command, source, "", /*isCuda=*/false});
    }
    results.resize(jobs.size());
  }

  Expected<ExitStatus> run(ArrayRef<std::string> problems) {
    if (jobs.empty())
      return makeError(
          "the compilation database has no CUDA source" +
          (problems.empty() ? "" : " that can be read; " + problems.front()));
    forEachWithProgress("analysing", jobs.size(), session.options,
                        [&](size_t index) {
                          results[index] = runAnalysis(session, jobs[index]);
                        });
    Report report;
    if (Error error = followLaunches(report))
      return error;

    Strings unselected;
    for (const std::string &problem : problems)
      report.diagnostics.push_back(
          {"not-analysed", Severity::Remark, "not analysed: " + problem});
    requireProofs(report, session.options);
    for (auto [job, result] : llvm::zip(jobs, results)) {
      if (!result.failure.empty())
        reportNotAnalysed(session, job, result);
      llvm::append_range(unselected, result.unselected);
      report.merge(std::move(result.report));
    }
    if (llvm::all_of(results, [](const AnalysisResult &result) {
          return !result.failure.empty();
        })) {
      printDiagnostics(report.diagnostics, llvm::errs());
      return makeError("no file of the compilation database could be analysed");
    }
    warnOfUnusedEntries(report, session.options);
    return finishRun(std::move(report), unselected, session.reviewOptions());
  }

private:
  AnalysisJob cudaJob(const Command &command, StringRef source,
                      StringRef arch) const {
    // An absolute source makes its own and its headers' locations absolute.
    AnalysisJob job{&command, resolvePath(source, command.directory),
                    arch.str()};
    job.wantsFacts = true;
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
      if (results[index].failure.empty() &&
          (index == 0 || jobs[index - 1].source != job.source)) {
        scans.push_back(job);
        own.push_back(&results[index].facts);
      }
    std::vector<AnalysisResult> found(scans.size());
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
          if (!identifiers.empty() &&
              mentionsAny(preprocess(session, scan), identifiers))
            found[index] = runAnalysis(session, scan);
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
    // A file that could not be read may set any kernel's attributes, such as
    // its limit on dynamic shared memory.
    if (llvm::any_of(llvm::concat<AnalysisResult>(found, results),
                     [](const AnalysisResult &result) {
                       return !result.failure.empty();
                     }))
      for (KernelUses &uses : facts.kernels)
        uses.settings.incomplete = true;
    return facts;
  }

  /// Rounds 2 and 3, which replace entries of `results`.
  Error followLaunches(Report &report) {
    HostFacts exports;
    for (const AnalysisResult &result : results)
      exports.merge({{}, {}, result.facts.exports});
    if (exports.exports.empty())
      return Error::success();
    Expected<ScratchFolder> scratch = ScratchFolder::create();
    if (!scratch)
      return scratch.takeError();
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
          AnalysisJob job = jobs[affected[position]];
          job.options.push_back("host-facts-in=" + scratch->path("facts.json"));
          results[affected[position]] = runAnalysis(session, job);
        });
    return Error::success();
  }

  const Session &session;
  std::vector<AnalysisJob> jobs, hostJobs;
  std::vector<AnalysisResult> results;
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
