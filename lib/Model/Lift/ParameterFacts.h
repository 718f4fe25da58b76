// Learns about integer parameters from a lifted kernel, so that lifting it
// again gives simpler terms.
//
//   assert(width == 64);       // width becomes the constant 64
//   ring[i & (size - 1)] = x;  // size becomes 2^e, and the index i % size
//
// The first follows from the facts. The second is a guess at what the author
// means, so the report lists it as an assumption, and strict mode does without.
#pragma once

#include "Model/Lift/ValueLifter.h"

namespace kopt::lift {

/// Replaces each parameter that a fact equates with a constant. Returns whether
/// there was any.
bool replaceConstantParameters(SyncModel &model, ValueLifter &values);

/// Replaces one parameter by a power of two, if that makes a remainder of a bit
/// mask in an offset into a written object. Returns whether there was one.
bool assumePowerOfTwoParameter(SyncModel &model, ValueLifter &values,
                               KnownLaunch &launch, Budget &budget);

} // namespace kopt::lift
