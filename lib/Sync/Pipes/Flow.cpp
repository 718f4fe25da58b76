#include "Flow.h"

#include "FlowTree.h"
#include "Pins.h"

namespace kopt::pipes {
namespace {

using Do = Effect::Kind;

/// What is ordered after an access: bits for the pipes, then these two, then
/// the carriers.
using Followers = unsigned __int128;
constexpr unsigned globalAccessBit = pipeCount,
                   unifiedAccessBit = pipeCount + 1, followerBits = 128;

Followers bit(unsigned index) { return Followers(1) << index; }
Followers bit(Pipe pipe) { return bit(static_cast<unsigned>(pipe)); }

/// A state of the core, with one access in flight or with none.
struct Item {
  unsigned core = 0, pins = 0;
  /// Into `flights`; 0 for none.
  unsigned flight = 0;
  Followers followers = 0;

  auto operator<=>(const Item &) const = default;
};

/// An access, or else a cross-core wait that holds only one pipe.
struct Flight {
  const Access *access = nullptr;
  Term offset;
  int64_t atomicMode = 0;
  const Step *wait = nullptr;

  Pipe pipe() const { return access ? access->pipe : wait->pipe; }
};

using State = std::map<Item, Paths>;

class Flow {
public:
  Flow(Lifted &lifted, ArrayRef<Step> steps, bool isThorough)
      : lifted(lifted), model(lifted.model), budget(lifted.prover.budget),
        steps(steps), isThorough(isThorough), solver(lifted.prover, isThorough),
        pins(lifted, steps) {}

  FlowResult follow() {
    prepare();
    std::vector<Node> tree = buildTree(model, steps);
    for (lane = 0; lane < lifted.lanes(); ++lane) {
      State start;
      start[{intern({}), pins.with(0, model.threadId[0], lane)}].add({});
      for (const auto &[item, paths] : run(tree, std::move(start)))
        if (!item.flight)
          for (const Misuse &misuse : cores[item.core]->finish(lifted))
            for (const Ranges &ranges : paths)
              suspect(misuse, ranges);
    }
    return std::move(result);
  }

private:
  void prepare() {
    bool sends = false;
    for (const Step &step : steps) {
      solver.noteCondition(step.event->guard);
      sends |= step.is(PipeOp::CrossSet) || step.is(PipeOp::StartTask);
      if (step.accesses.empty())
        solver.noteCondition(step.x);
    }
    for (const LoopModel &loop : model.loops) {
      solver.noteCondition(loop.entry & loop.continues);
      solver.noteCuts(loop.counter - lifted.earlier(loop.counter), {0, 3});
      if (isThorough || solver.isNoted(loop.counter))
        solver.noteCuts(loop.counter, {0, isThorough ? 3 : 0});
    }
    for (const Access &access : lifted.accesses) {
      Followers &own = rivals[&access];
      if (sends && access.isGlobal() &&
          (access.event->object->isWritten || lifted.isStrict))
        own = bit(Pipe::S);
      for (const Access &other : lifted.accesses)
        own |= mayRace(access, other) ? bit(other.pipe) : 0;
    }
    budget.spend(lifted.accesses.size() * lifted.accesses.size() / 16);
  }

  bool mayRace(const Access &a, const Access &b) const {
    return (a.event->object == b.event->object ||
            (lifted.isStrict && a.isGlobal() && b.isGlobal())) &&
           (a.writes() || b.writes()) && isOrderedAnyway(a, b, lifted) != true;
  }

  unsigned intern(CoreState state) {
    auto [entry, isNew] =
        coreNumbers.try_emplace(std::move(state), cores.size());
    if (isNew)
      cores.push_back(&entry->first);
    return entry->second;
  }

  void put(State &state, const Item &item, Ranges ranges) {
    budget.spend(4 + ranges.size());
    state[item].add(std::move(ranges));
  }

  /// Only a path that can be taken is a concern.
  void suspect(const Misuse &misuse, const Ranges &ranges) {
    std::string detail = misuse.message;
    if (suspected.contains({misuse.event, misuse.related, detail}))
      return;
    Term condition =
        toTerm(ranges, lifted.pool) & equal(model.threadId[0], lane);
    if (lifted.prover.canHold(condition) == Solver::Answer::No)
      return;
    suspected.insert({misuse.event, misuse.related, detail});
    result.concerns.push_back(
        {misuse.id, misuse.event, misuse.related, condition,
         "on some path " + misuse.message + ", though no replay goes wrong", "",
         misuse.flag, detail});
  }

