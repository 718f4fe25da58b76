// Whether the threads that a barrier or a warp operation needs all run it.
#include "Prover.h"

#include "llvm/IR/Instruction.h"

namespace kopt {

using Answer = Solver::Answer;

namespace {

class Convergence {
public:
  Convergence(Prover &prover, DoubtSink sink)
      : prover(prover), model(prover.model), pool(prover.pool), sink(sink),
        twin(prover.addView(prover.self, Prover::NewThread)),
        later(prover.addView(twin, Prover::NewCounters)),
        farTwin(prover.addView(twin, Prover::NewBlock)) {}

  bool check(bool &needsExecution) {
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
      else if (event.kind >= Primitive::WarpBarrier &&
               event.kind <= Primitive::WarpCombine)
        isConvergent = checkWarp(event);
      else if (event.kind == Primitive::Commit && event.has(InMmaQueue))
        checkWarpgroup(event);
      if (!goesOn)
        return false;
      if (isConvergent)
        convergent.insert(&event);
      // Barriers of one kind pair up by count, so one that strays spoils all.
      else
        strays.insert(event.kind);
    }
    prover.findBarriers([&](const Event &event) {
      return convergent.contains(&event) &&
             (!strays.contains(event.kind) ||
              (event.kind == Primitive::Barrier && !needsExecution));
    });
    return true;
  }

private:
  /// Returns whether `condition` is refuted.
  bool refute(Term condition, Doubt doubt) {
    if (prover.canHold(condition) == Answer::No)
      return true;
    doubt.condition = condition;
    goesOn &= sink(doubt);
    return false;
  }

  /// That `later`, after this run of `event`, waits in a warp operation for the
  /// thread that is held there.
  Term waitsForLane(const Event &event) const {
    Terms ways;
    SmallVector<int, 4> loops = model.loopsAround(event);
    size_t begin = loops.empty() ? event.position : model.loops[loops[0]].begin;
    for (const Event &other : llvm::drop_begin(model.events, begin))
      if (Instance run{other, later};
          other.kind >= Primitive::WarpBarrier &&
          other.kind <= Primitive::WarpCombine &&
          other.operands[0]->symbol != model.activeMask)
        ways.push_back(run.runs() & prover.precedes({event, prover.self}, run) &
                       prover.names(other.operands[0], later, prover.self));
    return prover.isSameWarp(prover.self, later) & anyOf(pool, ways);
  }

  /// That `later` waits for others at some point after this run of `event`.
  Term waitsLater(const Event &event,
                  llvm::function_ref<bool(const Event &)> counts) const {
    Terms ways;
    SmallVector<int, 4> loops = model.loopsAround(event);
    size_t begin = loops.empty() ? event.position : model.loops[loops[0]].begin;
    Term last;
    for (const Event &other : llvm::drop_begin(model.events, begin)) {
      if (!counts(other) || (other.guard == last && other.loop < 0))
        continue;
      Instance run{other, later};
      ways.push_back(run.runs() & prover.precedes({event, prover.self}, run));
      last = other.position > event.position && other.loop < 0 ? other.guard
                                                               : Term();
    }
    return anyOf(pool, ways);
  }

  bool checkBlockBarrier(const Event &event, bool &needsExecution) {
    if (!event.guard.dependsOn(OnThread))
      return true;
    Term parts = event.guard & ~twin(event.guard);
    if (prover.canHold(parts) == Answer::No)
      return true;
    if (!event.has(NeedsEveryThread))
      parts = parts &
              (waitsForLane(event) | waitsLater(event, [](const Event &other) {
                 return other.kind == Primitive::Barrier ||
                        other.kind == Primitive::GridBarrier ||
                        other.kind == Primitive::ClusterWait ||
                        other.kind == Primitive::PhaseWait;
               }));
    if (event.has(AtAnySite) || needsExecution) {
      bool isConvergent = prover.canHold(parts) == Answer::No;
      needsExecution |= !isConvergent;
      return isConvergent;
    }
    return refute(parts, {Doubt::Kind::Divergence,
                          &event,
                          nullptr,
                          Term(),
                          {},
                          &twin,
                          "threads of a block may not all reach this barrier"});
  }

  bool checkWideBarrier(const Event &event, bool reports) {
    Term parts = event.guard & ~farTwin(event.guard);
    if (!reports)
      return prover.canHold(parts) == Answer::No;
    return refute(parts,
                  {Doubt::Kind::Divergence,
                   &event,
                   nullptr,
                   Term(),
                   {},
                   &farTwin,
                   "threads of the grid may not all reach this barrier"});
  }

  void checkWarpgroup(const Event &event) {
    refute(event.guard & ~twin(event.guard) &
               prover.isSame(prover.self, twin,
                             floorDiv(model.threadNumber, 4 * warpSize)),
           {Doubt::Kind::Divergence,
            &event,
            nullptr,
            Term(),
            {},
            &twin,
            "the four warps of a warpgroup may not all run this product"});
  }

  bool checkWarp(const Event &event) {
    Term mask = event.operands[0];
    bool isShuffle = event.kind == Primitive::Shuffle;
    Doubt doubt{Doubt::Kind::Mask, &event, nullptr, Term(), {}, &twin};
    if (mask->symbol == prover.model.activeMask) {
      // Before sm_70, and in the forms with no mask, whoever is there takes
      // part.
      doubt.reason = "which lanes run together here, as '__activemask()' gives "
                     "them, is not known";
      if (isShuffle && !prover.isLockstep)
        goesOn &= sink(doubt);
      return false;
    }
    const View &self = prover.self;
    Term isMate = prover.isSameWarp(self, twin),
         isNamed = prover.names(mask, self, twin),
         joins = twin(event.guard) & equal(mask, twin(mask));
    doubt.reason = "the mask may not match the lanes that run this operation";
    Term misses = event.guard & isMate & isNamed & ~joins;
    if (prover.canHold(misses) != Answer::No)
      misses = misses &
               (twin(event.guard) | waitsLater(event, [](const Event &other) {
                  return other.kind >= Primitive::Barrier &&
                         (other.kind <= Primitive::WarpCombine ||
                          other.kind == Primitive::PhaseWait);
                }));
    if (!refute(event.guard & ~prover.names(mask, self, self), doubt) ||
        !refute(misses, doubt))
      return false;
    if (!isShuffle || event.instruction->use_empty())
      return true;
    doubt.reason = "the shuffle may read a lane that does not run it";
    Term source = event.operands[2];
    auto [width, height, depth] = model.blockSize;
    Term size = width * height * depth;
    Term isAbsent = floorMod(size, warpSize).isFalse()
                        ? pool.number(0)
                        : lessEqual(size, model.threadNumber -
                                              prover.laneOf(self) + source);
    Term isInactive = isMate & ~(isNamed & twin(event.guard));
    if (!isInactive.isFalse() &&
        prover.canHold(event.guard & isInactive) == Answer::No)
      isInactive = pool.number(0);
    return refute(
        event.guard &
            (isAbsent | (isInactive & equal(prover.laneOf(twin), source))),
        doubt);
  }

  Prover &prover;
  const SyncModel &model;
  TermPool &pool;
  DoubtSink sink;
  /// Another thread in the same iteration, that thread in any iteration, and
  /// one of any block in the same iteration.
  const View &twin, &later, &farTwin;
  std::set<Primitive> strays;
  bool goesOn = true;
};

} // namespace

bool checkConvergence(Prover &prover, DoubtSink sink, bool &needsExecution) {
  return Convergence(prover, sink).check(needsExecution);
}

} // namespace kopt
