// Writes a file whose content is too large to hold in memory first.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace kopt {

using ContentWriter = llvm::function_ref<void(llvm::raw_ostream &)>;

/// As `writeFile`.
Error writeFileWith(StringRef path, ContentWriter content);

} // namespace kopt
