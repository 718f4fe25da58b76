// The lane tracer: which addresses does a warp use at each access?
//
// Bank conflicts and coalescing depend on the 32 addresses of one request, and
// index arithmetic is too varied to solve for them. So the tracer runs it:
//
//   if (threadIdx.x < 16)           // the edge carries the mask 0x0000ffff
//     tile[threadIdx.x * 32] = x;   // 16 addresses, 128 bytes apart
//
// Only the instructions that an address or a branch depends on are computed
// (LaneValues.h). Blocks run in reverse post-order, each once for all the lanes
// that arrive, so the lanes reconverge as early as they can. A branch that
// cannot be decided sends the lanes both ways, and loops stop after a few
// iterations.
//
// The result is exact for the requests seen if their certainty is Exact. It
// says nothing about other warps or later iterations.
#include "Model/Lanes/LaneValues.h"

#include "kernel-opt/Model/Uniformity.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/PatternMatch.h"

#include <cmath>
#include <numeric>

namespace kopt {

using namespace llvm;

std::optional<unsigned> idPosition(StringRef name) {
  static constexpr std::array<StringRef, 6> names{
      "tid.x", "tid.y", "tid.z", "ctaid.x", "ctaid.y", "ctaid.z"};
  const auto *found = find(names, name);
  return found == names.end() ? std::nullopt
                              : std::optional<unsigned>(found - names.begin());
}

LaneTracer::LaneTracer(Function &kernel)
    : kernel(kernel), dominators(kernel), loops(dominators),
      accesses(findAccesses(kernel)) {
  SmallVector<const Value *> work;
  for (auto [index, access] : enumerate(accesses)) {
    accessesIn[access.instruction->getParent()].push_back(index);
    work.push_back(access.address);
    if (access.guard)
      work.push_back(access.guard);
    if (access.fragment && access.fragment->stride)
      work.push_back(access.fragment->stride);
  }
  for (const BasicBlock *block :
       ReversePostOrderTraversal<Function *>(&kernel)) {
    const Loop *loop = loops.getLoopFor(block);
    members[loop].push_back(block);
    if (loops.isLoopHeader(block))
      members[loop->getParentLoop()].push_back(block);
    append_range(work, block->getTerminator()->operand_values());
    for (const Instruction &instruction : *block) {
      StringRef special = specialRegisterOf(instruction);
      if (std::optional<unsigned> position = idPosition(special))
        idsRead |= 1 << *position;
      // Other registers that tell threads apart count as threadIdx.x, and
      // those that tell blocks apart as blockIdx.x.
      else if (special.starts_with("lane") || special.contains("warpid"))
        idsRead |= 1 << *idPosition("tid.x");
      else if (special.contains("cluster") || special == "smid")
        idsRead |= 1 << *idPosition("ctaid.x");
    }
  }
  while (!work.empty())
    if (const auto *instruction = dyn_cast<Instruction>(work.pop_back_val());
        instruction && slice.insert(instruction).second)
      append_range(work, instruction->operand_values());
}

/// One trace of one warp. The constructor runs it.
class LaneTracer::Run {
public:
  Run(const LaneTracer &tracer, const ConcreteLaunch &launch,
      ArrayRef<ThreadId> threads, const TraceOptions &options,
      function_ref<void(const TracedRequest &)> visit)
      : tracer(tracer), options(options),
        values(launch, threads, options, tracer.kernel.getDataLayout()),
        visit(visit) {
    arriving[&tracer.kernel.getEntryBlock()].push_back(
        {nullptr, maskTrailingOnes<uint32_t>(threads.size())});
    runMembers(/*loop=*/nullptr, /*isFirstTrip=*/true);
  }

  Trace trace;

private:
  /// Lanes that have left the block `from` and wait to run its successor.
  struct Edge {
    const BasicBlock *from;
    uint32_t mask;
    /// That of the least certain branch since the last join.
    Certainty certainty = Certainty::Exact;
    bool mayHaveParted = false;
  };

