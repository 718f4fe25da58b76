#include "Trace.h"

#include "../ModelRun.h"
#include "FlowTree.h"

namespace kopt::pipes {

using Kind = Term::Kind;

std::optional<Interval> Footprint::meet(const Footprint &other) const {
  constexpr int64_t mostRows = 4096;
  if (rows > other.rows)
    return other.meet(*this);
  for (int64_t row = 0; slot == other.slot && row < std::min(rows, mostRows);
       ++row) {
    int64_t low = start + row * stride, high = low + bytes - 1;
    // The last of the other's rows that starts by the end of this one.
    int64_t theirs =
        other.start +
        other.stride *
            (other.stride > 0
                 ? std::clamp<int64_t>(
                       floorQuotient(high - other.start, other.stride), 0,
                       other.rows - 1)
                 : 0);
    if (theirs <= high && low < theirs + other.bytes)
      return Interval{std::max(low, theirs),
                      std::min(high, theirs + other.bytes - 1)};
  }
  return std::nullopt;
}

Pipe Instruction::pipe() const {
  return access ? access->pipe
         : effect.kind >= Effect::Kind::Drain &&
                 effect.kind <= Effect::Kind::DrainUnified
             ? Pipe::S
             : effect.pipe;
}

namespace {

class Tracer {
public:
  Tracer(Lifted &lifted, const Inputs &inputs, int64_t block, unsigned lane)
      : lifted(lifted), model(lifted.model), inputs(inputs),
        trace{block, lane} {
    for (auto [term, value] : inputs.values)
      variables[term] = value;
    variables[model.blockId[0]] = block;
    variables[model.threadId[0]] = lane;
  }

  std::optional<Trace> run(ArrayRef<Step> steps) {
    for (Term fact : llvm::concat<const Term>(model.facts, model.threadFacts))
      if (!fact.dependsOn(OnCounter) && !valueOf(fact))
        return std::nullopt;
    run(buildTree(model, steps));
    if (trace.isWhole)
      trace.atExit = core.finish(lifted);
    return isFaithful ? std::optional(std::move(trace)) : std::nullopt;
  }

private:
  void run(const std::vector<Node> &nodes) {
    for (const Node &node : nodes) {
      if (!goesOn())
        return;
      if (node.step) {
        issue(node);
      } else if (node.loop >= 0) {
        const LoopModel &loop = model.loops[node.loop];
        for (int64_t iteration = 0; goesOn(); ++iteration) {
          assign(loop.counter, iteration);
          run(node.body);
          if (!valueOf(loop.continues))
            break;
        }
      } else if (valueOf(node.condition)) {
        run(node.body);
      }
    }
  }

  bool goesOn() {
    constexpr size_t mostInstructions = 3000, mostWork = 30000;
    trace.isWhole &=
        trace.instructions.size() < mostInstructions && ++work < mostWork;
    return trace.isWhole && isFaithful;
  }

  void assign(Term variable, int64_t value) {
    variables[variable] = value;
    memo.clear();
  }

  void issue(const Node &node) {
    const Step &step = *node.step;
    Instruction next{&step};
    next.serial = ++serial;
    if (step.event->loop >= 0)
      next.iteration = variables[model.loops[step.event->loop].counter];
    for (auto [access, guard] : llvm::zip(step.accesses, node.ownGuards))
      if (valueOf(guard))
        issueAccess(next, *access);
    if (!step.accesses.empty())
      return;
    next.x = valueOf(step.x);
    next.y = valueOf(step.y);
    Outcome outcome = core.apply(step, next.x, next.y, trace.lane, lifted,
                                 /*looksAhead=*/true);
    if (outcome.misuse) {
      trace.misuses.push_back(*outcome.misuse);
      trace.isWhole &= outcome.misuse->id == unpaired;
    }
    if (step.isQueueStep())
      assign(step.event->result, outcome.slot);
    for (const Effect &effect : outcome.effects) {
      bool isEmptied = effect.carrier.kind == Carrier::Kind::Emptied;
      if (isEmptied && effect.kind == Effect::Kind::Signal)
        freed.insert(effect.carrier);
      else if (isEmptied && !freed.erase(effect.carrier))
        continue;
      next.effect = effect;
      trace.instructions.push_back(next);
    }
  }

