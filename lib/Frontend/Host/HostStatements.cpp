// The host interpreter: declarations, branches, loops and other statements.
#include "Frontend/Host/HostInterpreter.h"

#include "Frontend/Host/LibraryCalls.h"
#include "llvm/Support/SaveAndRestore.h"

namespace kopt::host {

using namespace clang;
using kopt::Expr;

void HostInterpreter::declare(const VarDecl &variable) {
  QualType type = variable.getType();
  const clang::Expr *initializer = variable.getInit();
  // These are found as globals are.
  if (index.globalUses().isFixed(variable) ||
      (globalPlaces.contains(&variable) &&
       (!initializer || variable.hasConstantInitialization())))
    return;
  if (type->isReferenceType() && initializer) {
    Place referent = locate(*initializer);
    frame().variables[&variable] = referent;
    if (!type.getNonReferenceType().isConstQualified())
      addressOf(referent);
    return;
  }
  Place place =
      memory.allocate(variable.getIdentifier() ? variable.getName() : "",
                      type.isConstQualified());
  frame().variables[&variable] = place;
  memory.forget(state, place);
  if (initializer) {
    // The initialiser overwrites the symbol just made. If its value is unknown
    // too, the variable should be called `n` and not `n'2`.
    if (type->isScalarType() && variable.getIdentifier())
      memory.releaseName(variable.getName());
    initialize(place, *initializer);
  }
  // A static variable may hold what an earlier call left there, and the names
  // that a tuple is bound to are not tracked.
  const auto *bound = dyn_cast<DecompositionDecl>(&variable);
  if ((variable.hasGlobalStorage() && !variable.isConstexpr() &&
       !(type.isConstQualified() && variable.hasConstantInitialization())) ||
      (bound && llvm::any_of(bound->bindings(), [](const BindingDecl *name) {
         return name->getHoldingVar();
       }))) {
    memory.forget(state, place);
    addressOf(place);
  }
}

Expr HostInterpreter::evaluateCondition(const clang::Expr &condition) {
  uint64_t readsBefore = deviceReads;
  Value value = evaluate(condition);
  state.dependsOnDevice |=
      deviceReads != readsBefore && !value.integer().constant();
  if (value.kind == Value::Kind::Pointer || value.function)
    return 1;
  if (value.kind == Value::Kind::Handle)
    value =
        combine(BO_NE, value, context.VoidPtrTy, Expr(0), context.VoidPtrTy);
  return state.simplify(Expr::binary(Expr::Op::NotEqual, value.integer(), 0));
}

void HostInterpreter::branch(const Expr &condition,
                             llvm::function_ref<void()> ifTrue,
                             llvm::function_ref<void()> ifFalse) {
  if (std::optional<int64_t> known = condition.constant())
    return *known ? ifTrue() : ifFalse();
  steps += state.memory.size();
  State other = state;
  state.assume(condition);
  ifTrue();
  std::swap(state, other);
  state.assume(condition.negated());
  ifFalse();
  state = join(std::move(other), std::move(state), condition);
}

// Each state was split from the later ones by some branch. Joining the last
// first finds that branch's condition as a fact whose negation the current
// state has.
void HostInterpreter::joinAll(std::vector<State> &states) {
  for (State &each : llvm::reverse(states)) {
    auto fact = llvm::find_if(each.facts, [&](const Expr &one) {
      return llvm::is_contained(state.facts, one.negated());
    });
    Expr condition = fact == each.facts.end() ? Expr() : *fact;
    state = join(std::move(each), std::move(state), condition);
  }
  states.clear();
}

void HostInterpreter::executeSwitch(const SwitchStmt &statement) {
  execute(statement.getInit());
  execute(statement.getConditionVariableDeclStmt());
  uint64_t readsBefore = deviceReads;
  Expr selector = state.simplify(evaluate(*statement.getCond()).integer());
  state.dependsOnDevice |= deviceReads != readsBefore && !selector.constant();
  auto matches = [&](const CaseStmt &label) {
    auto bound = [&](const clang::Expr *value) {
      return evaluate(*value).integer();
    };
    using Op = Expr::Op;
    if (!label.getRHS())
      return Expr::binary(Op::Equal, selector, bound(label.getLHS()));
    return Expr::binary(
        Op::And,
        Expr::binary(Op::GreaterEqual, selector, bound(label.getLHS())),
        Expr::binary(Op::LessEqual, selector, bound(label.getRHS())));
  };

  State entry = state, unmatched = state;
  bool hasDefault = false;
  for (const SwitchCase *label = statement.getSwitchCaseList(); label;
       label = label->getNextSwitchCase()) {
    hasDefault |= isa<DefaultStmt>(label);
    if (const auto *numbered = dyn_cast<CaseStmt>(label))
      unmatched.assume(matches(*numbered).negated());
  }

  llvm::SaveAndRestore outerBreaks(frame().broken, {});
  state.isReachable = false;
  const auto *block = dyn_cast<CompoundStmt>(statement.getBody());
  for (const Stmt *child :
       block ? SmallVector<const Stmt *>(block->body())
             : SmallVector<const Stmt *>{statement.getBody()}) {
    while (const auto *label = dyn_cast<SwitchCase>(child)) {
      State fallen =
          std::exchange(state, isa<DefaultStmt>(label) ? unmatched : entry);
      // Labels in a row are one condition, since a join would drop them all.
      Expr isMatched = isa<DefaultStmt>(label) ? 1 : 0;
      if (isa<DefaultStmt>(label))
        child = label->getSubStmt();
      else
        for (; const auto *numbered = dyn_cast<CaseStmt>(child);
             child = numbered->getSubStmt())
          isMatched = Expr::binary(Expr::Op::Or, isMatched, matches(*numbered));
      state.assume(state.simplify(isMatched));
      state = join(std::move(fallen), std::move(state));
    }
    execute(child);
  }
  if (!hasDefault)
    frame().broken.push_back(std::move(unmatched));
  joinAll(frame().broken);
}

bool HostInterpreter::executeIteration(const Loop &loop) {
  bool isDecided = true;
  auto testCondition = [&] {
    if (!state.isReachable)
      return;
    execute(loop.declaration);
    Expr condition = loop.hasUnknownCondition ? Expr()
                     : loop.condition ? evaluateCondition(*loop.condition)
                                      : 1;
    isDecided = condition.constant().has_value();
    if (condition.constant() != 1) {
      State staying = state;
      state.assume(condition.negated());
      frame().broken.push_back(std::exchange(state, std::move(staying)));
    }
    state.assume(condition);
  };
  llvm::SaveAndRestore outerContinues(frame().continued, {});
  if (loop.testsFirst)
    testCondition();
  execute(loop.body);
  joinAll(frame().continued);
  execute(loop.step);
  if (!loop.testsFirst)
    testCondition();
  return isDecided;
}

// Unrolling gives each iteration its own launch, as in `for (int threads = 32;
// threads <= 1024; threads *= 2)`.
bool HostInterpreter::unroll(const Loop &loop) {
  // Each launch is analysed by itself, so a loop with launches gets fewer
  // iterations. Any other may visit each bit of an int, as `nextPowerOf2` does,
  // or fill a table of 64 entries.
  constexpr unsigned mostTripsWithLaunch = 12, mostTripsWithout = 65;
  constexpr uint64_t mostStepsPerLoop = mostSteps / 100;
  unsigned mostTrips =
      index.isRelevant(*loop.whole) ? mostTripsWithLaunch : mostTripsWithout;
  uint64_t lastStep = steps + mostStepsPerLoop;
  for (unsigned trip = 0; state.isReachable; ++trip)
    if (trip > mostTrips || (trip > 0 && steps > lastStep) ||
        !executeIteration(loop))
      return false;
  return true;
}

bool HostInterpreter::dryRun(llvm::function_ref<bool()> work) {
  steps += state.memory.size();
  llvm::SaveAndRestore dry(isDryRun, true);
  llvm::SaveAndRestore returns(frame().returned, {});
  llvm::SaveAndRestore breaks(frame().broken, {});
  llvm::SaveAndRestore before(state);
  Memory::NameCounts names = memory.saveNames();
  bool result = work();
  memory.restoreNames(std::move(names));
  return result;
}

void HostInterpreter::forgetLoopVariants(const Loop &loop) {
  // Forgetting one variable may make another vary, so this repeats until an
  // iteration changes nothing further.
  constexpr unsigned mostRounds = 6;
  std::set<Place> forgotten;
  bool isStable = false;
  for (unsigned round = 0; round < mostRounds && !isStable && !isOverBudget();
       ++round) {
    State before = state, after;
    dryRun([&] {
      executeIteration(loop);
      after = state;
      return true;
    });
    isStable = true;
    if (!after.isReachable)
      break;
    state.device.join(after.device);
    for (const Place &place : memory.changes(before, after))
      if (forgotten.insert(place).second) {
        memory.forgetAllButPointers(state, place, after);
        isStable = false;
      }

    std::set<unsigned> &escaped = state.escaped;
    llvm::copy_if(
        after.escaped, std::inserter(escaped, escaped.end()),
        [&](unsigned object) { return before.memory.contains({object}); });
    isStable &= escaped.size() == before.escaped.size();
  }
  if (!isStable)
    memory.forgetAll(state);
}

void HostInterpreter::executeLoop(const Loop &loop) {
  llvm::SaveAndRestore outerBreaks(frame().broken, {});
  // `do { ... } while (0)` is a macro's body, not a loop.
  bool runsOnce = !loop.testsFirst &&
                  loop.condition->isIntegerConstantExpr(context) &&
                  evaluateCondition(*loop.condition).constant() == 0;
  std::string trip;
  if (runsOnce) {
    executeIteration(loop);
  } else if (!isOverBudget() && dryRun([&] { return unroll(loop); })) {
    while (state.isReachable && executeIteration(loop) && !isOverBudget()) {
    }
    if (state.isReachable) {
      memory.forgetAll(state);
      frame().broken.push_back(state);
    }
  } else {
    State entry = state;
    Memory::NameCounts older = memory.saveNames();
    forgetLoopVariants(loop);
    if (index.isRelevant(*loop.whole)) {
      if (!isOverBudget())
        trip = followPointers(loop, entry, older);
      describeCounters(loop, entry);
    }
    executeIteration(loop);
  }
  state.isReachable = false;
  joinAll(frame().broken);
  if (!trip.empty())
    doubtChoicesBy(trip);
}

/// Whether `statement` declares an object with a destructor that may reach
/// the program's data. Destructors are not run, so the end of its scope forgets
/// every escaped object.
static bool declaresGuard(const Stmt *statement, bool ofShapes) {
  const auto *declarations = dyn_cast_or_null<DeclStmt>(statement);
  return declarations &&
         llvm::any_of(declarations->decls(), [&](const Decl *declaration) {
           const auto *variable = dyn_cast<VarDecl>(declaration);
           return variable &&
                  !(ofShapes && resizesNoTensor(variable->getType())) &&
                  variable->getType().isDestructedType() != QualType::DK_none &&
                  !isSelfContained(variable->getType());
         });
}

/// Whether `statement` has a label by which control may enter it from outside.
static bool hasEntry(const Stmt *statement) {
  SmallVector<std::pair<const Stmt *, bool>> work{{statement, false}};
  while (!work.empty()) {
    auto [part, isInOwnSwitch] = work.pop_back_val();
    if (!part || isa<clang::Expr>(part))
      continue;
    if (isa<LabelStmt>(part) || (isa<SwitchCase>(part) && !isInOwnSwitch))
      return true;
    for (const Stmt *child : part->children())
      work.emplace_back(child, isInOwnSwitch || isa<SwitchStmt>(part));
  }
  return false;
}

void HostInterpreter::execute(const Stmt *statement) {
  if (isa_and_nonnull<LabelStmt, SwitchCase>(statement)) {
    // A goto may come from anywhere. So may the jump to a case that lies inside
    // another statement, which executeSwitch does not see.
    state.isReachable = true;
    state.facts.clear();
    state.lastLaunch = nullptr;
    memory.forgetAll(state);
    const auto *label = dyn_cast<LabelStmt>(statement);
    return execute(label ? label->getSubStmt()
                         : cast<SwitchCase>(statement)->getSubStmt());
  }
  if (!statement)
    return;
  if (!state.isReachable) {
    if (!hasEntry(statement))
      return;
    // In a loop, the statements before the label can run too.
    if (!isa<CompoundStmt>(statement)) {
      state.isReachable = true;
      state.facts.clear();
      memory.forgetAll(state);
    }
  }
  ++steps;
  auto leave = [&](std::vector<State> &destination) {
    destination.push_back(state);
    state.isReachable = false;
  };
  auto executeChildren = [&] {
    llvm::for_each(statement->children(),
                   [&](const Stmt *child) { execute(child); });
  };

  if (const auto *expression = dyn_cast<clang::Expr>(statement)) {
    evaluateForEffects(*expression);
  } else if (const auto *declarations = dyn_cast<DeclStmt>(statement)) {
    for (const Decl *declaration : declarations->decls())
      if (const auto *variable = dyn_cast<VarDecl>(declaration);
          variable && !variable->hasExternalStorage())
        declare(*variable);
  } else if (const auto *choice = dyn_cast<IfStmt>(statement)) {
    execute(choice->getInit());
    execute(choice->getConditionVariableDeclStmt());
    branch(
        choice->getCond() ? evaluateCondition(*choice->getCond()) : Expr(),
        [&] { execute(choice->getThen()); },
        [&] { execute(choice->getElse()); });
  } else if (const auto *counted = dyn_cast<ForStmt>(statement)) {
    execute(counted->getInit());
    executeLoop({counted, counted->getBody(), counted->getCond(),
                 counted->getInc(), counted->getConditionVariableDeclStmt()});
  } else if (const auto *repeated = dyn_cast<WhileStmt>(statement)) {
    executeLoop({repeated, repeated->getBody(), repeated->getCond(), nullptr,
                 repeated->getConditionVariableDeclStmt()});
  } else if (const auto *tested = dyn_cast<DoStmt>(statement)) {
    executeLoop({.whole = tested,
                 .body = tested->getBody(),
                 .condition = tested->getCond(),
                 .testsFirst = false});
  } else if (const auto *ranged = dyn_cast<CXXForRangeStmt>(statement)) {
    execute(ranged->getInit());
    if (unrollRange(*ranged))
      return;
    execute(ranged->getRangeStmt());
    executeLoop({.whole = ranged,
                 .body = ranged->getBody(),
                 .declaration = ranged->getLoopVarStmt(),
                 .hasUnknownCondition = true});
  } else if (const auto *cases = dyn_cast<SwitchStmt>(statement)) {
    executeSwitch(*cases);
  } else if (const auto *exit = dyn_cast<ReturnStmt>(statement)) {
    if (exit->getRetValue())
      bind(frame().result, *exit->getRetValue(),
           frame().function->getReturnType());
    leave(frame().returned);
  } else if (isa<BreakStmt, ContinueStmt>(statement)) {
    leave(isa<BreakStmt>(statement) ? frame().broken : frame().continued);
  } else if (isa<GotoStmt, IndirectGotoStmt>(statement)) {
    state.isReachable = false;
  } else if (const auto *attempt = dyn_cast<CXXTryStmt>(statement)) {
    State thrown = state;
    memory.forgetAll(thrown);
    std::vector<State> ends;
    execute(attempt->getTryBlock());
    for (unsigned handler = 0; handler < attempt->getNumHandlers(); ++handler) {
      ends.push_back(std::exchange(state, thrown));
      execute(attempt->getHandler(handler)->getHandlerBlock());
    }
    joinAll(ends);
  } else if (isa<CompoundStmt, AttributedStmt>(statement)) {
    executeChildren();
    auto hasGuard = [&](bool ofShapes) {
      return llvm::any_of(statement->children(), [&](const Stmt *child) {
        return declaresGuard(child, ofShapes);
      });
    };
    if (hasGuard(/*ofShapes=*/false)) {
      hasGuard(/*ofShapes=*/true) ? forgetReachable() : forgetAllButShapes();
      state.lastLaunch = nullptr;
    }
  } else if (!isa<NullStmt>(statement)) {
    // Assembly, OpenMP regions and the like may run their parts any way.
    memory.forgetAll(state);
    if (const auto *captured = dyn_cast<CapturedStmt>(statement))
      execute(captured->getCapturedStmt());
    else
      executeChildren();
    memory.forgetAll(state);
  }
}

} // namespace kopt::host
