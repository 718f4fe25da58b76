#include "Sync/Ascend/Proof/CrossCoreOrder.h"

#include "Sync/Ascend/Proof/RunCounts.h"

namespace kopt::pipes {

using Answer = Solver::Answer;

CrossCoreOrder::CrossCoreOrder(LiftedKernel &lifted, ArrayRef<Step> steps,
                               const DataflowResult &dataflow,
                               std::vector<PotentialPipeFault> &potentialFaults)
    : lifted(lifted), model(lifted.model), pool(lifted.pool),
      dataflow(dataflow), potentialFaults(potentialFaults) {
  for (const Step &step : llvm::make_filter_range(steps, isBetweenCores))
    collect(step);
  resolveModes();
  isWithinBlocks = llvm::all_of(operations, [](const Operation &each) {
    return each.channel.kind == Channel::Kind::Flag &&
           each.channel.second != AmongOneKind;
  });
  if (!operations.empty())
    describePositions();
}

void CrossCoreOrder::addIfPossible(const Step &step, StringRef id,
                                   Term condition, const std::string &reason) {
  if (lifted.prover.canHold(condition) != Answer::No)
    potentialFaults.push_back({id, step.event, nullptr,
                               id.empty() ? Term() : condition, reason, "",
                               std::nullopt, reason});
}

CoreId CrossCoreOrder::idOf(const SymbolicThread &core) const {
  return {core(model.blockId[0]), core(model.threadId[0])};
}

void CrossCoreOrder::collect(const Step &step) {
  // The event ids of `IBSet` and `IBWait` that are enumerated, if not constant.
  constexpr int64_t mostEvents = 16;
  Term guard = step.event->guard,
       own = vectorIndexOf(idOf(lifted.prover.self), lifted);
  bool isSlot = step.is(PipeOp::SlotSet) || step.is(PipeOp::SlotWait);
  Interval xs{
      0,
      isSlot ? own->range.high
      : step.is(PipeOp::SyncAll)
          ? own->range.high + 1
          : lifted.options.arch.lastCrossCoreId +
                (step.other == BetweenCubeAndOneVector ? secondVectorIds : 0)},
      ys{0, mostEvents - 1};
  if (isSlot)
    addIfPossible(
        step, invalid,
        guard & (~within(step.x, xs.low, xs.high) |
                 (pool.number(step.is(PipeOp::SlotWait)) & equal(step.x, own))),
        "this may name its own core or one that does not exist");
  if (step.is(PipeOp::SlotSet))
    addIfPossible(step, "", guard & ~equal(step.x, own),
                  "'IBSet' may raise another core's slot");
  if (step.y.constant())
    ys = step.y->range;
  if (step.x.constant())
    xs = step.x->range;
  addIfPossible(step, "", guard & ~within(step.y, ys.low, ys.high),
                "this event's id may be too large to follow");
  if (step.is(PipeOp::SyncAll))
    addIfPossible(step, deadlock, guard & ~within(step.x, xs.low, xs.high),
                  "'SyncAll' may wait for more cores than run");
  for (int64_t x = xs.low; x <= xs.high; ++x)
    for (int64_t y = ys.low; y <= ys.high; ++y) {
      Term condition = guard & equal(step.x, x) & equal(step.y, y);
      if (step.x.constant() || lifted.prover.canHold(condition) != Answer::No)
        addOperations(step, x, y, condition);
    }
}

/// The cores of a block may send or receive on different channels at one step.
void CrossCoreOrder::addOperations(const Step &step, int64_t x, int64_t y,
                                   Term condition) {
  SmallVector<std::pair<Operation, Terms>, 2> own;
  for (unsigned core = 0; core < lifted.coresPerBlock(); ++core)
    for (const Effect &effect : crossCoreEffects(step, x, y, core, lifted)) {
      if (effect.kind == Effect::Kind::Drain)
        continue;
      bool isSend = effect.kind == Effect::Kind::Send;
      auto *known = llvm::find_if(own, [&](const auto &entry) {
        return entry.first.isSend == isSend &&
               entry.first.channel == effect.channel;
      });
      if (known == own.end())
        known = &own.emplace_back(
            Operation{&step, isSend, effect.channel, condition}, Terms());
      known->second.push_back(equal(model.threadId[0], core));
    }
  for (auto &[operation, cores] : own) {
    if (cores.size() < lifted.coresPerBlock())
      operation.condition = condition & anyOf(pool, cores);
    if (!operation.condition.isFalse())
      operations.push_back(operation);
  }
}

/// `CrossCoreWaitFlag` does not say which mode it waits in. It gets the mode in
/// which other cores set its id for this core.
void CrossCoreOrder::resolveModes() {
  const SymbolicThread &setter = lifted.anyCore;
  for (Operation &wait : operations) {
    if (wait.isSend || wait.channel.kind != Channel::Kind::Flag)
      continue;
    std::map<int64_t, Terms> modes;
    for (const Operation &set : operations)
      if (set.isSend && set.channel.kind == Channel::Kind::Flag &&
          set.channel.first == wait.channel.first)
        modes[set.channel.second].push_back(
            setter(set.condition) &
            feeds(set.channel, idOf(setter), idOf(lifted.prover.self), lifted));
    if (modes.size() > 1)
      std::erase_if(modes, [&](const auto &mode) {
        return lifted.prover.canHold(wait.condition &
                                     anyOf(pool, mode.second)) == Answer::No;
      });
    if (modes.size() > 1 && std::exchange(isCountable, false))
      addIfPossible(*wait.step, deadlock, wait.condition,
                    "one core's cross-core flag id is set in two modes");
    // The vendor's pages do not say what such a wait does.
    if (!modes.empty() &&
        (modes.begin()->first == BetweenCubeAndOneVector) !=
            (wait.step->other == BetweenCubeAndOneVector) &&
        lifted.options.arch.signalsOneVectorCore)
      addIfPossible(*wait.step, "", wait.condition,
                    "only one of this wait and its set is in mode 4");
    if (!modes.empty())
      wait.channel.second = modes.begin()->first;
    else if (lifted.prover.canHold(wait.condition) != Answer::No)
      potentialFaults.push_back(
          {deadlock, wait.step->event, nullptr, wait.condition,
           "no core sets the flag that this waits for", "",
           PipeAction{PipeOp::CrossSet, Pipe::S, 0, wait.channel.first}});
  }
}

CrossCoreOrder::SignalCounts CrossCoreOrder::countsAt(const Event *event,
                                                      size_t index) {
  SignalCounts counts;
  SmallVector<int, 4> around;
  if (event)
    around = model.loopsAround(*event);
  for (auto [own, each] : llvm::enumerate(operations)) {
    const Event &run = *each.step->event;
    Term count =
        countRuns(model, run, each.condition, around,
                  !event || (index == SIZE_MAX ? run.position < event->position
                                               : own < index));
    // An operation that never runs counts as 0, whatever its loops are like.
    if (size_t before = potentialFaults.size(); !count && isCountable) {
      addIfPossible(*each.step, deadlock, each.condition,
                    "how often this synchronisation runs has no closed form");
      isCountable = potentialFaults.size() == before;
    }
    SignalCount &signals =
        counts.try_emplace(each.channel, pool.number(0), pool.number(0))
            .first->second;
    Term &sum = each.isSend ? signals.sent : signals.received;
    sum = count ? sum + count : sum;
  }
  return counts;
}

void CrossCoreOrder::describePositions() {
  auto exited = static_cast<int64_t>(operations.size());
  position = pool.variable({"position", {0, exited}, OnProbe});
  atPosition = countsAt(nullptr);
  isReachable = equal(position, exited);
  for (auto [index, wait] : llvm::enumerate(operations)) {
    if (wait.isSend)
      continue;
    Term isHere = equal(position, index);
    isReachable = isReachable | (isHere & wait.condition);
    for (auto [channel, signals] : countsAt(wait.step->event, index)) {
      SignalCount &any = atPosition[channel];
      any = {select(isHere, signals.sent, any.sent),
             select(isHere, signals.received, any.received)};
    }
  }
}

ArrayRef<const SymbolicThread *> CrossCoreOrder::coresOf(unsigned copy) {
  assert(copy < positionedCores.size() && "there are two copies");
  assert((isWithinBlocks || lifted.blocks()) &&
         "cores cannot be enumerated without their number");
  std::vector<const SymbolicThread *> &cores = positionedCores[copy];
  int64_t count =
      (isWithinBlocks ? 1 : *lifted.blocks()) * lifted.coresPerBlock();
  for (int64_t core = cores.size(); core < count; ++core) {
    SymbolicThread base;
    if (!isWithinBlocks)
      base.set(model.blockId[0], pool.number(core / lifted.coresPerBlock()));
    base.set(model.threadId[0], pool.number(core % lifted.coresPerBlock()));
    base.set(position, pool.variable(*position->symbol));
    cores.push_back(&lifted.prover.addThread(base, Prover::NewCounters));
  }
  return cores;
}

Term CrossCoreOrder::hasEnoughSends(const SymbolicThread &waiter,
                                    const SignalCounts &waited,
                                    const SymbolicThread &setter,
                                    const SignalCounts &set) const {
  Terms bounds;
  for (auto [channel, signals] : set) {
    Term needs = feeds(channel, idOf(setter), idOf(waiter), lifted);
    if (!needs.isFalse())
      bounds.push_back(implies(
          needs, lessEqual(waiter(waited.at(channel).received),
                           setter(signals.sent) +
                               creditOf(channel, idOf(waiter), lifted))));
  }
  constexpr int64_t stepsPerChannel = 20;
  lifted.prover.budget.spend(stepsPerChannel * set.size());
  return allOf(pool, bounds);
}

CrossCoreOrder::SignalCounts
CrossCoreOrder::withoutBypassedWaits(SignalCounts counts,
                                     const Event *event) const {
  for (auto [wait, later] : dataflow.notHeldByWait)
    if (event ? later == event
              : later->kind != Primitive::PipeAccess &&
                    later->kind != Primitive::Access)
      for (const Operation &each : operations)
        if (!each.isSend && each.step->event == wait)
          counts[each.channel].received = pool.number(0);
  return counts;
}

Term CrossCoreOrder::isConsistent(ArrayRef<const SymbolicThread *> cores,
                                  const SignalCounts &counts) const {
  Terms all;
  for (const SymbolicThread *waiter : cores) {
    all.push_back((*waiter)(isReachable));
    for (const SymbolicThread *setter : cores)
      if (!lifted.prover.budget.isSpent())
        all.push_back(hasEnoughSends(*waiter, counts, *setter, counts));
  }
  return allOf(pool, all);
}

/// Counting gives each wait the signal of its turn in the program. A wait on
/// another pipe may take that signal first, and so leave the earlier one stuck.
void CrossCoreOrder::checkOrderOfWaits() {
  auto waitsOf = [&](const Event *event) {
    return llvm::make_filter_range(operations, [event](const Operation &each) {
      return !each.isSend && each.step->event == event;
    });
  };
  for (auto [earlier, later] : dataflow.overtakenWaits)
    for (const Operation &first : waitsOf(earlier))
      for (const Operation &second : waitsOf(later))
        if (first.channel == second.channel)
          addIfPossible(*second.step, deadlock, second.condition,
                        "this wait may take the signal of an earlier wait on "
                        "another pipe");
}

/// Compares the counts of two cores that have both exited.
void CrossCoreOrder::checkTotals() {
  const SymbolicThread &self = lifted.prover.self, &other = lifted.anyCore;
  SignalCounts totals = countsAt(nullptr);
  std::set<Channel> done;
  for (const Operation &each : operations) {
    if (!done.insert(each.channel).second)
      continue;
    auto [sent, received] = totals[each.channel];
    Term isAnother = ~(lifted.prover.isSameBlock(self, other) &
                       lifted.prover.isSameThread(self, other));
    if (each.channel.kind == Channel::Kind::Flag)
      addIfPossible(*each.step, unpaired,
                    feeds(each.channel, idOf(self), idOf(other), lifted) &
                        less(other(received), sent),
                    "this flag may be set more often than it is waited for");
    else if (each.channel.kind == Channel::Kind::Slot)
      addIfPossible(*each.step, deadlock,
                    isAnother & ~less(received, 1) & ~less(other(received), 1),
                    "two cores may wait for one slot");
    else if (each.channel.kind == Channel::Kind::BlockChain)
      addIfPossible(
          *each.step, deadlock,
          feeds({Channel::Kind::Barrier}, idOf(self), idOf(other), lifted) &
              ~equal(other(received), sent),
          "the cores may not call 'WaitPreBlock' and 'NotifyNextBlock' "
          "equally often");
  }
}

/// If one `SyncAll` barrier is the only channel, the cores hang only if they do
/// not all arrive equally often. That needs just two symbolic cores.
void CrossCoreOrder::checkArrivals() {
  const SymbolicThread &self = lifted.prover.self, &other = lifted.anyCore;
  const Operation &any = operations.front();
  Term arrivals = countsAt(nullptr)[any.channel].sent;
  addIfPossible(*any.step, deadlock,
                feeds(any.channel, idOf(self), idOf(other), lifted) &
                    ~equal(arrivals, other(arrivals)),
                "the cores may not call 'SyncAll' equally often");
}

void CrossCoreOrder::checkProgress() {
  if (operations.empty() || !isCountable)
    return;
  if (atPosition.size() == 1 &&
      atPosition.begin()->first.kind == Channel::Kind::Barrier)
    return checkArrivals();
  checkOrderOfWaits();
  checkTotals();
  ArrayRef<const SymbolicThread *> cores = coresOf(0);
  SignalCounts held = withoutBypassedWaits(atPosition);
  Terms stuck, waiting, overflows;
  // A core is blocked if it is at a Receive for which some feeder is short of
  // sends. Its counter overflows if every feeder is too far ahead.
  for (const SymbolicThread *core : cores) {
    Terms ways;
    for (auto [channel, signals] : atPosition) {
      Terms isAt, isShort, isAhead;
      for (auto [index, wait] : llvm::enumerate(operations))
        if (!wait.isSend && wait.channel == channel)
          isAt.push_back(equal((*core)(position), index));
      Term passed =
          (*core)(signals.received) - creditOf(channel, idOf(*core), lifted);
      for (const SymbolicThread *setter : cores)
        if (feeds(channel, idOf(*setter), idOf(*core), lifted).isTrue()) {
          isShort.push_back(lessEqual((*setter)(signals.sent), passed));
          isAhead.push_back(
              less((*core)(held[channel].received) + AscendArch::mostSignals,
                   (*setter)(signals.sent)));
        }
      // A core that a barrier leaves out passes it.
      if (isShort.empty() && channel.kind != Channel::Kind::Barrier)
        isShort.push_back(pool.number(1));
      ways.push_back(anyOf(pool, isAt) & anyOf(pool, isShort));
      if (channel.kind == Channel::Kind::Flag && !isAhead.empty() &&
          signals.sent->range.high > AscendArch::mostSignals)
        overflows.push_back(allOf(pool, isAhead));
    }
    waiting.push_back(anyOf(pool, ways));
    stuck.push_back(waiting.back() |
                    equal((*core)(position), operations.size()));
  }
  auto firstOf = [&](bool isSend) -> const Step & {
    auto found = llvm::find_if(operations, [&](const Operation &each) {
      return each.isSend == isSend;
    });
    return *(found == operations.end() ? operations.front() : *found).step;
  };
  addIfPossible(
      firstOf(/*isSend=*/false), deadlock,
      isConsistent(cores, atPosition) & allOf(pool, stuck) &
          anyOf(pool, waiting),
      "the cores may wait for each other for ever, though no replay does");
  if (!overflows.empty())
    addIfPossible(
        firstOf(/*isSend=*/true), invalid,
        isConsistent(cores, held) & anyOf(pool, overflows),
        "a cross-core counter may exceed 15, though in no replay it does");
}

Term CrossCoreOrder::isNotAfter(const Access &a, const SymbolicThread &coreA,
                                const Access &b, const SymbolicThread &coreB,
                                unsigned copy, bool seesAllCores) {
  SignalCounts before = countsAt(a.event),
               passed = withoutBypassedWaits(countsAt(b.event), b.event);
  if (!isCountable)
    return pool.number(1);
  // While `a` is incomplete, its core has sent no more than it had before `a`,
  // except on the channels whose sends do not wait for `a`.
  std::erase_if(before, [&](const auto &entry) {
    return dataflow.incompleteAtSend.contains({&a, entry.first});
  });
  Terms all{hasEnoughSends(coreB, passed, coreA, before)};
  if (!seesAllCores)
    return all[0];
  SignalCounts held = withoutBypassedWaits(atPosition);
  all.push_back(isConsistent(coresOf(copy), held));
  for (const SymbolicThread *core : coresOf(copy))
    all.append({hasEnoughSends(coreB, passed, *core, held),
                hasEnoughSends(*core, held, coreA, before)});
  return allOf(pool, all);
}

} // namespace kopt::pipes
