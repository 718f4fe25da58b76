// Finds host code that depends on `__CUDA_ARCH__`.
//
// The plugin reads host code during the device compile, in which that macro is
// defined. The program runs what the host compile made without it:
//
//   #ifdef __CUDA_ARCH__
//   int threads = 2048; // The plugin reads this,
//   #else
//   int threads = 256;  // but this is what runs.
//   #endif
//
// The launches of such a file come from a second parse (HostSideParse.h). A
// false positive here costs only the time of that parse.
#pragma once

#include "kernel-opt/Support/Basics.h"
#include "clang/Lex/PPCallbacks.h"
#include "llvm/ADT/StringSet.h"

namespace kopt {

class ArchMacroWatcher : public clang::PPCallbacks {
public:
  /// With `standsInForNvcc`, the build may be nvcc's, so the macros that only
  /// nvcc defines are watched too.
  ArchMacroWatcher(const clang::SourceManager &sources, bool standsInForNvcc);

  void Endif(clang::SourceLocation end, clang::SourceLocation start) override;
  void MacroExpands(const clang::Token &name, const clang::MacroDefinition &,
                    clang::SourceRange range,
                    const clang::MacroArgs *) override;

  /// The first place outside `deviceCode` that depends on a watched macro, or
  /// an invalid location.
  clang::SourceLocation
  findDifference(ArrayRef<clang::SourceRange> deviceCode) const;

private:
  const clang::SourceManager &sources;
  /// The watched macros. One that is defined under a test of another joins
  /// them.
  llvm::StringSet<> macros;
  std::vector<clang::SourceLocation> places;
};

} // namespace kopt
