// A kernel lifted for one launch: what any one thread does to memory and to
// other threads, as terms in its ids, the arguments and the loop counters.
#pragma once

#include "kernel-opt/Model/Kernel.h"
#include "kernel-opt/Model/Normalize.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "kernel-opt/Symbolic/Solver.h"

#include <set>

namespace kopt {

struct MemoryObject {
  std::string name;
  /// Generic for an address whose object could not be told.
  Space space = Space::Global;
  /// Its address. Null for the objects that stand for any in their space.
  Term base;
  std::optional<int64_t> bytes;
  /// The parameter or global variable that it is, if it is one.
  const llvm::Value *value = nullptr;
  /// Of a shared variable, in the SharedLayout.
  int64_t address = 0;
  bool isWritten = false;
  /// It is all that the pointers in one read-only table lead to, and an offset
  /// in it is a whole address.
  bool isFamily = false;
  unsigned number = 0;
};

struct Event {
  Primitive kind = Primitive::Unknown;
  unsigned flags = 0;
  Scope scope = Scope::Device;
  const llvm::Instruction *instruction = nullptr;
  /// Its place among the events, which is their order within one iteration.
  unsigned position = 0;
  /// The innermost loop around it, or -1.
  int loop = -1;
  /// Exactly when the thread runs it.
  Term guard;
  /// The primitive's, without the flags.
  Terms operands;
  /// What a read or a primitive gives.
  Term result;

  /// Of an access.
  const MemoryObject *object = nullptr;
  Term offset;
  /// It may be in another block's shared memory.
  bool isRemote = false;
  /// What an atomic addition adds.
  Term increment;

  bool has(unsigned flag) const { return flags & flag; }
  Term address() const { return operands[0]; }
  Term bytes() const { return operands[1]; }
  Term value() const { return operands[2]; }
};

/// A loop that is not unrolled.
struct LoopModel {
  int parent = -1;
  /// The number of the iteration, from 0.
  Term counter;
  /// When a thread gets to the loop.
  Term entry;
  /// Whether an iteration that runs goes on to the next.
  Term continues;
  /// The number of the iteration that leaves the loop, as an unknown function
  /// of what it depends on. `lastOperands` are the variables in its place.
  Term last;
  Terms lastOperands;
  /// The positions of its events, the second being past the end.
  unsigned begin = 0, end = 0;
  Location location;
  /// What the guards inside have for "this iteration runs".
  Term running;
};

/// An integer that the launch gives the kernel.
struct Input {
  std::string name;
  Term term;
  unsigned parameter = 0;
  /// Of a member of a struct parameter.
  std::optional<int64_t> offsetBytes;
  unsigned bytes = 4;
};

/// What the kernel reads of a launch.
struct LaunchUse {
  std::array<bool, 3> threadAxes{}, blockAxes{};
  bool usesCluster = false;
};

struct SyncModel {
  explicit SyncModel(const llvm::Function &kernel)
      : kernel(kernel), shared(kernel) {}

  const llvm::Function &kernel;
  /// Pointers may alias, and a dimension that is never read may be any size.
  bool isStrict = false;
  SharedLayout shared;
  TermPool pool;

  /// An id is the constant 0 where its extent is 1.
  std::array<Term, 3> threadId, blockId, clusterRank;
  std::array<Term, 3> blockSize, gridSize;
  Dim3 clusterSize;
  /// The axes of the grid whose id is read on a path that can be taken.
  std::array<bool, 3> readsBlockId{true, true, true};
  /// The variables that those ids are made of.
  Terms threadVariables, blockVariables;
  /// The thread's number in its block.
  Term threadNumber;
  /// Stands for SharedLayout::remoteUnit.
  Term remoteUnit;
  std::vector<Input> inputs;
  /// An earlier parameter to which the host passes the same pointer.
  llvm::DenseMap<const llvm::Value *, const llvm::Value *> aliases;
  /// The host's variables, which the launch and the arguments are made of.
  Terms hostVariables;

  /// What holds of the launch.
  Terms facts;
  /// What holds for every thread and iteration.
  Terms threadFacts;
  /// What the lifting took for granted, in the words of the report.
  std::set<std::string> assumptions;

  std::deque<MemoryObject> objects;
  std::vector<Event> events;
  std::deque<LoopModel> loops;
  /// By the symbol of `last`, also those that only a closed form refers to.
  llvm::DenseMap<const Symbol *, LoopModel> loopEndings;
  /// By the symbol of its result.
  llvm::DenseMap<const Symbol *, unsigned> ballots;
  const Symbol *activeMask = nullptr;
  /// Ascend: the results that say which of a queue's buffers a tensor is.
  llvm::DenseSet<const Symbol *> slots;

  std::optional<Dim3> constantBlock() const;
  /// The loops around `event`, outermost first.
  SmallVector<int, 4> loopsAround(const Event &event) const;
  /// Ids for the thread with this number. Nothing if the block's shape is
  /// unknown.
  std::optional<std::array<Term, 3>> idsOfThread(Term number) const;
  /// Replaces the ids by those of the one thread for which `guard` can hold.
  std::optional<Substitution> soleThreadOf(Term guard) const;
};

LaunchUse findLaunchUse(const llvm::Function &kernel);

/// `function` is the kernel, normalised. `assumptions` are the user's. Fails
/// only if the budget is spent.
Expected<std::unique_ptr<SyncModel>>
liftKernel(const llvm::Function &function, const Kernel &kernel,
           const Launch &launch, ArrayRef<Expr> assumptions, Budget &budget,
           bool isStrict = false);

} // namespace kopt
