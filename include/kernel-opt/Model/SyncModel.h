// A kernel lifted for one launch: what any one thread does to memory and to
// other threads, as terms in its ids, the arguments and the loop counters.
//
// The model is a list of events, each with the guard under which a thread runs
// it. A loop's events appear once, for an iteration whose number is a variable.
// The model over-approximates: a value that the lifter does not compute is an
// unknown function. lib/Model/Lift/LiftKernel.cpp says how it is built.
#pragma once

#include "kernel-opt/Model/Kernel.h"
#include "kernel-opt/Model/Normalize.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "kernel-opt/Symbolic/Solver.h"

#include <set>

namespace kopt {

struct GivenValues;

/// A variable, or what a pointer parameter points to.
struct MemoryObject {
  std::string name;
  /// Generic if it may be in any space, and so may overlap any other object.
  Space space = Space::Global;
  /// The variable for its address. Null if it stands for several objects, such
  /// as all of shared memory; an offset in it is then a whole address.
  Term base;
  /// Its size, if that is known.
  std::optional<int64_t> bytes;
  /// The parameter or global variable that it is, if it is one.
  const llvm::Value *value = nullptr;
  /// Where the SharedLayout puts it, if it is a shared variable.
  int64_t address = 0;
  bool isWritten = false;
  /// It stands for everything that the pointers in one read-only table point
  /// to, as in `float *rows[]`. It has no base.
  bool isFamily = false;
  /// Its place among the model's objects, counted from 1.
  unsigned number = 0;
};

/// An access, or a primitive that synchronises, as any one thread runs it.
struct Event {
  Primitive kind = Primitive::Unknown;
  /// A set of PrimitiveFlag.
  unsigned flags = 0;
  Scope scope = Scope::Device;
  const llvm::Instruction *instruction = nullptr;
  /// Its place among the events, which is their order within one iteration.
  unsigned position = 0;
  /// The innermost loop around it, as an index into `SyncModel::loops`, or -1.
  int loop = -1;
  /// The condition under which the thread runs it, with those of all the loops
  /// and branches around it.
  Term guard;
  /// The operands that Primitive.h lists for `kind`, without the flags.
  Terms operands;
  /// The value that a read or a primitive gives; null for a store. For a load
  /// of a vector or a struct, the first scalar.
  Term result;

  /// The object that an access touches, and its offset there in bytes.
  const MemoryObject *object = nullptr;
  Term offset;
  /// It may be in another block's shared memory.
  bool isRemote = false;
  /// What an atomic addition adds; null for any other event.
  Term increment;

  bool has(unsigned flag) const { return flags & flag; }
  /// The operands of an access.
  Term address() const { return operands[0]; }
  Term bytes() const { return operands[1]; }
  Term value() const { return operands[2]; }
};

/// A loop that is not unrolled.
struct LoopModel {
  /// The loop around it, as an index into `SyncModel::loops`, or -1.
  int parent = -1;
  /// The variable for the number of the iteration, which counts from 0.
  Term counter;
  /// The condition under which a thread reaches the loop.
  Term entry;
  /// The condition under which the iteration `counter`, if it runs, takes the
  /// back edge.
  Term continues;
  /// The number of the iteration that leaves the loop: a constant, or else an
  /// unknown function of `lastOperands`, the other variables of `continues`.
  Term last;
  Terms lastOperands;
  /// Its events are those whose positions are in [begin, end).
  unsigned begin = 0, end = 0;
  Location location;
  /// The condition under which the iteration `counter` runs, given `entry`. The
  /// guards inside the loop have it as a conjunct, unless they imply it.
  Term running;
  /// Each value that the loop carries, as the iteration `counter` finds it and
  /// as it hands it on.
  std::vector<std::pair<Term, Term>> carried;
};

/// An integer that the launch gives the kernel.
struct Input {
  std::string name;
  Term term;
  unsigned parameter = 0;
  /// Where it lies in the parameter, if it is a member of a struct.
  std::optional<int64_t> offsetBytes;
  unsigned bytes = 4;
};

/// The axes along which a kernel reads its thread id and its block id, and
/// whether it depends on the shape of a cluster.
struct LaunchUse {
  std::array<bool, 3> threadAxes{}, blockAxes{};
  bool usesCluster = false;
};

/// What an unknown function in the model's terms stands for.
struct SymbolOrigin {
  enum class Kind : uint8_t {
    /// An operation that is not modelled, such as a comparison of floats.
    Operation,
    /// A load from `object`, which the kernel never writes. Its operand is the
    /// offset.
    ReadOnlyLoad,
    /// Any other load, or any other result of which only the range is known.
    Unconstrained,
  };
  Kind kind = Kind::Unconstrained;
  const MemoryObject *object = nullptr;
};

struct SyncModel {
  explicit SyncModel(const llvm::Function &kernel)
      : kernel(kernel), shared(kernel) {}

