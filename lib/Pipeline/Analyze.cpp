// The order of the analyses. For each kernel it measures the resources,
// analyses each launch, checks the team's budgets, and verifies the
// synchronisation and the accesses.
#include "kernel-opt/Pipeline/Analyze.h"

#include "Pipeline/KernelAnalysis.h"
#include "Pipeline/WorkFolder.h"
#include "kernel-opt/Model/Prepare.h"
#include "kernel-opt/Pipeline/AscendInput.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <ctime>

namespace kopt {

/// Launches of which nothing could be read are analysed as one suggested
/// launch. It takes their place in the source, which tells a merge that this
/// file's verdict matters. One at the kernel's own definition only stands for
/// other files, which bring verdicts of their own.
static void locateUnreadLaunch(KernelReport &report, const Kernel &kernel) {
  if (report.launches.size() != 1 || report.launches[0].location)
    return;
  for (const Launch &launch : kernel.launches)
    if (launch.isUnread && launch.location != kernel.location) {
      report.launches[0].location = launch.location;
      return;
    }
}

Diagnostic defaultTargetRemark() {
  return {"default-target", Severity::Remark,
          "no target in the input or the options; using " + defaultArch.str()};
}

Expected<Report> analyze(DeviceModule &device, const Options &options) {
  Report report;
  auto isSelected = [&](const Kernel &kernel) {
    return options.selects(kernel.name, kernel.symbol);
  };
  if (llvm::none_of(device.kernels, isSelected))
    return report;
  if (findAscendArch(device.arch))
    return analyzeAscend(device, options);
  std::string archName = device.arch.empty() ? defaultArch.str() : device.arch;
  Expected<const Arch *> arch = findArch(archName);
  if (!arch)
    return arch.takeError();
  if (!options.cudaPath.empty())
    if (Error error = findToolkit(options.cudaPath).takeError())
      return error;
  if (device.arch.empty())
    report.diagnostics.push_back(defaultTargetRemark());

  std::optional<FaultSearch> search;
  if (auto makeModule = std::exchange(device.makeModule, nullptr)) {
    Strings symbols;
    if (!options.checks && !options.stats && !options.printsModel) {
      if (Error error =
              searchForFaults(device, **arch, options).moveInto(search))
        return error;
      symbols = search->symbolsToMeasure;
    } else {
      for (const Kernel &kernel : device.kernels)
        symbols.push_back(kernel.symbol);
    }
    if (Error error =
            symbols.empty() ? Error::success() : makeModule(device, symbols))
      return error;
  }

  Preparer preparer(archName);
  std::unique_ptr<llvm::Module> copy =
      device.module ? llvm::CloneModule(*device.module) : nullptr;
  if (copy && device.isUnoptimized)
    preparer.optimize(*copy);
  std::optional<SyncInput> syncInput;
  if (options.verifiesSync() && !search)
    syncInput.emplace(device, SyncInput::copySource(device), **arch, options);
  std::optional<SyncInput> safetyInput;
  if (options.verifiesSafety() && !search)
    safetyInput.emplace(device, SyncInput::copySource(device), **arch, options)
        .checkLocals();
  for (const Kernel &kernel :
       llvm::make_filter_range(device.kernels, isSelected)) {
    if (options.deadline && std::time(nullptr) >= *options.deadline &&
        !search) {
      report.diagnostics.push_back(
          {"not-analysed",
           Severity::Remark,
           "not analysed: the time limit came before '" + kernel.name + "'",
           kernel.name,
           kernel.location,
           /*related=*/{},
           {archName}});
      continue;
    }
    Options own = options.forKernel(kernel.name, kernel.symbol);
    KernelAnalysis analysis{kernel, **arch, own};
    analysis.report = {kernel.name, kernel.symbol, archName,
                       options.card ? options.card->name : "", kernel.location};
    analysis.report.module = kernel.module;
    if (Error error = measure(analysis, device, copy.get(), preparer))
      return error;
    for (const Launch &launch : analysis.kernel.launches)
      analyzeLaunch(analysis, launch);
    locateUnreadLaunch(analysis.report, kernel);
    checkBudgets(analysis);
    if (syncInput)
      verifySynchronization(analysis, *syncInput);
    if (safetyInput)
      verifyAccesses(analysis, *safetyInput);
    for (Diagnostic &diagnostic : analysis.diagnostics)
      diagnostic.archs = {archName};
    Report part{{std::move(analysis.report)}, std::move(analysis.diagnostics)};
    keepFaults(part, options);
    if (search) {
      Report &verified = search->verdicts[kernel.symbol];
      part.kernels[0].sync = std::move(verified.kernels[0].sync);
      part.kernels[0].safety = std::move(verified.kernels[0].safety);
      llvm::append_range(part.diagnostics, verified.diagnostics);
    }
    report.kernels.push_back(std::move(part.kernels[0]));
    llvm::append_range(report.diagnostics, part.diagnostics);
  }
  // Several launches may give the same finding, and merging drops the repeats.
  Report distinct;
  distinct.merge(std::move(report));
  return distinct;
}

Error noKernelError(ArrayRef<std::string> names, const Options &options) {
  if (names.empty())
    return makeError("the input has no kernel");
  std::string hint = suggestion(options.kernelPattern, names);
  if (hint.empty())
    hint =
        "; the input has '" + printable(names.front()) + "'" +
        (names.size() > 1 ? " and " + std::to_string(names.size() - 1) + " more"
                          : "");
  return makeError("no kernel matches '" + printable(options.kernelPattern) +
                   "'" + hint);
}

Expected<Report> analyzeAll(std::vector<DeviceModule> &devices,
                            const Options &options) {
  Report report;
  Strings names;
  for (DeviceModule &device : devices) {
    Expected<Report> part = analyze(device, options);
    if (!part)
      return part;
    report.merge(std::move(*part));
    for (const Kernel &kernel : device.kernels)
      names.push_back(kernel.name);
  }
  if (report.kernels.empty())
    return noKernelError(names, options);
  return report;
}

} // namespace kopt