  /// Past this many instructions, each loop runs once.
  static constexpr size_t mostSteps = 60000;

  /// Runs one iteration of `loop`, or the whole kernel if it is null.
  void runMembers(const Loop *loop, bool isFirstTrip) {
    for (const BasicBlock *block : tracer.members.find(loop)->second) {
      if (arriving[block].empty())
        continue;
      if (const Loop *inner = tracer.loops.getLoopFor(block); inner != loop)
        runLoop(*inner);
      else
        runBlock(*block, isFirstTrip);
    }
  }

  /// Runs the next iteration, after it has skipped `skipped` others. It stands
  /// for `count` of them.
  void runIteration(const Loop &loop, double skipped, double count) {
    iterations.back() += 1 + skipped;
    toSkip = static_cast<uint64_t>(skipped);
    double outer = std::exchange(weight, weight * count);
    runMembers(&loop, /*isFirstTrip=*/iterations.back() == 0);
    weight = outer;
  }

  /// Runs a few iterations for the next `count`, and then the one after those.
  /// The middle one will do unless the loop has a branch of its own, such as
  /// `if (k % 100 == 0)`.
  void sampleIterations(const Loop &loop, double count, size_t stepsEach) {
    constexpr double mostSamples = 400, stepsToSpend = 6000;
    constexpr int64_t usualPeriods = 210;
    bool branches = any_of(loop.blocks(), [&](const BasicBlock *block) {
      return tracer.loops.getLoopFor(block) == &loop &&
             block->getTerminator()->getNumSuccessors() > 1 &&
             !loop.isLoopExiting(block);
    });
    auto samples = static_cast<int64_t>(
        branches ? std::clamp(stepsToSpend / static_cast<double>(stepsEach + 1),
                              1.0, std::min(mostSamples, count))
                 : 1);
    double stride = std::floor((count + 1) / static_cast<double>(samples + 1));
    // A stride with no small factor meets every phase of a periodic test.
    if (samples > 1 && stride < INT32_MAX)
      while (std::gcd(static_cast<int64_t>(stride), usualPeriods) > 1)
        --stride;
    auto goesOn = [&] { return !arriving[loop.getHeader()].empty(); };
    for (int64_t sample = 0; sample < samples && goesOn(); ++sample)
      runIteration(loop, stride - 1, count / samples);
    if (goesOn())
      runIteration(loop, count - samples * stride, /*count=*/1);
  }

  /// Runs three iterations. If the counter has neared its bound by equal steps,
  /// it samples the middle and goes on from just before the end, so that the
  /// loop leaves its true values behind.
  void runWholeLoop(const Loop &loop) {
    // A loop that halves or doubles its counter ends within `mostTrips`.
    constexpr int probed = 3, mostTrips = 64;
    constexpr size_t mostWholeSteps = 300000;
    std::array<double, probed> seen{};
    gaps.erase(&loop);
    auto goesOn = [&] { return !arriving[loop.getHeader()].empty(); };
    for (int trip = 0; goesOn() && trip < mostTrips; ++trip) {
      if (steps > mostWholeSteps ||
          (trip > 1 && trace.loops[&loop].certainty != Certainty::Exact)) {
        trace.guessed.insert(&loop);
        if (double left = options.guessTrips(loop) - iterations.back() - 1;
            left > 0)
          runIteration(loop, /*skipped=*/0, left);
        return;
      }
      size_t stepsBefore = steps;
      runIteration(loop, /*skipped=*/0, /*count=*/1);
      seen = {seen[1], seen[2], gaps.lookup(&loop).second};
      double step = seen[1] - seen[2];
      if (trip + 1 < probed || step <= 0 || seen[0] - seen[1] != step ||
          !goesOn())
        continue;
      if (double skipped = std::ceil(seen[2] / step) - 3; skipped >= 2) {
        sampleIterations(loop, skipped + 1, steps - stepsBefore);
        seen = {};
      }
    }
    if (goesOn())
      trace.guessed.insert(&loop);
  }

