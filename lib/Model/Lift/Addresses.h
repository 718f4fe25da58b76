// Tells an address from a number that only depends on one.
//
//   unsigned char v = table ? table[t] : 0;
//
// `v` depends on `table` through a test, and is no address.
#pragma once

#include "kernel-opt/Symbolic/Term.h"

namespace kopt::lift {

/// Whether the value of `term` is computed from the bits of a base address.
bool holdsAddress(Term term);

/// The base addresses of which `term` has a multiple, on some side of its
/// choices. A base under a mask or a division does not count.
Terms basesAddedIn(Term term);

} // namespace kopt::lift
