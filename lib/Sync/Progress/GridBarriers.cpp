#include "Sync/Progress/GridBarriers.h"

#include "Model/Assumptions.h"
#include "Sync/Progress/SpinLoops.h"
#include "Sync/Prover/FlagOrder.h"
#include "Sync/Prover/Writers.h"

namespace kopt {

static bool isSameWord(const Event &a, const Event &b) {
  return a.object == b.object && a.offset == b.offset && a.bytes() == b.bytes();
}

static bool isFixedGlobalWord(const Event &event) {
  return event.object && event.object->space == Space::Global &&
         event.object->base && !event.offset.dependsOn(OnVariables | OnData) &&
         event.bytes().constant() >= 4;
}

namespace {

/// A spin loop, with the block barriers around it and the addition before it.
struct Round {
  const SpinLoop *spin = nullptr;
  const Event *before = nullptr, *after = nullptr, *add = nullptr;

  const Event &poll() const { return *spin->polls.front().read; }
  /// The condition that the loop goes on when it reads `value`.
  Term staysAt(Term value) const {
    return substitute(spin->stays, spin->polls.front().value, value);
  }
};

class GridBarrierFinder {
public:
  GridBarrierFinder(Prover &prover,
                    const llvm::DenseSet<const Event *> &convergent)
      : prover(prover), model(prover.model), convergent(convergent),
        blocks(model.gridSize[0] * model.gridSize[1] * model.gridSize[2]),
        inAnyBlock(prover.addThread(prover.self,
                                    Prover::NewThread | Prover::NewBlock)) {}

  std::vector<HandMadeBarrier> find() {
    std::vector<SpinLoop> spins = findSpinLoops(prover);
    std::vector<SmallVector<Round>> byCounter;
    for (const SpinLoop &spin : spins) {
      std::optional<Round> round = asRound(spin);
      if (!round)
        continue;
      auto same = llvm::find_if(byCounter, [&](ArrayRef<Round> rounds) {
        return isSameWord(*rounds.front().add, *round->add);
      });
      (same == byCounter.end() ? byCounter.emplace_back() : *same)
          .push_back(*round);
    }
    std::vector<HandMadeBarrier> found;
    for (ArrayRef<Round> rounds : byCounter)
      llvm::append_range(found, check(rounds));
    if (!found.empty()) {
      relyOn(model, Assumption::FlagStartsAtInitialValue);
      relyOn(model, Assumption::AwaitedBlocksRun);
    }
    return found;
  }

private:
  bool isNever(Term condition) const {
    return prover.canHold(condition) == Solver::Answer::No;
  }
  ArrayRef<Event> between(const Event &first, const Event &last) const {
    return ArrayRef(model.events)
        .slice(first.position + 1, std::max(last.position, first.position + 1) -
                                       first.position - 1);
  }

  std::optional<Round> asRound(const SpinLoop &spin) const {
    const Event &poll = *spin.polls.front().read;
    if (spin.polls.size() != 1 || !isFixedGlobalWord(poll) ||
        !poll.has(IsAtomic) || poll.scope != Scope::Device ||
        (poll.has(Writes) && !keepsValue(poll)))
      return std::nullopt;
    // `stays` describes the later iterations, and the first must not leave
    // where they would not.
    Term first =
        substitute(spin.loop->continues, spin.loop->counter, blocks.number(0));
    first = substitute(
        first, substitute(poll.result, spin.loop->counter, blocks.number(0)),
        spin.polls.front().value);
    if (!isNever(spin.loop->entry & spin.stays & ~first))
      return std::nullopt;
    Round round{&spin};
    auto waits = [](const Event &event) {
      return !llvm::is_contained(
          {Primitive::Access, Primitive::Fence, Primitive::Site}, event.kind);
    };
    for (const Event &event : model.events)
      if (waits(event) && !round.after)
        (event.position < poll.position ? round.before : round.after) = &event;
    for (const Event *barrier : {round.before, round.after})
      if (!barrier || !isWholeBarrier(*barrier) ||
          !convergent.contains(barrier) || barrier->loop != spin.loop->parent)
        return std::nullopt;
    for (const Event &event : between(*round.before, poll))
      if (event.increment && event.increment.isTrue() &&
          event.scope == Scope::Device && event.loop == spin.loop->parent &&
          isFixedGlobalWord(event) &&
          (!round.add || event.guard == spin.loop->entry))
        round.add = &event;
    if (!round.add)
      return std::nullopt;
    // Every thread of the grid comes here, and one of each block adds.
    Term comes = round.before->guard;
    std::optional<SymbolicThread> leader =
        soleThreadRunning(model, *round.add, prover.self);
    if (!leader || !isNever(comes & ~inAnyBlock(comes)) ||
        !isNever(~equal(comes, round.after->guard)) ||
        !isNever(~equal(comes, (*leader)(round.add->guard))))
      return std::nullopt;
    return round;
  }