  void runLoop(const Loop &loop) {
    // An innermost loop gets enough iterations to pass over all 32 banks. One
    // whose exit is not known gets just enough for its pattern to show.
    constexpr int64_t innerTrips = 40, outerTrips = 12, inexactTrips = 4;
    auto mostTrips = [&]() -> int64_t {
      if (steps > mostSteps || options.loops == TraceOptions::Loops::Once)
        return 1;
      if (trace.loops[&loop].certainty != Certainty::Exact)
        return inexactTrips;
      return loop.isInnermost() ? innerTrips : outerTrips;
    };
    Edge entry = merged(arriving[loop.getHeader()]);
    int64_t trips = 0;
    iterations.push_back(-1);
    if (options.loops == TraceOptions::Loops::Whole)
      runWholeLoop(loop);
    else
      for (; !arriving[loop.getHeader()].empty() && trips < mostTrips();
           ++trips)
        runIteration(loop, /*skipped=*/0, /*count=*/1);
    iterations.pop_back();
    LoopTrips &record = trace.loops[&loop];
    record.most = std::max(record.most, trips);
    if (std::exchange(arriving[loop.getHeader()], {}).empty())
      return;

    // Lanes are still in the loop. Its values are not their final ones, and the
    // lanes must be sent through its exits for the rest of the kernel to run.
    record.wasCutShort = true;
    if (auto [before, now] = gaps.lookup(&loop); trips > 1 && now < before)
      record.projected =
          std::max(record.projected, trips + now / (before - now));
    for (const BasicBlock *block : loop.blocks())
      for (const Instruction &instruction : *block)
        values.markInexact(instruction);
    SmallVector<Loop::Edge> exits;
    loop.getExitEdges(exits);
    for (auto [from, to] : exits)
      if (trace.reached.contains(from) && arriving[to].empty())
        arriving[to].push_back(
            {from, entry.mask, Certainty::Sampled, entry.mayHaveParted});
  }

  static Edge merged(ArrayRef<Edge> edges) {
    Edge all{nullptr, 0};
    for (const Edge &edge : edges) {
      all.mask |= edge.mask;
      all.certainty = lessCertain(all.certainty, edge.certainty);
      all.mayHaveParted |= edge.mayHaveParted;
    }
    return all;
  }

  /// After an undecided branch a lane may arrive by several edges. It takes the
  /// value of the first, and the result is not exact if the others disagree.
  Lanes computePhi(const PHINode &phi, ArrayRef<Edge> edges) {
    Lanes result;
    uint32_t done = 0;
    for (const Edge &edge : edges) {
      Lanes incoming = values.get(*phi.getIncomingValueForBlock(edge.from));
      result.absorb(incoming);
      for (unsigned lane = 0; lane < warpSize; ++lane) {
        if (!((edge.mask & ~done) >> lane & 1)) {
          if ((edge.mask >> lane & 1) &&
              result.bits[lane] != incoming.bits[lane])
            result.certainty = lessCertain(
                lessCertain(result.certainty, merged(edges).certainty),
                Certainty::Sampled);
          continue;
        }
        result.bits[lane] = incoming.bits[lane];
      }
      done |= edge.mask;
    }
    return result;
  }

  /// Adds `toSkip` more steps to the next value of a loop's phi, if its last
  /// two steps were equal. Any other, such as a ring's index, goes on as it
  /// was.
  void skipAhead(const PHINode &phi, Lanes &next, uint32_t mask) {
    Lanes now = values.get(phi);
    unsigned first = countr_zero(mask),
             bits = phi.getType()->isIntegerTy()
                        ? std::min(phi.getType()->getIntegerBitWidth(), 64U)
                        : 64;
    auto inWidth = maskTrailingOnes<uint64_t>(bits);
    uint64_t step = (next.bits[first] - now.bits[first]) & inWidth;
    if (std::exchange(lastSteps[&phi], step) == step)
      for (auto [after, before] : zip(next.bits, now.bits))
        after = (after + toSkip * (after - before)) & inWidth;
  }

