// Names the form of a kernel's global index, and finds two common mistakes in
// one: `index-collision` and `ignored-dimension`.
//
//   // launched with blocks of 256 threads
//   out[blockIdx.x * 128 + threadIdx.x] = x;
//
// The index is read as a polynomial (IndexReader.h), whose strides suggest two
// threads that share an element: here thread 128 of block 0 and thread 0 of
// block 1. The lane tracer then runs just those two, and the collision is
// reported only if both reach the store with the same address. These are
// warnings, and finding none proves nothing; that is the verifier's job.
#include "kernel-opt/Performance/Memory.h"

#include "Performance/Memory/IndexReader.h"
#include "kernel-opt/Model/Machine.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Model/Uniformity.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

namespace kopt {
namespace {

using namespace llvm;

constexpr std::array<StringRef, idCount> idNames{"threadIdx.x", "threadIdx.y",
                                                 "threadIdx.z", "blockIdx.x",
                                                 "blockIdx.y",  "blockIdx.z"};

/// The variables of threadIdx.x and blockIdx.x. Those of y and z follow each.
constexpr Variable threadX = 0, blockX = 3;

/// An address that is linear in the ids.
struct LinearIndex {
  Polynomial whole;
  std::array<Polynomial, idCount> strides;

  bool uses(Variable id) const { return strides[id] != 0; }
  /// The dimensions of the block (`threadX`) or grid (`blockX`) that it uses.
  unsigned rank(Variable first) const {
    return uses(first + 2) ? 3 : uses(first + 1) ? 2 : uses(first);
  }
};

/// The form of `index`, if it is one of the usual ways to number a grid's
/// threads.
std::optional<IndexForm> recognize(const LinearIndex &index,
                                   const IndexReader &reader) {
  unsigned blockRank = index.rank(threadX), gridRank = index.rank(blockX);
  if (blockRank == 0 || gridRank == 0)
    return std::nullopt;
  // Linear: each id's stride is the previous one's times that id's extent.
  bool isLinear = true, isByAxis = blockRank <= gridRank;
  Polynomial span = index.strides[threadX];
  for (Variable id = threadX; id < blockX + gridRank;
       id = id + 1 == blockRank ? blockX : id + 1) {
    isLinear &= index.strides[id] == span;
    span = index.strides[id] * reader.extentOf(id);
  }
  // By coordinates: `blockIdx * blockDim + threadIdx` on each axis of the
  // block.
  for (Variable axis = 0; axis < blockRank; ++axis)
    isByAxis &=
        index.uses(axis) && index.strides[blockX + axis] ==
                                index.strides[axis] * reader.extentOf(axis);
  if (!isLinear && !isByAxis)
    return std::nullopt;

  IndexForm form{{},
                 formatv("{0}-D grid of {1}-D blocks{2}", gridRank, blockRank,
                         isLinear ? "" : ", by coordinates")};
  for (Variable counter : reader.iterationVariables)
    for (Variable id = blockX; id < idCount; ++id)
      form.gridStride |=
          index.whole.coefficientOf(counter)
              .multipleOf(index.strides[id] * reader.extentOf(id))
              .has_value();
  return form;
}

class IndexChecker {
public:
  IndexChecker(const LaneTracer &tracer, const ConcreteLaunch &launch,
               bool isBlockKnown, std::vector<Diagnostic> &diagnostics)
      : reader(tracer, launch, isBlockKnown), tracer(tracer), launch(launch),
        diagnostics(diagnostics) {}

  std::optional<LinearIndex> readLinear(const Access &access) {
    LinearIndex index{reader.read(*access.address)};
    for (Variable id = 0; id < idCount; ++id) {
      index.strides[id] = index.whole.coefficientOf(id);
      if (index.strides[id].mentions(
              [](Variable variable) { return variable < idCount; }))
        return std::nullopt;
    }
    return index;
  }

