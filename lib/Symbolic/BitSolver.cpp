#include "Symbolic/BitSolver.h"

#include "Symbolic/TermKinds.h"
#include "Symbolic/Z3Support.h"

namespace kopt {

using Kind = Term::Kind;

/// Whether the term's values have few enough bits to be translated exactly.
static bool isNarrow(Term term) {
  constexpr unsigned mostBits = 24;
  return Interval::ofSigned(mostBits).contains(term->range);
}

namespace {

class BitTranslator {
public:
  BitTranslator(Z3_context z3, Z3_solver solver, Term condition)
      : z3(z3), solver(solver) {
    forEachPart(condition, /*dependence=*/0, [&](Term part) {
      if (isNarrow(part))
        width =
            std::max<unsigned>(width, llvm::bit_width<uint64_t>(std::max(
                                          -part->range.low, part->range.high)) +
                                          1);
    });
    sort = Z3_mk_bv_sort(z3, width);
  }

  Z3_ast truthOf(Term term) {
    if (term.constant())
      return term.isFalse() ? Z3_mk_false(z3) : Z3_mk_true(z3);
    return translated(term);
  }
  size_t size() const { return done.size(); }

private:
  Z3_ast number(int64_t value) const { return Z3_mk_int64(z3, value, sort); }

  Z3_ast valueOf(Term term) {
    Z3_ast own = translated(term);
    return isFormula(term) ? Z3_mk_ite(z3, own, number(1), number(0)) : own;
  }

  Z3_ast translated(Term term) {
    if (Z3_ast known = done.lookup(term))
      return known;
    Z3_ast own =
        llvm::all_of(term->operands, isNarrow) ? compute(term) : nullptr;
    if (!own && isFormula(term)) {
      own = Z3_mk_fresh_const(z3, "b", Z3_mk_bool_sort(z3));
    } else if (!own) {
      own = Z3_mk_fresh_const(z3, "v", sort);
      Z3_solver_assert(z3, solver,
                       Z3_mk_bvsge(z3, own, number(term->range.low)));
      Z3_solver_assert(z3, solver,
                       Z3_mk_bvsle(z3, own, number(term->range.high)));
    }
    return done[term] = own;
  }

  /// The exact translation, or null if the term is to be a fresh variable. A
  /// partial sum or product may overflow the width. That is harmless, because
  /// the arithmetic is modular and the final value fits.
  Z3_ast compute(Term term) {
    ArrayRef<Term> in = term->operands;
    SmallVector<Z3_ast> parts;
    Z3_ast total = number(term.is(Kind::Product) ? 1 : term->value);
    switch (term->kind) {
    case Kind::Constant:
      return total;
    case Kind::Sum:
      for (auto [part, factor] : llvm::zip(in, term->coefficients))
        total = Z3_mk_bvadd(z3, total,
                            Z3_mk_bvmul(z3, number(factor), valueOf(part)));
      return total;
    case Kind::Product:
      for (Term factor : in)
        total = Z3_mk_bvmul(z3, total, valueOf(factor));
      return total;
    case Kind::Div:
    case Kind::Mod:
      if (in[0]->range.low < 0 || in[1]->range.low < 1)
        return nullptr;
      return (term.is(Kind::Div) ? Z3_mk_bvudiv : Z3_mk_bvurem)(
          z3, valueOf(in[0]), valueOf(in[1]));
    case Kind::BitAnd:
      return Z3_mk_bvand(z3, valueOf(in[0]), valueOf(in[1]));
    case Kind::BitOr:
      return Z3_mk_bvor(z3, valueOf(in[0]), valueOf(in[1]));
    case Kind::BitXor:
      return Z3_mk_bvxor(z3, valueOf(in[0]), valueOf(in[1]));
    case Kind::Pow2:
      return in[0]->range.low < 0 ? nullptr
                                  : Z3_mk_bvshl(z3, number(1), valueOf(in[0]));
    case Kind::Select:
      return Z3_mk_ite(z3, truthOf(in[0]), valueOf(in[1]), valueOf(in[2]));
    case Kind::NonPositive:
      return Z3_mk_bvsle(z3, valueOf(in[0]), number(0));
    case Kind::Zero:
      return Z3_mk_eq(z3, valueOf(in[0]), number(0));
    case Kind::Not:
      return Z3_mk_not(z3, truthOf(in[0]));
    case Kind::And:
    case Kind::Or:
      for (Term operand : in)
        parts.push_back(truthOf(operand));
      return (term.is(Kind::And) ? Z3_mk_and : Z3_mk_or)(z3, parts.size(),
                                                         parts.data());
    default:
      return nullptr;
    }
  }

  Z3_context z3;
  Z3_solver solver;
  unsigned width = 2;
  Z3_sort sort;
  llvm::DenseMap<Term, Z3_ast> done;
};

} // namespace

bool isRefutedOnBits(Z3_context z3, Term condition, Budget &budget) {
  constexpr int64_t mostWork = 2'000'000;
  // The budget's steps for a unit of Z3's work, a term and a question. A unit
  // takes much less time here than in linear arithmetic.
  constexpr int64_t workCost = 2, termCost = 200, questionCost = 30000;
  if (budget.isSpent())
    return false;
  Z3_solver solver =
      Z3_mk_solver_for_logic(z3, Z3_mk_string_symbol(z3, "QF_BV"));
  Z3_solver_inc_ref(z3, solver);
  BitTranslator translator(z3, solver, condition);
  Z3_solver_assert(z3, solver, translator.truthOf(condition));
  setParameters(z3, solver,
                {{"rlimit", std::clamp<int64_t>(budget.stepsLeft() / workCost,
                                                1, mostWork)}});
  unsigned before = workOf(z3, solver);
  bool isRefuted = Z3_solver_check(z3, solver) == Z3_L_FALSE;
  budget.spend(questionCost + termCost * translator.size() +
               workCost * int64_t(workOf(z3, solver) - before));
  Z3_solver_dec_ref(z3, solver);
  return isRefuted;
}

} // namespace kopt
