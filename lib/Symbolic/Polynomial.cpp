// A polynomial is a sorted map from monomials to coefficients other than 0.
#include "kernel-opt/Symbolic/Polynomial.h"

namespace kopt {

Polynomial::Polynomial(int64_t constant) { add({}, constant); }

Polynomial Polynomial::variable(Variable variable) {
  Polynomial result;
  result.add({variable}, 1);
  return result;
}

void Polynomial::add(const Monomial &monomial, uint64_t coefficient) {
  int64_t &sum = terms[monomial];
  sum = static_cast<int64_t>(sum + coefficient);
  if (sum == 0)
    terms.erase(monomial);
}

Polynomial Polynomial::operator+(const Polynomial &other) const {
  Polynomial result = *this;
  for (const auto &[monomial, coefficient] : other.terms)
    result.add(monomial, coefficient);
  return result;
}

Polynomial Polynomial::operator*(const Polynomial &other) const {
  Polynomial result;
  for (const auto &[mine, a] : terms) {
    for (const auto &[theirs, b] : other.terms) {
      Monomial product;
      std::merge(mine.begin(), mine.end(), theirs.begin(), theirs.end(),
                 std::back_inserter(product));
      result.add(product, static_cast<uint64_t>(a) * b);
    }
  }
  return result;
}

std::optional<int64_t> Polynomial::constant() const {
  if (terms.empty())
    return 0;
  return terms.size() == 1 && terms.begin()->first.empty()
             ? std::optional(terms.begin()->second)
             : std::nullopt;
}

Polynomial Polynomial::coefficientOf(Variable variable) const {
  Polynomial result;
  for (const auto &[monomial, coefficient] : terms) {
    Monomial rest = monomial;
    if (auto found = llvm::find(rest, variable); found != rest.end()) {
      rest.erase(found);
      result.add(rest, coefficient);
    }
  }
  return result;
}

bool Polynomial::mentions(llvm::function_ref<bool(Variable)> test) const {
  return llvm::any_of(
      terms, [&](const auto &term) { return llvm::any_of(term.first, test); });
}

std::optional<int64_t> Polynomial::multipleOf(const Polynomial &divisor) const {
  if (terms.empty() || divisor.terms.empty() ||
      terms.begin()->second == INT64_MIN)
    return std::nullopt;
  int64_t factor = terms.begin()->second / divisor.terms.begin()->second;
  return *this == divisor * factor ? std::optional(factor) : std::nullopt;
}

size_t Polynomial::size() const {
  size_t size = 0;
  for (const auto &[monomial, coefficient] : terms)
    size += 1 + monomial.size();
  return size;
}

} // namespace kopt
