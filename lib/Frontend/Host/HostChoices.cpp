// The host interpreter: values that the host chooses among a few.
//
//   switch (variant) {
//   case 0:  kernel = small; threads = 128; break;
//   default: kernel = large; threads = 256;
//   }
//   kernel<<<1, threads>>>(data);
//
// Each of these launches must be checked, and `small` with 256 threads must not
// be. So where two paths meet, a kernel or a size that differs becomes a choice
// on the condition that tells the paths apart. If no such condition is known, a
// new symbol stands for it, which the choices of that join share. A read of a
// short table at an unknown index is a choice too.
#include "Frontend/Host/HostInterpreter.h"

#include "clang/AST/Attr.h"
#include "llvm/Support/SaveAndRestore.h"

namespace kopt::host {

using clang::FunctionDecl;
using Kind = Value::Kind;
using Op = Expr::Op;

// A choice of kernels is a Function value with no `function`. Its `numerator`
// selects a position in `chosenKernels`, or one of these.
static constexpr int64_t noKernel = -1, unknownKernel = -2;

static bool isKernel(const Value &value) {
  return value.kind == Kind::Function &&
         (!value.function || value.function->hasAttr<clang::CUDAGlobalAttr>());
}

static bool hasConstantCase(const Expr &value) {
  return value.is(Op::Select)
             ? llvm::any_of(value.operands().drop_front(), hasConstantCase)
             : value.constant().has_value();
}

/// Whether a place that holds one of these values is worth a choice.
static bool isChoice(const Value &one, const Value &other) {
  auto isListed = [](const Value &value) {
    return value.kind == Kind::Number && hasConstantCase(value.integer());
  };
  return isKernel(one) || isKernel(other) ||
         ((isListed(one) || isListed(other)) && one.integer().isKnown() &&
          other.integer().isKnown());
}

/// Adds `condition implies fact` for each fact that only `side` has.
static void addImplications(std::vector<Expr> &facts, const State &side,
                            const State &other, const Expr &condition) {
  State obvious;
  obvious.assume(condition);
  for (const Expr &fact : side.facts)
    if (!llvm::is_contained(other.facts, fact) &&
        !llvm::is_contained(obvious.facts, fact))
      facts.push_back(Expr::binary(Op::Or, condition.negated(), fact));
}

State HostInterpreter::join(State one, State other, const Expr &condition) {
  // Each fact slows every later join.
  constexpr size_t mostFacts = 128;
  std::vector<std::tuple<Place, Value, Value>> choices;
  if (one.isReachable && other.isReachable)
    for (const Place &place : memory.changes(one, other))
      if (Value first = Memory::read(one, place),
          second = Memory::read(other, place);
          isChoice(first, second))
        choices.emplace_back(place, first, second);
  if (choices.empty() || one.facts.size() + other.facts.size() > 2 * mostFacts)
    return memory.join(std::move(one), std::move(other), condition);

  Expr selector = condition;
  if (!selector.isKnown()) {
    State scratch;
    Place place = memory.allocate("path");
    memory.forget(scratch, place);
    selector =
        Expr::binary(Op::NotEqual, Memory::read(scratch, place).integer(), 0);
  }
  std::vector<Expr> facts;
  addImplications(facts, one, other, selector);
  addImplications(facts, other, one, selector.negated());
  auto positionOf = [&](const Value &value) -> Expr {
    if (!isKernel(value))
      return value.integer() == 0 ? noKernel : unknownKernel;
    if (!value.function)
      return value.numerator;
    chosenKernels.insert(value.function);
    return llvm::find(chosenKernels, value.function) - chosenKernels.begin();
  };

  State joined = memory.join(std::move(one), std::move(other), condition);
  for (const auto &[place, first, second] : choices) {
    if (isKernel(first) || isKernel(second)) {
      Value choice = Value::of(nullptr);
      choice.numerator =
          Expr::select(selector, positionOf(first), positionOf(second));
      memory.write(joined, place, choice);
      continue;
    }
    // A variable keeps its name, which reads better in a report, and a fact
    // defines it.
    Expr either = Expr::select(selector, first.integer(), second.integer());
    Value kept = Memory::read(joined, place);
    if (kept.kind == Kind::Named)
      facts.push_back(Expr::binary(Op::Equal, kept.integer(), either));
    else if (kept.kind == Kind::Unknown)
      memory.write(joined, place, either);
  }
  for (const Expr &fact : facts)
    joined.assume(fact);
  return joined;
}

/// Whether a table of `type` can describe launches and nothing else: it holds
/// numbers, kernels and their names.
static bool describesLaunch(clang::QualType type) {
  if (const clang::RecordDecl *record = type->getAsRecordDecl())
    return llvm::all_of(record->fields(), [](const clang::FieldDecl *field) {
      return describesLaunch(field->getType());
    });
  return type->isIntegralOrEnumerationType() || type->isFunctionPointerType() ||
         type->isVoidPointerType() ||
         (type->isPointerType() && type->getPointeeType()->isCharType());
}

std::optional<Place>
HostInterpreter::chooseElement(const clang::ArraySubscriptExpr &element,
                               const Place &first, const Expr &position) {
  constexpr int64_t mostElements = 12;
  const clang::ConstantArrayType *table = context.getAsConstantArrayType(
      element.getBase()->IgnoreParenImpCasts()->getType());
  Kind kind = Memory::read(state, first).kind;
  if (!table || table->getZExtSize() > mostElements || position.constant() ||
      kind == Kind::Unknown || kind == Kind::Named || isOverBudget() ||
      !describesLaunch(element.getType()) || !index.isOnlyRead(element))
    return std::nullopt;
  Place result = memory.allocate("");
  memory.forget(state, result);
  std::function<void(int64_t)> chooseFrom = [&](int64_t next) {
    auto take = [&] { memory.copy(state, result, advance(first, next)); };
    if (next + 1 >= table->getSExtSize())
      return take();
    branch(state.simplify(Expr::binary(Op::Equal, position, next)), take,
           [&] { chooseFrom(next + 1); });
  };
  chooseFrom(0);
  return result;
}

void HostInterpreter::forEachKernel(const Value &value,
                                    const clang::Expr &pointer,
                                    KernelAction launch) {
  if (value.function)
    return launch(value.function);
  std::function<void(const Expr &)> choose = [&](const Expr &choice) {
    if (choice.is(Op::Select))
      return branch(
          state.simplify(choice.operands()[0]),
          [&] { choose(choice.operands()[1]); },
          [&] { choose(choice.operands()[2]); });
    int64_t position = choice.constant().value_or(unknownKernel);
    if (position != unknownKernel)
      return launch(position == noKernel ? nullptr : chosenKernels[position]);
    // Which of several kernels goes with this shape and these arguments is not
    // known, so a fault that needs both is not certain.
    KernelFlow::Kernels targets = index.kernelFlow().targetsOf(pointer);
    llvm::SaveAndRestore guess(isLaunchGuessed,
                               isLaunchGuessed || targets.size() > 1);
    if (targets.size() <= 1)
      return launch(targets.empty() ? nullptr : targets.front());
    State before = state;
    for (const FunctionDecl *kernel : targets) {
      steps += state.memory.size();
      state = before;
      launch(kernel);
    }
    state.lastLaunch = nullptr;
  };
  choose(value.kind == Kind::Function ? value.numerator : Expr());
}

void expandBlockChoice(Launch &launch, ArrayRef<Expr> facts) {
  // A definition names only earlier symbols, so the last one goes first.
  for (const Expr &fact : llvm::reverse(facts)) {
    if (!fact.is(Op::Equal) || !fact.operands()[0].is(Op::Symbol) ||
        !fact.operands()[1].is(Op::Select))
      continue;
    StringRef name = fact.operands()[0].name();
    if (launch.block[0].mentions([&](StringRef each) { return each == name; }))
      launch.transform([&](const Expr &value) {
        Expr expanded = value.substitute({{name.str(), fact.operands()[1]}});
        return expanded.isKnown() ? expanded : value;
      });
  }
}

} // namespace kopt::host
