#include "Sync/Progress/FinalValue.h"

#include "Sync/Prover/Writers.h"
#include "llvm/IR/Instructions.h"

namespace kopt {

using llvm::AtomicRMWInst;

/// What an atomic addition or subtraction adds; null for any other write.
static Term stepOf(const Event &write) {
  const auto *update = llvm::dyn_cast<AtomicRMWInst>(write.instruction);
  return update && update->getOperation() == AtomicRMWInst::Sub
             ? write.value() * -1
             : write.increment;
}

namespace {

class FinalValue {
public:
  FinalValue(Prover &prover, const BarrierOrder &barriers,
             const Hindrances &hindrances, const Poll &poll, bool startsAtZero)
      : prover(prover), model(prover.model), pool(prover.pool),
        barriers(barriers), hindrances(hindrances), poll(poll),
        read(*poll.read), polling{read, prover.self},
        startsAtZero(startsAtZero), lastWriter(addAnyThread(prover)) {}

  Term describe() {
    Terms facts{describeCounter()};
    if (startsAtZero)
      facts.push_back(equal(poll.value, 0) | isWrittenLast(/*after=*/nullptr));
    for (const Event *write : poll.writes) {
      if (write == &read || prover.budget.isSpent())
        continue;
      for (const Writer &writer : findWriters(model, *write, polling)) {
        EventInstance run{*write, writer.thread};
        facts.push_back(implies(writer.exists & ~hindrances.mayHoldUp(run),
                                isLeftBy(run) | isWrittenLast(&run)));
      }
    }
    return allOf(pool, facts);
  }

private:
  /// As BarrierOrder's, for threads that may or may not be in one block.
  Term isOrdered(const EventInstance &a, const EventInstance &b) const {
    SymbolicThread inBlockOfB = a.thread.copy();
    for (Term id : model.blockVariables)
      inBlockOfB.set(id, b.thread(id));
    return barriers.isOrdered(a, b) |
           (prover.isSameBlock(a.thread, b.thread) &
            barriers.isOrdered({a.event, inBlockOfB}, b));
  }

  /// What is known of the value just after `write`.
  Term isLeftBy(const EventInstance &write) const {
    const Event &event = write.event;
    Term value = poll.value, operand = write.thread(event.value());
    Term known = pool.number(1);
    if (overwrites(event)) {
      known = equal(value, operand);
    } else if (const auto *update =
                   llvm::dyn_cast<AtomicRMWInst>(event.instruction)) {
      if (update->getOperation() == AtomicRMWInst::Or)
        known = equal(bitAnd(value, operand), operand) &
                (equal(operand, 0) | ~equal(value, 0));
      else if (update->getOperation() == AtomicRMWInst::And)
        known = equal(bitAnd(value, operand * -1 - 1), 0);
      else if (update->getOperation() == AtomicRMWInst::Max)
        known = lessEqual(operand, value);
    } else if (const auto *swap =
                   llvm::dyn_cast<llvm::AtomicCmpXchgInst>(event.instruction)) {
      if (const auto *old =
              llvm::dyn_cast<llvm::ConstantInt>(swap->getCompareOperand());
          old && old->getBitWidth() <= 64)
        known = equal(value, operand) | ~equal(value, old->getSExtValue());
    }
    // Zeros are zeros at any size. Other values must have the poll's own.
    Term fits = equal(write.thread(event.offset), read.offset) &
                equal(write.thread(event.bytes()), read.bytes());
    if (overwrites(event) && operand.isFalse())
      fits = lessEqual(write.thread(event.offset), read.offset) &
             lessEqual(read.offset + read.bytes(),
                       write.thread(event.offset + event.bytes()));
    return implies(fits, known);
  }

  /// Whether `write` may change the polled bytes while the loop spins.
  Term mayComeDuringWait(const EventInstance &write) const {
    Term comes = writesBytesOf(prover, write, read);
    // The spinner's own poll changes the value only as it leaves the loop.
    if (&write.event == &read && model.loops[read.loop].parent < 0)
      return comes & ~(prover.isSameBlock(write.thread, prover.self) &
                       prover.isSameThread(write.thread, prover.self));
    return comes & ~isOrdered(polling, write);
  }

  /// Whether the value is that of a write which may come `after` another.
  Term isWrittenLast(const EventInstance *after) const {
    Terms ways;
    for (const Event *write : poll.writes) {
      if (hindrances.isFreedAtOnce(*write))
        continue;
      EventInstance last{*write, lastWriter};
      Term way = mayComeDuringWait(last) & isLeftBy(last);
      ways.push_back(after ? way & ~isOrdered(last, *after) : way);
    }
    return anyOf(pool, ways);
  }