  State run(const std::vector<Node> &nodes, State state) {
    for (const Node &node : nodes) {
      if (state.empty() || budget.isSpent())
        return {};
      if (node.step) {
        state = node.step->accesses.empty() ? synchronize(*node.step, state)
                                            : access(node, state);
      } else if (node.loop >= 0) {
        state = repeat(node, state);
      } else {
        State taken = where(node.condition, true, state);
        state = where(node.condition, false, state);
        for (const auto &[item, paths] : run(node.body, std::move(taken)))
          for (const Ranges &ranges : paths)
            put(state, item, ranges);
      }
    }
    return state;
  }

  SmallVector<Ranges, 2> where(Term condition, bool wanted, const Item &item,
                               const Paths &paths) {
    SmallVector<Ranges, 2> parts;
    for (const Ranges &ranges : paths)
      solver.assume(pins.reduce(item.pins, condition), wanted, ranges, parts);
    return parts;
  }

  State where(Term condition, bool wanted, const State &state) {
    State part;
    for (const auto &[item, paths] : state)
      for (Ranges &ranges : where(condition, wanted, item, paths))
        put(part, item, std::move(ranges));
    return part;
  }

  static void forget(Ranges &ranges, Term counter) {
    llvm::erase_if(ranges, [&](const auto &entry) {
      return mentions(entry.first, counter);
    });
  }

  /// A state that has been at the loop's head before leads to nothing new.
  State repeat(const Node &node, const State &entering) {
    const LoopModel &loop = model.loops[node.loop];
    State &seen = heads[&node];
    State fresh, left;
    auto arrive = [&](const Item &item, Ranges ranges) {
      if (std::optional<Ranges> added = seen[item].add(std::move(ranges)))
        put(fresh, item, std::move(*added));
    };
    for (const auto &[old, paths] : entering)
      for (Ranges ranges : paths) {
        Item item = old;
        item.pins = pins.enter(item.pins, loop.counter);
        forget(ranges, loop.counter);
        if (solver.isNoted(loop.counter))
          setToZero(ranges, loop.counter);
        arrive(item, std::move(ranges));
      }
    while (!fresh.empty())
      for (const auto &[old, paths] :
           run(node.body, std::exchange(fresh, {}))) {
        for (Ranges &ranges : where(loop.continues, false, old, paths)) {
          if (isThorough)
            setToZero(ranges, loop.last - loop.counter);
          else
            forget(ranges, loop.counter);
          put(left, old, std::move(ranges));
        }
        Item item = old;
        item.pins = pins.advance(item.pins, loop.counter);
        for (Ranges &ranges : where(loop.continues, true, old, paths)) {
          solver.advance(ranges, loop.counter);
          arrive(item, std::move(ranges));
        }
      }
    return left;
  }

  void noteOvertaking(const Item &item, const Access &later,
                      ArrayRef<Ranges> paths) {
    const Flight &flight = flights[item.flight];
    if (!mayRace(*flight.access, later) ||
        (flight.atomicMode && flight.atomicMode == atomicModeOf(later, item)))
      return;
    Term offset = pins.reduce(item.pins, later.event->offset);
    auto [entry, isNew] = overtakingNumbers.try_emplace(
        {item.flight, &later, offset}, result.overtakings.size());
    if (isNew)
      result.overtakings.push_back(
          {flight.access, &later, flight.offset, offset});
    for (const Ranges &ranges : paths)
      result.overtakings[entry->second].paths.add(ranges);
  }

  int64_t atomicModeOf(const Access &access, const Item &item) const {
    return access.isGlobal() && access.writes() && access.pipe != Pipe::S
               ? cores[item.core]->atomicMode()
               : 0;
  }

  void launch(const Access &access, Item item, ArrayRef<Ranges> paths,
              State &into) {
    int64_t mode = atomicModeOf(access, item);
    result.atomicModes[&access] |= 1U << (mode % 4);
    if (cores[item.core]->isOutsideTask(access, lifted))
      for (const Ranges &ranges : paths)
        suspect({taskRace, "this access is outside the task", access.event},
                ranges);
    // Automatic synchronisation may make it wait for any pipe.
    if (std::optional<Misuse> stall = cores[item.core]->stall(lifted);
        stall && access.pipe == Pipe::S)
      for (const Ranges &ranges : paths)
        suspect(*stall, ranges);
    if (!rivals[&access] || (access.pipe == Pipe::S && !access.writes()))
      return;
    Term offset = lifted.earlier(pins.reduce(item.pins, access.event->offset));
    auto [entry, isNew] =
        flightNumbers.try_emplace({&access, offset, mode}, flights.size());
    if (isNew)
      flights.push_back({&access, offset, mode});
    item.flight = entry->second;
    item.followers = memoryBit(access);
    for (Ranges ranges : paths) {
      for (int loop : model.loopsAround(*access.event)) {
        Term counter = model.loops[loop].counter;
        setToZero(ranges, counter - lifted.earlier(counter));
      }
      put(into, item, std::move(ranges));
    }
  }

