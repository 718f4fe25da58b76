// Tells a pitch that the caller chooses from one that the code computes.
//
//   out[row * pitch + column] = x;   // for each column < width
//
// If `pitch` is an argument of its own, the caller can make it cover any row,
// and may be assumed to. If the kernel or its host code computes it from
// `width`, as in `width / 2 * 2`, no caller can widen it. Whether it covers a
// row is then a property of the code, which must be proved.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

/// The inputs on which it depends how large `reach` gets where `bothRun` holds.
/// `rows` are the products with the pitch that it is added to.
Terms inputsOfWidth(const SyncModel &model, Term reach, ArrayRef<Term> rows,
                    Term bothRun);

/// Whether the caller can make `pitch` wide without a change to the inputs in
/// `widths`, and so that `bothRun` still holds.
bool canCallerWiden(Prover &prover, Term pitch, ArrayRef<Term> widths,
                    Term bothRun);

/// Records that `pitch` is assumed to exceed `widths`. Of two inputs, each can
/// then not be the pitch of a row whose width is the other.
void noteWidePitch(Prover &prover, Term pitch, ArrayRef<Term> widths);

/// Whether only addresses depend on `pitch`, as on a tensor's stride.
bool isUnconstrainedPitch(const SyncModel &model, Term pitch, Term bothRun);

} // namespace kopt
