// A fault that a replay has shown, with all that is needed to describe it.
#pragma once

#include "Sync/Ordering/HappensBeforeMachine.h"
#include "Sync/Replay/Scenario.h"

namespace kopt {

struct Witness {
  Scenario scenario;
  Hazard hazard;
  /// The race disappears if atomic and volatile accesses are taken to be
  /// fenced, so the kernel has the right flag and lacks only the fence.
  bool lacksFence = false;

  /// What the race needs, that the code leaves open. With either, it is only a
  /// `possible-race`.
  bool needsContents = false, needsArguments = false;
  bool isCertain() const { return !needsContents && !needsArguments; }

  // Where a hazard that concerns memory is.
  std::string objectName;
  const llvm::Value *object = nullptr;
  bool isShared = false;
  int64_t offsetBytes = 0;
};

} // namespace kopt