  Followers memoryBit(const Access &access) const {
    return access.pipe >= Pipe::Matmul ? 0
           : access.isGlobal()         ? bit(globalAccessBit)
           : lifted.buffers[access.event->object].store == Store::UB
               ? bit(unifiedAccessBit)
               : 0;
  }

  State access(const Node &node, const State &state) {
    State added;
    for (const auto &[item, paths] : state) {
      Item after = item;
      for (auto [access, guard] :
           llvm::zip(node.step->accesses, node.ownGuards)) {
        budget.spend(1);
        if (item.flight && (item.followers & bit(access->pipe))) {
          if (guard.isTrue() && hasDataBarriers)
            after.followers |= memoryBit(*access);
        } else if (!item.flight) {
          if (auto parts = where(guard, true, item, paths); !parts.empty())
            launch(*access, item, parts, added);
        } else if (const Step *wait = flights[item.flight].wait) {
          if (!where(guard, true, item, paths).empty())
            result.bypasses.insert({wait->event, access->event});
        } else if (mayRace(*flights[item.flight].access, *access)) {
          noteOvertaking(item, *access, where(guard, true, item, paths));
        }
      }
      for (const Ranges &ranges : paths)
        put(added, after, ranges);
    }
    return added;
  }

  /// Calls `visit` with each value that `term` can have. One value stands for
  /// all that are too low to be an id, and one for those too high.
  void forEachValue(Term term, Interval ids, const Ranges &ranges,
                    llvm::function_ref<void(int64_t, const Ranges &)> visit) {
    if (term.constant())
      return visit(term->value, ranges);
    auto under = [&](Term condition, Term value) {
      SmallVector<Ranges, 2> parts;
      solver.assume(condition, true, ranges, parts);
      for (const Ranges &part : parts)
        forEachValue(value, ids, part, visit);
    };
    for (Term part : llvm::make_first_range(Linear(term).parts))
      if (part.is(Term::Kind::Select)) {
        under(part->operands[0], substitute(term, part, part->operands[1]));
        return under(~part->operands[0],
                     substitute(term, part, part->operands[2]));
      }
    under(less(term, ids.low), term.number(ids.low - 1));
    for (int64_t value = ids.low; value <= ids.high; ++value)
      under(equal(term, value), term.number(value));
    under(~lessEqual(term, ids.high), term.number(ids.high + 1));
  }

  Followers bitOf(const Carrier &carrier) {
    auto [entry, isNew] =
        carriers.try_emplace(carrier, unifiedAccessBit + 1 + carriers.size());
    // A carrier with no bit orders nothing.
    return entry->second < followerBits ? bit(entry->second) : 0;
  }

  /// Returns false once all that the flight could meet is ordered after it.
  bool pass(const Effect &effect, const Step &step, Item &item,
            const Ranges &ranges) {
    const Flight &flight = flights[item.flight];
    const Access *access = flight.access;
    Followers &followers = item.followers;
    // Matmul works on another core, which no drain of this one waits for.
    bool isCovered =
        effect.pipe == flight.pipe() ||
        (effect.pipe == Pipe::All && flight.pipe() < Pipe::Matmul) ||
        (followers & bit(effect.pipe));
    switch (effect.kind) {
    case Do::Signal:
      followers |= isCovered ? bitOf(effect.carrier) : 0;
      break;
    case Do::Await:
      followers |= followers & bitOf(effect.carrier) ? bit(effect.pipe) : 0;
      followers &= ~bitOf(effect.carrier);
      break;
    case Do::Hold:
      followers |= isCovered ? bit(effect.pipe) : 0;
      break;
    case Do::Send:
      if (!isCovered && access)
        result.outruns.insert({access, effect.channel});
      else if (!isCovered)
        result.bypasses.insert({flight.wait->event, step.event});
      break;
    case Do::ReleaseTask:
      if (!isCovered && access && access->isGlobal() && access->writes())
        suspect({taskRace, "this write is outside the task", access->event,
                 step.event},
                ranges);
      break;
    case Do::Drain:
      return !isCovered;
    case Do::DrainGlobal:
      return !(followers & bit(globalAccessBit));
    case Do::DrainUnified:
      return !(followers & bit(unifiedAccessBit));
    case Do::Receive:
      break;
    }
    return !(followers & bit(Pipe::S)) &&
           (!access || (rivals[access] & ~followers));
  }

