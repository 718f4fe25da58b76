// The verifier's symbolic values: addresses, guards and loop bounds, as terms
// in thread ids, arguments and loop counters. The offset of `tile[63 - t]` is
// the term `252 - 4 * t`.
//
// A term is a mathematical integer, and a truth value is 0 or 1. Terms are
// simplified as they are built and are uniqued in a pool, so `==` compares
// pointers. If it is true the values are equal; if it is false they still may
// be.
#pragma once

#include "kernel-opt/Support/Basics.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/FoldingSet.h"

#include <deque>
#include <functional>

namespace kopt {

/// A closed range. INT64_MIN and INT64_MAX stand for no bound.
struct Interval {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;

  /// The values of a signed integer of this width. One bit gives 0 and 1.
  static Interval ofSigned(unsigned bits);
  bool isFinite() const { return low != INT64_MIN && high != INT64_MAX; }
  bool contains(const Interval &other) const {
    return low <= other.low && other.high <= high;
  }
  Interval operator+(const Interval &other) const;
  Interval operator*(const Interval &other) const;
};

/// What a term's value may vary with, as a bit set.
enum Dependence : unsigned {
  OnThread = 1,
  OnBlock = 2,
  /// The number of a loop's iteration.
  OnCounter = 4,
  /// A placeholder for a loop's phi node, while its closed form is being
  /// sought.
  OnProbe = 8,
  /// A kernel argument or a variable of the host.
  OnArgument = 16,
  /// The size of the block or of the grid.
  OnExtent = 32,
  /// Values in memory, or the results of operations that are not modelled.
  OnData = 64,
  /// The address at which a memory object starts.
  OnBase = 128,
  /// What differs within one launch.
  OnVariables = OnThread | OnBlock | OnCounter | OnProbe,
};

/// An uninterpreted function: all that is known is that equal operands give
/// equal values. With no operands it is a variable.
struct Symbol {
  std::string name;
  Interval range;
  unsigned dependence = 0;
  /// Its values are multiples of 2 to this power.
  unsigned trailingZeros = 0;
};

class TermPool;
struct TermNode;

class Term {
public:
  enum class Kind : uint8_t {
    Constant,
    /// A variable, or a Symbol applied to operands.
    Apply,
    /// A constant plus multiples of terms that are not sums.
    Sum,
    Product,
    /// Rounding down. Unspecified unless the divisor is positive.
    Div,
    Mod,
    BitAnd,
    BitOr,
    BitXor,
    /// The exponent is clamped to the range from 0 to `largestExponent`.
    Pow2,
    /// `operands[0] ? operands[1] : operands[2]`
    Select,
    /// `operands[0] <= 0`
    NonPositive,
    /// `operands[0] == 0`
    Zero,
    Not,
    And,
    Or,
  };
  static constexpr int64_t largestExponent = 62;

  Term(const TermNode *node = nullptr) : node(node) {}
  explicit operator bool() const { return node != nullptr; }
  const TermNode *operator->() const { return node; }
  const TermNode *get() const { return node; }
  bool operator==(const Term &) const = default;

  bool is(Kind kind) const;
  /// Whether it is a comparison, a logical operation, or the constant 0 or 1.
  bool isTruthValue() const;
  std::optional<int64_t> constant() const;
  bool isTrue() const { return constant() == 1; }
  bool isFalse() const { return constant() == 0; }
  /// Whether it contains a symbol with any of these Dependence bits.
  bool dependsOn(unsigned dependence) const;
  /// A constant of the same pool.
  Term number(int64_t value) const;
  /// For debugging, and for the names of arguments in messages.
  std::string str() const;

private:
  const TermNode *node;
};

} // namespace kopt

template <>
struct llvm::DenseMapInfo<kopt::Term> {
  using Base = DenseMapInfo<const void *>;
  static kopt::Term getEmptyKey() {
    return static_cast<const kopt::TermNode *>(Base::getEmptyKey());
  }
  static kopt::Term getTombstoneKey() {
    return static_cast<const kopt::TermNode *>(Base::getTombstoneKey());
  }
  static unsigned getHashValue(kopt::Term term) {
    return Base::getHashValue(term.get());
  }
  static bool isEqual(kopt::Term a, kopt::Term b) { return a == b; }
};

namespace kopt {

using Terms = SmallVector<Term, 4>;

struct TermNode : llvm::FoldingSetNode {
  Term::Kind kind = Term::Kind::Constant;
  /// A constant's value, or a sum's constant part.
  int64_t value = 0;
  const Symbol *symbol = nullptr;
  SmallVector<Term, 2> operands;
  /// Of a sum, one for each operand.
  SmallVector<int64_t, 2> coefficients;

  TermPool *pool = nullptr;
  /// In order of creation, so that results do not depend on addresses.
  unsigned id = 0;
  /// Every value lies in `range`, and has at least `trailingZeros` zero bits.
  Interval range;
  unsigned dependence = 0;
  unsigned trailingZeros = 0;
  unsigned depth = 0;

  // NOLINTNEXTLINE(readability-identifier-naming): FoldingSet's name.
  void Profile(llvm::FoldingSetNodeID &identity) const;
};

inline bool Term::is(Kind kind) const { return node->kind == kind; }
inline bool Term::isTruthValue() const {
  return is(Kind::NonPositive) || is(Kind::Zero) || is(Kind::Not) ||
         is(Kind::And) || is(Kind::Or) || isTrue() || isFalse();
}
inline std::optional<int64_t> Term::constant() const {
  return is(Kind::Constant) ? std::optional(node->value) : std::nullopt;
}
inline bool Term::dependsOn(unsigned dependence) const {
  return node->dependence & dependence;
}

/// Owns terms and symbols.
class TermPool {
public:
  Term number(int64_t value);
  const Symbol *declare(Symbol symbol);
  Term apply(const Symbol *symbol, ArrayRef<Term> operands = {});
  Term variable(Symbol symbol) { return apply(declare(std::move(symbol))); }
  size_t size() const { return nodes.size(); }

