// A state of the happens-before machine, without the numbers that only grow.
//
// Epochs and phases never repeat, but the machine does just one thing with
// them: it asks whether some clock knows the moment of an earlier action. So a
// state is its counters, and for each such *question* the set of clocks that
// would answer yes. Clocks only ever pass on what they know. If two states have
// the same counters, and each question of the second is known at least as
// widely as a like one of the first, then whatever can go wrong after the
// second can go wrong after the first too.
//
// Most hazards hang on one question alone, whatever the answers to the others.
// For those, each question may have its like in another earlier state. So the
// states grow with the sum of the questions' histories, and not their product.
#pragma once

#include "Sync/Ordering/VectorClock.h"
#include "kernel-opt/Symbolic/Solver.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/Hashing.h"

#include <map>

namespace kopt {

class StateSummary {
public:
  /// Something that clocks may know of.
  using Subject = unsigned;

  /// What must be equal in two states. It must fix the number of clocks.
  void addCounters(ArrayRef<int64_t> values) {
    llvm::append_range(counters, values);
  }
  void addClock(const VectorClock &clock) { clocks.push_back(clock); }
  void addClock(VectorClockBuilder builder) { addClock(builder.take()); }

  /// A clock knows this subject if it knows any of the moments. The keys of its
  /// questions imply the agents of the first `implied` of them.
  Subject anyOf(ArrayRef<Moment> moments, unsigned implied = 0);
  /// A clock knows this subject if it knows any moment of the block.
  Subject startOf(uint32_t block);
  /// Whether the machine acts on an answer by itself, or on several together.
  enum Use : uint8_t { Alone, WithOthers };
  /// Two questions are alike if they have one `key`, a hash of all that the
  /// machine will do with the answer.
  void ask(llvm::hash_code key, Subject subject, Use use) {
    questions[use].emplace_back(key, subject);
  }
  void ask(llvm::hash_code key, const Moment &moment, Use use);
  /// Leaves only the counters to compare.
  void forgetQuestions() {
    questions = {};
    subjects.clear();
  }

private:
  friend class VisitedStates;
  struct Moments {
    SmallVector<Moment, 1> any;
    unsigned implied = 0;
    std::optional<uint32_t> block;
  };

  std::vector<int64_t> counters;
  std::vector<VectorClock> clocks;
  std::vector<Moments> subjects;
  llvm::DenseMap<std::tuple<uint32_t, uint32_t, uint32_t>, Subject> byMoment;
  /// By their Use.
  std::array<std::vector<std::pair<size_t, Subject>>, 2> questions;
};

class VisitedStates {
public:
  explicit VisitedStates(Budget &budget) : budget(budget) {}

  /// Returns false if earlier states stand for this one.
  bool insert(StateSummary state);
  size_t size() const { return stateCount; }

private:
  /// Each a key and an index into `knowers`, sorted.
  using Questions = std::vector<std::pair<size_t, unsigned>>;

  /// The states that have the same counters.
  struct Alike {
    /// The questions that are used alone, of all those states.
    Questions alone;
    /// The others, of each.
    std::vector<Questions> together;
  };

  std::vector<unsigned> findKnowers(const StateSummary &state);
  bool standsFor(const Questions &earlier, const Questions &later);

  Budget &budget;
  std::map<std::vector<int64_t>, Alike> byCounters;
  /// For each clock, a bit for each way of knowing a subject; then a bit for
  /// each agent that will pass the subject on by itself.
  std::vector<llvm::BitVector> knowers;
  llvm::DenseMap<llvm::BitVector, unsigned> knowerNumbers;
  llvm::DenseMap<std::pair<unsigned, unsigned>, bool> isSubset;
  size_t stateCount = 0;
};

} // namespace kopt
