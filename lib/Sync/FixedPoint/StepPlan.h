// Finds what a thread must keep from one iteration to the next, for a run of a
// SteppedModel. Each loop counter and each stepped value that the run needs
// gets a *slot*.
//
// Nothing here bears on soundness. A slot that is left out, or is kept only
// modulo too small a number, leaves some operand without a value, and a slot
// that is kept too exactly keeps the states from repeating.
#pragma once

#include "Model/Lift/SteppedModel.h"
#include "llvm/ADT/BitVector.h"

namespace kopt {

class StepPlan {
public:
  struct Slot : SteppedValue {
    bool isCounter = false;
    /// Apart from comparisons, only its remainder by this matters. 0 if the
    /// whole value does.
    int64_t modulus = 1;
  };
  struct Loop {
    /// It holds an event that is run, or computes a value for one.
    bool isVisited = false;
    /// It holds an event that is run and is not an access.
    bool synchronizes = false;
    /// Threads pause at its back edge.
    bool pauses = false;
    /// How many loops that pause are around it.
    unsigned depth = 0;
    /// The counter is the first.
    SmallVector<unsigned> slots;
    /// Without what the loops around it imply.
    Term entry;
  };
  /// A term that a run evaluates.
  struct Use {
    Term term;
    /// It is evaluated at this position, or else as `loop` starts or goes on.
    unsigned position = 0;
    int loop = -1;
    bool isAtEntry = false, synchronizes = false;
    /// The slot that gets its value.
    std::optional<unsigned> target;
  };
  /// What a term is made of.
  struct Contents {
    /// The parts that a run has values for: slots, ids and addresses.
    Terms leaves;
    bool hasSlot = false, hasThreadId = false;
    /// An unknown that is the same for all threads, given the leaves.
    bool hasUniform = false;
    /// An unknown that each thread may have its own value of.
    bool hasPrivate = false;
  };

  StepPlan(const SteppedModel &stepped, const llvm::BitVector &exchanges,
           bool runsCluster);

  /// The slot that has the value of `part`.
  std::optional<unsigned> slotOf(Term part) const;
  const Contents &contentsOf(Term term);

  const SyncModel &model;
  const bool runsCluster;
  /// By position. The guard is null if the event is not run, and lacks what the
  /// loops around it imply.
  std::vector<Term> guards;
  /// The shared accesses that are not run, since their loop may be too long.
  SmallVector<const Event *> skipped;
  std::vector<Loop> loops;
  std::vector<Slot> slots;
  std::vector<Use> uses;
  /// The most groups that a wait leaves in flight.
  int64_t deepestWait = 0;
  /// Some wait takes its phase from an arrival's token.
  bool usesTokens = false;

private:
  bool canRun(int loop) const;
  Term withoutLoopConditions(Term guard, int loop) const;
  void visit(int loop);
  void addSlot(const Slot &slot);
  void addSlotsIn(Term term);
  bool isCurrent(Term part, ArrayRef<Term> formals) const;
  void findModuli();

  llvm::DenseMap<const Symbol *, SteppedValue> stepped;
  /// By the symbol of its counter, and by that of its last iteration.
  llvm::DenseMap<const Symbol *, int> loopNumbers;
  llvm::DenseMap<const Symbol *, unsigned> slotNumbers;
  llvm::DenseSet<Term> searched;
  llvm::DenseMap<Term, std::unique_ptr<Contents>> contents;
};

/// Whether the loop is too long to be run to its end each time.
bool isLongLoop(const LoopModel &loop);

} // namespace kopt
