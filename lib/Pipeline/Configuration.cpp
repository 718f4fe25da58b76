// Finds the configuration file, and applies the options in it that the command
// line does not override.
#include "kernel-opt/Pipeline/Configuration.h"

#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Support/System.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/Path.h"

namespace kopt {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

/// The deepest folder that holds all of `inputs`. No input, or standard input,
/// stands for the current folder.
static std::string commonFolder(ArrayRef<std::string> inputs) {
  std::optional<std::string> common;
  for (const std::string &input : inputs.empty() ? Strings{""} : inputs.vec()) {
    llvm::SmallString<128> whole(input);
    std::ignore = fs::make_absolute(whole);
    path::remove_dots(whole, /*remove_dot_dot=*/true);
    std::string folder(fs::is_directory(whole) ? whole.str()
                                               : path::parent_path(whole));
    while (common && path::has_parent_path(*common) &&
           !(folder + "/").starts_with(*common + "/"))
      common = path::parent_path(*common).str();
    common = common.value_or(folder);
  }
  return *common;
}

std::string findConfiguration(const Options &options,
                              ArrayRef<std::string> inputs) {
  if (!options.config.empty())
    return options.config == noFile ? "" : options.config;
  std::string start = commonFolder(inputs);
  for (StringRef folder = start; !folder.empty();
       folder = path::parent_path(folder))
    if (std::string file = joinPath(folder, configurationName);
        fs::is_regular_file(file))
      return file;
  return "";
}

/// Applies those of `texts` that the command line does not override.
static void applyAsDefaults(Options &options, ArrayRef<std::string> texts) {
  Strings given = options.given;
  auto isGiven = [&](StringRef name) {
    return llvm::is_contained(given, name);
  };
  for (StringRef text : texts) {
    StringRef name = text.split('=').first;
    // A card and an architecture are two ways to name the target.
    bool isOverridden = name == "arch" || name == "gpu"
                            ? isGiven("arch") || isGiven("gpu")
                            : isGiven(name) && !isRepeatable(name);
    if (!isOverridden)
      llvm::cantFail(applyOption(options, text, Everywhere, ""));
  }
  options.given = std::move(given);
}

bool appliesTo(const KernelOptions &entry, StringRef name, StringRef symbol) {
  StringRef pattern = entry.pattern;
  llvm::GlobPattern glob = llvm::cantFail(llvm::GlobPattern::create(pattern));
  return pattern == name || glob.match(name) || glob.match(symbol) ||
         glob.match(name.split('<').first);
}

Options Options::forKernel(StringRef name, StringRef symbol) const {
  Options own = *this;
  if (kernelOptions)
    for (const KernelOptions &entry : *kernelOptions)
      if (appliesTo(entry, name, symbol))
        applyAsDefaults(own, entry.options);
  return own;
}

/// Frees what no comparison reads, which is most of a large baseline's memory.
static void dropDetails(Report &baseline) {
  for (KernelReport &kernel : baseline.kernels) {
    kernel.resources.peakPressure.reset();
    for (LaunchReport &launch : kernel.launches) {
      launch.advice = std::vector<Advice>();
      launch.sweep.reset();
      launch.latency.reset();
      launch.memory.reset();
    }
  }
  for (Diagnostic &finding : baseline.diagnostics)
    finding.related = std::vector<Note>();
}

Error configure(Options &options, ArrayRef<std::string> inputs) {
  if (std::string file = findConfiguration(options, inputs); !file.empty()) {
    Expected<std::string> text = readFileWithin(file, mostConfigurationBytes);
    if (!text)
      return text.takeError();
    Expected<Configuration> configuration = parseConfiguration(*text, file);
    if (!configuration)
      return configuration.takeError();
    applyAsDefaults(options, configuration->options);
    options.kernelOptions = std::make_shared<std::vector<KernelOptions>>(
        std::move(configuration->kernels));
  }
  if (Error error = options.resolve())
    return error;
  // In an analysis compile, kernel-cc reads the baseline itself.
  if (!options.hasBaseline() || options.quiet)
    return Error::success();
  Expected<Report> baseline = readReport(options.baseline);
  if (!baseline)
    return makeError("baseline: " + toString(baseline.takeError()));
  dropDetails(*baseline);
  options.baselineReport = std::make_shared<Report>(std::move(*baseline));
  return Error::success();
}

} // namespace kopt
