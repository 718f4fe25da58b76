// Names a thread that writes the flag which another thread reads.
//
//   if (t % 32 == 0) ready[t / 32] = 1;
//   ... = ready[w];
//
// "Some thread writes it" is a quantifier, which the solver handles badly. So
// the write's address and guard are solved for the ids, which here gives the
// thread `32 * w`. That is only a guess, but it comes with the exact condition
// under which it is right, so a wrong one can only lose a proof.
#pragma once

#include "Sync/Prover/SymbolicThread.h"
#include "llvm/IR/Instructions.h"

namespace kopt {

struct Writer {
  SymbolicThread thread;
  /// The launch has this thread, and it writes all the bytes that are read.
  Term exists;
};

/// A few guesses at an execution of `write` that writes what `read` reads. For
/// shared memory they are in the reader's block, and for local memory in its
/// thread.
SmallVector<Writer, 2> findWriters(const SyncModel &model, const Event &write,
                                   const EventInstance &read);

/// Whether `write` is a store or an exchange, and so leaves `Event::value`
/// whatever was there.
bool overwrites(const Event &write);

/// Whether `write` is an atomic that only serves to read, as an addition of 0.
bool keepsValue(const Event &write);

/// Whether `write` is an atomic that changes nothing when it is repeated, as an
/// `atomicOr` or an `atomicMax`.
bool isIdempotent(const Event &write);

/// Whether `write` is an atomic with this operation.
bool isUpdate(const Event &write, llvm::AtomicRMWInst::BinOp operation);

} // namespace kopt
