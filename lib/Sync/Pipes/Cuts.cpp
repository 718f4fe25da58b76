#include "Cuts.h"

#include "Counts.h"

namespace kopt::pipes {

using Answer = Solver::Answer;

Cuts::Cuts(Lifted &lifted, ArrayRef<Step> steps, const FlowResult &flow,
           std::vector<Concern> &concerns)
    : lifted(lifted), model(lifted.model), pool(lifted.pool), flow(flow),
      concerns(concerns) {
  for (const Step &step : llvm::make_filter_range(steps, isBetweenCores))
    collect(step);
  settleModes();
  isWithinBlocks = llvm::all_of(operations, [](const Operation &each) {
    return each.channel.kind == Channel::Kind::Flag && each.channel.second != 0;
  });
  if (!operations.empty())
    describePositions();
}

void Cuts::doubt(const Step &step, StringRef id, Term condition,
                 const std::string &reason) {
  if (lifted.prover.canHold(condition) != Answer::No)
    concerns.push_back({id, step.event, nullptr,
                        id.empty() ? Term() : condition, reason, "",
                        std::nullopt, reason});
}

CoreId Cuts::idOf(const View &view) const {
  return {view(model.blockId[0]), view(model.threadId[0])};
}

void Cuts::collect(const Step &step) {
  constexpr int64_t mostEvents = 16;
  Term guard = step.event->guard,
       own = vectorIndexOf(idOf(lifted.prover.self), lifted),
       isCube = pool.number(lifted.isCube(0)) & equal(model.threadId[0], 0);
  bool isSlot = step.is(PipeOp::SlotSet) || step.is(PipeOp::SlotWait);
  Interval xs{0, isSlot ? own->range.high
                 : step.is(PipeOp::SyncAll)
                     ? own->range.high + 1
                     : lifted.options.arch.lastCrossCoreId},
      ys{0, mostEvents - 1};
  if (isSlot)
    doubt(step, invalid,
          guard &
              (~within(step.x, xs.low, xs.high) |
               (pool.number(step.is(PipeOp::SlotWait)) & equal(step.x, own))),
          "this may name its own core or one that does not exist");
  if (step.is(PipeOp::SlotSet))
    doubt(step, "", guard & ~equal(step.x, own),
          "'IBSet' may raise another core's slot");
  if (step.y.constant())
    ys = step.y->range;
  if (step.x.constant())
    xs = step.x->range;
  doubt(step, "", guard & ~within(step.y, ys.low, ys.high),
        "this event's id may be too large to follow");
  if (step.is(PipeOp::SyncAll))
    doubt(step, deadlock, guard & ~within(step.x, xs.low, xs.high),
          "'SyncAll' may wait for more cores than run");
  for (int64_t x = xs.low; x <= xs.high; ++x)
    for (int64_t y = ys.low; y <= ys.high; ++y) {
      Term condition = guard & equal(step.x, x) & equal(step.y, y);
      if (crossCoreEffects(step, x, y, /*isCube=*/true, lifted).empty())
        condition = condition & ~isCube;
      if (!step.x.constant() && lifted.prover.canHold(condition) == Answer::No)
        continue;
      for (const Effect &effect :
           crossCoreEffects(step, x, y, /*isCube=*/false, lifted))
        if (effect.kind != Effect::Kind::Drain && !condition.isFalse())
          operations.push_back({&step, effect.kind == Effect::Kind::Send,
                                effect.channel, condition});
    }
}

/// A wait for a flag belongs to the mode in which its id is set for that core.
void Cuts::settleModes() {
  const View &setter = lifted.elsewhere;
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
      doubt(*wait.step, deadlock, wait.condition,
            "one core's cross-core flag id is set in two modes");
    if (!modes.empty())
      wait.channel.second = modes.begin()->first;
    else if (lifted.prover.canHold(wait.condition) != Answer::No)
      concerns.push_back(
          {deadlock, wait.step->event, nullptr, wait.condition,
           "no core sets the flag that this waits for", "",
           PipeAction{PipeOp::CrossSet, Pipe::S, 0, wait.channel.first}});
  }
}

