// What each kind of synchronisation does in one core. The proof and the replay
// both read it from here.
#pragma once

#include "Program.h"

namespace kopt::pipes {

inline constexpr StringRef pipeRace = "pipe-race", coreRace = "core-race",
                           taskRace = "task-race", unpaired = "flag-unpaired",
                           deadlock = "sync-deadlock", invalid = "sync-invalid";

/// Something that carries order from one pipe to another.
struct Carrier {
  enum class Kind : uint8_t {
    Flag,
    Mutex,
    /// A queue's hidden flags, one of each for a buffer.
    Filled,
    Emptied,
    // The rest is other state of the core.
    /// A flag whose wait has been issued before its set.
    Awaited,
    Locked,
    Taken,
    Queued,
    Rotation,
    Called,
  };
  Kind kind = Kind::Flag;
  unsigned group = 0;
  int64_t index = 0;

  auto operator<=>(const Carrier &) const = default;
};

/// A counter between cores, whose k-th wait follows the k-th set of each core
/// that feeds it.
struct Channel {
  enum class Kind : uint8_t { Flag, Barrier, Slot, Order };
  Kind kind = Kind::Flag;
  /// A flag's id and mode, a barrier's cores and SyncAllKind, or a slot's core
  /// and event. A wait for a flag takes any mode.
  int64_t first = 0, second = 0;

  auto operator<=>(const Channel &) const = default;
};

struct Effect {
  enum class Kind : uint8_t {
    /// Once the pipe's earlier work is complete.
    Signal,
    Send,
    /// These hold the pipe's later work, and for the scalar unit all of it.
    Await,
    Receive,
    Hold,
    /// The scalar unit waits for the pipe, or for all.
    Drain,
    DrainGlobal,
    DrainUnified,
    ReleaseTask,
  };
  Kind kind = Kind::Hold;
  Pipe pipe = Pipe::S;
  Carrier carrier;
  Channel channel;
};

struct Misuse {
  StringRef id;
  std::string message;
  const Event *event = nullptr, *related = nullptr;
  std::optional<PipeAction> flag;
};

struct Outcome {
  SmallVector<Effect, 3> effects;
  std::optional<Misuse> misuse;
  /// The buffer that a queue gives.
  int64_t slot = 0;
};

class CoreState {
public:
  /// A wait may come before its set in program order. Without `looksAhead`,
  /// it is a misuse unless nothing until that set can depend on the held pipe.
  Outcome apply(const Step &step, int64_t x, int64_t y, unsigned lane,
                const Lifted &lifted, bool looksAhead);
  /// What is wrong if the scalar unit now depends on a pipe that such a wait
  /// holds.
  std::optional<Misuse> stall(const Lifted &lifted) const;
  /// What is wrong with exiting now.
  std::vector<Misuse> finish(const Lifted &lifted) const;

  int64_t atomicMode() const { return called(PipeOp::Atomic); }
  /// Whether an access now may meet the task before or the task after.
  bool isOutsideTask(const Access &access, const Lifted &lifted) const;

  bool operator<(const CoreState &other) const { return cells < other.cells; }

private:
  class Applier;
  std::optional<Carrier> awaited() const;
  int64_t get(const Carrier &key) const;
  void put(const Carrier &key, int64_t value);
  int64_t called(PipeOp operation) const {
    return get({Carrier::Kind::Called, static_cast<unsigned>(operation)});
  }

  /// What is missing is 0. A raised flag holds its setter's position plus one.
  std::map<Carrier, int64_t> cells;
};

/// The effects of `step` on other cores, whatever the core's state.
SmallVector<Effect, 3> crossCoreEffects(const Step &step, int64_t x, int64_t y,
                                        bool isCube, const Lifted &lifted);

/// A core, in terms or in constants.
struct CoreId {
  Term block, lane;
};

/// Whether the waits of `waiter` need the sets of `setter`.
Term feeds(const Channel &channel, const CoreId &setter, const CoreId &waiter,
           const Lifted &lifted);
/// The waits that pass with no set.
Term creditOf(const Channel &channel, const CoreId &waiter,
              const Lifted &lifted);
/// As `GetBlockIdx()` has it on a vector core.
Term vectorIndexOf(const CoreId &core, const Lifted &lifted);

/// Such as "SetFlag<MTE2_V>(0)".
std::string describe(const Step &step, int64_t x, int64_t y);

} // namespace kopt::pipes
