// The cache key of a compile's analysis, and all that goes into it.
//
// Two programs use the cache. kernel-cc looks an analysis up before it starts
// clang, and the plugin looks one up inside a build that has parsed the file
// already. They learn about the compile in different ways, so each fills in a
// CompileInputs, and only cacheKeyOf decides how that becomes a key.
#pragma once

#include "kernel-opt/Pipeline/Options.h"

namespace kopt {

struct CompileInputs {
  /// The main file or one that it includes.
  struct File {
    /// As the compiler spells it. Findings repeat this name, so it is hashed.
    std::string name;
    /// The text, if the compiler holds it. Otherwise it is read from `path`.
    std::optional<StringRef> text;
    std::string path;
  };

  /// The main file's path, from which the configuration file is found.
  std::string source;
  /// The path of the plugin's binary, whose contents are hashed.
  std::string plugin;
  /// The paths of clang, ptxas and libdevice. They are too large to hash on
  /// every compile, so their sizes and modification times stand for them.
  Strings programs;
  /// The flags for clang and ptxas, without those that only name outputs.
  Strings flags;
  /// The plugin's options, as `name=value`.
  Strings pluginOptions;
  std::vector<File> files;
  /// Anything else that changes the result, in any spelling.
  Strings extras;
};

/// The key, or "" if an input cannot be read and the result must not be cached.
std::string cacheKeyOf(const CompileInputs &inputs, const Options &options);

} // namespace kopt
