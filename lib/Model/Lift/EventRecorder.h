// The lifter's current place in the kernel, and the events that it records
// there.
#pragma once

#include "Model/Lift/SteppedModel.h"

namespace kopt {
enum class Assumption : uint8_t;
} // namespace kopt

namespace kopt::lift {

/// Appends events to a model, each with the guard and the loop of the
/// instruction that is being lifted.
class EventRecorder {
public:
  explicit EventRecorder(SyncModel &model) : model(model) {}

  /// The condition under which a thread runs the current instruction.
  Term guard() const { return currentGuard; }
  void setGuard(Term guard) {
    currentGuard = survives ? guard & survives : guard;
  }

  /// The threads for which `condition` holds run none of the later events.
  void stopThreads(Term condition);
  /// Takes that back, for another pass over the kernel.
  void restartThreads() { survives = {}; }

  /// The counters of the loops around the current instruction, outermost first.
  ArrayRef<Term> counters() const { return loopCounters; }
  /// The innermost loop around it, as an index into the model's loops, or -1.
  int currentLoop() const { return openLoops.back(); }
  /// Outside a dry run this adds an empty loop to the model, which the caller
  /// fills in once the body has been lifted.
  void enterLoop(Term counter);
  void leaveLoop();

  /// Runs `work` only for the values that it computes: nothing is recorded. A
  /// loop's body is lifted that way to find out how its phis change.
  template <typename Work>
  auto dryRun(Work work) {
    ++dryRunDepth;
    auto result = work();
    --dryRunDepth;
    return result;
  }
  bool isDryRun() const { return dryRunDepth > 0; }

  /// The event is valid until the next one is recorded. In a dry run it is a
  /// scratch event that belongs to no model.
  Event &record(const llvm::Instruction &instruction, Primitive kind,
                unsigned flags, ArrayRef<Term> operands);

  /// Takes for granted that `condition` holds wherever the current instruction
  /// runs. `assumption` must be a standing one.
  void assume(Term condition, Assumption assumption);

  /// Null unless a SteppedModel is being lifted.
  std::vector<SteppedValue> *steppedValues = nullptr;
  /// A SafetyModel is being lifted.
  bool isForSafety = false;

private:
  SyncModel &model;
  Term currentGuard;
  /// Null until some threads are stopped.
  Term survives;
  Terms loopCounters;
  SmallVector<int, 4> openLoops{-1};
  unsigned dryRunDepth = 0;
  Event scratch;
};

} // namespace kopt::lift
