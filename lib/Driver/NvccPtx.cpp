#include "Driver/NvccPtx.h"

#include "Driver/NvccMacros.h"
#include "kernel-opt/Model/DeviceModule.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Target/Ascend.h"

namespace kopt {

/// Whether the baseline was recorded without nvcc's code. Figures must then be
/// of clang's too, or the difference would pass for a regression.
static bool comparesWithClang(const Options &options) {
  return options.baselineReport && !options.baselineReport->kernels.empty() &&
         !llvm::is_contained(options.given, "nvcc-code") &&
         llvm::all_of(options.baselineReport->kernels,
                      [](const KernelReport &kernel) {
                        return kernel.figuresFrom.empty();
                      });
}

bool readsNvccCode(const Session &session, const AnalysisJob &job) {
  const Options &options = session.options;
  return job.command->isNvcc && job.isCuda && options.readsNvccCode &&
         (options.only || !options.compileCommands.empty()) &&
         !findAscendArch(job.arch) && !comparesWithClang(options) &&
         !llvm::is_contained(job.options, "checks=none");
}

static Expected<Strings> nvccPtxCommand(const Session &session,
                                        const AnalysisJob &job) {
  Expected<Toolkit> toolkit = session.toolkitFor(*job.command);
  if (!toolkit)
    return toolkit.takeError();
  Expected<NvccVersion> release = findNvccVersion(*toolkit);
  if (!release)
    return release.takeError();
  // The flags of the two variables are among the command's already.
  const std::string &directory = job.command->directory;
  Strings command{"/usr/bin/env",
                  "--chdir=" + (directory.empty() ? "." : directory),
                  "--unset=NVCC_PREPEND_FLAGS",
                  "--unset=NVCC_APPEND_FLAGS",
                  joinPath(toolkit->root, "bin/nvcc"),
                  "-arch=" + virtualArchFor(*job.command, job.arch, *release)};
  llvm::append_range(command, job.command->nvccFlags);
  command.insert(command.end(),
                 {"-ptx", "-lineinfo", "-w", "-x", "cu", job.source});
  return command;
}

Error writeNvccPtx(const Session &session, const AnalysisJob &job,
                   StringRef path, unsigned timeoutSeconds) {
  Expected<Strings> command = nvccPtxCommand(session, job);
  if (!command)
    return command.takeError();
  command->insert(command->end(), {"-o", path.str()});
  Expected<ProcessResult> run = runCaptured(*command, timeoutSeconds);
  if (!run)
    return run.takeError();
  return run->status == 0 ? Error::success() : makeError(run->cause());
}

/// The user's options that kernel-opt takes too, and a pass for each check.
static Strings flagsForKernelOpt(const Session &session,
                                 const AnalysisJob &job) {
  Strings flags;
  for (StringRef option :
       llvm::concat<const std::string>(session.pluginOptions, job.options))
    if (llvm::any_of(optionTable(), [&](const OptionInfo &each) {
          return (each.scope & InOpt) && each.name == option.split('=').first;
        }))
      flags.push_back(("--" + option).str());
  const Options &options = session.options;
  std::string configuration = findConfiguration(
      options, resolvePath(job.source, job.command->directory));
  flags.push_back("--config=" +
                  (configuration.empty() ? noFile.str() : configuration));
  flags.push_back("--arch=" +
                  (job.arch.empty() ? defaultArch.str() : job.arch));
  if (!options.gpu.empty())
    flags.push_back("--gpu=" + options.gpu);
  if (std::optional<Toolkit> toolkit =
          llvm::expectedToOptional(session.toolkitFor(*job.command)))
    flags.push_back("--cuda-path=" + toolkit->root);
  for (auto [flag, next] :
       llvm::zip(job.command->flags, llvm::drop_begin(job.command->flags)))
    if (flag == "-Xcuda-ptxas")
      flags.push_back("--ptxas-flag=" + next);
  Checks checks = options.checks.value_or(Checks::all());
  for (auto [isOn, pass] : {std::pair(checks.occupancy, "--analyze-occupancy"),
                            {checks.latency, "--analyze-latency"},
                            {checks.memory, "--analyze-memory"},
                            {checks.sync, "--verify-sync"},
                            {checks.safety, "--verify-safety"}})
    if (isOn)
      flags.emplace_back(pass);
  return flags;
}

Expected<Report> analyzeNvccPtx(const Session &session, const AnalysisJob &job,
                                StringRef path, StringRef cause,
                                unsigned timeoutSeconds) {
  std::string reportPath = (path + ".report").str();
  Strings command = flagsForKernelOpt(session, job);
  command.insert(command.begin(), joinPath(session.prefix, "bin/kernel-opt"));
  // kernel-cc compares the whole run with the baseline.
  command.insert(command.end(),
                 {"--baseline=" + noFile.str(), "--report=" + reportPath,
                  "--report-format=json", path.str()});
  Expected<ProcessResult> run = runCaptured(command, timeoutSeconds);
  if (!run)
    return run.takeError();
  if (run->status != NoFault && run->status != FaultFound)
    return makeError(run->cause());
  Expected<Report> report = readReport(reportPath);
  if (!report)
    return report;
  auto isLeftOut = [&](StringRef name) {
    return !session.options.includesLibraries &&
           (name.starts_with("cub::") || name.starts_with("thrust::"));
  };
  llvm::erase_if(report->kernels, [&](const KernelReport &kernel) {
    return isLeftOut(kernel.name);
  });
  llvm::erase_if(report->diagnostics, [&](const Diagnostic &finding) {
    return isLeftOut(finding.kernel);
  });
  for (KernelReport &kernel : report->kernels) {
    kernel.figuresFrom = "nvcc";
    if (kernel.sync || kernel.safety)
      kernel.verdictsFrom = "nvcc";
  }
  Diagnostic &remark = report->diagnostics.emplace_back(Diagnostic{
      "analysed-from-ptx", Severity::Remark,
      "clang cannot parse this file, so its kernels are analysed from nvcc's "
      "PTX, without the host's launches"});
  remark.location = {job.source};
  remark.related = {{cause.str(), remark.location}};
  return report;
}

} // namespace kopt
