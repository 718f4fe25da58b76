// The proof between cores. A cut puts each core at some point of its program,
// and is possible only if no core has passed more waits than the others have
// fed. A deadlock, an overflow or a pair of unordered accesses needs such a
// cut, and the solver looks for one among all trip counts.
#pragma once

#include "Flow.h"

namespace kopt::pipes {

class Cuts {
public:
  /// The number of blocks must be known if any step is between cores.
  Cuts(Lifted &lifted, ArrayRef<Step> steps, const FlowResult &flow,
       std::vector<Concern> &concerns);

  static bool isBetweenCores(const Step &step) {
    return step.accesses.empty() && step.operation >= PipeOp::CrossSet &&
           step.operation <= PipeOp::NotifyNext;
  }

  /// Adds the deadlocks and the misused counters to the concerns.
  void checkProgress();

  /// What follows if `b` starts while `a` is incomplete. Two such conditions
  /// hold together only if their `side`s differ. Order that passes through a
  /// third core is missed unless `seesAllCores`.
  Term isNotAfter(const Access &a, const View &viewA, const Access &b,
                  const View &viewB, unsigned side, bool seesAllCores);
  bool isEmpty() const { return operations.empty(); }

private:
  struct Operation {
    const Step *step = nullptr;
    bool isSend = false;
    Channel channel;
    Term condition;
  };
  struct Tally {
    Term sent, received;
  };
  /// By channel, in the model's own variables.
  using Tallies = std::map<Channel, Tally>;

  void collect(const Step &step);
  void settleModes();
  void doubt(const Step &step, StringRef id, Term condition,
             const std::string &reason);
  /// At an event, at the operation `index`, or with neither at the exit.
  Tallies talliesAt(const Event *event, size_t index = SIZE_MAX);
  void describePositions();
  /// A view, with a position of its own, for each core that the model's own can
  /// hear from.
  ArrayRef<const View *> coresOf(unsigned side);

  CoreId idOf(const View &view) const;
  Term isFed(const View &waiter, const Tallies &waited, const View &setter,
             const Tallies &set) const;
  /// Without the waits that may not hold `event`, or if that is null some set.
  Tallies heldOnly(Tallies tallies, const Event *event = nullptr) const;
  Term isConsistent(ArrayRef<const View *> cores, const Tallies &tallies) const;
  void checkTotals();
  void checkArrivals();

  Lifted &lifted;
  const SyncModel &model;
  TermPool &pool;
  const FlowResult &flow;
  std::vector<Concern> &concerns;
  std::vector<Operation> operations;
  bool isCountable = true;
  /// No channel leaves its block, so one block stands for all.
  bool isWithinBlocks = false;

  /// A core is at the wait with this index among the operations, or has exited.
  Term choice, isThere;
  Tallies anywhere;
  std::array<std::vector<const View *>, 2> views;
};

} // namespace kopt::pipes
