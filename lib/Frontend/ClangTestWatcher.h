// Finds code that asks whether its compiler is clang, behind nvcc.
//
// The analysis compile has nvcc's macros, but keeps clang's own, on which the
// standard library and the workarounds of other libraries depend. So in
//
//   #ifdef __clang__
//   __syncthreads();
//   #endif
//
// it reads a barrier that nvcc may not have built. Such a test among the source
// file's device functions prevents a proof. One elsewhere is nearly always a
// library's choice between two spellings, and becomes an assumption.
#pragma once

#include "kernel-opt/Report/Report.h"
#include "clang/Lex/PPCallbacks.h"

namespace kopt {

class ClangTestWatcher : public clang::PPCallbacks {
public:
  explicit ClangTestWatcher(const clang::SourceManager &sources)
      : sources(sources) {}

  void Defined(const clang::Token &name, const clang::MacroDefinition &,
               clang::SourceRange) override {
    note(name);
  }
  void Ifdef(clang::SourceLocation, const clang::Token &name,
             const clang::MacroDefinition &) override {
    note(name);
  }
  void Ifndef(clang::SourceLocation, const clang::Token &name,
              const clang::MacroDefinition &) override {
    note(name);
  }
  void Endif(clang::SourceLocation end, clang::SourceLocation start) override;

  bool hasTests() const { return !tests.empty(); }

  /// Withdraws the proofs in `report`, or adds the assumption to them.
  void qualifyProofs(Report &report,
                     ArrayRef<clang::SourceRange> deviceCode) const;

private:
  void note(const clang::Token &name);

  const clang::SourceManager &sources;
  /// The tests whose `#endif` is yet to come, and those that select code.
  std::vector<clang::SourceLocation> open, tests;
};

} // namespace kopt
