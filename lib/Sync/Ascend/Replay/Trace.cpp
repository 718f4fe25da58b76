#include "Sync/Ascend/Replay/Trace.h"

#include "Model/Lift/GivenValues.h"
#include "Symbolic/TermEvaluator.h"
#include "Sync/Ascend/StepTree.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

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
  if (access)
    return access->pipe;
  return effect.isDrain() ? Pipe::S : effect.pipe;
}

namespace {

class Tracer {
public:
  Tracer(LiftedKernel &lifted, const Inputs &inputs, int64_t block,
         unsigned coreInBlock, const Watch &watch)
      : lifted(lifted), model(lifted.model), inputs(inputs), watch(watch),
        trace{block, coreInBlock} {
    for (auto [term, value] : inputs.values)
      variables[term] = value;
    variables[model.blockId[0]] = block;
    variables[model.threadId[0]] = coreInBlock;
  }

  std::optional<Trace> run(ArrayRef<Step> steps) {
    for (Term fact : llvm::concat<const Term>(model.facts, model.threadFacts))
      if (!fact.dependsOn(OnCounter) && !valueOf(fact))
        return std::nullopt;
    // A load gives the same value, whichever way its offset is computed.
    for (auto [term, value] : inputs.values)
      if (!term->operands.empty())
        isFaithful &= applications.try_emplace(applicationOf(term), value)
                          .first->second == value;
    run(buildTree(model, steps));
    // What a tensor with no buffer does is not modelled.
    if (!lifted.usesWithoutBuffer.empty()) {
      bool wasWhole = std::exchange(trace.isWhole, true);
      work = 0;
      run(buildTree(model, lifted.usesWithoutBuffer));
      trace.isWhole = wasWhole;
    }
    if (trace.isWhole)
      trace.atExit = core.finish(lifted);
    return isFaithful ? std::optional(std::move(trace)) : std::nullopt;
  }

private:
  /// An unknown function, and the values of its operands.
  using Application = std::pair<const Symbol *, SmallVector<int64_t>>;

