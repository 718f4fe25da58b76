#include "Sync/Induction/EventActions.h"

#include "Model/Assumptions.h"
#include "Semantics/PrimitiveKinds.h"

namespace kopt {

MachineSetup setUpRun(SyncModel &model, bool runsCluster) {
  assert(model.constantBlock() && "a run needs the block's size");
  MachineSetup setup;
  setup.blockThreads = model.constantBlock()->count();
  setup.blocks = setup.clusterBlocks =
      runsCluster ? model.clusterSize.count() : 1;
  setup.tagsAreEvents = true;
  setup.ordersByAtomics = false;
  setup.endsWgmmaForWarpgroup =
      llvm::any_of(
          model.events,
          [](const Event &event) { return event.has(InWgmmaQueue); }) &&
      assume(model, Assumption::WgmmaEndsForWarpgroup);
  return setup;
}

llvm::BitVector chooseEventsToRun(const SyncModel &model,
                                  const llvm::BitVector &exchanges,
                                  llvm::function_ref<bool(Term)> isComputable) {
  // A fence matters in shared memory only if a relaxed arrival relies on it.
  bool hasRelaxedSync = llvm::any_of(model.events, [](const Event &event) {
    return event.has(IsRelaxed) && (event.kind != Primitive::MbarrierArrive ||
                                    !event.operands[1].isFalse());
  });
  auto isNeeded = [&](const Event &event) {
    switch (event.kind) {
    case Primitive::Access:
      return event.object->space == Space::Shared;
    case Primitive::GridWait:
      return false;
    case Primitive::Fence:
      return hasRelaxedSync;
    case Primitive::WarpBarrier:
      // Leaving out one whose mask is not known only loses order.
      return isComputable(event.operands[0]);
    default:
      return !isWarpExchange(event.kind);
    }
  };
  llvm::BitVector isRun(model.events.size());
  for (const Event &event : model.events)
    isRun[event.position] =
        isNeeded(event) || (!exchanges.empty() && exchanges[event.position]);
  return isRun;
}

Terms operandsToCompute(const Event &event) {
  if (isWarpExchange(event.kind))
    return {event.operands[0]};
  // A run does not compute a stored value or a barrier's predicate, and it
  // takes a wait's phase token from the thread's own arrival.
  bool isWait = event.kind == Primitive::MbarrierWait;
  bool ignoresLast = event.kind == Primitive::Access ||
                     event.kind == Primitive::Barrier ||
                     (isWait && !event.has(ByParity));
  Terms operands(ArrayRef(event.operands).drop_back(ignoresLast));
  if (isWait && operands.size() > 1)
    operands[1] = floorMod(operands[1], 2);
  return operands;
}

void placeThread(const SyncModel &model, unsigned thread,
                 llvm::SmallDenseMap<Term, int64_t, 16> &variables) {
  Dim3 block = *model.constantBlock();
  int64_t number = thread % block.count(), rank = thread / block.count();
  for (unsigned axis = 0; axis < 3; ++axis) {
    variables[model.threadId[axis]] = number % block[axis];
    variables[model.clusterRank[axis]] = rank % model.clusterSize[axis];
    number /= block[axis];
    rank /= model.clusterSize[axis];
  }
}

void placeArrays(const SyncModel &model,
                 llvm::SmallDenseMap<Term, int64_t, 16> &variables) {
  for (const MemoryObject &object : model.objects)
    if (object.space == Space::Shared && object.base)
      variables[object.base] = object.address;
  variables[model.remoteUnit] = SharedLayout::remoteUnit;
}

bool isInBounds(const Event &access, int64_t address) {
  int64_t offset = address % SharedLayout::remoteUnit - access.object->address;
  return !access.object->base ||
         (offset >= 0 && offset < access.object->bytes.value_or(INT64_MAX));
}

std::optional<ActionBuilder::Result>
ActionBuilder::build(const Event &event, Term guard, bool isPlaced,
                     PhaseTokens &tokens, Evaluate evaluate) {
  bool isAccess = event.kind == Primitive::Access;
  TermValue runs = evaluate(guard, /*mayFork=*/!isAccess);
  if (event.kind == Primitive::MbarrierArrive)
    tokens.erase(event.position);
  if (runs == 0)
    return std::nullopt;
  Action action{event.kind, event.flags, event.scope, event.instruction,
                /*tag=*/event.position};
  size_t operandCount = event.operands.size();
  assert(operandCount <= action.operands.size() &&
         "an action has room for an event's operands");
  // All that matters of a shuffle or a vote is that it waits for its mask.
  if (isWarpExchange(event.kind)) {
    action.kind = Primitive::Ballot;
    action.flags = 0;
    operandCount = 1;
  }
  action.isCertain = runs.has_value();
  bool isKnown = isAccess ? isPlaced : runs.has_value();
  for (size_t index = 0; isKnown && index < operandCount; ++index) {
    TermValue value = valueOfOperand(event, index, tokens, evaluate);
    isKnown = value.has_value();
    action.operands[index] = value.value_or(0);
  }
  return Result{action, isKnown};
}

void ActionBuilder::noteResult(const Action &action,
                               std::optional<int64_t> result,
                               PhaseTokens &tokens) {
  if (result && action.kind == Primitive::MbarrierArrive &&
      action.operands[1] > 0)
    tokens[action.tag] = *result;
}

TermValue ActionBuilder::valueOfOperand(const Event &event, size_t index,
                                        const PhaseTokens &tokens,
                                        Evaluate evaluate) {
  constexpr int64_t mostUnknownBytes = 1024;
  bool isAccess = event.kind == Primitive::Access;
  Term operand = event.operands[index];
  // Of a stored value or a barrier's predicate, all that matters is whether two
  // are equal. They surely are if they are one term that is fixed for a launch.
  if (index == 2 && (isAccess || event.kind == Primitive::Barrier))
    return operand.dependsOn(OnVariables) ? --lastUniqueValue
                                          : static_cast<int64_t>(operand->id);
  if (index == 1 && event.kind == Primitive::MbarrierWait) {
    if (event.has(ByParity)) {
      TermValue phase = evaluate(operand, /*mayFork=*/true);
      return phase ? phase : evaluate(floorMod(operand, 2), /*mayFork=*/true);
    }
    SmallVector<int64_t, 2> phases;
    return findPhases(tokens, operand, event, phases) && !phases.empty() &&
                   llvm::all_equal(phases)
               ? TermValue(phases.front())
               : std::nullopt;
  }
  TermValue value = evaluate(operand, /*mayFork=*/!isAccess);
  // An access of unknown size is taken to be as large as it can be.
  if (!value && isAccess && index == 1 &&
      operand->range.high <= mostUnknownBytes)
    return operand->range.high;
  return value;
}

bool ActionBuilder::findPhases(const PhaseTokens &tokens, Term token,
                               const Event &wait,
                               llvm::SmallVectorImpl<int64_t> &phases) const {
  if (token.is(Term::Kind::Select))
    return findPhases(tokens, token->operands[1], wait, phases) &&
           findPhases(tokens, token->operands[2], wait, phases);
  for (const Event &event :
       llvm::reverse(ArrayRef(model.events).take_front(wait.position))) {
    if (event.kind != Primitive::MbarrierArrive || event.result != token)
      continue;
    if (auto phase = tokens.find(event.position); phase != tokens.end())
      phases.push_back(phase->second);
    return event.operands[0] == wait.operands[0] && event.loop == wait.loop;
  }
  return false;
}

} // namespace kopt
