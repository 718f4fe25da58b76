// Runs a normalised kernel on terms. Branches meet again as choices, and a loop
// runs once, for an iteration whose number is a variable.
#pragma once

#include "kernel-opt/Model/SyncModel.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

/// A term for each leaf of a value. An integer is its signed value, a float its
/// bits, and a pointer its object's base plus an offset.
using Leaves = SmallVector<Term, 1>;

/// A leaf that a loop carries from one iteration to the next.
struct Recurrence {
  /// Stands for it in `next`.
  Term probe;
  Term initial, next;
  unsigned bits = 0;
  bool steers = false;
  /// Its value in the iteration `counter`; null until it is found.
  Term closedForm;
  /// The closed form is neither linear nor periodic.
  bool isIrregular = false;
};

/// Gives each recurrence a closed form, if need be as an unknown function.
void solveRecurrences(llvm::MutableArrayRef<Recurrence> recurrences,
                      Term counter);

/// Whether a Barrier primitive names a number of threads, not the whole block.
bool hasThreadCount(const llvm::Instruction &barrier);

/// Fills in the ids, extents and facts, and returns the parameters' terms.
std::vector<Term> liftLaunch(SyncModel &model, const Kernel &kernel,
                             const Launch &launch, ArrayRef<Expr> assumptions);

class Lifter {
public:
  Lifter(SyncModel &model, const Kernel &kernel, ArrayRef<Term> parameters,
         Budget &budget);

  /// Returns false if the budget is spent.
  bool lift();

  std::array<bool, 3> readsBlockId{};

private:
  /// Control that reaches a block, with the values of its phis.
  struct Flow {
    const llvm::BasicBlock *to = nullptr;
    /// From the start of the iteration, or of the kernel.
    Term guard;
    std::vector<Term> phis;
  };
  using Flows = std::vector<Flow>;

  /// The blocks of a loop and the headers of its inner loops, in order.
  struct Region {
    std::vector<const llvm::BasicBlock *> blocks;
    /// An earlier block that always leads to this one, and is always passed.
    llvm::DenseMap<const llvm::BasicBlock *, const llvm::BasicBlock *> twins;
  };

  // LiftControl.cpp
  bool fixAssertedParameters();
  bool fixMaskedParameters();
  const Region &regionOf(const llvm::Loop *loop);
  Flows liftRegion(const llvm::Loop *loop, Term outer);
  void liftBlock(const llvm::BasicBlock &block, Term local, Flows &out);
  Flows liftLoop(const llvm::Loop &loop, Term entry, ArrayRef<Term> initial);
  Flows liftIteration(const llvm::Loop &loop, Term outer, ArrayRef<Term> phis,
                      Flow &back);
  std::optional<Flows> unroll(const llvm::Loop &loop, Term entry,
                              ArrayRef<Term> initial);
  std::vector<Recurrence> probeLoop(const llvm::Loop &loop, Term entry,
                                    ArrayRef<Term> initial, Term counter,
                                    Term &continues);
  void setPhis(const llvm::BasicBlock &block, ArrayRef<Term> phis);
  Flow merge(const Flows &flows) const;

  // LiftValues.cpp
  Leaves valueOf(const llvm::Value &value);
  Term scalarOf(const llvm::Value &value) { return valueOf(value).front(); }
  Leaves liftValue(const llvm::User &user, unsigned opcode);
  Term liftLeaf(const llvm::User &user, unsigned opcode, ArrayRef<Term> in,
                unsigned bits);
  Term liftBinary(const llvm::User &user, unsigned opcode, Term a, Term b,
                  unsigned bits);
  Term liftCast(const llvm::User &user, unsigned opcode, Term a, unsigned bits);
  Term fieldOf(const llvm::Value &value, unsigned low, unsigned bits,
               unsigned depth = 0);
  Term liftAddress(const llvm::GEPOperator &step);
  Term divide(unsigned opcode, Term a, Term b, unsigned bits);
  /// The same unknown function wherever `name` is the same.
  Term opaque(const Twine &name, ArrayRef<Term> operands, unsigned bits);
  /// A value of its own for this run of the instruction.
  Term fresh(ArrayRef<Term> operands, Interval range);
  /// The variables that tell this run from others in the launch.
  Terms instanceVariables(bool perThread) const;

  // LiftEffects.cpp
  void liftInstruction(const llvm::Instruction &instruction);
  Term liftPrimitive(const llvm::Instruction &call, Primitive primitive);
  Term liftShuffle(Term value, Term sourceLane);
  Term liftButterfly(const llvm::Instruction &step, Term result);
  Term tabulate(Term term, llvm::function_ref<Term(Term)> map);
  Term tabulateMask(Term mask);
  Event &record(const llvm::Instruction &instruction, Primitive kind,
                unsigned flags, ArrayRef<Term> operands);
  void liftMemoryInstruction(const llvm::Instruction &instruction);

  // LiftPipes.cpp
  Term liftPipePrimitive(const llvm::Instruction &call, Primitive primitive,
                         ArrayRef<Term> in);

  // LiftMemory.cpp
  struct Place {
    Term condition;
    MemoryObject *object = nullptr;
    Term offset;
  };
  Term baseOf(const llvm::Value &value);
  MemoryObject &addObject(MemoryObject object);
  SmallVector<Place, 1> resolve(Term address);
  Place resolveUnnamed(Term address);
  Term read(const llvm::Instruction &instruction, Term address,
            const Leaf &leaf);
  Term readPlace(const Place &place, const Leaf &leaf, bool isPlain);
  Term readParameter(const MemoryObject &object, int64_t offset,
                     const Leaf &leaf);
  void access(const llvm::Instruction &instruction, unsigned flags,
              Term address, Term bytes, Term value, Term result = {},
              Term increment = {});

  SyncModel &model;
  TermPool &pool;
  const Kernel &kernel;
  const llvm::DataLayout &layout;
  Budget &budget;
  std::vector<Term> parameters;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::DenseSet<const llvm::Value *> steering;
  std::map<const llvm::Loop *, Region> regions;
  /// Threads can be ordered in ways that positions do not show.
  bool hasFreeSync = false;

  llvm::DenseMap<const llvm::Value *, Leaves> values;
  llvm::StringMap<const Symbol *> functions;
  llvm::DenseMap<Term, Term> maskTables;
  /// The bits of the lane's number that a value does not depend on.
  llvm::DenseMap<Term, int64_t> symmetries;
  /// When the current instruction runs.
  Term guard;
  Terms counters;
  int currentLoop = -1;
  /// Above 0 while a loop is only being tried out, and nothing is recorded.
  unsigned probing = 0;
  Event discarded;

  llvm::DenseMap<Term, MemoryObject *> objectAt;
  llvm::DenseMap<const llvm::Value *, Term> bases;
  MemoryObject *anyShared = nullptr, *anywhere = nullptr;
  std::map<std::tuple<const MemoryObject *, int64_t, unsigned>, Term> members;
  llvm::DenseSet<const MemoryObject *> takenAsReadOnly;
  /// By the symbol of a loaded pointer, and what each table's pointers lead to.
  llvm::DenseMap<const Symbol *, const MemoryObject *> readOnlyTables;
  llvm::DenseMap<const MemoryObject *, MemoryObject *> pointees;
  /// What one thread has stored at a fixed offset, for the others to load.
  struct Broadcast {
    int64_t offset, bytes;
    Term condition, value;
  };
  llvm::DenseMap<const MemoryObject *, SmallVector<Broadcast, 1>> broadcasts;
};

} // namespace kopt