  /// Whether a thread for which `condition` holds runs a fence of device scope
  /// and of this kind between the two events.
  bool isFenced(const Event &first, const Event &last, Term condition,
                PrimitiveFlag kind, int loop) const {
    return llvm::any_of(between(first, last), [&](const Event &fence) {
      return fence.kind == Primitive::Fence && fence.has(kind) &&
             fence.scope == Scope::Device && fence.loop == loop &&
             isNever(condition & ~fence.guard);
    });
  }

  /// The fence that every thread runs next to `barrier`, if there is one.
  const Event *fenceBeside(const Event &barrier, int step,
                           PrimitiveFlag kind) const {
    for (size_t at = barrier.position + step; at < model.events.size();
         at += step) {
      const Event &fence = model.events[at];
      if (fence.kind != Primitive::Site)
        return fence.kind == Primitive::Fence && fence.has(kind) &&
                       fence.scope == Scope::Device &&
                       fence.guard == barrier.guard &&
                       fence.loop == barrier.loop
                   ? &fence
                   : nullptr;
    }
    return nullptr;
  }

  /// `earlier` is how many rounds the counter has had.
  std::optional<HandMadeBarrier> checkCount(const Round &round, Term earlier,
                                            bool isLast) const {
    const Event &add = *round.add, &poll = round.poll();
    Term value = round.spin->polls.front().value, start = blocks * earlier,
         goal = start + blocks;
    Term known = add.guard & lessEqual(start, value) &
                 (isLast ? lessEqual(value, goal) : less(value, goal + blocks));
    if (add.result)
      known = known & lessEqual(start, add.result) & less(add.result, goal) &
              less(add.result, value);
    if ((add.has(Wraps) && add.value().constant() != -1) ||
        !isNever(~equal(add.guard, round.spin->loop->entry)) ||
        !isNever(known & round.spin->stays & lessEqual(goal, value)) ||
        !isNever(known & ~round.spin->stays & less(value, goal)))
      return std::nullopt;
    bool releases = add.has(Releases) ||
                    isFenced(*round.before, add, add.guard, Releases, add.loop),
         acquires = poll.has(Acquires) ||
                    isFenced(poll, *round.after, add.guard, Acquires, add.loop);
    return HandMadeBarrier{
        round.spin->loop,
        releases ? round.before : fenceBeside(*round.before, -1, Releases),
        acquires ? round.after : fenceBeside(*round.after, 1, Acquires),
        {&add, &poll}};
  }

  std::optional<HandMadeBarrier> checkGeneration(const Round &round) const {
    const Event &add = *round.add, &poll = round.poll();
    const Event *seen = nullptr, *reset = nullptr, *change = nullptr;
    for (const Event &event : between(*round.before, *round.after)) {
      if (event.loop != add.loop || !event.object || &event == &add)
        continue;
      bool writes = event.has(Writes) && !keepsValue(event);
      if (isSameWord(event, add) && writes)
        reset = &event;
      else if (isSameWord(event, poll) && event.has(IsAtomic) &&
               event.scope == Scope::Device)
        (writes ? change : seen) = &event;
    }
    if (!seen || !seen->result || !change || !add.result ||
        seen->position > add.position || change->position < add.position ||
        (change->has(Wraps) && change->value().constant() != -1) ||
        !(change->increment || overwrites(*change)))
      return std::nullopt;
    Term arrives = add.guard & lessEqual(blocks.number(0), add.result) &
                   less(add.result, blocks),
         isLast = equal(add.result, blocks - 1),
         next = change->increment ? seen->result + change->increment
                                  : change->value();
    auto isOnlyByLast = [&](const Event &event) {
      return isNever(event.guard & ~add.guard) &&
             isNever(arrives & ~equal(event.guard, isLast));
    };
    bool restarts =
        add.has(Wraps) && add.value().constant() != -1
            ? !reset && isNever(add.guard & ~equal(add.value(), blocks - 1))
            : reset && overwrites(*reset) && reset->value().isFalse() &&
                  reset->position > add.position && isOnlyByLast(*reset);
    Term entry = round.spin->loop->entry;
    // The last block must change the generation before it polls it.
    if (!restarts || !isOnlyByLast(*change) ||
        !isNever(add.guard & ~seen->guard) || !isNever(entry & ~add.guard) ||
        !isNever(arrives & ~isLast & ~entry) ||
        (change->position > poll.position &&
         !isNever(arrives & isLast & entry)) ||
        substitute(next, seen->result,
                   model.pool.variable({"generation", {}, OnArgument}))
            .dependsOn(OnThread | OnBlock | OnData) ||
        !isNever(entry & (~round.staysAt(seen->result) | round.staysAt(next))))
      return std::nullopt;
    Term last = arrives & isLast;
    if (!(add.has(Releases) ||
          isFenced(*seen, add, add.guard, Releases, add.loop)) ||
        !(add.has(Acquires) ||
          isFenced(add, *change, last, Acquires, add.loop)) ||
        !((change->has(Releases) &&
           (!reset || reset->position < change->position)) ||
          isFenced(reset ? *reset : add, *change, last, Releases, add.loop)) ||
        !(poll.has(Acquires) ||
          isFenced(poll, *round.after, entry, Acquires, add.loop)))
      return std::nullopt;
    HandMadeBarrier barrier{round.spin->loop,
                            round.before,
                            round.after,
                            {&add, &poll, seen, change}};
    if (reset)
      barrier.accesses.push_back(reset);
    return barrier;
  }

