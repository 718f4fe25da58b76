// The proof between cores, by counting signals.
//
//   cube:    for (i...) { Fixpipe(gm[i], ...);  CrossCoreSetFlag<2,
//   PIPE_FIX>(0); } vector:  for (j...) { CrossCoreWaitFlag(0);  DataCopy(tile,
//   gm[j], n); }
//
// How often a core has sent and received on each channel is a closed form in
// its loop counters (RunCounts.h). In any real state of the cores, none has
// received more than its feeders have sent. Above, a copy that starts while the
// write is incomplete has `j + 1` receives against at most `i` sends, so `j <
// i`, and the two do not overlap.
//
// Likewise a deadlock is a state in which every core has exited or is at a wait
// that lacks a send, and an overflow one in which the sends are too far ahead.
// The solver looks for such a state among all trip counts. Every real state
// satisfies the inequalities, so if the solver finds none, there is none.
#pragma once

#include "Sync/Ascend/Channels.h"
#include "Sync/Ascend/Proof/Dataflow.h"

namespace kopt::pipes {

class CrossCoreOrder {
public:
  /// The number of blocks must be known if any step is between cores. This and
  /// the methods append to `potentialFaults` what they cannot rule out.
  CrossCoreOrder(LiftedKernel &lifted, ArrayRef<Step> steps,
                 const DataflowResult &dataflow,
                 std::vector<PotentialPipeFault> &potentialFaults);

  /// Whether the kernel neither signals another core nor waits for one.
  bool isEmpty() const { return operations.empty(); }

  /// Looks for deadlocks, and for counters that overflow or are left positive.
  void checkProgress();

  /// A condition that holds whenever `coreB` starts `b` before `coreA` has
  /// completed `a`. With `seesAllCores` it is stronger and costlier: it also
  /// covers order that passes through a third core.
  ///
  /// `copy` is 0 or 1, and picks the variables for the other cores' positions.
  /// Two conditions that are to be conjoined need different copies, since they
  /// describe different moments.
  Term isNotAfter(const Access &a, const SymbolicThread &coreA, const Access &b,
                  const SymbolicThread &coreB, unsigned copy,
                  bool seesAllCores);

private:
  /// A Send or a Receive. A step whose id is not constant has one for each id.
  struct Operation {
    const Step *step = nullptr;
    bool isSend = false;
    Channel channel;
    Term condition;
  };
  /// In the model's own variables.
  struct SignalCount {
    Term sent, received;
  };
  using SignalCounts = std::map<Channel, SignalCount>;

  void collect(const Step &step);
  void addOperations(const Step &step, int64_t x, int64_t y, Term condition);
  void resolveModes();
  void describePositions();
  /// Adds a potential fault, unless the solver refutes `condition`.
  void addIfPossible(const Step &step, StringRef id, Term condition,
                     const std::string &reason);

  /// The counts just before `event`, or at the exit if it is null. For an event
  /// that has several operations, `index` says which.
  SignalCounts countsAt(const Event *event, size_t index = SIZE_MAX);
  /// Counts no receives on a channel if one of its waits may not hold `event`,
  /// or with a null `event`, some later Send.
  SignalCounts withoutBypassedWaits(SignalCounts counts,
                                    const Event *event = nullptr) const;

  /// A symbolic thread for each core that the model's own can hear from, each
  /// with its own position and loop counters.
  ArrayRef<const SymbolicThread *> coresOf(unsigned copy);
  CoreId idOf(const SymbolicThread &core) const;
  /// That `setter` has sent all that the receives of `waiter` need from it.
  Term hasEnoughSends(const SymbolicThread &waiter, const SignalCounts &waited,
                      const SymbolicThread &setter,
                      const SignalCounts &set) const;
  /// That each core is at a position that it can reach, with enough sends from
  /// every other.
  Term isConsistent(ArrayRef<const SymbolicThread *> cores,
                    const SignalCounts &counts) const;

  void checkOrderOfWaits();
  void checkTotals();
  void checkArrivals();

  LiftedKernel &lifted;
  const SyncModel &model;
  TermPool &pool;
  const DataflowResult &dataflow;
  std::vector<PotentialPipeFault> &potentialFaults;
  std::vector<Operation> operations;
  /// False once a count has no closed form, or a wait has no single mode.
  bool isCountable = true;
  /// No channel leaves its block, so one block stands for all.
  bool isWithinBlocks = false;

  /// Where a core is: the index in `operations` of the Receive that it is about
  /// to do, or their number if it has exited.
  Term position;
  /// That the core runs that Receive, in the iterations that its counters give.
  Term isReachable;
  SignalCounts atPosition;
  std::array<std::vector<const SymbolicThread *>, 2> positionedCores;
};

} // namespace kopt::pipes
