// Gathers the inputs of the compile in which the plugin runs, for the cache
// key.
#pragma once

#include "Pipeline/CompileInputs.h"

namespace clang {
class CompilerInstance;
} // namespace clang

namespace kopt {

class InputRecorder {
public:
  /// Must be made before the source is parsed.
  explicit InputRecorder(clang::CompilerInstance &compiler);

  /// Call it once the source is parsed. The result refers to the compiler's
  /// buffers, and is absent if some inputs cannot be seen.
  std::optional<CompileInputs> inputs(const Options &options,
                                      StringRef source) const;

private:
  clang::CompilerInstance &compiler;
  /// What each `__has_include` found; the preprocessor adds to it.
  std::shared_ptr<std::string> probes;
};

} // namespace kopt
