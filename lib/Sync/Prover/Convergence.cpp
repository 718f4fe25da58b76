// Asks, for each barrier and warp operation, whether a thread can miss it.
#include "Sync/Prover/Convergence.h"

#include "Semantics/PrimitiveKinds.h"
#include "Sync/Prover/BarrierOrder.h"
#include "llvm/IR/Instruction.h"

namespace kopt {

using Answer = Solver::Answer;

/// Whether `term` is the LLVM intrinsic `name` of the 32 bits of `operand`.
static bool isBitFunction(Term term, StringRef name, Term operand) {
  return term.is(Term::Kind::Apply) && !term->operands.empty() &&
         term->operands[0] == operand &&
         StringRef(term->symbol->name)
             .starts_with(("llvm." + name + ".i32.").str());
}

/// Whether `lane` is the lowest or the highest one that `mask` names, as a
/// leader is chosen with `__ffs(mask) - 1` or `31 - __clz(mask)`. The mask is
/// not 0.
static bool isLeaderOf(Term mask, Term lane) {
  Term reversed, count;
  bool isLowest = false;
  forEachPart(lane, /*dependence=*/0, [&](Term part) {
    if (isBitFunction(part, "bitreverse", mask))
      reversed = part;
    bool countsUp = isBitFunction(part, "cttz", mask) ||
                    (reversed && isBitFunction(part, "ctlz", reversed));
    if (countsUp || isBitFunction(part, "ctlz", mask)) {
      count = part;
      isLowest = countsUp;
    }
  });
  return count &&
         llvm::all_of(llvm::seq<int64_t>(warpSize), [&](int64_t zeros) {
           Substitution values;
           values.set(count, lane.number(zeros));
           if (reversed)
             values.set(equal(reversed, 0), lane.number(0));
           Term chosen = values(lane);
           return chosen.constant() ==
                  (isLowest ? zeros : warpSize - 1 - zeros);
         });
}

namespace {

class ConvergenceChecker {
public:
  ConvergenceChecker(Prover &prover, PotentialFaultSink sink)
      : prover(prover), model(prover.model), pool(prover.pool), sink(sink),
        second(prover.addThread(prover.self, Prover::NewThread)),
        secondLater(prover.addThread(second, Prover::NewCounters)),
        secondOfAnyBlock(prover.addThread(second, Prover::NewBlock)) {}

  std::optional<Convergence> check(bool isExecuted) {
    Convergence result;
    bool needsExecution = isExecuted;
    llvm::DenseSet<const Event *> convergent;
    for (const Event &event : model.events) {
      if (event.kind == Primitive::Access)
        continue;
      bool isConvergent = true;
      if (isWholeBarrier(event))
        isConvergent = checkBlockBarrier(event, needsExecution);
      else if (event.kind == Primitive::GridBarrier)
        isConvergent = checkWideBarrier(event, /*reports=*/true);
      else if (event.kind == Primitive::ClusterWait)
        isConvergent = checkWideBarrier(event, /*reports=*/false);
      else if (event.has(NeedsWholeBlock))
        isConvergent = checkWholeBlock(event);
      else if (event.has(NeedsWholeWarp | NeedsWarpgroup))
        isConvergent = checkWholeGroup(event);
      else if (isWarpCollective(event.kind))
        isConvergent = checkWarp(event, needsExecution);
      if (!goesOn)
        return std::nullopt;
      if (isConvergent)
        convergent.insert(&event);
      else
        divergentKinds.insert(event.kind);
    }
    if (!checkLanesAreLevel())
      return std::nullopt;
    // Barriers of one kind pair up by count, so one that diverges can make any
    // other of its kind pair up wrongly. A divergent block barrier has been
    // raised as a potential fault, unless the execution is left to judge it.
    for (const Event *event : convergent)
      if (!divergentKinds.contains(event->kind) ||
          (event->kind == Primitive::Barrier && !needsExecution))
        result.barriers.insert(event);
    result.needsExecution = needsExecution;
    result.provedCount = llvm::count_if(convergent, [](const Event *event) {
      return isWholeBarrier(*event) || event->kind == Primitive::GridBarrier ||
             event->kind == Primitive::ClusterWait ||
             isWarpCollective(event->kind);
    });
    return result;
  }

private:
  /// Returns whether `condition` is refuted, and raises `fault` if it is not.
  bool refute(Term condition, PotentialFault fault) {
    if (prover.canHold(condition) == Answer::No)
      return true;
    fault.condition = condition;
    goesOn &= sink(fault);
    return false;
  }