  /// What all executions of `add` together add to the polled counter. Null if
  /// that cannot be summed.
  Term totalOf(const Event &add) const {
    constexpr unsigned mostOpenTerms = 32;
    bool isShared = read.object->space == Space::Shared;
    Term step = stepOf(add);
    unsigned dependence =
        add.guard->dependence | add.offset->dependence | step->dependence;
    if (add.loop >= 0 || (!isShared && (dependence & OnBlock)))
      return {};
    auto shareOf = [&](const SymbolicThread &thread) {
      return select(thread(add.guard) & equal(thread(add.offset), read.offset),
                    thread(step), pool.number(0));
    };
    auto product = [](const std::array<Term, 3> &extents) {
      return extents[0] * extents[1] * extents[2];
    };
    Term total = pool.number(0);
    if (!(dependence & OnThread)) {
      total = shareOf(prover.self) * product(model.blockSize);
    } else if (std::optional<SymbolicThread> sole =
                   soleThreadRunning(model, add, prover.self)) {
      total = shareOf(*sole);
    } else if (std::optional<Dim3> block = model.constantBlock()) {
      for (int64_t number = 0; number < block->count(); ++number) {
        std::optional<std::array<Term, 3>> ids =
            model.idsOfThread(pool.number(number));
        if (!ids || total->operands.size() > mostOpenTerms)
          return {};
        SymbolicThread thread;
        for (auto [id, value] : llvm::zip(model.threadId, *ids))
          if (!id.constant())
            thread.set(id, value);
        total = total + shareOf(thread);
        prover.budget.spend(mostOpenTerms);
      }
    } else {
      return {};
    }
    return isShared ? total : total * product(model.gridSize);
  }

  /// The part of that which is sure to be added. `total` may be null.
  Term sureShareOf(const Event &add, Term total) const {
    Term zero = pool.number(0);
    if (total) {
      EventInstance run{add, addAnyThread(prover)};
      return select(writesBytesOf(prover, run, read) &
                        hindrances.mayHoldUp(run),
                    zero, total);
    }
    Term share = zero;
    for (const Writer &writer : findWriters(model, add, polling))
      share =
          select(writer.exists & ~hindrances.mayHoldUp({add, writer.thread}),
                 writer.thread(stepOf(add)), share);
    return share;
  }

  /// The value that a counter has before `adds`, and the condition under which
  /// it does and no other write interferes. The value is null if there is none.
  std::pair<Term, Term> findStart(ArrayRef<const Event *> adds) const {
    Term start = startsAtZero ? pool.number(0) : Term(),
         isSet = pool.number(startsAtZero);
    for (const Event *write : poll.writes) {
      if (start || stepOf(*write) || !overwrites(*write) ||
          write->value().dependsOn(OnVariables))
        continue;
      start = write->value();
      for (const Writer &writer : findWriters(model, *write, polling))
        isSet = isSet |
                (writer.exists & isOrdered({*write, writer.thread}, polling));
    }
    const SymbolicThread &setter = addAnyThread(prover),
                         &adder = addAnyThread(prover);
    for (const Event *write : poll.writes) {
      if (!start || stepOf(*write))
        continue;
      EventInstance other{*write, setter};
      Terms harms{pool.number(!overwrites(*write)),
                  ~equal(setter(write->value()), start),
                  ~equal(start, 0) &
                      ~equal(setter(write->bytes()), read.bytes())};
      for (const Event *add : adds)
        harms.push_back(writesBytesOf(prover, {*add, adder}, read) &
                        ~isOrdered(other, {*add, adder}));
      isSet = isSet & ~(mayComeDuringWait(other) & anyOf(pool, harms));
    }
    return {start, isSet};
  }

  /// Bounds on a value that atomic additions move.
  Term describeCounter() const {
    SmallVector<const Event *> adds(llvm::make_filter_range(
        poll.writes, [](const Event *write) { return !!stepOf(*write); }));
    Term nothing = pool.number(1);
    if (adds.empty())
      return nothing;
    auto [start, isSet] = findStart(adds);
    if (!start)
      return nothing;
    // A bound becomes null where an addition cannot be summed.
    Term least = start, most = start;
    auto move = [](Term &bound, Term by) {
      bound = bound && by ? bound + by : Term();
    };
    for (const Event *add : adds) {
      Interval step = stepOf(*add)->range;
      if (add->bytes() != read.bytes() || (step.low < 0 && step.high > 0))
        return nothing;
      Term total = totalOf(*add), sure = sureShareOf(*add, total);
      move(least, step.low >= 0 ? sure : total);
      move(most, step.low >= 0 ? total : sure);
    }
    // `atomicInc` goes back to 0 after its operand, which is unsigned.
    for (const Event *add : adds)
      if (Term limit = add->value(); add->has(Wraps) && limit.constant() != -1)
        isSet = most && !limit.dependsOn(OnVariables)
                    ? isSet & (less(limit, 0) | lessEqual(most, limit))
                    : pool.number(0);
    return implies(isSet, (least ? lessEqual(least, poll.value) : nothing) &
                              (most ? lessEqual(poll.value, most) : nothing));
  }

  Prover &prover;
  const SyncModel &model;
  TermPool &pool;
  const BarrierOrder &barriers;
  const Hindrances &hindrances;
  const Poll &poll;
  const Event &read;
  const EventInstance polling;
  const bool startsAtZero;
  /// The thread whose write is the last of all.
  const SymbolicThread &lastWriter;
};

} // namespace

Term describeFinalValue(Prover &prover, const BarrierOrder &barriers,
                        const Hindrances &hindrances, const Poll &poll,
                        bool startsAtZero) {
  return FinalValue(prover, barriers, hindrances, poll, startsAtZero)
      .describe();
}

} // namespace kopt