  void checkStore(size_t position, const LinearIndex &index) {
    const Access &access = tracer.accesses[position];
    const auto *store = dyn_cast<StoreInst>(access.instruction);
    if (!store || reader.mayVaryUnpredictably(index.whole) ||
        (index.rank(threadX) == 0 && index.rank(blockX) == 0))
      return;
    for (Variable id = 0; id < idCount; ++id) {
      // A kernel with atomics may use them instead of an id to hand out work or
      // to elect one block.
      if (hasAtomics || reader.extents[id].value_or(1) == 1 ||
          ((tracer.idsRead | ignoredIds) >> id & 1))
        continue;
      ignoredIds |= 1 << id;
      diagnostics.push_back(
          {"ignored-dimension", Severity::Warning,
           formatv("the launch has {0} values of {1}, which the kernel never "
                   "reads, so they all store to the same elements",
                   *reader.extents[id], idNames[id]),
           "", locationOf(*store)});
    }
    // Threads that all store one constant do no harm.
    if (!hasCollided && !isa<Constant, Argument>(store->getValueOperand()))
      for (Variable one = 0; one < idCount; ++one)
        for (Variable other = one + 1; other < idCount && !hasCollided; ++other)
          hasCollided = tryCollision(position, index, one, other);
    hasCollided = hasCollided || tryShortGridStride(*store, position, index);
  }

  /// Looks for a store at which two threads that differ by 1 in a single id
  /// write different values to one element. This needs no linear index.
  void checkNeighbours() {
    for (Variable id = 0; id < idCount && !hasCollided; ++id) {
      if (reader.extents[id].value_or(1) < 2 || !(tracer.idsRead >> id & 1))
        continue;
      std::array<ThreadId, 2> threads;
      (id < blockX ? threads[1].thread : threads[1].block).extents[id % 3] = 1;
      hasCollided = traceCollision(threads, [&](const TracedRequest &traced) {
        const Access &access = tracer.accesses[traced.access];
        const auto *store = dyn_cast<StoreInst>(access.instruction);
        // With a made-up `width`, `i / width` would collide whatever the real
        // one is, so an inexact address counts only if it ignores the id.
        bool isCertain = traced.certainty == Certainty::Exact ||
                         (traced.certainty == Certainty::Sampled &&
                          !(traced.dependsOn >> id & 1));
        return store && access.space == Space::Global && isCertain &&
               isComputedFrom(*store->getValueOperand(), id);
      });
    }
  }

  IndexReader reader;

private:
  /// Whether `value` is computed from `id` by arithmetic and global loads
  /// alone. A shuffle or shared memory may have made it the same in all
  /// threads.
  static bool isComputedFrom(const Value &value, Variable id) {
    constexpr size_t mostVisited = 200;
    SmallSetVector<const Value *, 16> work;
    work.insert(&value);
    bool follows = false;
    for (size_t next = 0; next < std::min(work.size(), mostVisited); ++next) {
      const auto *instruction = dyn_cast<Instruction>(work[next]);
      if (!instruction)
        continue;
      const auto *load = dyn_cast<LoadInst>(instruction);
      if (load ? spaceOfPointer(*load->getPointerOperand()) == Space::Shared
               : instruction->mayReadOrWriteMemory())
        return false;
      follows |= idPosition(specialRegisterOf(*instruction)) == id;
      work.insert_range(instruction->operand_values());
    }
    return follows && work.size() <= mostVisited;
  }

  /// Traces two threads, and reports the first access accepted by `isChosen`
  /// that both certainly reach with the same address. Returns whether it found
  /// one.
  bool traceCollision(ArrayRef<ThreadId> threads,
                      function_ref<bool(const TracedRequest &)> isChosen) {
    const Instruction *store = nullptr;
    tracer.run(launch, threads, /*skew=*/0, [&](const TracedRequest &traced) {
      if (!store && traced.request.mask == 0b11 && !traced.mayHaveParted &&
          traced.request.addresses[0] == traced.request.addresses[1] &&
          isChosen(traced))
        store = tracer.accesses[traced.access].instruction;
    });
    if (store)
      report(*store, threads);
    return store != nullptr;
  }