  /// The condition that, after this execution of `event`, the second thread
  /// waits in a warp operation for the first, which `event` is blocking.
  Term waitsForLane(const Event &event) const {
    Terms ways;
    SmallVector<int, 4> loops = model.loopsAround(event);
    size_t begin = loops.empty() ? event.position : model.loops[loops[0]].begin;
    for (const Event &other : llvm::drop_begin(model.events, begin))
      if (EventInstance run{other, secondLater};
          isWarpCollective(other.kind) &&
          other.operands[0]->symbol != model.activeMask)
        ways.push_back(
            run.runs() & prover.precedes({event, prover.self}, run) &
            maskNamesLane(model, other.operands[0], secondLater, prover.self));
    return prover.isSameWarp(prover.self, secondLater) & anyOf(pool, ways);
  }

  /// The condition that, after this execution of `event`, the second thread
  /// runs an event that `counts` as waiting for others.
  Term waitsLater(const Event &event,
                  llvm::function_ref<bool(const Event &)> counts) const {
    Terms ways;
    SmallVector<int, 4> loops = model.loopsAround(event);
    size_t begin = loops.empty() ? event.position : model.loops[loops[0]].begin;
    Term last;
    for (const Event &other : llvm::drop_begin(model.events, begin)) {
      if (!counts(other) || (other.guard == last && other.loop < 0))
        continue;
      EventInstance run{other, secondLater};
      ways.push_back(run.runs() & prover.precedes({event, prover.self}, run));
      last = other.position > event.position && other.loop < 0 ? other.guard
                                                               : Term();
    }
    return anyOf(pool, ways);
  }

  bool checkBlockBarrier(const Event &event, bool &needsExecution) {
    if (!event.guard.dependsOn(OnThread))
      return true;
    Term diverges = event.guard & ~second(event.guard);
    if (prover.canHold(diverges) == Answer::No)
      return true;
    if (!event.has(NeedsEveryThread))
      diverges = diverges & (waitsForLane(event) |
                             waitsLater(event, [](const Event &other) {
                               return other.kind == Primitive::Barrier ||
                                      other.kind == Primitive::GridBarrier ||
                                      other.kind == Primitive::ClusterWait ||
                                      other.kind == Primitive::MbarrierWait;
                             }));
    if (event.has(AtAnySite) || needsExecution) {
      // Once threads are at different sites, one that skips this barrier may
      // have run its partner earlier.
      bool isConvergent =
          splitBarriers.empty() && prover.canHold(diverges) == Answer::No;
      needsExecution |= !isConvergent;
      if (!isConvergent && !event.has(IsWarpUniform))
        splitBarriers.push_back(&event);
      return isConvergent;
    }
    return refute(diverges,
                  {PotentialFault::Kind::Divergence,
                   &event,
                   nullptr,
                   Term(),
                   {},
                   &second,
                   "threads of a block may not all reach this barrier"});
  }

  bool checkWideBarrier(const Event &event, bool reports) {
    Term diverges = event.guard & ~secondOfAnyBlock(event.guard);
    if (!reports)
      return prover.canHold(diverges) == Answer::No;
    return refute(diverges,
                  {PotentialFault::Kind::Divergence,
                   &event,
                   nullptr,
                   Term(),
                   {},
                   &secondOfAnyBlock,
                   "threads of the grid may not all reach this barrier"});
  }

