// The entries of the fat binaries in a file. A fat binary is a 16-byte header
// and entries, each a header and a payload. They are found by their magic
// number, so any container will do, and whatever is malformed is skipped.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace kopt {

enum class FatBinaryEntry : uint8_t { PTX = 1, Cubin = 2 };

/// Visits the contents of each entry of one kind, decompressed.
void forEachFatBinaryEntry(StringRef bytes, FatBinaryEntry kind,
                           llvm::function_ref<void(StringRef)> visit);

} // namespace kopt
