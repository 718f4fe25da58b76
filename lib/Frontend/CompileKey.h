// The cache's key for the analysis of a compile that is under way.
#pragma once

#include "kernel-opt/Pipeline/Options.h"

namespace clang {
class CompilerInstance;
} // namespace clang

namespace kopt {

class CompileKey {
public:
  /// Must be made before the source is parsed.
  explicit CompileKey(clang::CompilerInstance &compiler);

  /// From the text that the compiler has read, its flags and this plugin. "" if
  /// the compile cannot be cached.
  std::string compute(const Options &options, StringRef source) const;

private:
  clang::CompilerInstance &compiler;
  /// What each `__has_include` found; the preprocessor adds to it.
  std::shared_ptr<std::string> probes;
};

} // namespace kopt
