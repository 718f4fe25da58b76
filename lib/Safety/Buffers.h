// The sizes and alignments of a model's objects, and those that accesses need.
#pragma once

#include "Safety/Question.h"

namespace kopt {

/// At least one. A pointer has several if the host chooses among them.
SmallVector<Buffer, 1> buffersOf(const SyncModel &model, const Kernel &kernel,
                                 const Launch &launch,
                                 const MemoryObject &object);

/// "'tile'", or a description if the object has no name.
std::string quotedName(const MemoryObject &object);

/// The number of which the addresses of an access must be multiples.
int64_t neededAlignment(const llvm::Instruction &access);

/// Gives local variables their names and sizes. It also gives a shared access
/// the variable that a swizzle has hidden, and its offset within one block's
/// memory.
void placeAccesses(SyncModel &model);

} // namespace kopt