  /// For each round, how many come before it. Empty if that has no closed form.
  Terms numberRounds(ArrayRef<Round> rounds) const {
    Terms numbers;
    Term done = blocks.number(0);
    while (!rounds.empty()) {
      const Event &first = *rounds.front().before;
      ArrayRef<Round> together = rounds.take_while([&](const Round &round) {
        return round.before->loop == first.loop &&
               round.before->guard == first.guard;
      });
      auto count = static_cast<int64_t>(together.size());
      Term passes = blocks.number(0), allPasses = first.guard;
      if (first.loop >= 0) {
        const LoopModel &loop = model.loops[first.loop];
        if ((rounds.size() > together.size() &&
             rounds[together.size()].before->loop == first.loop) ||
            loop.parent >= 0 || !loop.entry.isTrue() ||
            !isNever(less(loop.counter, loop.last) & ~first.guard))
          return {};
        passes = loop.counter;
        allPasses =
            loop.last + substitute(first.guard, loop.counter, loop.last);
      }
      for (int64_t index = 0; index < count; ++index)
        numbers.push_back(done + passes * count + index);
      done = done + allPasses * count;
      rounds = rounds.drop_front(count);
    }
    return numbers;
  }

  /// The rounds all add to one counter.
  std::vector<HandMadeBarrier> check(ArrayRef<Round> rounds) const {
    const Event &counter = *rounds.front().add, &polled = rounds.front().poll();
    bool isCounted = isSameWord(counter, polled);
    Terms numbers = isCounted ? numberRounds(rounds) : Terms();
    if (!startsAtZero(model, *counter.object) || (isCounted && numbers.empty()))
      return {};
    std::vector<HandMadeBarrier> barriers;
    llvm::DenseSet<const Event *> own;
    for (auto [index, round] : llvm::enumerate(rounds)) {
      bool isLast = index + 1 == rounds.size() && round.add->loop < 0;
      std::optional<HandMadeBarrier> barrier =
          isCounted ? checkCount(round, numbers[index], isLast)
                    : checkGeneration(round);
      if (!barrier || !isSameWord(round.poll(), polled) ||
          own.contains(round.add))
        return {};
      own.insert_range(barrier->accesses);
      barriers.push_back(std::move(*barrier));
    }
    for (const Event &event : model.events) {
      if (!event.object || own.contains(&event))
        continue;
      if (event.object->space == Space::Generic)
        return {};
      for (const Event *word : {&counter, &polled})
        if (event.object == word->object &&
            !isNever(writesBytesOf(prover, {event, prover.self}, *word)))
          return {};
    }
    return barriers;
  }

  Prover &prover;
  SyncModel &model;
  const llvm::DenseSet<const Event *> &convergent;
  const Term blocks;
  const SymbolicThread &inAnyBlock;
};

} // namespace

std::vector<HandMadeBarrier>
findGridBarriers(Prover &prover,
                 const llvm::DenseSet<const Event *> &convergent) {
  const SyncModel &model = prover.model;
  // In strict mode any argument may alias the counter.
  if (model.isStrict || convergent.size() < 2 ||
      llvm::none_of(model.events, [](const Event &event) {
        return event.increment && isFixedGlobalWord(event);
      }))
    return {};
  return GridBarrierFinder(prover, convergent).find();
}

} // namespace kopt