  void runBlock(const BasicBlock &block, bool isFirstTrip) {
    SmallVector<Edge, 2> edges = std::exchange(arriving[&block], {});
    Edge here = merged(edges);
    here.from = &block;
    if (edges.size() > 1)
      here.certainty = Certainty::Exact;
    trace.reached.insert(&block);
    trace.executions[&block] += weight;
    ++visits;

    SmallVector<std::pair<const PHINode *, Lanes>, 4> phis;
    for (const PHINode &phi : block.phis())
      if (tracer.slice.contains(&phi))
        phis.emplace_back(&phi, computePhi(phi, edges));
    for (auto &[phi, lanes] : phis) {
      if (options.loops == TraceOptions::Loops::Whole &&
          tracer.loops.isLoopHeader(&block))
        skipAhead(*phi, lanes, here.mask);
      values.set(*phi, lanes, here.mask);
    }
    toSkip = 0;
    for (const Instruction &instruction :
         make_range(block.getFirstNonPHIIt(), block.end()))
      if (tracer.slice.contains(&instruction)) {
        values.set(instruction, values.compute(instruction, here.mask),
                   here.mask);
        ++steps;
      }

    for (unsigned index : tracer.accessesIn.lookup(&block)) {
      const Access &access = tracer.accesses[index];
      Lanes address = values.get(*access.address);
      for (uint64_t &bits : address.bits)
        bits += access.offsetBytes;
      if (access.fragment)
        spreadOverFragment(address, access);
      if (access.isOpaque)
        address.certainty = Certainty::Unknown;
      if (uint32_t mask = (options.lanesAreWarps ? UINT32_MAX : access.lanes) &
                          (access.guard ? lanesWhere(*access.guard,
                                                     /*wanted=*/true, here.mask)
                                        : here.mask))
        visit({index,
               {address.bits, mask, access.bytes},
               address.certainty,
               address.dependsOn,
               visits,
               isFirstTrip,
               here.mayHaveParted,
               weight,
               iterations});
      ++steps;
    }
    leave(block, here);
  }

  void spreadOverFragment(Lanes &address, const Access &access) {
    const Access::Fragment &fragment = *access.fragment;
    Lanes stride = fragment.stride ? values.get(*fragment.stride)
                                   : Lanes::splat(fragment.columns);
    address.absorb(stride);
    for (auto [lane, bits] : enumerate(address.bits)) {
      uint64_t own = options.lanesAreWarps ? 0 : lane;
      bits += (fragment.firstRow + own / fragment.lanesPerRow) *
                  stride.bits[lane] * fragment.elementBytes +
              own % fragment.lanesPerRow * access.bytes;
    }
  }

  /// The lanes of `mask` for which `condition` may equal `wanted`. In
  /// `threadIdx.x < 16 && i < n` the first test excludes lanes even though the
  /// second cannot be decided.
  uint32_t lanesWhere(const Value &condition, bool wanted, uint32_t mask,
                      unsigned depth = 0) {
    using namespace PatternMatch;
    constexpr unsigned deepest = 6;
    Lanes lanes = values.get(condition);
    uint32_t literal = 0;
    for (unsigned lane = 0; lane < warpSize; ++lane)
      literal |= static_cast<uint32_t>((lanes.bits[lane] != 0) == wanted)
                 << lane;
    if (lanes.certainty == Certainty::Exact)
      return mask & literal;

    const Value *left = nullptr, *right = nullptr;
    bool isAnd = match(&condition, m_LogicalAnd(m_Value(left), m_Value(right)));
    if (depth < deepest &&
        (isAnd ||
         match(&condition, m_LogicalOr(m_Value(left), m_Value(right))))) {
      uint32_t one = lanesWhere(*left, wanted, mask, depth + 1),
               other = lanesWhere(*right, wanted, mask, depth + 1);
      return isAnd == wanted ? one & other : one | other;
    }
    // `threadIdx.x == k` holds for one lane, whatever k is.
    const auto *comparison = dyn_cast<ICmpInst>(&condition);
    if (comparison && lanes.certainty == Certainty::Sampled &&
        lanes.mayDiffer && comparison->isEquality() &&
        comparison->isTrueWhenEqual() == wanted)
      return mask & literal ? mask & literal : mask & -mask;
    return mask;
  }

