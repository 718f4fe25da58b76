// Whether a fault may depend on the contents of memory.
//
// A replay makes up the kernel's input, and a real caller may never pass such
// input:
//
//   out[to[i]] = x;
//
// This races for a random `to`, and not for a permutation. The tests here read
// the model to tell when made-up input cannot speak for the real one. All they
// can do is withhold a report, or ask for more replays before one.
#pragma once

#include "Sync/Ordering/HappensBeforeMachine.h"
#include "Sync/Prover/PotentialFault.h"

namespace kopt {

/// Whether two instructions are one, or copies that inlining or unrolling made.
bool isSamePlace(const llvm::Instruction *a, const llvm::Instruction *b);

/// Whether only the real input can say if a race happens, so that no replay is
/// worth making: it is a scatter, or a global access under a guard on the
/// input.
bool needsRealInput(const SyncModel &model, const PotentialFault &fault);

/// Whether a value in memory may decide a race's two accesses, or any event
/// that could order them. If not, it does not matter which way other branches
/// go.
bool mayDataAffectRace(const SyncModel &model, const PotentialFault &race);

/// Whether `hazard`, which a replay of `fault` has shown, might be absent for
/// other contents of memory.
bool mayDependOnContents(const SyncModel &model, const PotentialFault &fault,
                         const Hazard &hazard);

} // namespace kopt
