// Terms over the mathematical integers, in a normal form: equal terms are one
// object, so comparing them is comparing pointers. A truth value is 0 or 1.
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
  OnCounter = 4,
  /// A loop-carried value whose closed form is still being sought.
  OnProbe = 8,
  OnArgument = 16,
  OnExtent = 32,
  /// Values in memory, or the results of operations that are not modelled.
  OnData = 64,
  OnBase = 128,
  /// What differs within one launch.
  OnVariables = OnThread | OnBlock | OnCounter | OnProbe,
};

/// An unknown function. With no operands it is a variable.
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
    Select,
    NonPositive,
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
  bool isTruthValue() const;
  std::optional<int64_t> constant() const;
  bool isTrue() const { return constant() == 1; }
  bool isFalse() const { return constant() == 0; }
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
  Interval range;
  unsigned dependence = 0;
  unsigned trailingZeros = 0;
  unsigned depth = 0;

  // NOLINTNEXTLINE(readability-identifier-naming): FoldingSet's name.
  void Profile(llvm::FoldingSetNodeID &identity) const;
};

inline bool Term::is(Kind kind) const { return node->kind == kind; }
inline bool Term::isTruthValue() const {
  return node->kind >= Kind::NonPositive || isTrue() || isFalse();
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

  /// The one term of this shape, with no simplification but for a range of one
  /// value. The functions below are what keep the normal form.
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
/// Whether its form shows that it is.
bool isPowerOfTwoOrZero(Term term);
Term bitAnd(Term a, Term b);
Term bitOr(Term a, Term b);
Term bitXor(Term a, Term b);
Term select(Term condition, Term ifTrue, Term ifFalse);

Term lessEqual(Term a, Term b);
Term equal(Term a, Term b);
inline Term less(Term a, Term b) { return lessEqual(a + 1, b); }
inline Term lessEqual(Term a, int64_t b) { return lessEqual(a, a.number(b)); }
inline Term less(Term a, int64_t b) { return less(a, a.number(b)); }
inline Term equal(Term a, int64_t b) { return equal(a, a.number(b)); }
/// Logic, with any operand that is not zero as true. `!` tests for a null term.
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
  /// A term that has none of these cannot contain one that is replaced.
  unsigned dependence = 0;
};

Term substitute(Term term, Term from, Term to);

/// `term` with other operands.
Term rebuild(Term term, ArrayRef<Term> operands);

/// Visits each distinct part of `roots` that has any of `dependence`, or every
/// part if that is 0. Operands come before the terms that hold them.
void forEachPart(ArrayRef<Term> roots, unsigned dependence,
                 llvm::function_ref<void(Term)> visit);

/// The variables in `roots` that have any of `dependence`, ordered by id.
Terms variablesOf(ArrayRef<Term> roots, unsigned dependence = OnVariables);

bool mentions(Term term, Term part);

/// Finds a step by which certain variables can move, each by itself, without
/// changing a term.
class PeriodFinder {
public:
  /// Says what a part's period is, modulo a number (0 for exactly), or leaves
  /// it to the part's structure. A variable that moves has the modulus as its
  /// period.
  using Rule = std::function<std::optional<int64_t>(Term, int64_t modulus)>;
  explicit PeriodFinder(Rule rule) : rule(std::move(rule)) {}

  /// 0 if there is none, or none that is short.
  int64_t periodOf(Term term, int64_t modulus = 0);

private:
  int64_t compute(Term term, int64_t modulus);

  Rule rule;
  llvm::DenseMap<std::pair<Term, int64_t>, int64_t> known;
};

} // namespace kopt