  /// Looks for a grid-stride loop that steps by less than the grid, such as by
  /// `blockDim.x`. Thread 0's second element is then another thread's first.
  bool tryShortGridStride(const StoreInst &store, size_t position,
                          const LinearIndex &index) {
    const Loop *loop = tracer.loops.getLoopFor(store.getParent());
    const ICmpInst *test = loop ? loop->getLatchCmpInst() : nullptr;
    if (!test || !reader.extents[threadX] ||
        !tracer.dominators.dominates(&store, test) ||
        index.strides[blockX] !=
            index.strides[threadX] * reader.extentOf(threadX))
      return false;
    // The bound must be the same for every block.
    Polynomial gap =
        reader.read(*test->getOperand(0)) - reader.read(*test->getOperand(1));
    if (reader.mayVaryUnpredictably(gap) || gap.coefficientOf(threadX) == 0 ||
        gap.coefficientOf(blockX) !=
            gap.coefficientOf(threadX) * reader.extentOf(threadX))
      return false;
    for (Variable counter : reader.iterationVariables) {
      int64_t step = index.whole.coefficientOf(counter)
                         .multipleOf(index.strides[threadX])
                         .value_or(0),
              width = *reader.extents[threadX];
      if (step <= 0 || step / width >= reader.extents[blockX].value_or(2))
        continue;
      std::array<ThreadId, 2> threads{
          ThreadId(), ThreadId{{step % width, 0, 0}, {step / width, 0, 0}}};
      std::array<SmallDenseSet<uint64_t>, 2> touched;
      tracer.run(launch, threads, /*skew=*/0, [&](const TracedRequest &traced) {
        for (unsigned lane : {0, 1})
          if (traced.access == position && traced.request.isActive(lane))
            touched[lane].insert(traced.request.addresses[lane]);
      });
      if (any_of(touched[0], [&](uint64_t address) {
            return touched[1].contains(address);
          })) {
        report(store, threads);
        return true;
      }
    }
    return false;
  }

  void report(const Instruction &store, ArrayRef<ThreadId> threads) {
    auto name = [](const ThreadId &id) {
      return formatv("thread ({0},{1},{2}) of block ({3},{4},{5})",
                     id.thread[0], id.thread[1], id.thread[2], id.block[0],
                     id.block[1], id.block[2])
          .str();
    };
    Location location = locationOf(store);
    diagnostics.push_back(
        {"index-collision",
         Severity::Warning,
         "this index gives two threads the same element to store",
         "",
         location,
         {{name(threads[0]) + " and " + name(threads[1]) + " both store to it",
           location}}});
  }
  /// Looks for two threads that differ only in the ids `one` and `other`, by
  /// distances whose strides cancel.
  bool tryCollision(size_t position, const LinearIndex &index, Variable one,
                    Variable other) {
    constexpr unsigned mostTraces = 16;
    int64_t a = index.strides[one].constant().value_or(0),
            b = index.strides[other].constant().value_or(0);
    if (a <= 0 || b <= 0)
      return false;
    std::array<ThreadId, 2> threads;
    for (auto [thread, id, distance] :
         {std::tuple(0, one, b / std::gcd(a, b)),
          std::tuple(1, other, a / std::gcd(a, b))}) {
      // A kernel that reads an id expects at least two values of it.
      if (distance >= reader.extents[id].value_or(2))
        return false;
      (id < blockX ? threads[thread].thread : threads[thread].block)
          .extents[id % 3] = distance;
    }
    return ++traces <= mostTraces &&
           traceCollision(threads, [&](const TracedRequest &traced) {
             return traced.access == position;
           });
  }

  const LaneTracer &tracer;
  const ConcreteLaunch &launch;
  std::vector<Diagnostic> &diagnostics;
  bool hasAtomics = any_of(tracer.accesses, [](const Access &access) {
    return access.kind == Access::Kind::Atomic;
  });
  IdSet ignoredIds = 0;
  bool hasCollided = false;
  unsigned traces = 0;
};

} // namespace

void reportIndices(const LaneTracer &tracer, const ConcreteLaunch &launch,
                   bool isBlockKnown, MemoryReport &report,
                   std::vector<Diagnostic> &diagnostics) {
  IndexChecker checker(tracer, launch, isBlockKnown, diagnostics);
  for (auto [position, access] : enumerate(tracer.accesses)) {
    std::optional<LinearIndex> index = access.space == Space::Global
                                           ? checker.readLinear(access)
                                           : std::nullopt;
    if (!index)
      continue;
    checker.checkStore(position, *index);
    std::optional<IndexForm> form = recognize(*index, checker.reader);
    if (!form)
      continue;
    // An unrolled loop's remainder hides the stride that its main part shows.
    auto same = find_if(report.indices, [&](const IndexForm &old) {
      return old.form == form->form;
    });
    if (same == report.indices.end())
      report.indices.push_back(
          {locationOf(*access.instruction), form->form, form->gridStride});
    else
      same->gridStride |= form->gridStride;
  }
  checker.checkNeighbours();
}

} // namespace kopt
