// Runs the threads of some blocks under one schedule, and tracks what happens
// before what. A hazard is two accesses that nothing orders, whichever of them
// this schedule ran first.
#pragma once

#include "Clock.h"
#include "kernel-opt/Model/Normalize.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "kernel-opt/Symbolic/Solver.h"

#include <map>
#include <set>

namespace kopt {

/// A primitive that a thread runs, with its operands' values.
struct Action {
  Primitive kind = Primitive::Unknown;
  unsigned flags = 0;
  Scope scope = Scope::Device;
  const llvm::Instruction *site = nullptr;
  /// The program's own, such as an event's position.
  unsigned tag = 0;
  std::array<int64_t, 3> operands{};
};

struct Party {
  unsigned thread = 0;
  const llvm::Instruction *site = nullptr;
  unsigned tag = 0;
  unsigned flags = 0;
};

struct Hazard {
  enum class Kind {
    Race,
    /// Two stores of one value, which is no fault.
    SameValue,
    AsyncRace,
    ProxyFence,
    /// The result of a warpgroup product is used before a wait covers it.
    Accumulator,
    /// A product starts with no `wgmma.fence` after its accumulators were set.
    UnfencedAccumulator,
    /// A thread exits while its bulk copy may still read shared memory.
    Abandoned,
    Divergence,
    Mask,
    Deadlock,
    ClusterExit,
    /// Another schedule may count an arrival or a wait in another phase.
    LoosePhase,
  };

  Kind kind = Kind::Race;
  /// `second` has no site if it is a thread that has exited.
  Party first, second;
  /// Of an access, as the machine numbers memory.
  uint64_t address = 0;
  int64_t bytes = 0;
  /// For the kinds that are not about memory: what went wrong.
  std::string detail;
};

class Machine;

class Program {
public:
  virtual ~Program() = default;
  /// Runs `thread` until the machine blocks it, it yields or it exits.
  virtual void resume(unsigned thread, Machine &machine) = 0;
};

struct MachineSetup {
  unsigned blockThreads = 1;
  /// The blocks of a cluster are consecutive.
  unsigned blocks = 1;
  unsigned clusterBlocks = 1;
  bool isLockstep = false;
  /// Takes every atomic or volatile access to have the fences that it lacks.
  bool assumesFences = false;
  bool isReversed = false;
  /// Hazards at one pair of sites differ if their tags do.
  bool tagsAreEvents = false;
  /// These run before the others.
  SmallVector<unsigned, 2> firstThreads;
  /// The sizes of unsized accesses, by their addresses in shared memory.
  std::map<int64_t, int64_t> extents;
};

class Machine {
public:
  /// Addresses below this are shared memory's.
  static constexpr uint64_t firstGlobal = uint64_t(1) << 40;

  Machine(MachineSetup setup, Budget &budget);

  /// Returns whether every thread has exited or is in a deadlock.
  bool run(Program &program, llvm::function_ref<bool()> isDone = nullptr);

  /// Nothing if the thread must wait; it is resumed with `takeResult`.
  std::optional<int64_t> perform(unsigned thread, const Action &action);
  int64_t takeResult(unsigned thread) const { return threads[thread].result; }
  /// After a shuffle: its source's tag, or nothing if that lane was not there.
  std::optional<unsigned> sourceTag(unsigned thread) const {
    return threads[thread].sourceTag;
  }
  void exit(unsigned thread);
  /// The program cannot follow this thread any further.
  void abandon(unsigned thread) { threads[thread].state = State::Abandoned; }
  /// Something has changed that a polling thread may be waiting for.
  void noteProgress() { hasProgressed = true; }
  void report(Hazard hazard);

  /// One number for a byte, whichever thread names it.
  uint64_t locate(unsigned thread, int64_t address) const;
  /// What the threads leave behind in barriers and queues.
  std::vector<int64_t> finalState() const;
  /// Sizes for the unsized accesses seen, from the distances between them.
  std::map<int64_t, int64_t> inferExtents(const SharedLayout &layout,
                                          bool onlyCopies) const;

  const MachineSetup setup;
  std::vector<Hazard> hazards;

private:
  enum class State : uint8_t { Ready, Blocked, Exited, Abandoned };
  static constexpr size_t scopeCount = 4;
  /// The reads and the writes of a group of background accesses, as tokens.
  using Group = std::array<uint32_t, 2>;

  struct Queue {
    Group open{};
    /// Parts of the open group that an mbarrier tracks too.
    SmallVector<Group, 0> tracked;
    std::deque<SmallVector<Group, 1>> committed;
    /// How many of `committed` have read their sources.
    size_t haveRead = 0;
    uint32_t commits = 0;
    /// Its last read of shared memory.
    Party reader;
  };

  struct Thread {
    State state = State::Ready;
    uint32_t epoch = 1;
    Clock clock;
    /// By scope: what its last fence published, and what its relaxed reads have
    /// seen that its next fence will acquire.
    std::array<Clock, scopeCount> released, observed;
    /// The same for the initialisation of mbarriers, which has its own fence.
    Clock releasedInits, knownInits;
    Action waitsFor;
    int64_t result = 0;
    std::optional<unsigned> sourceTag;
    /// It is counted in the named barrier that it waits at.
    bool hasArrived = false;
    std::map<unsigned, Queue> queues;
    uint32_t clusterArrivals = 0, clusterWaits = 0;
  };

  struct Record {
    Party party;
    uint32_t epoch = 0;
    /// 0 unless it runs in the background.
    uint32_t token = 0;
    int64_t value = 0, start = 0;
    int32_t bytes = 0;
    uint8_t byteMask = 0;
    Scope scope = Scope::Device;
  };