  /// Sends the lanes of `edge` on to the successors that they may take.
  void leave(const BasicBlock &block, Edge edge) {
    const Instruction &terminator = *block.getTerminator();
    uint32_t mask = edge.mask;
    Lanes condition = terminator.getNumSuccessors() > 1
                          ? values.get(*terminator.getOperand(0))
                          : Lanes();
    trace.branchesOn |= condition.dependsOn;
    edge.certainty = lessCertain(edge.certainty, condition.certainty);
    edge.mayHaveParted |=
        condition.certainty != Certainty::Exact && !condition.isUniform(mask);
    if (const Loop *loop = tracer.loops.getLoopFor(&block);
        loop && loop->isLoopExiting(&block)) {
      trace.loops[loop].certainty =
          lessCertain(trace.loops[loop].certainty, condition.certainty);
      if (const auto *test = dyn_cast<ICmpInst>(terminator.getOperand(0));
          test && condition.certainty == Certainty::Exact) {
        auto side = [&](unsigned index) {
          const Value &operand = *test->getOperand(index);
          return static_cast<double>(SignExtend64(
              values.get(operand).bits[countr_zero(mask)],
              operand.getType()->isIntegerTy(32) && !test->isUnsigned() ? 32
                                                                        : 64));
        };
        gaps[loop] = {gaps[loop].second, std::abs(side(0) - side(1))};
      }
    }

    for (auto [position, next] : enumerate(successors(&block))) {
      edge.mask = mask;
      if (isa<BranchInst>(terminator) && terminator.getNumSuccessors() == 2) {
        edge.mask = lanesWhere(*terminator.getOperand(0),
                               /*wanted=*/position == 0, mask);
      } else if (const auto *choice = dyn_cast<SwitchInst>(&terminator);
                 choice && condition.certainty == Certainty::Exact) {
        for (unsigned lane = 0; lane < warpSize; ++lane) {
          auto taken = find_if(choice->cases(), [&](const auto &each) {
            return each.getCaseValue()->getValue() == condition.bits[lane];
          });
          if ((taken == choice->case_end() ? choice->getDefaultDest()
                                           : taken->getCaseSuccessor()) != next)
            edge.mask &= ~(1U << lane);
        }
      }
      if (edge.mask != 0)
        arriving[next].push_back(edge);
    }
  }

  const LaneTracer &tracer;
  const TraceOptions &options;
  LaneValues values;
  function_ref<void(const TracedRequest &)> visit;
  /// The lanes that wait to run each block.
  DenseMap<const BasicBlock *, SmallVector<Edge, 2>> arriving;
  /// How far a loop's induction variable was from its bound in the last two
  /// iterations, from which its trip count is extrapolated.
  DenseMap<const Loop *, std::pair<double, double>> gaps;
  size_t steps = 0, visits = 0;
  /// The executions that the current one stands for.
  double weight = 1;
  SmallVector<double, 4> iterations;
  /// The iterations that the next loop header skips.
  uint64_t toSkip = 0;
  DenseMap<const PHINode *, uint64_t> lastSteps;
};

Trace LaneTracer::run(const ConcreteLaunch &launch, ArrayRef<ThreadId> threads,
                      unsigned skew,
                      function_ref<void(const TracedRequest &)> visit) const {
  return run(launch, threads, TraceOptions{.skew = skew}, visit);
}

Trace LaneTracer::run(const ConcreteLaunch &launch, ArrayRef<ThreadId> threads,
                      const TraceOptions &options,
                      function_ref<void(const TracedRequest &)> visit) const {
  assert(threads.size() <= warpSize && "a trace is of one warp");
  return std::move(Run(*this, launch, threads, options, visit).trace);
}

} // namespace kopt
