// Applies a repair's edits to one source file, and shows them as a diff.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

struct EditedFile {
  /// The whole text after the edits.
  std::string text;
  /// The change as a unified diff, which `patch -p0` applies.
  std::string diff;
};

/// Inserts each edit's text into `original`, the contents of `path`. Edits at
/// one offset keep their order, and an edit outside the file is left out.
Expected<EditedFile> applyEdits(StringRef path, StringRef original,
                                ArrayRef<Edit> edits);

} // namespace kopt