  /// An operation such as a uniform `gpu.all_reduce`.
  bool checkWholeBlock(const Event &event) {
    return refute(event.guard & ~second(event.guard),
                  {PotentialFault::Kind::Divergence,
                   &event,
                   nullptr,
                   Term(),
                   {},
                   &second,
                   "threads of a block may not all reach this operation"});
  }

  /// An instruction such as `mma` or wgmma, which every thread of a warp or a
  /// warpgroup must run. One that has exited, or that the block lacks, does
  /// not.
  bool checkWholeGroup(const Event &event) {
    bool isWarp = event.has(NeedsWholeWarp);
    int64_t size = isWarp ? warpSize : 4 * warpSize;
    if (wholeGroups.contains({event.guard, size}))
      return true;
    auto [width, height, depth] = model.blockSize;
    Term threads = width * height * depth,
         group = floorDiv(model.threadNumber, size);
    Term isShort = floorMod(threads, size).isFalse()
                       ? pool.number(0)
                       : less(threads, (group + 1) * size);
    Term isMissing =
        event.guard.dependsOn(OnThread)
            ? ~second(event.guard) & prover.isSame(prover.self, second, group)
            : pool.number(0);
    PotentialFault fault{isWarp ? PotentialFault::Kind::Mask
                                : PotentialFault::Kind::Divergence,
                         &event,
                         nullptr,
                         Term(),
                         {},
                         &second};
    fault.reason = isWarp
                       ? "the lanes of a warp may not all run this instruction"
                       : "the four warps of a warpgroup may not all run "
                         "this wgmma";
    return refute(event.guard & (isShort | isMissing), fault) &&
           wholeGroups.insert({event.guard, size}).second;
  }

  /// From sm_70, a `__syncwarp` pairs with any other that has the same mask.
  bool mayPairWithOtherSite(const Event &event) const {
    Term mask = event.operands[0];
    return event.kind == Primitive::WarpBarrier && !prover.isLockstep &&
           mask.constant() &&
           llvm::any_of(model.events, [&](const Event &other) {
             return &other != &event && other.kind == event.kind &&
                    other.operands[0] == mask;
           });
  }

  /// The execution pairs up the barriers that lanes reach at different
  /// instructions. But it leaves out shuffles and votes, at which some lanes
  /// might wait while the rest are at a barrier. And the lifter takes lanes
  /// that run one load to run it between the same barriers. So at each of
  /// those, the lanes must have passed equally many such barriers. Returns
  /// whether to go on.
  bool checkLanesAreLevel() {
    // By loop and kind, how many more the first thread has run than the second.
    std::map<std::pair<int, Primitive>, Term> leads;
    auto areLevelAt = [&](const Event &event, Term bothRun) {
      Terms differences;
      for (Term lead : llvm::make_second_range(leads))
        differences.push_back(~equal(lead, 0));
      return refute(
          bothRun & prover.isSameWarp(prover.self, second) &
              anyOf(pool, differences),
          {PotentialFault::Kind::Mask,
           &event,
           nullptr,
           Term(),
           {},
           &second,
           "the lanes of a warp may get here after different numbers of "
           "barriers"});
    };
    ArrayRef<const Event *> rest = splitBarriers;
    for (const Event &event : model.events) {
      if (!rest.empty() && rest.front() == &event) {
        Term runs =
            select(rest.consume_front()->guard, pool.number(1), pool.number(0));
        Term &lead = leads.try_emplace({event.loop, event.kind}, pool.number(0))
                         .first->second;
        lead = lead + runs - second(runs);
      } else if (!leads.empty() && needsLevelLanes(event) &&
                 !areLevelAt(event, event.guard & second(event.guard))) {
        return goesOn;
      }
    }
    // A lead that is left after an iteration carries over to the next.
    std::erase_if(leads, [](const auto &lead) { return lead.first.first < 0; });
    if (auto event = llvm::find_if(model.events, needsLevelLanes);
        !leads.empty() && event != model.events.end())
      areLevelAt(*event, /*bothRun=*/pool.number(1));
    return goesOn;
  }