  const llvm::Function &kernel;
  /// In strict mode pointer parameters may alias, and a dimension that is never
  /// read may have any size.
  bool isStrict = false;
  SharedLayout shared;
  TermPool pool;

  /// An id is the constant 0 where its extent is 1.
  std::array<Term, 3> threadId, blockId, clusterRank;
  std::array<Term, 3> blockSize, gridSize;
  Dim3 clusterSize;
  /// The axes of the grid whose id is read on a path that can be taken.
  std::array<bool, 3> readsBlockId{true, true, true};
  /// The variables that the thread id and the block id are made of.
  Terms threadVariables, blockVariables;
  /// The thread's linear index in its block, with x varying fastest.
  Term threadNumber;
  /// A variable in the place of SharedLayout::remoteUnit. An address that
  /// mentions it may be in the shared memory of another block.
  Term remoteUnit;
  std::vector<Input> inputs;
  /// For a parameter, an earlier one to which the host passes the same pointer.
  llvm::DenseMap<const llvm::Value *, const llvm::Value *> aliases;
  /// The host's variables, which the launch and the arguments are made of.
  Terms hostVariables;

  /// Conditions that the extents and the arguments satisfy.
  Terms facts;
  /// Conditions that hold in every thread and iteration, such as the kernel's
  /// assertions.
  Terms threadFacts;
  /// What the lifting took for granted, in the words of the report.
  std::set<std::string> assumptions;

  std::deque<MemoryObject> objects;
  std::vector<Event> events;
  std::deque<LoopModel> loops;
  /// The loop that each `last` function belongs to. This includes loops that
  /// are not in `loops`, but whose `last` a closed form may mention. These
  /// copies have no `running`.
  llvm::DenseMap<const Symbol *, LoopModel> loopEndings;
  /// The position of each ballot's event, by the symbol of its result.
  llvm::DenseMap<const Symbol *, unsigned> ballots;
  /// The unknown function that every result of `__activemask()` applies.
  const Symbol *activeMask = nullptr;
  /// Ascend: the results that say which of a queue's buffers a tensor is.
  llvm::DenseSet<const Symbol *> slots;
  /// It has no entry for arguments, ids, or the values that loops carry.
  llvm::DenseMap<const Symbol *, SymbolOrigin> origins;
  /// The pointers, struct members and tables that the host gives the launch.
  std::shared_ptr<GivenValues> given;
  /// The names of the arrays whose elements the user says are all different.
  std::set<std::string> distinctArrays;

  /// Nothing unless all three extents of the block are constants.
  std::optional<Dim3> constantBlock() const;
  /// The loops around `event`, outermost first.
  SmallVector<int, 4> loopsAround(const Event &event) const;
  /// The ids of the thread whose linear index is `number`. Nothing if the block
  /// has several dimensions and their extents are not constants.
  std::optional<std::array<Term, 3>> idsOfThread(Term number) const;
  /// If the form of `guard` shows that it can hold in only one thread of a
  /// block, as `threadIdx.x == 0` does, the substitution of that thread's ids.
  std::optional<Substitution> soleThreadOf(Term guard) const;
};

/// `kernel` is normalised. A read in code that never runs counts too.
LaunchUse findLaunchUse(const llvm::Function &kernel);

/// Builds the model of `kernel` for `launch`. `function` is its normalised
/// body, and must outlive the model. `assumptions` are facts that the user has
/// given. Fails only if the budget is spent.
Expected<std::unique_ptr<SyncModel>>
liftKernel(const llvm::Function &function, const Kernel &kernel,
           const Launch &launch, ArrayRef<Expr> assumptions, Budget &budget,
           bool isStrict = false);

} // namespace kopt
