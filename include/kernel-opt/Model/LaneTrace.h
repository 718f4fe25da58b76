// Runs a kernel's address and branch arithmetic for up to 32 threads in
// lockstep, to find the addresses that a warp's accesses use. Memory is not
// simulated. A value that only the running program knows, such as an argument
// or a load, is replaced by a made-up number, its stand-in. A trace is a
// sample, so it supports warnings and never a proof.
#pragma once

#include "kernel-opt/Model/Access.h"
#include "kernel-opt/Target/MemoryCost.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

#include <map>

namespace kopt {

/// How far a traced value can be trusted.
enum class Certainty : uint8_t {
  /// Computed from ids, constants and the arguments that the launch fixes.
  Exact,
  /// Computed with stand-ins for what only the running program knows, such as
  /// an argument. A branch on it goes both ways.
  Sampled,
  /// Computed from data that may differ between lanes.
  Unknown,
};

/// The certainty of a result that is computed from both `a` and `b`.
constexpr Certainty lessCertain(Certainty a, Certainty b) {
  return a == Certainty::Exact || b == Certainty::Unknown ? b : a;
}

/// Bits 0 to 2 stand for threadIdx's axes, and 3 to 5 for blockIdx's.
using IdSet = uint8_t;
inline constexpr IdSet blockIds = 0b111000;

/// The position in an IdSet of a special register such as "ctaid.y".
std::optional<unsigned> idPosition(StringRef specialRegister);

struct ThreadId {
  Dim3 thread{0, 0, 0};
  Dim3 block{0, 0, 0};
};

/// The parts of a launch that are constant.
struct ConcreteLaunch {
  Dim3 block;
  std::array<std::optional<int64_t>, 3> grid;
  /// By the parameter's position.
  std::map<int64_t, int64_t> arguments;
  /// The integers in struct parameters, by position and byte offset.
  std::map<std::pair<int64_t, int64_t>, int64_t> members;
};

/// One execution of one access by the traced lanes.
struct TracedRequest {
  /// The position in the tracer's accesses.
  size_t access;
  WarpRequest request;
  Certainty certainty;
  /// The ids from which the address is computed.
  IdSet dependsOn;
  /// Requests from the same execution of a basic block have the same number.
  size_t visit;
  /// It is outside every loop, or in the first iteration of its innermost one.
  bool isFirstTrip;
  /// The lanes passed a divergent branch that could not be decided, so some of
  /// them may not really reach the access.
  bool mayHaveParted;
  /// The executions that it stands for, and the iteration of each loop around
  /// it, the outermost first.
  double weight = 1;
  ArrayRef<double> iterations;
};

/// How many iterations a loop ran each time it was entered.
struct LoopTrips {
  int64_t most = 0;
  /// That of the exit conditions. `most` is the true count only if this is
  /// Exact and the loop was not cut short.
  Certainty certainty = Certainty::Exact;
  /// The tracer's limit on iterations stopped the loop before it had exited.
  bool wasCutShort = false;
  /// If an exact loop was cut short, its trip count extrapolated from how fast
  /// its induction variable approached the bound. Otherwise 0.
  double projected = 0;
};

struct Trace {
  llvm::DenseSet<const llvm::BasicBlock *> reached;
  llvm::DenseMap<const llvm::Loop *, LoopTrips> loops;
  /// How often each block runs, with the iterations that were skipped.
  llvm::DenseMap<const llvm::BasicBlock *, double> executions{0};
  /// The loops for which `TraceOptions::guessTrips` was asked.
  llvm::DenseSet<const llvm::Loop *> guessed{};
  /// The ids on which the branches that it met depend.
  IdSet branchesOn = 0;
};

struct TraceOptions {
  enum class Loops : uint8_t {
    /// Their first iterations run.
    Sampled,
    /// A few iterations from their start, middle and end stand for all.
    Whole,
    /// Only their first iteration runs.
    Once,
  };
  Loops loops = Loops::Sampled;
  /// Stand-ins are multiples of 4,096 plus this, so 1 tries odd values.
  unsigned skew = 0;
  /// Each lane is a thread of another warp, so a shuffle passes its operand on.
  bool lanesAreWarps = false;
  /// For `Loops::Whole`: the iterations of a loop whose exit cannot be decided.
  llvm::function_ref<double(const llvm::Loop &)> guessTrips;
};

class LaneTracer {
public:
  explicit LaneTracer(llvm::Function &kernel);

  /// Runs `threads`, at most 32, as the lanes of one warp, and calls `visit`
  /// for each access that they execute. Stand-ins are multiples of 4,096 plus
  /// `skew`, so a skew of 1 tries odd values.
  Trace run(const ConcreteLaunch &launch, ArrayRef<ThreadId> threads,
            unsigned skew,
            llvm::function_ref<void(const TracedRequest &)> visit) const;
  Trace run(const ConcreteLaunch &launch, ArrayRef<ThreadId> threads,
            const TraceOptions &options,
            llvm::function_ref<void(const TracedRequest &)> visit) const;

  llvm::Function &kernel;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  std::vector<Access> accesses;
  /// The ids that the kernel reads anywhere.
  IdSet idsRead = 0;

private:
  class Run;

  /// The instructions that addresses and branches depend on.
  llvm::DenseSet<const llvm::Value *> slice;
  llvm::DenseMap<const llvm::BasicBlock *, SmallVector<unsigned, 4>> accessesIn;
  /// A loop's own blocks and its inner loops' headers, in reverse post-order.
  /// The null loop stands for the code outside every loop.
  llvm::DenseMap<const llvm::Loop *, std::vector<const llvm::BasicBlock *>>
      members;
};

} // namespace kopt
