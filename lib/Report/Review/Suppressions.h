// NOLINT comments, in clang-tidy's spelling.
#pragma once

#include "Report/SourceFiles.h"

namespace kopt {

class Suppressions {
public:
  explicit Suppressions(SourceFiles &sources) : sources(sources) {}

  /// The comment that suppresses `finding`, if any. A bare NOLINT counts only
  /// on the finding's own line. One that lists the id also counts on the line
  /// of a note, such as the other access of a race.
  std::optional<Suppression> find(const Diagnostic &finding);

  struct Directive {
    int64_t firstLine = 0;
    int64_t lastLine = 0;
    /// What is between the brackets, if there are any.
    std::optional<std::string> ids;
    Suppression comment;
  };

private:
  std::optional<Suppression> findAt(const Location &location, StringRef id,
                                    bool needsList);

  SourceFiles &sources;
  llvm::StringMap<std::vector<Directive>> files;
};

} // namespace kopt
