// The lifter's control flow: guards, merges and loops.
#include "Lifter.h"

#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/InstIterator.h"

namespace kopt {

using namespace llvm;

Lifter::Lifter(SyncModel &model, const Kernel &kernel,
               ArrayRef<Term> parameters, Budget &budget)
    : model(model), pool(model.pool), kernel(kernel),
      layout(model.kernel.getDataLayout()), budget(budget),
      parameters(parameters), dominators(const_cast<Function &>(model.kernel)),
      loops(dominators), steering(findSteeringValues(model.kernel)) {
  anyShared = &addObject({"shared memory", Space::Shared});
  anywhere = &addObject({"memory", Space::Generic});
  model.activeMask =
      pool.declare({"activemask", Interval::ofSigned(32), OnData});
  for (const Instruction &instruction : instructions(model.kernel)) {
    std::optional<Primitive> primitive = primitiveOf(instruction);
    hasFreeSync |= primitive == Primitive::PhaseWait ||
                   primitive == Primitive::MapRank ||
                   (primitive == Primitive::Barrier &&
                    (hasThreadCount(instruction) ||
                     ((flagsOf(instruction) & AtAnySite) &&
                      !dominators.dominates(instruction.getParent(),
                                            &model.kernel.back()))));
  }
}

/// Returns whether a fact has made a constant of any parameter.
bool Lifter::fixAssertedParameters() {
  bool isFixed = false;
  Term known = allOf(pool, model.facts) & allOf(pool, model.threadFacts);
  for (Term fact : conjunctsOf(known))
    for (auto [term, parameter] : zip(parameters, model.kernel.args()))
      if (Term value = term && !term.constant() && fact.is(Term::Kind::Zero)
                           ? term - fact->operands[0]
                           : Term();
          value && value.constant()) {
        model.facts.push_back(fact);
        values[&parameter] = {term = value};
        isFixed = true;
      }
  return isFixed;
}

/// `x & (n - 1)` stands for `x % n`, which it is only for a power of two.
/// Returns whether a parameter has been taken as one.
bool Lifter::fixMaskedParameters() {
  constexpr int64_t largestFactor = 16;
  Terms deciding, masks;
  for (const Event &event : model.events)
    if (event.kind == Primitive::Access && event.object->isWritten)
      deciding.push_back(event.offset);
  forEachPart(deciding, OnArgument, [&](Term part) {
    if (part.is(Term::Kind::BitAnd))
      append_range(masks, part->operands);
  });
  for (Term mask : masks)
    for (auto [term, parameter] : zip(parameters, model.kernel.args())) {
      if (model.isStrict || !term || !term.is(Term::Kind::Apply) ||
          term->range.high < INT32_MAX || mask.dependsOn(OnThread | OnBlock) ||
          !mentions(mask, term))
        continue;
      Term power = pow2(pool.variable({"log2 " + term->symbol->name,
                                       {0, Log2_64(term->range.high)},
                                       OnArgument}));
      for (int64_t factor = 1; factor <= largestFactor; factor *= 2) {
        if (!isPowerOfTwoOrZero(substitute(mask, term, power * factor) + 1))
          continue;
        // Below `factor`, the mask would be -1.
        if (!mask.dependsOn(OnCounter) &&
            substitute(mask, term, pool.number(factor)).constant() < 0)
          continue;
        model.assumptions.insert(
            "'" + term->symbol->name + "' is a power of two" +
            (factor > 1 ? ", at least " + std::to_string(factor) : ""));
        model.facts.push_back(equal(term, power * factor));
        values[&parameter] = {term = power * factor};
        return true;
      }
    }
  return false;
}

bool Lifter::lift() {
  size_t knownFacts = model.threadFacts.size();
  // A load is a function of its address only if nothing writes the object,
  // which shows once the whole kernel has been lifted.
  do {
    model.events.clear();
    model.loops.clear();
    model.ballots.clear();
    model.threadFacts.truncate(knownFacts);
    takenAsReadOnly.clear();
    broadcasts.clear();
    liftRegion(nullptr, pool.number(1));
  } while (!budget.isSpent() &&
           (fixAssertedParameters() || fixMaskedParameters() ||
            any_of(takenAsReadOnly, [&](const MemoryObject *object) {
              return object->isWritten || anywhere->isWritten;
            })));
  return !budget.isSpent();
}

const Lifter::Region &Lifter::regionOf(const Loop *loop) {
  auto [entry, isNew] = regions.try_emplace(loop);
  Region &region = entry->second;
  if (!isNew)
    return region;
  const BasicBlock *start =
      loop ? loop->getHeader() : &model.kernel.getEntryBlock();
  auto targetsOf = [&](const BasicBlock *block) {
    SmallVector<BasicBlock *> targets;
    if (const Loop *inner = loops.getLoopFor(block); inner != loop)
      inner->getUniqueExitBlocks(targets);
    else
      append_range(targets, successors(const_cast<BasicBlock *>(block)));
    return targets;
  };
  auto staysInside = [&](const BasicBlock *block) {
    return block != start && (!loop || loop->contains(block));
  };
  // Post-order numbers. The way out of the region is 0, and `after` is the
  // first block that every path from a block must pass.
  DenseMap<const BasicBlock *, unsigned> numbers;
  std::vector<unsigned> after{0};
  std::vector<std::pair<const BasicBlock *, SmallVector<BasicBlock *>>> stack{
      {start, targetsOf(start)}};
  while (!stack.empty()) {
    if (auto &pending = stack.back().second; !pending.empty()) {
      const BasicBlock *next = pending.pop_back_val();
      if (staysInside(next) && numbers.try_emplace(next, 0).second)
        stack.emplace_back(next, targetsOf(next));
      continue;
    }
    const BasicBlock *block = stack.back().first;
    stack.pop_back();
    std::optional<unsigned> common;
    for (const BasicBlock *target : targetsOf(block)) {
      unsigned other = staysInside(target) ? numbers[target] : 0;
      while (common && *common != other)
        (*common > other ? *common : other) = after[std::max(*common, other)];
      common = other;
    }
    if (common > 0U && dominators.dominates(block, region.blocks[*common - 1]))
      region.twins[region.blocks[*common - 1]] = block;
    numbers[block] = after.size();
    after.push_back(common.value_or(0));
    region.blocks.push_back(block);
  }
  std::reverse(region.blocks.begin(), region.blocks.end());
  return region;
}

Lifter::Flow Lifter::merge(const Flows &flows) const {
  Flow merged = flows.back();
  if (flows.size() == 1)
    return merged;
  Terms guards;
  for (const Flow &flow : flows)
    guards.push_back(flow.guard);
  merged.guard = anyOf(pool, guards);
  Terms common = conjunctsOf(merged.guard);
  for (const Flow &flow : reverse(ArrayRef(flows).drop_back())) {
    Terms own = conjunctsOf(flow.guard);
    erase_if(own,
             [&](Term condition) { return is_contained(common, condition); });
    Term isTaken = allOf(pool, own);
    for (auto [value, incoming] : zip(merged.phis, flow.phis))
      value = select(isTaken, incoming, value);
  }
  return merged;
}

void Lifter::setPhis(const BasicBlock &block, ArrayRef<Term> phis) {
  for (const PHINode &phi : block.phis()) {
    size_t count = leavesOf(phi.getType(), layout).size();
    values[&phi] = Leaves(phis.take_front(count));
    phis = phis.drop_front(count);
  }
}

void Lifter::liftBlock(const BasicBlock &block, Term local, Flows &out) {
  constexpr int64_t instructionCost = 12;
  for (const Instruction &instruction : block) {
    if (budget.stepsLeft() <= 0)
      return;
    budget.spend(instructionCost);
    if (!isa<PHINode>(instruction) && !instruction.isTerminator())
      liftInstruction(instruction);
  }
  const auto *branch = dyn_cast<BranchInst>(block.getTerminator());
  if (!branch && !isa<ReturnInst>(block.getTerminator()))
    record(*block.getTerminator(), Primitive::Unknown, 0, {});
  for (unsigned side = 0; branch && side < branch->getNumSuccessors(); ++side) {
    Flow flow{branch->getSuccessor(side), local};
    if (branch->isConditional()) {
      Term fails = ~scalarOf(*branch->getCondition());
      flow.guard = local & (side == 0 ? ~fails : fails);
    }
    if (flow.guard.isFalse())
      continue;
    for (const PHINode &phi : flow.to->phis())
      append_range(flow.phis, valueOf(*phi.getIncomingValueForBlock(&block)));
    out.push_back(std::move(flow));
  }
}

Lifter::Flows Lifter::liftRegion(const Loop *loop, Term outer) {
  const Region &region = regionOf(loop);
  DenseMap<const BasicBlock *, Flows> arrivals;
  DenseMap<const BasicBlock *, Term> guards;
  Flows leaving;
  for (const BasicBlock *block : region.blocks) {
    Flow flow{block, pool.number(1)};
    if (block != region.blocks.front()) {
      auto incoming = arrivals.find(block);
      if (incoming == arrivals.end() || budget.isSpent())
        continue;
      flow = merge(incoming->second);
      if (Term same = guards.lookup(region.twins.lookup(block)))
        flow.guard = same;
      if (loops.getLoopFor(block) == loop)
        setPhis(*block, flow.phis);
    }
    guards[block] = flow.guard;
    Flows out;
    if (const Loop *inner = loops.getLoopFor(block); inner != loop) {
      out = liftLoop(*inner, outer & flow.guard, flow.phis);
      for (Flow &exit : out)
        exit.guard = flow.guard & exit.guard;
    } else {
      guard = outer & flow.guard;
      liftBlock(*block, flow.guard, out);
    }
    for (Flow &next : out) {
      bool leaves =
          loop && (next.to == loop->getHeader() || !loop->contains(next.to));
      (leaves ? leaving : arrivals[next.to]).push_back(std::move(next));
    }
  }
  return leaving;
}

/// Returns the ways out of the loop, and sets `back` to the way round it.
Lifter::Flows Lifter::liftIteration(const Loop &loop, Term outer,
                                    ArrayRef<Term> phis, Flow &back) {
  setPhis(*loop.getHeader(), phis);
  Flows exits, backs;
  for (Flow &flow : liftRegion(&loop, outer))
    (flow.to == loop.getHeader() ? backs : exits).push_back(std::move(flow));
  back = backs.empty() ? Flow{nullptr, pool.number(0), phis} : merge(backs);
  return exits;
}

/// Nothing if the loop does not end by itself within a few iterations.
std::optional<Lifter::Flows> Lifter::unroll(const Loop &loop, Term entry,
                                            ArrayRef<Term> initial) {
  constexpr unsigned mostTrips = 34, mostGuardedTrips = 17;
  Flows exits;
  Flow current{nullptr, pool.number(1), initial};
  for (unsigned trip = 0; !current.guard.isFalse(); ++trip) {
    if (trip == mostTrips ||
        (trip == mostGuardedTrips && !current.guard.isTrue()))
      return std::nullopt;
    Flow back;
    for (Flow &exit :
         liftIteration(loop, entry & current.guard, current.phis, back)) {
      exit.guard = current.guard & exit.guard;
      exits.push_back(std::move(exit));
    }
    current = {nullptr, current.guard & back.guard, std::move(back.phis)};
  }
  return exits;
}

/// Runs one iteration on stand-ins for the phis, to see how they change.
std::vector<Recurrence> Lifter::probeLoop(const Loop &loop, Term entry,
                                          ArrayRef<Term> initial, Term counter,
                                          Term &continues) {
  std::vector<Recurrence> recurrences;
  std::vector<Term> probes;
  for (const PHINode &phi : loop.getHeader()->phis())
    for (const Leaf &leaf : leavesOf(phi.getType(), layout)) {
      probes.push_back(
          pool.variable({"phi", Interval::ofSigned(leaf.bits), OnProbe}));
      recurrences.push_back({probes.back(), initial[recurrences.size()], Term(),
                             leaf.bits, steering.contains(&phi)});
    }
  ++probing;
  counters.push_back(counter);
  Flow back;
  liftIteration(loop, entry, probes, back);
  counters.pop_back();
  --probing;
  for (auto [recurrence, next] : zip(recurrences, back.phis))
    recurrence.next = next;
  solveRecurrences(recurrences, counter);
  continues = back.guard;
  return recurrences;
}

/// Whether a condition stays false once it is. It then also bounds `counter`.
static bool isFading(Term condition, Term counter, int64_t &most) {
  if (!mentions(condition, counter))
    return true;
  bool isNegated = condition.is(Term::Kind::Not);
  Term comparison = isNegated ? condition->operands[0] : condition;
  if (!comparison.is(Term::Kind::NonPositive))
    return false;
  Term sum = comparison->operands[0];
  if (isNegated)
    sum = sum * -1 + 1;
  Term start = substitute(sum, counter, counter.number(0)),
       slope = substitute(sum, counter, counter.number(1)) - start;
  if (slope->range.low < 0 || start + counter * slope != sum)
    return false;
  if (slope->range.low > 0 && start->range.low != INT64_MIN)
    most = std::min(
        most, std::max<int64_t>(
                  floorQuotient(-start->range.low, slope->range.low) + 1, 0));
  return true;
}

/// Whether constants alone end the loop, and its closed forms are hard to use.
static bool isWorthUnrolling(ArrayRef<Recurrence> recurrences, Term continues) {
  Substitution start;
  for (const Recurrence &recurrence : recurrences)
    start.set(recurrence.probe, recurrence.initial);
  return any_of(recurrences,
                [](const Recurrence &recurrence) {
                  return recurrence.steers && recurrence.isIrregular;
                }) &&
         any_of(conjunctsOf(continues), [&](Term condition) {
           return start(condition).constant().has_value();
         });
}

Lifter::Flows Lifter::liftLoop(const Loop &loop, Term entry,
                               ArrayRef<Term> initial) {
  Term counter = pool.variable({"k", {0, INT64_MAX}, OnCounter}), continues;
  std::vector<Recurrence> recurrences =
      probeLoop(loop, entry, initial, counter, continues);
  if (continues.isFalse() || isWorthUnrolling(recurrences, continues)) {
    ++probing;
    std::optional<Flows> exits = unroll(loop, entry, initial);
    --probing;
    if (exits)
      return probing ? *exits : unroll(loop, entry, initial).value_or(*exits);
  }

  // A counter with a bound gives narrower ranges to all that is made of it.
  Substitution closed, narrowed;
  for (const Recurrence &recurrence : recurrences)
    closed.set(recurrence.probe, recurrence.closedForm);
  int64_t most = INT64_MAX;
  for (Term condition : conjunctsOf(closed(continues)))
    isFading(condition, counter, most);
  Term bounded =
      pool.variable({"k", {0, std::max<int64_t>(most, 1)}, OnCounter});
  narrowed.set(counter, bounded);
  counter = bounded;
  std::vector<Term> phis;
  phis.reserve(recurrences.size());
  for (const Recurrence &recurrence : recurrences)
    phis.push_back(narrowed(recurrence.closedForm));

  // What the iteration's guard is shows only afterwards.
  Term isRunning = pool.variable({"running", {0, 1}, OnProbe});
  LoopModel lifted{currentLoop, counter, entry};
  lifted.begin = model.events.size();
  lifted.location = locationOf(loop.getStartLoc().get());
  size_t firstLoop = model.loops.size(), firstFact = model.threadFacts.size();
  if (!probing) {
    currentLoop = model.loops.size();
    model.loops.emplace_back();
  }
  counters.push_back(counter);
  Flow back;
  Flows exits = liftIteration(loop, entry & isRunning, phis, back);
  counters.pop_back();
  currentLoop = lifted.parent;
  // Only what was there before the loop, and is not written in it, is left.
  for (const Event &event : drop_begin(model.events, lifted.begin))
    if (event.has(Writes))
      broadcasts.erase(event.object);

  lifted.continues = back.guard;
  lifted.lastOperands = variablesOf(back.guard);
  erase(lifted.lastOperands, counter);
  const Symbol *last =
      pool.declare({"last", counter->range,
                    back.guard->dependence & (OnData | OnArgument | OnExtent)});
  lifted.last = pool.apply(last, lifted.lastOperands);
  // A loop of one simple constant bound ends at that bound.
  if (int64_t bound = INT64_MAX;
      back.guard->dependence == OnCounter && lifted.lastOperands.empty() &&
      isFading(back.guard, counter, bound) && bound != INT64_MAX)
    lifted.last = pool.number(bound);
  lifted.end = model.events.size();
  model.loopEndings[last] = lifted;

  if (!probing) {
    Terms conditions = conjunctsOf(back.guard), fading;
    for (Term condition : conditions)
      if (isFading(condition, counter, most))
        fading.push_back(condition);
    bool isSimple = fading.size() == conditions.size();
    Substitution general, inBody;
    lifted.running = isSimple ? equal(counter, 0) |
                                    substitute(back.guard, counter, counter - 1)
                              : lessEqual(counter, lifted.last);
    general.set(isRunning, lifted.running);
    inBody.set(isRunning, pool.number(1));
    auto settle = [&](Term &condition) {
      condition = isSimple && plainlyImplies(condition, back.guard)
                      ? inBody(condition)
                      : general(condition);
    };
    for (Event &event : drop_begin(model.events, lifted.begin))
      settle(event.guard);
    for (LoopModel &inner : drop_begin(model.loops, firstLoop + 1)) {
      settle(inner.entry);
      if (inner.last->symbol)
        model.loopEndings[inner.last->symbol].entry = inner.entry;
    }
    for (Term &fact : drop_begin(model.threadFacts, firstFact))
      fact = general(fact);
    model.loops[firstLoop] = lifted;
  }

  Substitution atEnd;
  atEnd.set(counter, lifted.last);
  for (Flow &exit : exits) {
    exit.guard = exits.size() == 1 ? pool.number(1) : atEnd(exit.guard);
    for (Term &value : exit.phis)
      value = atEnd(value);
  }
  return exits;
}

} // namespace kopt