  /// The unique term of exactly this shape, or a constant if its range has one
  /// value. It does not simplify; use the operators and functions below for
  /// that.
  Term intern(Term::Kind kind, ArrayRef<Term> operands, int64_t value = 0,
              ArrayRef<int64_t> coefficients = {},
              const Symbol *symbol = nullptr);

private:
  std::deque<Symbol> symbols;
  std::deque<TermNode> nodes;
  llvm::FoldingSet<TermNode> index;
};

/// A term as a constant plus multiples of other terms, ordered by id.
struct Linear {
  Linear() = default;
  explicit Linear(Term term) { add(term, 1); }
  void add(Term term, int64_t factor);
  int64_t coefficientOf(Term part) const;
  /// The greatest common divisor of the coefficients; 0 if there are none.
  int64_t content() const;
  /// The parts that satisfy `test`, without the constant.
  Linear filter(llvm::function_ref<bool(Term, int64_t)> test) const;
  Term build(TermPool &pool) const;

  int64_t constant = 0;
  SmallVector<std::pair<Term, int64_t>, 6> parts;
};

Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
inline Term operator+(Term a, int64_t b) { return a + a.number(b); }
inline Term operator-(Term a, int64_t b) { return a - a.number(b); }
inline Term operator*(Term a, int64_t b) { return a * a.number(b); }
Term floorDiv(Term a, Term b);
Term floorMod(Term a, Term b);
inline Term floorDiv(Term a, int64_t b) { return floorDiv(a, a.number(b)); }
inline Term floorMod(Term a, int64_t b) { return floorMod(a, a.number(b)); }
/// As in C: rounding towards zero.
Term truncatedDiv(Term a, Term b);
Term truncatedRem(Term a, Term b);
Term pow2(Term exponent);
/// True only if it is one; false may also mean that its form does not show it.
bool isPowerOfTwoOrZero(Term term);
Term bitAnd(Term a, Term b);
Term bitOr(Term a, Term b);
Term bitXor(Term a, Term b);
Term select(Term condition, Term ifTrue, Term ifFalse);

Term lessEqual(Term a, Term b);
Term equal(Term a, Term b);
Term less(Term a, Term b);
inline Term lessEqual(Term a, int64_t b) { return lessEqual(a, a.number(b)); }
inline Term less(Term a, int64_t b) { return less(a, a.number(b)); }
inline Term equal(Term a, int64_t b) { return equal(a, a.number(b)); }
/// Logical not, and, or; an operand that is not 0 is true. These are not the
/// bit operations. `!` is taken: it tests for a null term.
Term operator~(Term a);
Term operator&(Term a, Term b);
Term operator|(Term a, Term b);
Term allOf(TermPool &pool, ArrayRef<Term> conditions);
Term anyOf(TermPool &pool, ArrayRef<Term> conditions);
inline Term implies(Term a, Term b) { return ~a | b; }
inline Term within(Term a, int64_t low, int64_t high) {
  return ~less(a, low) & lessEqual(a, high);
}

/// The conditions whose conjunction `condition` is, ordered by id.
Terms conjunctsOf(Term condition);
/// Whether every conjunct of `weaker` is one of `stronger`.
bool plainlyImplies(Term stronger, Term weaker);

/// Division that rounds down. `b` must be positive.
int64_t floorQuotient(int64_t a, int64_t b);
inline int64_t floorRemainder(int64_t a, int64_t b) {
  return a % b + (a % b < 0 ? b : 0);
}

/// Replaces terms by others, and simplifies what contains them.
class Substitution {
public:
  void set(Term from, Term to);
  Term operator()(Term term);

private:
  llvm::DenseMap<Term, Term> given, done;
  /// The Dependence bits of the replaced terms. A term with none of these
  /// cannot contain one of them, and is not walked.
  unsigned dependence = 0;
};

Term substitute(Term term, Term from, Term to);

/// The same operation as `term` on other operands, simplified.
Term rebuild(Term term, ArrayRef<Term> operands);

/// Visits each distinct part of `roots` that has any of `dependence`, or every
/// part if that is 0. Operands come before the terms that hold them.
void forEachPart(ArrayRef<Term> roots, unsigned dependence,
                 llvm::function_ref<void(Term)> visit);

/// The variables in `roots` that have any of `dependence`, ordered by id.
Terms variablesOf(ArrayRef<Term> roots, unsigned dependence = OnVariables);

bool mentions(Term term, Term part);

/// Finds a number that can be added to any one of certain variables without
/// changing a term's value. `k / 3 % 2` has the period 6 in `k`.
class PeriodFinder {
public:
  /// Asked first about each part, whose value matters only modulo `modulus`, or
  /// exactly if that is 0. It returns `modulus` for a variable that varies, and
  /// nothing to have the period worked out from the part's operands.
  using Rule = std::function<std::optional<int64_t>(Term, int64_t modulus)>;
  explicit PeriodFinder(Rule rule) : rule(std::move(rule)) {}

  /// A period of `term`, not always the shortest. 0 if none up to 64 is found.
  int64_t periodOf(Term term, int64_t modulus = 0);

private:
  int64_t compute(Term term, int64_t modulus);

  Rule rule;
  llvm::DenseMap<std::pair<Term, int64_t>, int64_t> known;
};

} // namespace kopt
