// Decides conditions with Z3's linear integer arithmetic.
//
// Indices are often not linear. Two threads of
//
//   if (x < width) out[y * width + x] = 0;
//
// collide if `y * width + x == y' * width + x'`, and Z3's non-linear arithmetic
// is slow and erratic on such questions. So a product of unknowns, a division
// by an unknown and a wide bit operation each become an uninterpreted function,
// and Relaxation.h adds the linear facts about them that proofs need. Division
// by a constant and narrow bit operations are encoded exactly.
//
// The real operations are one interpretation of those functions, so if Z3 finds
// no solution there is none. A solution that it does find may be spurious.
#include "kernel-opt/Symbolic/Solver.h"

#include "Symbolic/BitSolver.h"
#include "Symbolic/Relaxation.h"
#include "Symbolic/TermKinds.h"
#include "Symbolic/Watchdog.h"
#include "Symbolic/Z3Support.h"

namespace kopt {

using Kind = Term::Kind;

/// Z3's state, and the translation of the current question's terms.
struct Solver::Context {
  explicit Context(const Budget &budget) {
    Z3_config config = Z3_mk_config();
    z3 = Z3_mk_context(config);
    Z3_del_config(config);
    Z3_set_error_handler(z3, nullptr);
    integer = Z3_mk_int_sort(z3);
    solver = Z3_mk_simple_solver(z3);
    Z3_solver_inc_ref(z3, solver);
    watchdog.emplace(z3, budget);
  }
  ~Context() {
    watchdog.reset();
    dropModel();
    Z3_solver_dec_ref(z3, solver);
    Z3_del_context(z3);
  }

  void dropModel() {
    if (model)
      Z3_model_dec_ref(z3, std::exchange(model, nullptr));
  }

  Z3_ast number(int64_t value) const { return Z3_mk_int64(z3, value, integer); }
  Z3_ast sum(ArrayRef<Z3_ast> parts) const {
    return Z3_mk_add(z3, parts.size(), parts.data());
  }
  Z3_ast scaled(Z3_ast value, int64_t factor) const {
    std::array parts{number(factor), value};
    return factor == 1 ? value : Z3_mk_mul(z3, 2, parts.data());
  }
  void require(Z3_ast fact) const { Z3_solver_assert(z3, solver, fact); }
  Z3_ast fresh(Z3_sort sort) const { return Z3_mk_fresh_const(z3, "v", sort); }

  Z3_ast bounded(Z3_ast value, const Interval &range) const {
    if (range.low != INT64_MIN)
      require(Z3_mk_ge(z3, value, number(range.low)));
    if (range.high != INT64_MAX)
      require(Z3_mk_le(z3, value, number(range.high)));
    return value;
  }

  /// An uninterpreted function of the operands, within the term's range. Terms
  /// of one symbol, kind and arity share the function, so that equal operands
  /// give equal values.
  Z3_ast unknown(Term term) {
    SmallVector<Z3_ast> operands;
    for (Term operand : term->operands)
      operands.push_back(asInteger(operand));
    Z3_func_decl &function =
        functions[{term->symbol, term->kind, operands.size()}];
    if (!function) {
      SmallVector<Z3_sort> sorts(operands.size(), integer);
      function =
          Z3_mk_fresh_func_decl(z3, "f", sorts.size(), sorts.data(), integer);
    }
    Z3_ast value = Z3_mk_app(z3, function, operands.size(), operands.data());
    if (term.is(Kind::Apply) && term->trailingZeros > 0)
      value = scaled(value, int64_t(1) << term->trailingZeros);
    return bounded(value, term->range);
  }

  /// Fresh variables for the quotient and the remainder, tied to `term` by
  /// `term == divisor * quotient + remainder`.
  std::pair<Z3_ast, Z3_ast> divide(Term term, int64_t divisor) {
    assert(divisor > 0 && "other divisions are uninterpreted");
    if (auto known = divisions.find({term, divisor}); known != divisions.end())
      return known->second;
    Z3_ast quotient = fresh(integer),
           remainder = bounded(fresh(integer), {0, divisor - 1});
    if (term->range.isFinite())
      bounded(quotient, {floorQuotient(term->range.low, divisor),
                         floorQuotient(term->range.high, divisor)});
    require(Z3_mk_eq(z3, asInteger(term),
                     sum({scaled(quotient, divisor), remainder})));
    return divisions[{term, divisor}] = {quotient, remainder};
  }

  /// The number that has these bits, the lowest first.
  Z3_ast weigh(ArrayRef<Z3_ast> bits) const {
    SmallVector<Z3_ast> parts{number(0)};
    for (auto [index, bit] : llvm::enumerate(bits))
      parts.push_back(
          Z3_mk_ite(z3, bit, number(int64_t(1) << index), number(0)));
    return sum(parts);
  }

