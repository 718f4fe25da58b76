// Runs a normalised kernel's LLVM IR for every thread of a scenario, and passes
// each access and barrier to the HappensBeforeMachine, which finds the hazards.
//
// The provers work on a model that over-approximates the kernel, so what they
// cannot prove need not be real. This interpreter executes the instructions
// themselves and shares no arithmetic with the lifter, so a hazard that it
// reaches does not rest on the model being right.
//
// Not everything can be computed:
//
//   int i = tex1Dfetch<int>(indices, t);
//   tile[i] = x;
//
// The fetch gives an invented value, and so does all that is computed from it.
// When such a value would decide an address, a branch or the operand of a
// barrier, the thread is abandoned there. So each access that the machine sees
// is one that a real run makes, for some input. ReplayOptions has the
// exception.
#pragma once

#include "Sync/Replay/Frame.h"
#include "Sync/Replay/RegisterChecks.h"

namespace kopt {

/// Watches each instruction of a replay.
class ReplayObserver {
public:
  virtual ~ReplayObserver() = default;
  /// Returns whether the thread goes on.
  virtual bool before(unsigned thread, const DecodedInstruction &step,
                      const Frame &frame) = 0;
  /// The frame has the instruction's result, or the phis that a branch assigns.
  virtual void after(unsigned /*thread*/, const DecodedInstruction & /*step*/,
                     Frame & /*frame*/) {}
};

struct ReplayOptions {
  /// Abandons each thread at `griddepcontrol.wait`.
  bool stopsAtGridWait = false;
  /// Follows a branch on an invented value, and skips a store to an invented
  /// address. That is safe only if no data decides the fault being looked for.
  bool guesses = false;
  /// Called for each access, in any address space.
  std::function<void(const llvm::Instruction &, unsigned flags,
                     uint64_t location)>
      onAccess;
  /// Also checks the objects that, by the model, the kernel only reads.
  bool checksEveryObject = false;
  /// The thread that completes a barrier waits for its turn like the others.
  /// Otherwise it runs on, and is ahead of them whatever the schedule.
  bool yieldsAtBarriers = false;
  /// Called after a load or an atomic that has changed nothing. Returns whether
  /// the thread's turn ends there.
  std::function<bool(const llvm::Instruction &, uint64_t location)> endsTurn;
  ReplayObserver *observer = nullptr;
  /// Only this thread runs. It waits for nothing, and what it would get from
  /// others is invented.
  std::optional<unsigned> onlyThread;
};

class ReplayInterpreter : public ThreadProgram {
public:
  ReplayInterpreter(const SyncModel &model, const Scenario &scenario,
                    ReplayMemory &memory, Budget &budget,
                    ReplayOptions options = {});

  void resume(unsigned thread, HappensBeforeMachine &machine) override;

  /// Whether a thread has gone outside a shared variable or broken an
  /// `llvm.assume`. The kernel is then not meant for this launch or this input.
  bool isInvalid() const { return hasInvalidThread; }

private:
  struct ThreadState {
    /// Made when the thread starts and freed when it returns, to save memory.
    std::optional<Frame> frame;
    /// The index of the instruction to run next.
    unsigned next = 0;
    /// The machine has blocked it in the instruction before that one.
    bool isWaiting = false;
    /// The location of its last atomic or volatile access that changed nothing.
    uint64_t lastPolled = 0;
    AccumulatorCheck accumulators;
    ShuffleCheck shuffles;
  };

  /// What the thread does after an instruction.
  enum class Outcome { Continue, Yield, Abandon };

  Frame &frame() const { return *state->frame; }
  Datum operand(const DecodedInstruction &step, size_t index) const {
    return frame()[step.operands[index]];
  }
  /// A value that differs from every other invented so far.
  Datum invent() { return {++lastInvented, Datum::Trust::Invented}; }

  Outcome execute(const DecodedInstruction &step);
  Outcome executeObserved(const DecodedInstruction &step);
  Outcome branch(const DecodedInstruction &step);

  /// Checks an access and passes it to the machine. Returns its location, or
  /// nothing if the thread must be abandoned.
  std::optional<uint64_t> access(const DecodedInstruction &step, unsigned flags,
                                 Datum address, int64_t bytes, Datum value);
  Outcome copyOrSet(const DecodedInstruction &step);
  Outcome loadOrStore(const DecodedInstruction &step);
  /// Writes what an atomic makes of `old`, and returns whether that differs.
  bool updateAtomically(const DecodedInstruction &step, uint64_t location,
                        unsigned bytes, Datum old, Datum value);

  Outcome callPrimitive(const DecodedInstruction &step);
  /// Passes a barrier, a fence or a warp operation to the machine.
  Outcome synchronize(const DecodedInstruction &step);
  void finishPrimitive(const DecodedInstruction &step, int64_t result);
  int64_t readRegister(SpecialRegister which, unsigned axis) const;

  const SyncModel &model;
  const Scenario &scenario;
  ReplayMemory &memory;
  Budget &budget;
  const ReplayOptions options;
  const DecodedKernel kernel;
  std::vector<ThreadState> states;
  size_t liveSlots = 0;
  int64_t lastInvented = 0;
  bool hasInvalidThread = false;

  // The thread that is running.
  HappensBeforeMachine *machine = nullptr;
  ThreadState *state = nullptr;
  unsigned thread = 0;
};

} // namespace kopt