Cuts::Tallies Cuts::talliesAt(const Event *event, size_t index) {
  Tallies tallies;
  SmallVector<int, 4> around;
  if (event)
    around = model.loopsAround(*event);
  for (auto [own, each] : llvm::enumerate(operations)) {
    const Event &run = *each.step->event;
    Term count =
        countRuns(model, run, each.condition, around,
                  !event || (index == SIZE_MAX ? run.position < event->position
                                               : own < index));
    if (!count && std::exchange(isCountable, false))
      doubt(*each.step, deadlock, each.condition,
            "how often this synchronisation runs has no closed form");
    Tally &tally =
        tallies.try_emplace(each.channel, pool.number(0), pool.number(0))
            .first->second;
    Term &sum = each.isSend ? tally.sent : tally.received;
    sum = count ? sum + count : sum;
  }
  return tallies;
}

void Cuts::describePositions() {
  auto exited = static_cast<int64_t>(operations.size());
  choice = pool.variable({"position", {0, exited}, OnProbe});
  anywhere = talliesAt(nullptr);
  isThere = equal(choice, exited);
  for (auto [index, wait] : llvm::enumerate(operations)) {
    if (wait.isSend)
      continue;
    Term isHere = equal(choice, index);
    isThere = isThere | (isHere & wait.condition);
    for (auto [channel, tally] : talliesAt(wait.step->event, index)) {
      Tally &any = anywhere[channel];
      any = {select(isHere, tally.sent, any.sent),
             select(isHere, tally.received, any.received)};
    }
  }
}

ArrayRef<const View *> Cuts::coresOf(unsigned side) {
  std::vector<const View *> &cores = views[side];
  int64_t count = (isWithinBlocks ? 1 : *lifted.blocks()) * lifted.lanes();
  for (int64_t core = cores.size(); core < count; ++core) {
    View base;
    if (!isWithinBlocks)
      base.set(model.blockId[0], pool.number(core / lifted.lanes()));
    base.set(model.threadId[0], pool.number(core % lifted.lanes()));
    base.set(choice, pool.variable(*choice->symbol));
    cores.push_back(&lifted.prover.addView(base, Prover::NewCounters));
  }
  return cores;
}

Term Cuts::isFed(const View &waiter, const Tallies &waited, const View &setter,
                 const Tallies &set) const {
  Terms bounds;
  for (auto [channel, tally] : set) {
    Term needs = feeds(channel, idOf(setter), idOf(waiter), lifted);
    if (!needs.isFalse())
      bounds.push_back(implies(
          needs, lessEqual(waiter(waited.at(channel).received),
                           setter(tally.sent) +
                               creditOf(channel, idOf(waiter), lifted))));
  }
  lifted.prover.budget.spend(20 * set.size());
  return allOf(pool, bounds);
}

Cuts::Tallies Cuts::heldOnly(Tallies tallies, const Event *event) const {
  for (auto [wait, later] : flow.bypasses)
    if (event ? later == event
              : later->kind != Primitive::PipeAccess &&
                    later->kind != Primitive::Access)
      for (const Operation &each : operations)
        if (!each.isSend && each.step->event == wait)
          tallies[each.channel].received = pool.number(0);
  return tallies;
}

Term Cuts::isConsistent(ArrayRef<const View *> cores,
                        const Tallies &tallies) const {
  Terms all;
  for (const View *waiter : cores) {
    all.push_back((*waiter)(isThere));
    for (const View *setter : cores)
      if (!lifted.prover.budget.isSpent())
        all.push_back(isFed(*waiter, tallies, *setter, tallies));
  }
  return allOf(pool, all);
}

void Cuts::checkTotals() {
  const View &self = lifted.prover.self, &other = lifted.elsewhere;
  Tallies totals = talliesAt(nullptr);
  std::set<Channel> done;
  for (const Operation &each : operations) {
    if (!done.insert(each.channel).second)
      continue;
    auto [sent, received] = totals[each.channel];
    Term isAnother = ~(lifted.prover.isSameBlock(self, other) &
                       lifted.prover.isSameThread(self, other));
    if (each.channel.kind == Channel::Kind::Flag)
      doubt(*each.step, unpaired,
            feeds(each.channel, idOf(self), idOf(other), lifted) &
                less(other(received), sent),
            "this flag may be set more often than it is waited for");
    else if (each.channel.kind == Channel::Kind::Slot)
      doubt(*each.step, deadlock,
            isAnother & ~less(received, 1) & ~less(other(received), 1),
            "two cores may wait for one slot");
    else if (each.channel.kind == Channel::Kind::Order)
      doubt(*each.step, deadlock,
            feeds({Channel::Kind::Barrier}, idOf(self), idOf(other), lifted) &
                ~equal(other(received), sent),
            "the cores may not call 'WaitPreBlock' and 'NotifyNextBlock' "
            "equally often");
  }
}