  SmallVector<Z3_ast> lowBits(Term term, unsigned width) {
    if (auto known = bitsOf.find({term, width}); known != bitsOf.end())
      return known->second;
    SmallVector<Z3_ast> bits;
    for (unsigned index = 0; index < width; ++index)
      bits.push_back(!term.constant()           ? fresh(Z3_mk_bool_sort(z3))
                     : term->value >> index & 1 ? Z3_mk_true(z3)
                                                : Z3_mk_false(z3));
    if (!term.constant())
      require(
          Z3_mk_eq(z3, divide(term, int64_t(1) << width).second, weigh(bits)));
    return bitsOf[{term, width}] = bits;
  }

  /// One operand has only `width` bits, so `a & b` needs only that many of
  /// each. Then `a | b` is `a + b - (a & b)`, and `a ^ b` is `a + b - 2 * (a &
  /// b)`.
  Z3_ast bitwise(Term term, unsigned width) {
    Term a = term->operands[0], b = term->operands[1];
    SmallVector<Z3_ast> both = lowBits(a, width);
    for (auto [bit, other] : llvm::zip(both, lowBits(b, width))) {
      std::array pair{bit, other};
      bit = Z3_mk_and(z3, 2, pair.data());
    }
    if (term.is(Kind::BitAnd))
      return weigh(both);
    return sum({asInteger(a), asInteger(b),
                scaled(weigh(both), term.is(Kind::BitOr) ? -1 : -2)});
  }

  Z3_ast translate(Term term) {
    ArrayRef<Term> operands = term->operands;
    SmallVector<Z3_ast> parts;
    switch (term->kind) {
    case Kind::Constant:
      return number(term->value);
    case Kind::Sum:
      parts.push_back(number(term->value));
      for (auto [part, factor] : llvm::zip(operands, term->coefficients))
        parts.push_back(scaled(asInteger(part), factor));
      return sum(parts);
    case Kind::Div:
    case Kind::Mod:
      if (operands[1].constant() > 0) {
        auto [quotient, remainder] = divide(operands[0], operands[1]->value);
        return term.is(Kind::Div) ? quotient : remainder;
      }
      return unknown(term);
    case Kind::BitAnd:
    case Kind::BitOr:
    case Kind::BitXor:
      if (std::optional<unsigned> width = narrowWidth(term))
        return bitwise(term, *width);
      return unknown(term);
    case Kind::Select: {
      Z3_ast condition = asTruth(operands[0]), ifTrue = asInteger(operands[1]);
      return Z3_mk_ite(z3, condition, ifTrue, asInteger(operands[2]));
    }
    case Kind::NonPositive:
      return Z3_mk_le(z3, asInteger(operands[0]), number(0));
    case Kind::Zero:
      return Z3_mk_eq(z3, asInteger(operands[0]), number(0));
    case Kind::Not:
      return Z3_mk_not(z3, asTruth(operands[0]));
    case Kind::And:
    case Kind::Or:
      for (Term operand : operands)
        parts.push_back(asTruth(operand));
      return (term.is(Kind::And) ? Z3_mk_and : Z3_mk_or)(z3, parts.size(),
                                                         parts.data());
    default:
      return unknown(term);
    }
  }

  Z3_ast translated(Term term) {
    if (Z3_ast known = values.lookup(term))
      return known;
    Z3_ast value = translate(term);
    return values[term] = value;
  }
  Z3_ast asTruth(Term term) {
    if (term.constant())
      return term.isFalse() ? Z3_mk_false(z3) : Z3_mk_true(z3);
    return translated(term);
  }
  Z3_ast asInteger(Term term) {
    Z3_ast value = translated(term);
    return isFormula(term) ? Z3_mk_ite(z3, value, number(1), number(0)) : value;
  }

  /// Forgets the last condition.
  void restart() {
    dropModel();
    if (std::exchange(hasScope, true))
      Z3_solver_pop(z3, solver, 1);
    Z3_solver_push(z3, solver);
    values.clear();
    functions.clear();
    divisions.clear();
    bitsOf.clear();
  }

