// The state of one core's flags, mutexes and queues, and how each call changes
// it. This is the one definition of what the calls mean: the proof runs it on
// every path, and the replay on one.
//
// The state advances in program order, as the scalar unit issues each call. It
// says which effects the call has, and whether the call is legal. When those
// effects take place on the pipes is for the caller to work out.
#pragma once

#include "Sync/Ascend/Effect.h"
#include "Sync/Ascend/LiftedKernel.h"

namespace kopt::pipes {

/// A fault that one core's state shows by itself.
struct Misuse {
  /// One of the ids in Faults.h.
  StringRef id;
  std::string message;
  /// The call that goes wrong, and perhaps an earlier one that led to it.
  const Event *event = nullptr, *related = nullptr;
  /// As in PotentialPipeFault.
  std::optional<PipeAction> flag;
};

struct Outcome {
  SmallVector<Effect, 3> effects;
  std::optional<Misuse> misuse;
  /// The number of the buffer that `AllocTensor` or `DeQue` returns.
  int64_t slot = 0;
};

/// How to treat a `WaitFlag` that is issued before its `SetFlag`. That is legal
/// as long as the held pipe does not keep the set from firing.
enum class EarlyWait {
  /// For the replay, whose scheduler finds out whether the wait ever ends.
  Allow,
  /// For the proof: the wait takes effect when its set is issued, and it is a
  /// misuse if anything before that set might depend on the held pipe.
  Defer,
};

class CoreState {
public:
  /// Issues the synchronisation `step`, whose operands have the values `x` and
  /// `y`.
  Outcome apply(const Step &step, int64_t x, int64_t y, unsigned coreInBlock,
                const LiftedKernel &lifted, EarlyWait earlyWait);
  /// The deadlock that follows if the core now depends on a pipe that a
  /// deferred wait holds. Nothing if no wait is deferred.
  std::optional<Misuse> stall(const LiftedKernel &lifted) const;
  /// What is wrong if the core exits in this state.
  std::vector<Misuse> finish(const LiftedKernel &lifted) const;

  /// The kind of atomic write that `access` is in this state, or 0 for none.
  int64_t atomicModeOf(const Access &access) const {
    return access.canBeAtomic() ? called(PipeOp::Atomic) : 0;
  }
  /// Whether `access`, if issued now, may race with the previous task of a
  /// SuperKernel or with the next.
  bool isOutsideTask(const Access &access, const LiftedKernel &lifted) const;

  bool operator<(const CoreState &other) const { return cells < other.cells; }

private:
  class Applier;

  /// A variable of the state. Many hold a "mark", which is the position of the
  /// event that wrote them plus one, so that a message can point to that event.
  struct Cell {
    enum class Kind : uint8_t {
      /// The mark of the set, or minus the number of waits that lack a set yet.
      Flag,
      /// The mark of a wait that is deferred until its set.
      DeferredWait,
      /// The mark of a mutex's `Lock`.
      Locked,
      /// 1 if an `Unlock` has signalled the mutex, and no `Lock` has followed.
      Unlocked,
      /// 1 if a queue's buffer is allocated.
      Taken,
      /// The mark of the `EnQue` of a buffer that is still in its queue.
      Filled,
      /// For each place in a queue, the number of the buffer there plus one.
      Queued,
      /// The buffer that a queue's next `AllocTensor` tries first.
      NextBuffer,
      /// For the PipeOp in `group`: its mark, or the atomic mode that it set.
      Called,
    };
    Kind kind = Kind::Flag;
    /// As in SyncObject.
    unsigned group = 0;
    int64_t index = 0;

    auto operator<=>(const Cell &) const = default;
  };

  int64_t get(const Cell &cell) const;
  void put(const Cell &cell, int64_t value);
  std::optional<Cell> deferredWait() const;
  int64_t called(PipeOp operation) const {
    return get({Cell::Kind::Called, static_cast<unsigned>(operation)});
  }

  /// Cells that hold 0 are left out, so equal states have equal maps.
  std::map<Cell, int64_t> cells;
};

} // namespace kopt::pipes