  void issueAccess(Instruction next, const Access &access) {
    const Event &event = *access.event;
    auto [slot, start] = access.isGlobal()
                             ? std::pair(event.offset.number(0), event.offset)
                             : lifted.splitOffset(event.offset);
    Footprint &own =
        next.footprint = {valueOf(slot), valueOf(start), valueOf(access.sure),
                          valueOf(access.rows), valueOf(access.stride)};
    if (own.bytes < 1 || own.rows < 1 || own.start < 0 || own.stride < 0 ||
        std::max({own.start, own.bytes, own.stride}) > int64_t(1) << 44)
      return;
    if (const Buffer *buffer =
            access.isGlobal() ? nullptr : &lifted.buffers[event.object];
        buffer && buffer->count > 0 &&
        own.start + own.bytes > valueOf(buffer->bytes) + 31)
      return;
    next.access = &access;
    if (access.isGlobal() && access.writes() && access.pipe != Pipe::S)
      next.atomicMode = core.atomicMode();
    if (core.isOutsideTask(access, lifted))
      trace.misuses.push_back({taskRace, "", &event});
    trace.instructions.push_back(next);
  }

  /// Any value will do for what is loaded, and for one function of such values.
  /// Two functions, such as `a < b` and `a >= b` on floats, may be related.
  int64_t lookUp(Term term) {
    if (auto loop = model.loopEndings.find(term->symbol);
        loop != model.loopEndings.end())
      return lastIterationOf(term, loop->second);
    StringRef name = term->symbol->name;
    bool isLoaded = name == "value" || name.contains('#');
    if (!isLoaded && !function)
      function = term->symbol;
    isFaithful &=
        !term->operands.empty() || term.dependsOn(OnData | OnArgument);
    isFaithful &= name != "value" || lifted.freeValues.contains(term->symbol);
    isFaithful &= !model.slots.contains(term->symbol) && name != "carried" &&
                  (isLoaded || function == term->symbol);
    return std::clamp(inputs.data, term->range.low, term->range.high);
  }

  int64_t lastIterationOf(Term last, const LoopModel &loop) {
    auto saved = variables;
    SmallVector<int64_t> operands;
    for (Term operand : last->operands)
      operands.push_back(valueOf(operand));
    for (auto [formal, actual] : llvm::zip(loop.lastOperands, operands))
      variables[formal] = actual;
    int64_t iteration = 0;
    for (assign(loop.counter, 0); goesOn() && valueOf(loop.continues);)
      assign(loop.counter, ++iteration);
    isFaithful &= trace.isWhole;
    variables = std::move(saved);
    memo.clear();
    return iteration;
  }

  int64_t compute(Term term) {
    ArrayRef<Term> operands = term->operands;
    if (auto given = variables.find(term); given != variables.end())
      return given->second;
    auto holds = [&](Term operand) { return valueOf(operand) != 0; };
    switch (term->kind) {
    case Kind::Apply:
      return lookUp(term);
    case Kind::And:
      return llvm::all_of(operands, holds);
    case Kind::Or:
      return llvm::any_of(operands, holds);
    case Kind::Select:
      return valueOf(operands[holds(operands[0]) ? 1 : 2]);
    default:
      Number value = computeArithmetic(
          term, [&](Term operand) { return Number(valueOf(operand)); });
      isFaithful &= value.has_value();
      return value.value_or(0);
    }
  }

  int64_t valueOf(Term term) {
    if (term.constant())
      return term->value;
    if (auto known = memo.find(term); known != memo.end())
      return known->second;
    lifted.prover.budget.spend(1);
    int64_t value = compute(term);
    return memo[term] = value;
  }

  Lifted &lifted;
  const SyncModel &model;
  const Inputs &inputs;
  Trace trace;
  CoreState core;
  std::set<Carrier> freed;
  llvm::DenseMap<Term, int64_t> variables, memo;
  const Symbol *function = nullptr;
  size_t serial = 0, work = 0;
  bool isFaithful = true;
};

} // namespace

std::optional<Trace> traceCore(Lifted &lifted, ArrayRef<Step> steps,
                               const Inputs &inputs, int64_t block,
                               unsigned lane) {
  return Tracer(lifted, inputs, block, lane).run(steps);
}

} // namespace kopt::pipes