  static bool needsLevelLanes(const Event &event) {
    return isWarpExchange(event.kind) ||
           (event.object && event.object->isWritten && event.result);
  }

  bool checkWarp(const Event &event, bool &needsExecution) {
    Term mask = event.operands[0];
    bool isShuffle = event.kind == Primitive::Shuffle;
    PotentialFault fault{
        PotentialFault::Kind::Mask, &event, nullptr, Term(), {}, &second};
    if (mask->symbol == prover.model.activeMask) {
      // Whichever lanes are there take part, so the mask cannot be wrong. But
      // a shuffle may then read an absent lane, unless lanes run in lockstep or
      // it reads their leader.
      fault.reason = "which lanes run together here, as '__activemask()' gives "
                     "them, is not known";
      if (isShuffle && !prover.isLockstep &&
          !isLeaderOf(mask, event.operands[2]))
        goesOn &= sink(fault);
      return false;
    }
    const SymbolicThread &self = prover.self;
    Term isSameWarp = prover.isSameWarp(self, second),
         isNamed = maskNamesLane(model, mask, self, second),
         joins = second(event.guard) & equal(mask, second(mask));
    fault.reason = "the mask may not match the lanes that run this operation";
    Term misses = event.guard & isSameWarp & isNamed & ~joins;
    // A named lane may be missing if it exits without waiting anywhere.
    bool canDiverge = prover.canHold(misses) != Answer::No;
    if (canDiverge)
      misses = misses &
               (second(event.guard) | waitsLater(event, [](const Event &other) {
                  return isBarrier(other.kind) || isWarpExchange(other.kind) ||
                         other.kind == Primitive::MbarrierWait;
                }));
    if (!refute(event.guard & ~maskNamesLane(model, mask, self, self), fault))
      return false;
    if (canDiverge && mayPairWithOtherSite(event) &&
        (!splitBarriers.empty() || prover.canHold(misses) != Answer::No)) {
      splitBarriers.push_back(&event);
      needsExecution = true;
      return false;
    }
    if (!refute(misses, fault))
      return false;
    if (!isShuffle || event.instruction->use_empty())
      return true;
    fault.reason = "the shuffle may read a lane that does not run it";
    Term source = event.operands[2];
    auto [width, height, depth] = model.blockSize;
    Term size = width * height * depth;
    // The last warp of a block may be short of lanes.
    Term isAbsent = floorMod(size, warpSize).isFalse()
                        ? pool.number(0)
                        : lessEqual(size, model.threadNumber -
                                              laneOf(model, self) + source);
    Term isInactive = isSameWarp & ~(isNamed & second(event.guard));
    if (!isInactive.isFalse() &&
        prover.canHold(event.guard & isInactive) == Answer::No)
      isInactive = pool.number(0);
    return refute(
        event.guard &
            (isAbsent | (isInactive & equal(laneOf(model, second), source))),
        fault);
  }

  Prover &prover;
  const SyncModel &model;
  TermPool &pool;
  PotentialFaultSink sink;
  /// `second` is another thread of the block in the same iterations as the
  /// model's own, and `secondLater` is that thread in any iteration.
  /// `secondOfAnyBlock` is as `second`, anywhere in the grid.
  const SymbolicThread &second, &secondLater, &secondOfAnyBlock;
  std::set<Primitive> divergentKinds;
  /// The barriers that lanes of one warp may reach at different instructions.
  SmallVector<const Event *> splitBarriers;
  /// The guards that hold for whole groups of threads, with the group's size.
  llvm::DenseSet<std::pair<Term, int64_t>> wholeGroups;
  bool goesOn = true;
};

} // namespace

std::optional<Convergence> checkConvergence(Prover &prover, bool isExecuted,
                                            PotentialFaultSink sink) {
  return ConvergenceChecker(prover, sink).check(isExecuted);
}

} // namespace kopt
