// An Ascend kernel as the list of steps that one core issues.
//
// The lifter is the one that CUDA kernels use. It sees the cores of a block as
// that block's threads, and on-chip buffers as shared memory. This class groups
// its events into instructions, and lists what the model does not cover.
#pragma once

#include "Sync/Ascend/CarriedUnknowns.h"
#include "Sync/Ascend/Faults.h"
#include "Sync/Ascend/Step.h"
#include "Sync/Prover/Prover.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace kopt::pipes {

/// `InitBuffer` rounds each size up to a multiple of this.
inline constexpr int64_t bufferAlignment = 32;

/// An on-chip allocation: `count` buffers, each of `bytes`.
struct Buffer {
  Store store = Store::UB;
  /// With 0, this stands for all the tensors at fixed addresses in the store.
  int64_t count = 1;
  Term bytes;
  const Event *event = nullptr;
  /// How many tensors may be enqueued at once, or 0 for any number.
  int64_t depth = 0;
  /// The number of resets before it. It may take the memory of a buffer of an
  /// earlier generation.
  int64_t generation = 0;
};

/// A repair proves many variants of one kernel. They share this object, and
/// differ only in the steps that `program` returns.
class LiftedKernel {
public:
  /// Null if lifting spends the budget.
  static std::unique_ptr<LiftedKernel> create(const NormalKernel &kernel,
                                              const PipeOptions &options,
                                              Budget &budget);
  LiftedKernel(std::unique_ptr<SyncModel> model, const PipeOptions &options,
               CoreMix mix, Budget &budget);

  /// The steps in program order, with the actions of `plan` added, and without
  /// the flags and barriers whose source locations are in `dropped`.
  std::vector<Step> program(const PipePlan &plan = {},
                            const std::set<Location> &dropped = {}) const;

  /// `GetBlockNum()`, if the options give it.
  std::optional<int64_t> blocks() const { return model.gridSize[0].constant(); }
  unsigned coresPerBlock() const { return model.blockSize[0]->value; }
  int64_t vectorsPerBlock() const {
    return mix == CoreMix::CubeAndTwoVectors ? 2 : 1;
  }
  /// A block's cube core, if it has one, is its core 0.
  bool isCube(unsigned coreInBlock) const {
    return mix != CoreMix::Vector && coreInBlock == 0;
  }

  /// `event` must be a queue operation, or an access to on-chip memory.
  const Buffer &bufferOf(const Event &event) const;
  /// Splits an on-chip offset into the number of a queue's buffer, and the
  /// offset within that buffer.
  std::pair<Term, Term> splitOffset(Term offset) const;
  /// The kernel's first call of `operation`, or null.
  const Event *findCall(PipeOp operation) const;
  /// What the lifter has assumed of the signs of the inputs in `terms`.
  Term signsOfInputsIn(ArrayRef<Term> terms) const;
  /// For messages, such as "'x'" or "the UB buffer of line 12".
  std::string nameOf(const MemoryObject &object) const;

private:
  /// Declared first, because the members below refer into it.
  std::unique_ptr<SyncModel> ownedModel;

public:
  SyncModel &model;
  TermPool &pool;
  const PipeOptions &options;
  const CoreMix mix;
  Prover prover;
  /// The model's own core with loop counters of its own, and any core of any
  /// block.
  const SymbolicThread &earlier, &anyCore;
  /// For each of two strided accesses, a variable that picks one of its runs.
  const std::array<Term, 2> rowOf;
  const CarriedUnknowns carried;

  std::deque<Access> accesses;
  llvm::MapVector<const MemoryObject *, Buffer> buffers;
  /// What the model does not cover. Any entry makes the verdict `unknown`.
  std::vector<PotentialPipeFault> unmodelled;
  /// A tensor that is allocated or assigned under a condition has a null
  /// address otherwise. A proof must show that no run comes to such a use of
  /// it.
  std::vector<Step> usesWithoutBuffer;
  /// The runtime pitches that the proof has assumed to exceed the index that is
  /// added to them. A replay gives them large values.
  llvm::SetVector<Term> widePitches;
  /// The results of loads from objects that the scalar unit never writes. A
  /// replay may choose these freely, whereas any other load might have to
  /// return what the kernel itself stored.
  llvm::DenseSet<const Symbol *> freeValues;
  /// The arguments that the kernel declares to be tiling data.
  llvm::DenseSet<const MemoryObject *> tilingData;
  /// The proofs of a repair's variants ask mostly the same questions. These are
  /// the conditions that may hold, and what has been made of each race: by its
  /// accesses, its condition and `isStrict`.
  llvm::DenseSet<Term> possible;
  llvm::DenseMap<std::tuple<const Event *, const Event *, Term, unsigned>,
                 std::optional<PotentialPipeFault>>
      judgedRaces;
  bool usesQueues = false, waitsForTask = false, startsTask = false;
  /// Makes the proof do without automatic synchronisation and the assumptions
  /// about pointers and pitches. The search for redundant flags sets it.
  bool isStrict = false;
  /// Races in global memory are not looked for.
  bool skipsGlobalRaces = false;
  /// Races between cores are not looked for.
  bool skipsCoreRaces = false;
  /// Any two accesses of different pipes count as conflicting, so that the
  /// dataflow analysis finds all that can run at once.
  bool comparesAllPipes = false;

private:
  void addBuffer(const Event &event);
  void addAccess(const Event &event);
  void addSync(const Event &event);
  bool continuesLastStep(const Access &access) const;
  void addDeclaration(const Step &step);
  void addReset(const Step &step);
  void checkOwnership(const Access &access);
  void findFreeValues();
  void refuse(const Event &event, const std::string &reason);

  /// These include a placeholder for each site where a repair may add steps.
  std::vector<Step> steps;
  int64_t generation = 0;
  /// The constructors of the `TPipe`s that exist.
  SmallVector<const Event *> livePipes;
  bool hasPool = false, isPoolStale = false;
  /// The last DescribeTensor, and the call that it describes once that is seen.
  const Event *description = nullptr;
  const llvm::Instruction *described = nullptr;
};

/// Whether `a` completes before the later `b` of the same core starts, although
/// the kernel has no synchronisation between them. Nothing if that turns on
/// whether automatic synchronisation sees both.
std::optional<bool> isImplicitlyOrdered(const Access &a, const Access &b,
                                        const LiftedKernel &lifted);

/// Whether automatic synchronisation makes `scalar` wait for `earlier` if they
/// overlap. Nothing as for `isImplicitlyOrdered`.
std::optional<bool> isAwaitedIfOverlapping(const Access &earlier,
                                           const Access &scalar,
                                           const LiftedKernel &lifted);

} // namespace kopt::pipes
