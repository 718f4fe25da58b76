// Chooses the inputs of a replay.
#pragma once

#include "Sync/Ascend/Replay/Trace.h"

namespace kopt::pipes {

class InputChooser {
public:
  explicit InputChooser(LiftedKernel &lifted);

  /// The arguments, and the values that all cores load from the same place in
  /// read-only memory, such as tiling data.
  ArrayRef<Term> openValues() const { return open; }

  struct Choice {
    Inputs inputs;
    /// The blocks of the model's own core and of LiftedKernel::anyCore.
    std::array<int64_t, 2> blocks{};
  };
  /// Inputs that satisfy `condition`, each of which is `wish` if it can be.
  std::optional<Choice> choose(Term condition, int64_t wish);

  /// Such as "with cores = 2, tiles = 3".
  std::string describe(const Inputs &inputs) const;

private:
  /// The object that `term` is loaded from, if the kernel never writes it.
  const MemoryObject *readOnlyObjectOf(Term term) const;

  LiftedKernel &lifted;
  const SyncModel &model;
  Terms open;
};

} // namespace kopt::pipes