  static bool holdsOnePipe(const Outcome &outcome) {
    return llvm::any_of(outcome.effects, [](const Effect &effect) {
      return effect.kind == Do::Receive && effect.pipe != Pipe::S;
    });
  }

  State synchronize(const Step &step, const State &state) {
    // The cores that these name matter only between cores.
    bool hasId =
        step.operation <= PipeOp::CrossWait || step.is(PipeOp::SyncAll);
    State after;
    std::map<std::pair<unsigned, int64_t>, std::pair<unsigned, Outcome>> known;
    for (const auto &[old, paths] : state) {
      auto apply = [&](int64_t x, const Ranges &ranges) {
        auto [entry, isNew] = known.try_emplace({old.core, x});
        auto &[next, outcome] = entry->second;
        if (isNew) {
          CoreState core = *cores[old.core];
          outcome = core.apply(step, x, 0, lane, lifted, /*looksAhead=*/false);
          next = intern(std::move(core));
        }
        if (outcome.misuse && !old.flight)
          suspect(*outcome.misuse, ranges);
        Item item = old;
        item.core = next;
        if (step.isQueueStep())
          item.pins = pins.forgetSlots(
              pins.with(item.pins, step.event->result, outcome.slot),
              step.event->position);
        if (!item.flight ||
            llvm::all_of(outcome.effects, [&](const Effect &effect) {
              return pass(effect, step, item, ranges);
            }))
          put(after, item, ranges);
        if (!item.flight && holdsOnePipe(outcome)) {
          auto [own, isFirst] = waitFlights.try_emplace(&step, flights.size());
          if (isFirst)
            flights.push_back({nullptr, {}, 0, &step});
          put(after, {item.core, item.pins, own->second, bit(step.pipe)},
              ranges);
        }
      };
      for (const Ranges &ranges : paths)
        forEachValue(
            hasId ? pins.reduce(old.pins, step.x) : step.x.number(0),
            {0, step.operation <= PipeOp::Wait ? AscendArch::eventIds - 1 : 31},
            ranges, apply);
    }
    return after;
  }

  Lifted &lifted;
  const SyncModel &model;
  Budget &budget;
  ArrayRef<Step> steps;
  bool isThorough;
  bool hasDataBarriers = llvm::any_of(
      steps, [](const Step &step) { return step.is(PipeOp::DataBarrier); });
  PathSolver solver;
  Pins pins;
  unsigned lane = 0;
  FlowResult result;

  /// The pipes that must follow an access before it can be forgotten. That is
  /// the scalar unit if another core or task may meet it.
  llvm::DenseMap<const Access *, Followers> rivals;
  std::map<CoreState, unsigned> coreNumbers;
  std::vector<const CoreState *> cores;
  llvm::DenseMap<std::tuple<const Access *, Term, int64_t>, unsigned>
      flightNumbers;
  llvm::DenseMap<const Step *, unsigned> waitFlights;
  std::vector<Flight> flights{1};
  llvm::DenseMap<std::tuple<unsigned, const Access *, Term>, size_t>
      overtakingNumbers;
  std::map<Carrier, unsigned> carriers;
  std::map<const Node *, State> heads;
  std::set<std::tuple<const Event *, const Event *, std::string>> suspected;
};

} // namespace

FlowResult followCore(Lifted &lifted, ArrayRef<Step> steps) {
  FlowResult quick = Flow(lifted, steps, /*isThorough=*/false).follow();
  Budget &budget = lifted.prover.budget;
  if (quick.concerns.empty() || budget.isSpent())
    return quick;
  // A misuse may lie on a path that only the solver can rule out.
  int64_t kept = budget.stepsLeft() - budget.stepsLeft() / 8;
  budget.spend(kept);
  FlowResult thorough = Flow(lifted, steps, /*isThorough=*/true).follow();
  bool isComplete = !budget.isSpent();
  budget.spend(-kept);
  return isComplete && thorough.concerns.size() < quick.concerns.size()
             ? thorough
             : quick;
}

} // namespace kopt::pipes