  /// Four bytes' accesses since the last write that all of them came before.
  struct Cell {
    SmallVector<Record, 1> writes;
    std::vector<Record> reads, atomics;
  };

  struct Gathering {
    ClockBuilder clock, released;
    SmallVector<unsigned> waiting;
    Party first;
    int64_t arrived = 0, expected = 0, truths = 0;
    /// Its epoch is the number of completed rounds.
    Moment rounds;
  };

  struct Phase {
    bool isInitialized = false;
    int64_t expected = 0, pending = 0, bytes = 0;
    /// Its epoch is the number of completed phases.
    Moment moment;
    ClockBuilder arrivals;
    Clock completed;
    /// The waits that the last completed phase has let through.
    std::vector<std::pair<Party, Moment>> passed;
    SmallVector<unsigned> waiting;
    /// Copies of unknown size bring whatever bytes are expected.
    bool hasUnsized = false;
    Party last;
  };

  struct Block {
    unsigned live = 0, agents = 0;
    std::map<int64_t, Gathering> barriers;
    /// Other blocks' accesses, with their cluster arrivals at the time.
    std::vector<std::pair<Record, uint32_t>> visits;
    /// What the threads that have exited knew, and the last of them.
    ClockBuilder departed;
    unsigned exited = 0;
    uint32_t clusterWaits = 0;
  };

  struct Cluster {
    ClockBuilder arrivals, initializations;
    Clock completed, initialized;
    uint32_t rounds = 0;
    /// The threads before this one have arrived in the current round.
    unsigned counted = 0;
  };

  // Machine.cpp
  unsigned blockOf(unsigned thread) const {
    return thread / setup.blockThreads;
  }
  unsigned numberOf(unsigned thread) const {
    return thread % setup.blockThreads;
  }
  Moment now(unsigned thread) const {
    return {blockOf(thread), numberOf(thread), threads[thread].epoch};
  }
  static Party partyOf(unsigned thread, const Action &action) {
    return {thread, action.site, action.tag, action.flags};
  }
  /// Adds what the thread knows, and starts its next epoch.
  void publish(unsigned thread, ClockBuilder &into, bool isRelaxed = false);
  void wake(unsigned thread, int64_t result = 0);
  void learn(unsigned thread, const Clock &clock);
  void dispatch(unsigned thread, const Action &action);
  void explainDeadlock();

  // MachineMemory.cpp
  void access(unsigned thread, const Action &action);
  bool isOrdered(const Record &old, unsigned thread, unsigned flags) const;
  bool conflicts(const Record &old, const Record &added, uint64_t cell);
  void forgetObserved(Cell &cell, unsigned thread);
  void visit(const Record &record, uint64_t location);
  void observe(unsigned thread, const Action &action, uint64_t location);
  void signal(unsigned thread, const Action &action, uint64_t location);
  void fence(unsigned thread, unsigned flags, Scope scope);
  unsigned domainOf(unsigned thread, Scope scope) const;
  void checkExit(unsigned thread);

  // MachineBarriers.cpp
  std::pair<unsigned, unsigned> warpOf(unsigned thread) const;
  void tryWarp(unsigned thread);
  void arriveAtBarrier(unsigned thread, const Action &action);
  void tryCountedBarrier(unsigned thread);
  void join(Gathering &gathering, unsigned thread);
  void release(Gathering &gathering);
  void tryWholeBarrier(unsigned block, Gathering &gathering);
  void passCluster(unsigned thread);
  void tryCluster(unsigned cluster);
  void tryGrid();

  // MachineAsync.cpp
  uint32_t tokenFor(unsigned thread, unsigned flags);
  void commit(unsigned thread, unsigned flags);
  void waitForGroups(unsigned thread, const Action &action);
  void usePhase(unsigned thread, const Action &action);
  void contribute(Phase &phase, unsigned thread, const Action &action);
  void advance(Phase &phase);
  bool tryPass(Phase &phase, unsigned thread);
  bool tryFinishProducts(unsigned thread);
  bool finishBackgroundWork();
  /// The size of the tile at `address`, to whose start `start` is moved.
  int64_t sizeUnsized(int64_t address, unsigned flags, int64_t &start);

  Budget &budget;
  std::vector<Thread> threads;
  std::vector<Block> blocks;
  std::vector<Cluster> clusters;
  Gathering grid;
  bool hasProgressed = false;
  std::set<
      std::tuple<Hazard::Kind, const void *, const void *, unsigned, unsigned>>
      reported;
  llvm::DenseMap<std::pair<const void *, const void *>, std::array<Clock, 3>>
      joins;

  llvm::DenseMap<uint64_t, Cell> cells;
  size_t records = 0;
  bool hasNarrowAtomics = false;
  /// By location, scope and the block or cluster of that scope.
  std::map<std::tuple<uint64_t, Scope, unsigned>, Clock> published;

  std::map<uint64_t, Phase> phases;
  std::vector<unsigned> productWaits;
  /// For each token, the moments at which its accesses are known to be over.
  std::vector<SmallVector<Moment, 1>> tokens{1};
  /// By the first thread of a warpgroup and the number of the group.
  std::map<std::pair<unsigned, uint32_t>, uint32_t> productTokens;
  /// Unsized accesses' addresses, and whether a tensor copy has each.
  std::map<int64_t, bool> unsized;
  int64_t mostExpectedBytes = 0;
};

} // namespace kopt
