#include "ModelRun.h"

namespace kopt {

using Kind = Term::Kind;

ModelRun::ModelRun(SyncModel &model, Periods &periods, Decisions decisions,
                   std::deque<Decisions> &others, unsigned threads,
                   Budget &budget)
    : decisions(std::move(decisions)), model(model), periods(periods),
      others(others), budget(budget), cursors(threads),
      memo(model.pool.size()) {
  for (const MemoryObject &object : model.objects)
    if (object.space == Space::Shared && object.base)
      variables[object.base] = object.address;
  variables[model.remoteUnit] = SharedLayout::remoteUnit;
}

void ModelRun::resume(unsigned thread, Machine &machine) {
  Cursor &cursor = cursors[thread];
  enter(thread, cursor);
  while (!isOver() && budget.stepsLeft() > 0) {
    if (!cursor.loops.empty() &&
        cursor.position == model.loops[cursor.loops.back().first].end) {
      endIteration(cursor);
    } else if (cursor.position == model.events.size()) {
      return machine.exit(thread);
    } else if (const Event &event = model.events[cursor.position];
               event.loop !=
               (cursor.loops.empty() ? -1 : cursor.loops.back().first)) {
      beginLoop(cursor, model.loopsAround(event)[cursor.loops.size()]);
    } else if (++cursor.position; periods.isRun[event.position] &&
                                  !perform(thread, event, machine)) {
      return;
    }
  }
}

void ModelRun::enter(unsigned thread, const Cursor &cursor) {
  Dim3 block = *model.constantBlock();
  int64_t number = thread % block.count(), rank = thread / block.count();
  for (unsigned axis = 0; axis < 3; ++axis) {
    variables[model.threadId[axis]] = number % block[axis];
    variables[model.clusterRank[axis]] = rank % model.clusterSize[axis];
    number /= block[axis];
    rank /= model.clusterSize[axis];
  }
  for (auto [loop, iteration] : cursor.loops)
    variables[model.loops[loop].counter] = iteration;
  threadStamp = counterStamp = ++lastStamp;
}

void ModelRun::setCounter(const LoopModel &loop, int64_t iteration) {
  variables[loop.counter] = iteration;
  counterStamp = ++lastStamp;
}

void ModelRun::beginLoop(Cursor &cursor, int index) {
  const LoopModel &loop = model.loops[index];
  if (!periods.isVisited[index] ||
      evaluate(loop.entry, periods.synchronizes[index]) == 0) {
    cursor.position = loop.end;
    return;
  }
  cursor.loops.emplace_back(index, 0);
  setCounter(loop, 0);
}

void ModelRun::endIteration(Cursor &cursor) {
  auto &[index, iteration] = cursor.loops.back();
  const LoopModel &loop = model.loops[index];
  Number goesOn = periods.sampledTrips[index]
                      ? iteration + 1 < periods.sampledTrips[index]
                      : evaluate(loop.continues, periods.synchronizes[index]);
  if (!goesOn && periods.synchronizes[index])
    obstacle = &model.events[loop.begin];
  if (goesOn == 0 || iteration == loop.counter->range.high) {
    cursor.loops.pop_back();
    return;
  }
  setCounter(loop, ++iteration);
  cursor.position = loop.begin;
  if (periods.synchronizes[index] && Periods::isUnbounded(loop))
    noteTrips(iteration);
}

void ModelRun::noteTrips(int64_t count) {
  trips = std::max(trips, count);
  isCut |= count > periods.cutOff;
}

bool ModelRun::perform(unsigned thread, const Event &event, Machine &machine) {
  bool isAccess = event.kind == Primitive::Access;
  budget.spend(1);
  Number runs = evaluate(event.guard, !isAccess);
  if (runs == 0)
    return true;
  Action action{event.kind, event.flags, event.scope, event.instruction,
                event.position};
  bool isKnown = runs || isAccess;
  auto &tokens = cursors[thread].tokens;
  for (auto [index, operand] : llvm::enumerate(event.operands)) {
    Number value;
    if (index == 2 && (isAccess || event.kind == Primitive::Barrier))
      value =
          operand.dependsOn(OnVariables) ? -int64_t(++lastStamp) : operand->id;
    else if (index == 1 && event.kind == Primitive::PhaseWait &&
             !event.has(ByParity))
      value = isOwnToken(operand, event) && tokens.contains(action.operands[0])
                  ? Number(tokens[action.operands[0]])
                  : std::nullopt;
    else
      value = evaluate(operand, /*decides=*/!isAccess);
    // A size that is not known is at most its bound.
    if (!value && isAccess && index == 1 && operand->range.high <= 1024)
      value = operand->range.high;
    isKnown &= value.has_value();
    action.operands[index] = value.value_or(0);
  }
  if (isAccess && isKnown && !isInside(event, action))
    return true;
  if (!isKnown && isAccess)
    missed.push_back(&event);
  else if (!isKnown)
    obstacle = &event;
  if (!isKnown)
    return true;
  if (event.kind == Primitive::GridBarrier)
    action = {Primitive::Barrier, 0, event.scope, event.instruction,
              event.position};
  std::optional<int64_t> result = machine.perform(thread, action);
  if (result && event.kind == Primitive::PhaseArrive && action.operands[1] > 0)
    tokens[action.operands[0]] = *result;
  return result.has_value();
}

bool ModelRun::isInside(const Event &event, const Action &action) const {
  int64_t offset =
      action.operands[0] % SharedLayout::remoteUnit - event.object->address;
  return !event.object->base ||
         (offset >= 0 && offset < event.object->bytes.value_or(INT64_MAX));
}

bool ModelRun::isOwnToken(Term token, const Event &wait) const {
  if (token.is(Kind::Select))
    return isOwnToken(token->operands[1], wait) &&
           isOwnToken(token->operands[2], wait);
  for (const Event &event :
       llvm::reverse(ArrayRef(model.events).take_front(wait.position)))
    if (event.kind == Primitive::PhaseArrive && event.result == token)
      return event.operands[0] == wait.operands[0] && event.loop == wait.loop;
  return false;
}

Number ModelRun::isAtMostZero(int64_t known, int64_t scale, Term form,
                              bool decides) {
  Interval range = decisions.contains(form) ? decisions[form] : form->range;
  // The low side of the threshold is the true one if the scale is positive.
  int64_t threshold = scale > 0 ? floorQuotient(-known, scale)
                                : floorQuotient(known - 1, -scale);
  if (range.low <= threshold && threshold < range.high) {
    if (!decides)
      return std::nullopt;
    others.push_back(decisions);
    others.back()[form] = {threshold + 1, range.high};
    range.high = threshold;
    decisions[form] = range;
    threadStamp = counterStamp = ++lastStamp;
  }
  return (range.high <= threshold) == (scale > 0);
}

Number ModelRun::compare(Term comparison, bool decides) {
  auto [entry, isNew] = splits.try_emplace(comparison);
  if (isNew)
    entry->second = periods.split(comparison);
  std::optional<SplitComparison> parts = entry->second;
  Number known = parts ? evaluate(parts->known, decides) : std::nullopt;
  if (!known)
    return known;
  if (!parts->form)
    return comparison.is(Kind::Zero) ? *known == 0 : *known <= 0;
  decides |= periods.tripForms.contains(parts->form) &&
             !parts->known.dependsOn(OnThread);
  Number isLow = isAtMostZero(*known, parts->scale, parts->form, decides);
  if (!comparison.is(Kind::Zero) || isLow == 0)
    return isLow;
  Number isHigh = isAtMostZero(-*known, -parts->scale, parts->form, decides);
  return isHigh == 0 || isLow ? isHigh : std::nullopt;
}

Number ModelRun::runLoop(Term last, const LoopModel &loop, bool decides) {
  auto saved = variables;
  SmallVector<Number> operands;
  for (Term operand : last->operands)
    operands.push_back(evaluate(operand, decides));
  for (auto [formal, actual] : llvm::zip(loop.lastOperands, operands))
    if (actual)
      variables[formal] = *actual;
    else
      variables.erase(formal);
  Number result, goesOn = 1;
  threadStamp = ++lastStamp;
  for (int64_t iteration = 0; goesOn == 1 && !isCut; ++iteration) {
    setCounter(loop, iteration);
    goesOn = evaluate(loop.continues, decides);
    result = goesOn == 0 ? Number(iteration) : std::nullopt;
    if (Periods::isUnbounded(loop) && decides)
      noteTrips(iteration);
    else if (iteration >
             std::min(loop.counter->range.high,
                      Periods::isUnbounded(loop) ? periods.cutOff : INT64_MAX))
      break;
  }
  variables = std::move(saved);
  threadStamp = counterStamp = ++lastStamp;
  return result;
}

Number ModelRun::lookUp(Term term, bool decides) {
  if (auto loop = model.loopEndings.find(term->symbol);
      loop != model.loopEndings.end())
    return runLoop(term, loop->second, decides);
  if (auto value = variables.find(term);
      value != variables.end() && periods.isComputable(term))
    return value->second;
  return std::nullopt;
}

Number ModelRun::compute(Term term, bool decides) {
  ArrayRef<Term> operands = term->operands;
  if (!term.dependsOn(OnThread | OnCounter))
    if (Interval range = decisions.lookup(term); range.low == range.high)
      return range.low;
  switch (term->kind) {
  case Kind::Apply:
    return lookUp(term, decides);
  case Kind::NonPositive:
  case Kind::Zero:
    return compare(term, decides);
  case Kind::And:
  case Kind::Or: {
    // What is already known may spare a decision.
    Number result = term.is(Kind::And);
    for (bool mayDecide : {false, true}) {
      if (mayDecide && (result || !decides))
        break;
      result = term.is(Kind::And);
      for (Term operand : operands)
        if (Number value = evaluate(operand, mayDecide); !value)
          result.reset();
        else if (*value == term.is(Kind::Or))
          return value;
    }
    return result;
  }
  case Kind::Select: {
    Number condition = evaluate(operands[0], decides);
    return condition ? evaluate(operands[*condition ? 1 : 2], decides)
                     : condition;
  }
  default:
    break;
  }
  return computeArithmetic(
      term, [&](Term operand) { return evaluate(operand, decides); });
}

Number computeArithmetic(Term term, llvm::function_ref<Number(Term)> valueOf) {
  uint64_t total = term.is(Kind::Product) ? 1 : term->value;
  std::array<int64_t, 2> in{};
  for (auto [index, operand] : llvm::enumerate(term->operands)) {
    Number value = valueOf(operand);
    if (!value)
      return value;
    in[index % 2] = *value;
    total = term.is(Kind::Sum) ? total + static_cast<uint64_t>(*value) *
                                             term->coefficients[index]
                               : total * *value;
  }
  auto [a, b] = in;
  switch (term->kind) {
  case Kind::Div:
    return b > 0 ? Number(floorQuotient(a, b)) : std::nullopt;
  case Kind::Mod:
    return b > 0 ? Number(floorRemainder(a, b)) : std::nullopt;
  case Kind::BitAnd:
    return a & b;
  case Kind::BitOr:
    return a | b;
  case Kind::BitXor:
    return a ^ b;
  case Kind::Pow2:
    return int64_t(1) << std::clamp<int64_t>(a, 0, Term::largestExponent);
  case Kind::Not:
    return !a;
  case Kind::NonPositive:
    return a <= 0;
  case Kind::Zero:
    return a == 0;
  default:
    return total;
  }
}

Number ModelRun::evaluate(Term term, bool decides) {
  if (term.is(Kind::Constant))
    return term->value;
  if (term->id >= memo.size())
    memo.resize(model.pool.size());
  auto stamp = [&] {
    return term.dependsOn(OnCounter) ? counterStamp : threadStamp;
  };
  if (auto [when, value] = memo[term->id];
      when == stamp() && (value || !decides))
    return value;
  if (++evaluations % 4 == 0)
    budget.spend(1);
  Number value = compute(term, decides);
  memo[term->id] = {stamp(), value};
  return value;
}

} // namespace kopt
