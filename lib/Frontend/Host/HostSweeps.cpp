// The host interpreter: the values that a loop sweeps through.
//
//   for (int threads = 128; threads <= 1024; threads += 32)  // 29 trips
//   for (int threads : {64, 128, 256})
//
// The first loop is too long to unroll, so `threads` becomes a symbol. Facts
// give that symbol its start and its stride, and the loop's condition gives the
// end. The second is run once for each element.
#include "Frontend/Host/HostInterpreter.h"

#include "llvm/Support/SaveAndRestore.h"

namespace kopt::host {

using namespace clang;
using kopt::Expr;
using Op = Expr::Op;

/// What holds of `counter` in every iteration, if it begins as `start` and each
/// iteration turns it into `next`. Unknown if that step has no simple form.
static Expr describeCounter(const Expr &counter, const Expr &start,
                            const Expr &next) {
  if (next.operands().size() != 2)
    return {};
  Expr left = next.operands()[0], right = next.operands()[1];
  if (right == counter && (next.is(Op::Add) || next.is(Op::Multiply)))
    std::swap(left, right);
  int64_t step = right.constant().value_or(0);
  if (left != counter || step < 1)
    return {};
  if (next.is(Op::Add) || next.is(Op::Subtract)) {
    bool rises = next.is(Op::Add);
    Expr distance = Expr::binary(Op::Subtract, rises ? counter : start,
                                 rises ? start : counter);
    return Expr::binary(
        Op::And,
        Expr::binary(rises ? Op::GreaterEqual : Op::LessEqual, counter, start),
        step == 1
            ? 1
            : Expr::binary(Op::Equal,
                           Expr::binary(Op::Remainder, distance, step), 0));
  }
  if (start.constant().value_or(0) < 1 ||
      llvm::none_of(
          std::array{Op::Multiply, Op::ShiftLeft, Op::Divide, Op::ShiftRight},
          [&](Op op) { return next.is(op); }))
    return {};
  // A counter that doubles or halves takes few values. The smallest are listed,
  // as many as an expression can hold.
  constexpr size_t mostListed = 16;
  std::set<int64_t> values;
  bool isWhole = false;
  for (Expr value = start; value.constant() && !isWhole;
       value = next.substitute({{counter.name().str(), value}})) {
    isWhole = !values.insert(*value.constant()).second;
    if (value.constant() > std::max<int64_t>(INT32_MAX, *start.constant()))
      break;
  }
  Expr cases = 0;
  for (auto [position, value] : llvm::enumerate(values)) {
    bool isLast = position + 1 == std::min(values.size(), mostListed);
    bool hasMore = isLast && (!isWhole || values.size() > mostListed);
    cases = Expr::binary(
        Op::Or, cases,
        Expr::binary(hasMore ? Op::GreaterEqual : Op::Equal, counter, value));
    if (isLast)
      break;
  }
  return cases;
}

void HostInterpreter::describeCounters(const Loop &loop, const State &entry) {
  if (isOverBudget())
    return;
  State after;
  dryRun([&] {
    executeIteration(loop);
    after = state;
    return true;
  });
  if (!after.isReachable)
    return;
  // From the second iteration on, the last launch is one of the loop's own.
  if (after.lastLaunch != state.lastLaunch)
    state.lastLaunch = nullptr;
  for (const Place &place : memory.changes(entry, state))
    if (Expr counter = Memory::read(state, place).integer();
        counter.is(Op::Symbol))
      state.assume(describeCounter(counter,
                                   Memory::read(entry, place).integer(),
                                   Memory::read(after, place).integer()));
}

/// How often `body` names `variable` other than to load its value.
static unsigned countUses(const Stmt *body, const Decl &variable) {
  unsigned count = 0;
  for (SmallVector<const Stmt *> work{body}; !work.empty();)
    if (const Stmt *statement = work.pop_back_val()) {
      const auto *load = dyn_cast<ImplicitCastExpr>(statement);
      if (load && load->getCastKind() == CK_LValueToRValue &&
          isa<DeclRefExpr>(load->getSubExpr()))
        continue;
      const auto *name = dyn_cast<DeclRefExpr>(statement);
      count += name && name->getDecl() == &variable;
      llvm::append_range(work, statement->children());
    }
  return count;
}

/// The array behind a range that is written as a list in braces: the list
/// itself, or a standard container that is made from one and never changed.
static const clang::Expr *findList(const clang::Expr &range,
                                   const FunctionDecl *function) {
  const clang::Expr *source = range.IgnoreParenImpCasts();
  if (const auto *name = dyn_cast<DeclRefExpr>(source)) {
    const auto *variable = dyn_cast<VarDecl>(name->getDecl());
    if (!variable || !variable->getInit() || isa<ParmVarDecl>(variable) ||
        !(variable->getType().isConstQualified() ||
          (function && variable->getDeclContext() == function &&
           countUses(function->getBody(), *variable) == 1)))
      return nullptr;
    source = variable->getInit();
  }
  source = &unwrap(*unwrap(*source).IgnoreImplicit());
  if (const auto *made = dyn_cast<CXXConstructExpr>(source);
      made && made->getNumArgs() > 0 &&
      made->getConstructor()->getParent()->isInStdNamespace() &&
      made->getConstructor()->getParent()->getName() == "vector")
    source = made->getArg(0)->IgnoreImplicit();
  if (const auto *list = dyn_cast<CXXStdInitializerListExpr>(source))
    source = list->getSubExpr()->IgnoreImplicit();
  // std::array is a struct around one array.
  else if (const auto *outer = dyn_cast<InitListExpr>(source);
           outer && outer->getNumInits() == 1 &&
           outer->getType()->isRecordType() &&
           outer->getType()->getAsRecordDecl()->isInStdNamespace())
    source = outer->getInit(0);
  else
    return nullptr;
  return source;
}

/// Whether `list` has the same value wherever it is evaluated.
static bool isFixed(const clang::Expr &list, const ASTContext &context) {
  for (SmallVector<const Stmt *> work{&list}; !work.empty();) {
    const Stmt *part = work.pop_back_val();
    if (!part)
      continue;
    const auto *name = dyn_cast<DeclRefExpr>(part);
    const auto *variable = name ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
    if (isa<CallExpr, CXXThisExpr>(part) ||
        (variable && !variable->getType().isConstant(context)))
      return false;
    llvm::append_range(work, part->children());
  }
  return true;
}

bool HostInterpreter::unrollRange(const CXXForRangeStmt &loop) {
  constexpr uint64_t mostElements = 32;
  const clang::Expr *range = loop.getRangeInit();
  if (!range || isOverBudget() || !index.isRelevant(*loop.getBody()))
    return false;
  const VarDecl &variable = *loop.getLoopVariable();
  QualType type = variable.getType().getNonReferenceType();
  bool mayWrite = variable.getType()->isReferenceType() &&
                  !type.isConstQualified() &&
                  countUses(loop.getBody(), variable) > 0;
  if (!range->getType()->isArrayType()) {
    bool isNamed = isa<DeclRefExpr>(range->IgnoreParenImpCasts());
    range = findList(*range, frame().function);
    if (!range || (isNamed && (mayWrite || !isFixed(*range, context))))
      return false;
  }
  const ConstantArrayType *array =
      context.getAsConstantArrayType(range->getType());
  if (!array || array->getZExtSize() > mostElements ||
      isa<DecompositionDecl>(variable) ||
      !(context.hasSameUnqualifiedType(type, array->getElementType()) ||
        (type->isIntegerType() && context.getIntWidth(type) >= 32 &&
         array->getElementType()->isIntegerType())))
    return false;

  Place elements = locate(*range);
  llvm::SaveAndRestore outerBreaks(frame().broken, {});
  for (uint64_t next = 0; next < array->getZExtSize() && state.isReachable;
       ++next) {
    Place place = elements.at(Twine(next));
    if (!variable.getType()->isReferenceType()) {
      Place copy = memory.allocate(variable.getName());
      memory.copy(state, copy, place);
      place = copy;
    }
    frame().variables[&variable] = place;
    executeIteration({.whole = &loop, .body = loop.getBody()});
  }
  joinAll(frame().broken);
  return true;
}

} // namespace kopt::host