/// One barrier by itself hangs only if its cores do not all arrive equally
/// often.
void Cuts::checkArrivals() {
  const View &self = lifted.prover.self, &other = lifted.elsewhere;
  const Operation &any = operations.front();
  Term arrivals = talliesAt(nullptr)[any.channel].sent;
  doubt(*any.step, deadlock,
        feeds(any.channel, idOf(self), idOf(other), lifted) &
            ~equal(arrivals, other(arrivals)),
        "the cores may not call 'SyncAll' equally often");
}

void Cuts::checkProgress() {
  if (operations.empty() || !isCountable)
    return;
  if (anywhere.size() == 1 &&
      anywhere.begin()->first.kind == Channel::Kind::Barrier)
    return checkArrivals();
  checkTotals();
  ArrayRef<const View *> cores = coresOf(0);
  Tallies held = heldOnly(anywhere);
  Terms stuck, waiting, overflows;
  for (const View *core : cores) {
    Terms ways;
    for (auto [channel, tally] : anywhere) {
      Terms isAt, isShort, isAhead;
      for (auto [index, wait] : llvm::enumerate(operations))
        if (!wait.isSend && wait.channel == channel)
          isAt.push_back(equal((*core)(choice), index));
      Term passed =
          (*core)(tally.received) - creditOf(channel, idOf(*core), lifted);
      for (const View *setter : cores)
        if (feeds(channel, idOf(*setter), idOf(*core), lifted).isTrue()) {
          isShort.push_back(lessEqual((*setter)(tally.sent), passed));
          isAhead.push_back(
              less((*core)(held[channel].received) + AscendArch::mostSignals,
                   (*setter)(tally.sent)));
        }
      // A core that a barrier leaves out passes it.
      if (isShort.empty() && channel.kind != Channel::Kind::Barrier)
        isShort.push_back(pool.number(1));
      ways.push_back(anyOf(pool, isAt) & anyOf(pool, isShort));
      if (channel.kind == Channel::Kind::Flag && !isAhead.empty() &&
          tally.sent->range.high > AscendArch::mostSignals)
        overflows.push_back(allOf(pool, isAhead));
    }
    waiting.push_back(anyOf(pool, ways));
    stuck.push_back(waiting.back() | equal((*core)(choice), operations.size()));
  }
  auto firstOf = [&](bool isSend) -> const Step & {
    auto found = llvm::find_if(operations, [&](const Operation &each) {
      return each.isSend == isSend;
    });
    return *(found == operations.end() ? operations.front() : *found).step;
  };
  doubt(firstOf(false), deadlock,
        isConsistent(cores, anywhere) & allOf(pool, stuck) &
            anyOf(pool, waiting),
        "the cores may wait for each other for ever, though no replay does");
  if (!overflows.empty())
    doubt(firstOf(true), invalid,
          isConsistent(cores, held) & anyOf(pool, overflows),
          "a cross-core counter may exceed 15, though in no replay it does");
}

Term Cuts::isNotAfter(const Access &a, const View &viewA, const Access &b,
                      const View &viewB, unsigned side, bool seesAllCores) {
  Tallies before = talliesAt(a.event),
          passed = heldOnly(talliesAt(b.event), b.event);
  if (!isCountable)
    return pool.number(1);
  std::erase_if(before, [&](const auto &entry) {
    return flow.outruns.contains({&a, entry.first});
  });
  Terms all{isFed(viewB, passed, viewA, before)};
  if (!seesAllCores)
    return all[0];
  Tallies held = heldOnly(anywhere);
  all.push_back(isConsistent(coresOf(side), held));
  for (const View *core : coresOf(side))
    all.append(
        {isFed(viewB, passed, *core, held), isFed(*core, held, viewA, before)});
  return allOf(pool, all);
}

} // namespace kopt::pipes