  void run(const std::vector<Node> &nodes) {
    for (const Node &node : nodes) {
      if (!goesOn())
        return;
      if (node.step && node.step->lacksBuffer) {
        isFaithful = false;
      } else if (node.step) {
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
    if (!step.isSync())
      return;
    next.x = valueOf(step.x);
    next.y = valueOf(step.y);
    Outcome outcome = core.apply(step, next.x, next.y, trace.coreInBlock,
                                 lifted, EarlyWait::Allow);
    if (outcome.misuse) {
      isFaithful &=
          outcome.misuse->id != invalid || !hasIdFromLargeTiling(step);
      trace.misuses.push_back(*outcome.misuse);
      trace.isWhole &= outcome.misuse->id == unpaired;
    }
    if (step.is(PipeOpFamily::Queue))
      if (Term slot = step.event->result; !slot.constant()) {
        applications[applicationOf(slot)] = outcome.slot;
        memo.clear();
      }
    for (const Effect &effect : outcome.effects) {
      // The first `AllocTensor` of a buffer has no `FreeTensor` to wait for.
      bool isEmptied = effect.object.kind == SyncObject::Kind::Emptied;
      if (isEmptied && effect.kind == Effect::Kind::Signal)
        freed.insert(effect.object);
      else if (isEmptied && !freed.erase(effect.object))
        continue;
      next.effect = effect;
      trace.instructions.push_back(next);
    }
  }

  void issueAccess(Instruction next, const Access &access) {
    // Sums of a few such numbers cannot overflow.
    constexpr int64_t largestOffset = int64_t(1) << 44;
    const Event &event = *access.event;
    if (&access == watch.access && valueOf(watch.condition)) {
      trace.watched = llvm::map_to_vector(
          watch.shown, [&](Term term) { return valueOf(term); });
      trace.isWhole = false;
    }
    auto [slot, start] = access.isGlobal()
                             ? std::pair(event.offset.number(0), event.offset)
                             : lifted.splitOffset(event.offset);
    Footprint &own = next.footprint = {
        valueOf(slot), valueOf(start), valueOf(access.certainBytes),
        valueOf(access.rows), valueOf(access.stride)};
    if (own.bytes < 1 || own.rows < 1 || own.start < 0 || own.stride < 0 ||
        std::max({own.start, own.bytes, own.stride}) > largestOffset)
      return;
    // An access that is out of bounds shows only that the inputs are
    // unrealistic.
    if (const Buffer *buffer =
            access.isGlobal() ? nullptr : &lifted.bufferOf(event);
        buffer && buffer->count > 0 &&
        own.start + own.bytes > valueOf(buffer->bytes) + bufferAlignment - 1)
      return;
    next.access = &access;
    next.atomicMode = core.atomicModeOf(access);
    if (core.isOutsideTask(access, lifted) && !mayBeTilingData(access))
      trace.misuses.push_back({taskRace, "", &event});
    trace.instructions.push_back(next);
  }

  /// The host keeps a count of buffers small, so an id that only a large value
  /// in the tiling data takes out of its range is no fault of the kernel's.
  bool hasIdFromLargeTiling(const Step &step) const {
    constexpr int64_t fewBuffers = 4;
    Terms bounds{step.x};
    for (Term test : conjunctsOf(step.event->guard))
      if (llvm::any_of(variablesOf(step.x),
                       [&](Term each) { return mentions(test, each); }))
        bounds.push_back(test);
    Terms inputs = variablesOf(bounds, OnArgument);
    return llvm::any_of(llvm::make_second_range(model.given->tilingMembers),
                        [&](Term member) {
                          return llvm::is_contained(inputs, member) &&
                                 variables.lookup(member) > fewBuffers;
                        });
  }

  /// An argument with no name, which the scalar unit only reads.
  static bool mayBeTilingData(const Access &access) {
    StringRef name = access.event->object->name;
    return access.isScalarRead() && !access.event->object->isWritten &&
           name.consume_front("arg") && !name.empty() &&
           llvm::all_of(name, llvm::isDigit);
  }

  /// The value of an unknown function that the inputs do not give.
  int64_t lookUp(Term term) {
    if (auto loop = model.loopEndings.find(term->symbol);
        loop != model.loopEndings.end())
      return lastIterationOf(term, loop->second);
    if (const auto *unknown = lifted.carried.find(term->symbol);
        unknown != lifted.carried.end())
      return carriedValueOf(term, unknown->second);
    if (auto any = applications.lower_bound({term->symbol, {}});
        any != applications.end() && any->first.first == term->symbol)
      if (auto known = applications.find(applicationOf(term));
          known != applications.end())
        return known->second;
    isFaithful &= mayChoose(term);
    return std::clamp(inputs.data, term->range.low, term->range.high);
  }

  /// Whether some real run gives `term` whichever value the replay chooses.
  bool mayChoose(Term term) {
    auto origin = model.origins.find(term->symbol);
    // Of the rest, only an argument is free.
    if (origin == model.origins.end())
      return term->operands.empty() && term.dependsOn(OnArgument) &&
             isOnlyChoice(term->symbol);
    switch (origin->second.kind) {
    case SymbolOrigin::Kind::ReadOnlyLoad:
      return true;
    case SymbolOrigin::Kind::Unconstrained:
      return lifted.freeValues.contains(term->symbol);
    case SymbolOrigin::Kind::Operation:
      return isOnlyChoice(term->symbol);
    }
    llvm_unreachable("every origin is handled");
  }

  /// The result of just one operation may be chosen, since two may be related,
  /// as `a < b` and `a >= b` on floats are.
  bool isOnlyChoice(const Symbol *symbol) {
    if (!chosenFunction)
      chosenFunction = symbol;
    return chosenFunction == symbol;
  }

  /// Evaluates LoopModel::last by running the loop's test.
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

  Application applicationOf(Term term) {
    return {term->symbol,
            llvm::map_to_vector(term->operands, [&](Term operand) {
              return valueOf(operand);
            })};
  }

  /// Steps `unknown` up to the iteration that `term` names, from the last one
  /// for which it is known.
  int64_t carriedValueOf(Term term, const CarriedUnknown &unknown) {
    ArrayRef<Term> formals = unknown.value->operands;
    Application key = applicationOf(term);
    int64_t &iteration = key.second[llvm::find(formals, unknown.loop->counter) -
                                    formals.begin()];
    int64_t wanted = iteration;
    while (iteration > 0 && !applications.contains(key))
      --iteration;
    if (iteration < wanted) {
      auto saved = variables;
      while (iteration < wanted && goesOn()) {
        for (auto [formal, actual] : llvm::zip(formals, key.second))
          assign(formal, actual);
        int64_t next = valueOf(unknown.next);
        ++iteration;
        applications[key] = next;
      }
      isFaithful &= iteration == wanted;
      variables = std::move(saved);
      memo.clear();
    }
    // Nothing uses it in the first iteration.
    return iteration > 0 ? applications[key] : 0;
  }

  int64_t compute(Term term) {
    if (auto given = variables.find(term); given != variables.end())
      return given->second;
    if (term.is(Kind::Apply))
      return lookUp(term);
    TermValue value = evaluateOperation(
        term, [&](Term operand) { return TermValue(valueOf(operand)); });
    isFaithful &= value.has_value();
    return value.value_or(0);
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

  LiftedKernel &lifted;
  const SyncModel &model;
  const Inputs &inputs;
  const Watch &watch;
  Trace trace;
  CoreState core;
  /// The queue buffers that have been freed, and not allocated since.
  std::set<SyncObject> freed;
  llvm::DenseMap<Term, int64_t> variables, memo;
  /// The given loads, and the queue buffers and carried values of every
  /// iteration so far.
  std::map<Application, int64_t> applications;
  /// The one unmodelled operation whose result has been chosen.
  const Symbol *chosenFunction = nullptr;
  size_t serial = 0, work = 0;
  /// False once a value has been used that no real run might have.
  bool isFaithful = true;
};

} // namespace

std::optional<Trace> traceCore(LiftedKernel &lifted, ArrayRef<Step> steps,
                               const Inputs &inputs, int64_t block,
                               unsigned coreInBlock, const Watch &watch) {
  return Tracer(lifted, inputs, block, coreInBlock, watch).run(steps);
}

} // namespace kopt::pipes
