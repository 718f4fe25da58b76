// How the verifier holds Blackwell's tensor memory, which has 128 lanes of 512
// columns for each block.
//
// It is one more shared variable, so that every engine checks it for races as
// it does shared memory. No instruction touches fewer than 16 lanes, so the
// variable has one byte for each column of each row of 16 lanes.
#pragma once

#include "kernel-opt/Semantics/Primitive.h"

namespace kopt {

inline constexpr StringRef tensorMemoryName = "tensor memory";
inline constexpr int64_t tensorColumns = 512, tensorRows = 8,
                         lanesPerTensorRow = 16;

/// A function that returns its operand, which is a tensor memory address. The
/// normaliser follows those back to their allocations.
inline constexpr StringRef tensorAddressMarker = "kopt.tensor_address";

/// Whether an access with these flags is an asynchronous one to tensor memory.
/// The `tcgen05` instructions read shared memory only through descriptors.
inline bool usesTensorMemory(unsigned flags) {
  return (flags & InCopyQueue) && (flags & InAnyTensorQueue) &&
         !(flags & IsUnsized);
}

} // namespace kopt
