// Limits on the size of input. docs/limits.md states each figure.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace kopt {

inline constexpr size_t mebibyte = size_t{1} << 20;

/// The size of an MLIR, LLVM IR or JSON file.
inline constexpr size_t mostInputBytes = 256 * mebibyte;
inline constexpr size_t mostConfigurationBytes = mebibyte;
/// The length of an option's value, such as an assumption or a kernel pattern.
inline constexpr size_t mostExpressionBytes = 4096;
/// The depth of brackets in MLIR and LLVM IR.
inline constexpr size_t deepestIRNesting = 256;
/// The number of operators in one affine expression, and the depth of nesting
/// through names: aliases, named types and metadata.
inline constexpr size_t longestIRChain = 4096;

/// Reads no further than it takes to see that the file is too large. "-" is
/// standard input.
Expected<std::string> readFileWithin(StringRef path, size_t mostBytes);

/// An error for text with the byte-order mark of UTF-16.
Error checkNotUTF16(StringRef text);

/// An error, as "LINE: cause", if MLIR or LLVM IR text is beyond those two
/// limits. `comment` starts a comment.
Error checkIRNesting(StringRef text, StringRef comment);

} // namespace kopt
