// Turns `.loc` directives into LLVM's debug locations. A function that has none
// gets the lines of the PTX itself.
#pragma once

#include "Import/PTX/Syntax.h"
#include "llvm/IR/DIBuilder.h"

namespace kopt::ptx {

class SourceLines {
public:
  SourceLines(const Module &syntax, llvm::Module &module);

  void enterFunction(const Function &source, llvm::Function &function);
  /// Follows a `.loc`.
  void moveTo(const LineDirective &directive);
  llvm::DILocation *locationOf(const Statement &statement) const;
  void finish() { builder.finalize(); }

private:
  llvm::DIFile *fileOf(uint64_t number);
  llvm::DISubprogram *createSubprogram(StringRef name, llvm::DIFile *file,
                                       unsigned line);
  llvm::DILocation *locate(const SourcePosition &position,
                           llvm::DILocation *call, StringRef function);
  llvm::DILocation *readCalls(StringRef comment);

  const Module &syntax;
  llvm::DIBuilder builder;
  llvm::DIFile *ptxFile;
  std::map<uint64_t, llvm::DIFile *> files;
  std::map<std::pair<uint64_t, StringRef>, llvm::DISubprogram *> inlined;

  llvm::DISubprogram *subprogram = nullptr;
  /// Null in a function that has no `.loc`.
  llvm::DILocation *current = nullptr;
  /// `inlined_at` names only a position. The calls that lead to that position
  /// are those of the latest `.loc` for it.
  std::map<SourcePosition, llvm::DILocation *> latest;
};

} // namespace kopt::ptx
