// Gives the race prover the sizes that tensor maps and descriptors hide.
//
//   if (t == 0) tensor_store(map, tile);
//   for (int i = t; i < n; i += 128) tile[i] = 0;
//
// The runs cannot place the stores of the loop, so the race prover must compare
// them with the copy, which the lifter has given no bytes.
#pragma once

#include "Sync/Induction/Periods.h"

#include <map>

namespace kopt {

/// Sets the size of each access that has the flag IsUnsized, in the objects
/// with an access that is not `settled`. `extents` are as in MachineSetup.
void giveTilesSizes(SyncModel &model, Periods &periods,
                    const std::map<int64_t, int64_t> &extents,
                    const llvm::BitVector &settled);

} // namespace kopt