  Z3_context z3;
  std::optional<Watchdog> watchdog;
  Z3_sort integer;
  Z3_solver solver;
  Z3_model model = nullptr;
  bool hasScope = false;
  llvm::DenseMap<Term, Z3_ast> values;
  llvm::DenseMap<std::tuple<const Symbol *, Kind, size_t>, Z3_func_decl>
      functions;
  llvm::DenseMap<std::pair<Term, int64_t>, std::pair<Z3_ast, Z3_ast>> divisions;
  llvm::DenseMap<std::pair<Term, unsigned>, SmallVector<Z3_ast>> bitsOf;
};

Solver::Solver(Budget &budget) : budget(budget) {}
Solver::~Solver() = default;

/// Whether an address has a narrow xor of two variables that differs between
/// threads. Bit-vectors decide those much faster, so they are tried first.
static bool hasSwizzle(ArrayRef<Term> differences) {
  bool isFound = false;
  forEachPart(differences, OnThread, [&](Term part) {
    isFound |= part.is(Kind::BitXor) && narrowWidth(part) &&
               !part->operands[0].constant() && !part->operands[1].constant();
  });
  return isFound;
}

Solver::Answer Solver::canHold(Term condition, ArrayRef<Term> differences,
                               bool isQuick) {
  if (condition.isFalse() || refuted.contains(condition))
    return Answer::No;
  // Z3 does not test its limits while it reads a condition in, so a huge one
  // must be refused here.
  constexpr int64_t mostParts = 20'000;
  int64_t parts = 0;
  if (!budget.isSpent())
    forEachPart(condition, /*dependence=*/0, [&](Term) { ++parts; });
  budget.spend(parts);
  if (budget.isSpent() || parts > mostParts)
    return Answer::GaveUp;
  auto isRefuted = [&] {
    if (!context)
      context = std::make_unique<Context>(budget);
    return isRefutedOnBits(context->z3, condition, budget) &&
           refuted.insert(condition).second;
  };
  bool isSwizzled = hasSwizzle(differences);
  if (isSwizzled && isRefuted())
    return Answer::No;
  // Most proofs need only that a power of two is positive, so its values are
  // enumerated only if that fails.
  Term coarse = relax(condition, differences, /*splitsPowers=*/false);
  bool hasPower = false;
  forEachPart(coarse, /*dependence=*/0,
              [&](Term part) { hasPower |= part.is(Kind::Pow2); });
  Answer answer = check(coarse);
  if (answer != Answer::No && hasPower && !isQuick)
    answer = check(relax(condition, differences, /*splitsPowers=*/true));
  if (answer == Answer::GaveUp && !isSwizzled && isRefuted())
    return Answer::No;
  if (answer == Answer::No)
    refuted.insert(condition);
  return answer;
}

/// Whether `condition` has a large factor that is no power of two, as a hash or
/// a step of gigabytes has.
static bool hasAwkwardFactor(Term condition) {
  constexpr uint64_t largestPlain = 1 << 24;
  bool isFound = false;
  forEachPart(condition, /*dependence=*/0, [&](Term part) {
    isFound |= llvm::any_of(part->coefficients, [&](int64_t factor) {
      uint64_t size = llvm::AbsoluteValue(factor);
      return size > largestPlain && !llvm::isPowerOf2_64(size);
    });
  });
  return isFound;
}

Solver::Answer Solver::check(Term relaxed) {
  constexpr unsigned mostWork = 500'000;
  // Z3's number for its older, simplex-based solver of arithmetic.
  constexpr unsigned simplexSolver = 2;
  // The budget's steps for a unit of Z3's work, a term and a question.
  constexpr int64_t workCost = 8, termCost = 100, questionCost = 2000;
  if (budget.isSpent())
    return Answer::GaveUp;
  if (relaxed.isFalse())
    return Answer::No;
  if (!context)
    context = std::make_unique<Context>(budget);
  context->restart();
  context->require(context->asTruth(relaxed));
  // Each cut multiplies the digits of such factors, which Z3's count of its
  // work does not show. One question could take minutes and gigabytes.
  constexpr int64_t awkwardCost = 50;
  int64_t scale = hasAwkwardFactor(relaxed) ? awkwardCost : 1;
  int64_t work =
      std::min<int64_t>(budget.stepsLeft() / workCost, mostWork) / scale;
  setParameters(context->z3, context->solver,
                {{"rlimit", std::max<int64_t>(work, 1)},
                 {"arith.solver", simplexSolver},
                 {"relevancy", 0}});
  unsigned before = workOf(context->z3, context->solver);
  Z3_lbool outcome = Z3_solver_check(context->z3, context->solver);
  budget.spend(questionCost + termCost * context->values.size() +
               workCost * (workOf(context->z3, context->solver) - before));
  if (outcome == Z3_L_FALSE)
    return Answer::No;
  if (outcome == Z3_L_TRUE)
    context->model = Z3_solver_get_model(context->z3, context->solver);
  if (!context->model)
    return Answer::GaveUp;
  Z3_model_inc_ref(context->z3, context->model);
  return Answer::Maybe;
}

int64_t Solver::valueOf(Term term) {
  if (term.constant())
    return term->value;
  assert(context && "values are read only after the answer `Maybe`");
  // A variable that the condition does not mention takes the value of its range
  // that is nearest to 0.
  int64_t value = std::clamp<int64_t>(0, term->range.low, term->range.high);
  if (context->values.contains(term)) {
    Z3_ast result = nullptr;
    if (Z3_model_eval(context->z3, context->model, context->asInteger(term),
                      /*model_completion=*/true, &result))
      Z3_get_numeral_int64(context->z3, result, &value);
    return value;
  }
  if (term.is(Kind::Apply))
    return value;
  Terms operands;
  for (Term operand : term->operands)
    operands.push_back(term.number(valueOf(operand)));
  return rebuild(term, operands).constant().value_or(value);
}

} // namespace kopt
