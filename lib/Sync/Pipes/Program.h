// An Ascend kernel's model as the instructions that one core issues.
#pragma once

#include "../Prover.h"
#include "kernel-opt/Sync/Pipes.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace kopt::pipes {

struct Access {
  const Event *event = nullptr;
  Pipe pipe = Pipe::S;
  /// `rows` runs of `bytes`. Only the first `sure` of each are certain.
  Term bytes, rows, stride, sure;

  bool isGlobal() const { return event->object->space != Space::Shared; }
  bool writes() const { return event->has(Writes); }
};

/// One instruction: accesses, or else synchronisation.
struct Step {
  /// Its first. For a step of a repair, that of the site.
  const Event *event = nullptr;
  SmallVector<const Access *, 3> accesses;
  PipeOp operation = PipeOp::Barrier;
  Pipe pipe = Pipe::S;
  unsigned other = 0;
  Term x, y;

  bool is(PipeOp kind) const { return accesses.empty() && operation == kind; }
  bool isQueueStep() const {
    return accesses.empty() && operation >= PipeOp::Take &&
           operation <= PipeOp::Free;
  }
};

struct Buffer {
  Store store = Store::UB;
  /// 0 for all that is placed by hand in the store.
  int64_t count = 1;
  Term bytes;
  const Event *event = nullptr;
};

/// What could not be proved.
struct Concern {
  /// The fault that it would be, or empty if it can only be `unknown`.
  StringRef id;
  const Event *first = nullptr, *second = nullptr;
  /// When it goes wrong. Null if no replay could settle it.
  Term condition;
  std::string reason, remedy;
  /// The flag that it is about, as a repair would spell it.
  std::optional<PipeAction> flag;
  /// Tells apart concerns about the same events.
  std::string detail;
  /// The addresses depend on the inputs, so inputs chosen to make them meet
  /// would prove nothing.
  bool needsOrdinaryInputs = false;
};

/// A kernel lifted once, with all that does not change from repair to repair.
class Lifted {
public:
  /// Fails if the budget is spent.
  static Expected<std::unique_ptr<Lifted>> create(const NormalKernel &kernel,
                                                  const PipeOptions &options,
                                                  Budget &budget);
  Lifted(std::unique_ptr<SyncModel> model, const PipeOptions &options,
         CoreMix mix, Budget &budget);

  /// The steps, with `plan` put in and those at the places `dropped` left out.
  std::vector<Step> program(const PipePlan &plan = {},
                            const std::set<Location> &dropped = {}) const;

  unsigned lanes() const { return model.blockSize[0]->value; }
  std::optional<int64_t> blocks() const { return model.gridSize[0].constant(); }
  bool isCube(unsigned lane) const {
    return mix != CoreMix::Vector && lane == 0;
  }
  /// Such as "'x'" or "the UB buffer of line 12".
  std::string nameOf(const MemoryObject &object) const;
  /// The host has written it before the launch.
  static bool isTiling(const MemoryObject &object);
  /// `offset` as a queue's buffer and a place in that.
  std::pair<Term, Term> splitOffset(Term offset) const;

  std::unique_ptr<SyncModel> owned;
  SyncModel &model;
  TermPool &pool;
  const PipeOptions &options;
  const CoreMix mix;
  Prover prover;
  /// The same core in earlier iterations, and any core in any.
  const View &earlier, &elsewhere;
  /// Two more variables for each access that has rows.
  const std::array<Term, 2> rowOf;

  std::deque<Access> accesses;
  llvm::MapVector<const MemoryObject *, Buffer> buffers;
  /// What is not modelled.
  std::vector<Concern> obstacles;
  /// The inputs that are assumed to be wider than what is added to them.
  llvm::SetVector<Term> widePitches;
  /// What is read from memory that the scalar unit does not write, and so may
  /// be anything. A value on the stack is the kernel's own.
  llvm::DenseSet<const Symbol *> freeValues;
  bool usesQueues = false, waitsForTask = false, startsTask = false;
  /// Without automatic synchronisation, and with pointers that may alias.
  bool isStrict = false;

private:
  void addBuffer(const Event &event);
  void addAccess(const Event &event);
  void addSync(const Event &event);
  void findFreeValues();
  void refuse(const Event &event, const std::string &reason);

  /// A site is a step with no `x`.
  std::vector<Step> steps;
};

/// Whether the model orders `a` before the later `b` in one core with no
/// synchronisation. Nothing if automatic synchronisation may or may not.
std::optional<bool> isOrderedAnyway(const Access &a, const Access &b,
                                    const Lifted &lifted);

} // namespace kopt::pipes
