// Reads and writes large JSON reports without a second copy in memory.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

void writeJSON(const Report &report, llvm::raw_ostream &out);

/// Returns `document` without the objects in the top-level arrays that `keys`
/// name, and puts their texts in `entries`, by key. What is malformed is left
/// for the parser to find.
std::string takeEntries(StringRef document, ArrayRef<StringRef> keys,
                        llvm::MutableArrayRef<std::vector<StringRef>> entries);

} // namespace kopt
