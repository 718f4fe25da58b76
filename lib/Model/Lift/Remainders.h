// Recognises a remainder that is spelled out, and a number that is put together
// again from its digits.
//
//   int row = i / width, column = i - row * width;   // i % width
//   int j = row * width + i % width;                 // i
//
// The first form hides that the value is small, and that it repeats.
#pragma once

#include "kernel-opt/Symbolic/Term.h"

namespace kopt::lift {

/// `sum`, shortened wherever `x == x / d * d + x % d` allows.
Term foldRemainders(Term sum);

} // namespace kopt::lift
