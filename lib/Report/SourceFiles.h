// The lines of the files that a report names.
#pragma once

#include "kernel-opt/Report/Report.h"
#include "llvm/ADT/StringMap.h"

namespace kopt {

struct SourceLine {
  /// Without its line end, or a byte-order mark.
  std::string text;
  /// The text outside comments, without white space.
  std::string code;
  /// The text of its comments.
  std::string comments;
  /// The bytes of a byte-order mark before it.
  int64_t markBytes = 0;
};

class SourceFiles {
public:
  explicit SourceFiles(StringRef standardInput = "")
      : standardInput(standardInput) {}

  /// Empty if the file cannot be read.
  ArrayRef<SourceLine> linesOf(StringRef file);
  /// Null if there is no such line.
  const SourceLine *lineAt(const Location &location);

private:
  StringRef standardInput;
  llvm::StringMap<std::vector<SourceLine>> files;
};

/// `text` with what is not UTF-8 replaced.
std::string asUTF8(StringRef text);

} // namespace kopt
