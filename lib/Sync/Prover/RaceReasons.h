// Says why a race could not be refuted, and whether a replay may confirm it.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

/// Sets the reason and the remedy of `race`, to which the solver gave `answer`.
/// It clears the condition of a race that is harmless or needs odd arguments,
/// so that no replay turns it into a false alarm.
void explainRace(Prover &prover, PotentialFault &race, Term bothRun,
                 Solver::Answer answer);

} // namespace kopt
