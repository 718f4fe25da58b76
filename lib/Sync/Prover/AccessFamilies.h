// Groups accesses so that the number of questions grows with the size of the
// kernel, and not with its square.
//
//   tile[t] = a;  tile[t + 64] = b;  tile[t + 128] = c;
//
// Unrolled accesses differ only by an offset that all threads share. They form
// a family, which is summarised as one access `tile[t + 64 * m]` for any m from
// 0 to 2. The summary touches at least what its members do, under a guard that
// is at most as strict, so if two summaries cannot race, no two members can.
#pragma once

#include "kernel-opt/Model/SyncModel.h"

namespace kopt {

/// Accesses to one object, in program order.
using Family = ArrayRef<const Event *>;

/// The summands of an offset that differ between threads or iterations.
Term varyingPartOf(Term offset);

/// Splits `accesses` into families. Members have the same varying offset, size,
/// flags, scope and loop, and the same value of `keyOf`.
std::vector<SmallVector<const Event *>>
groupIntoFamilies(Family accesses,
                  llvm::function_ref<unsigned(const Event &)> keyOf);

/// One event that makes every access of the family, and perhaps more. Where its
/// offset needs a side condition, that is added to `constraint`.
Event summarize(Family family, Term &constraint);

/// Whether, in one thread, no two members touch the same byte.
bool haveDisjointBytes(Family family);

/// The bytes of which every member's address must be a multiple, or else the
/// access traps.
int64_t alignmentOf(Family family);

} // namespace kopt
