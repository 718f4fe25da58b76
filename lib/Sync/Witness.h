// From a doubt to a fault: values for the launch, a replay, and its wording.
#pragma once

#include "Interpreter.h"
#include "Prover.h"

namespace kopt {

struct Witness {
  Scenario scenario;
  Hazard hazard;
  /// The race is gone once flags are taken to have their fences.
  bool lacksFence = false;
  /// The memory of a hazard that is about memory.
  std::string objectName;
  const llvm::Value *object = nullptr;
  bool isShared = false;
  int64_t offsetBytes = 0;
};

/// Values with which `doubt.condition` holds, as small as they can be.
std::optional<Scenario> findScenario(Prover &prover, const Doubt &doubt,
                                     int64_t wish = 1);

/// Nothing unless a replay shows the fault, whatever memory holds.
/// With `isThorough` it tries more than the least arguments.
std::optional<Witness> confirm(Prover &prover, const Doubt &doubt,
                               bool isThorough);

/// Whether a run keeps within its shared arrays, and reads only what is
/// written.
bool isPlausibleLaunch(Prover &prover);

struct Wording {
  /// How the input's language spells what a note suggests.
  bool isMLIR = false;
};

Diagnostic describe(const Witness &witness, const SyncModel &model,
                    const Wording &wording);

} // namespace kopt
