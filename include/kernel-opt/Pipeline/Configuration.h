// A project's configuration file. docs/teams.md describes its form.
#pragma once

#include "kernel-opt/Pipeline/Options.h"

namespace kopt {

inline constexpr StringRef configurationName = ".kernel-opt.yaml";

/// Options as `name=value`. Each is known to apply without an error.
struct Configuration {
  Strings options;
  std::vector<KernelOptions> kernels;
};

/// `path` is named in errors, and relative paths in `text` start at its folder.
Expected<Configuration> parseConfiguration(StringRef text, StringRef path);

/// The file that `options.config` names, or else the nearest one in or above
/// the folder that holds all of `inputs`. "" if there is none. An input is a
/// file or a folder.
std::string findConfiguration(const Options &options,
                              ArrayRef<std::string> inputs);

/// Applies the options in that file which were not given on the command line,
/// calls `Options::resolve`, and reads the baseline if one is named.
Error configure(Options &options, ArrayRef<std::string> inputs);

/// Whether the glob of `entry` matches a kernel.
bool appliesTo(const KernelOptions &entry, StringRef name, StringRef symbol);

} // namespace kopt
