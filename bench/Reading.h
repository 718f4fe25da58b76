// How fast PTX is read.
#pragma once

#include "Corpus.h"

namespace kopt::bench {

/// Lifts each `.ptx` file of `paths`, and prints its errors and the speed. With
/// no path, it generates modules of 1 and 10 MB in two shapes.
Error measureReading(ArrayRef<std::string> paths, const CorpusOptions &options,
                     bool listsFiles);

} // namespace kopt::bench
