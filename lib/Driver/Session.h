// The options and installed files that one run of kernel-cc works with.
#pragma once

#include "kernel-opt/Driver/Command.h"
#include "kernel-opt/Pipeline/Options.h"
#include "kernel-opt/Target/Toolkit.h"

namespace kopt {

struct Session {
  Options options;
  /// The options that the plugin takes, as `name=value`.
  Strings pluginOptions;
  /// The installation prefix, which holds bin/, lib/ and share/.
  std::string prefix;
  /// When the `time-limit` option ends the run, in seconds since the epoch.
  std::optional<int64_t> deadline;

  /// A copy that has read the configuration file for `inputs`, and the
  /// baseline. It fails if the options then contradict each other.
  Expected<Session> configuredFor(ArrayRef<std::string> inputs) const;
  std::string pluginPath() const;
  Expected<Toolkit> toolkitFor(const Command &command) const;
  /// The targets to analyse `command` for; "" stands for the default.
  Strings archsFor(const Command &command) const;
  /// The options for finishing a report of analysis compiles. They require no
  /// proof, as each compile has applied its own source's configuration file.
  Options reviewOptions() const;
};

/// The flags that make clang use `toolkit`. `includeFlag` is the one with which
/// to add include folders, such as "-isystem".
Strings toolkitFlags(const Toolkit &toolkit, StringRef includeFlag);

/// `path` as seen from the current folder, if it is relative to `directory`.
std::string resolvePath(StringRef path, StringRef directory);

} // namespace kopt
