#include "Frontend/Host/HostPointers.h"

#include "llvm/Support/CheckedArithmetic.h"

namespace kopt::host {

using Op = Expr::Op;

std::string Target::str() const {
  return offsetBytes == 0 ? buffer : buffer + "+" + offsetBytes.str();
}

const Target *soleTarget(const Address &address) {
  return address.size() == 1 && address[0].condition == 1 ? address.data()
                                                          : nullptr;
}

Address moved(Address address, const Expr &bytes) {
  for (Target &target : address)
    if (!target.buffer.empty())
      target.offsetBytes = Expr::binary(Op::Add, target.offsetBytes, bytes);
  return address;
}

Address either(const Expr &condition, const Address &one,
               const Address &other) {
  constexpr size_t mostTargets = 16;
  if (one == other)
    return one;
  Address all;
  for (bool holds : {true, false})
    for (Target target : holds ? one : other) {
      target.condition = Expr::binary(
          Op::And, holds ? condition : condition.negated(), target.condition);
      if (target.condition != 0)
        all.push_back(std::move(target));
    }
  if (all.size() <= mostTargets)
    return all;
  Address byBuffer;
  for (const Target &target : all) {
    auto same = llvm::find_if(byBuffer, [&](const Target &old) {
      return old.buffer == target.buffer;
    });
    Target &merged =
        same == byBuffer.end() ? byBuffer.emplace_back(target) : *same;
    merged.condition = {};
    if (merged.offsetBytes != target.offsetBytes)
      merged.offsetBytes = {};
    if (merged.bytes != target.bytes)
      merged.bytes = {};
  }
  return byBuffer.size() <= mostTargets ? byBuffer : Address();
}

/// Multiples of expressions that are not sums. The constant is a multiple of 1.
using Summands = SmallVector<std::pair<Expr, int64_t>>;

/// Returns false if a factor overflows.
static bool addSummands(Summands &sum, const Expr &value, int64_t factor) {
  ArrayRef<Expr> parts = value.operands();
  auto addScaled = [&](const Expr &part, int64_t scale) {
    std::optional<int64_t> product = llvm::checkedMul(factor, scale);
    return product && addSummands(sum, part, *product);
  };
  if (value.is(Op::Add) || value.is(Op::Subtract))
    return addScaled(parts[0], 1) &&
           addScaled(parts[1], value.is(Op::Add) ? 1 : -1);
  if (std::optional<int64_t> number = value.constant(); number && number != 1)
    return addScaled(1, *number);
  for (unsigned side : {0U, 1U})
    if (std::optional<int64_t> scale =
            value.is(Op::Multiply) ? parts[side].constant() : std::nullopt)
      return addScaled(parts[1 - side], *scale);
  auto same =
      llvm::find_if(sum, [&](const auto &old) { return old.first == value; });
  if (same == sum.end()) {
    sum.emplace_back(value, factor);
    return true;
  }
  return !llvm::AddOverflow(same->second, factor, same->second);
}

Expr difference(const Expr &a, const Expr &b) {
  Summands sum;
  if (!a.isKnown() || !b.isKnown() || !addSummands(sum, a, 1) ||
      !addSummands(sum, b, -1))
    return {};
  Expr result = 0;
  for (const auto &[part, factor] : sum)
    result =
        Expr::binary(Op::Add, result, Expr::binary(Op::Multiply, part, factor));
  return result;
}

Expr areEqual(const Address &a, const Address &b,
              llvm::function_ref<Expr()> unknown) {
  Expr result = 0;
  bool isOpen = false, sharesBuffer = false;
  for (const Target &x : a)
    for (const Target &y : b) {
      if (x.buffer != y.buffer) {
        // An allocation can fail, so a test against null stays open too.
        isOpen |= !x.isAllocation || !y.isAllocation;
        continue;
      }
      sharesBuffer = true;
      result = Expr::binary(
          Op::Or, result,
          Expr::binary(Op::And, Expr::binary(Op::And, x.condition, y.condition),
                       Expr::binary(Op::Equal,
                                    difference(x.offsetBytes, y.offsetBytes),
                                    0)));
    }
  if (!isOpen)
    return result;
  return sharesBuffer ? Expr::binary(Op::Or, result,
                                     Expr::binary(Op::NotEqual, unknown(), 0))
                      : Expr();
}

/// Adds the conjuncts of `condition` to `facts`. Returns false if they cannot
/// hold, as `i + 1 == 0` cannot beside `i == 0`.
static bool addIfPossible(std::vector<Expr> &facts, const Expr &condition) {
  if (condition.is(Op::And))
    return llvm::all_of(condition.operands(), [&](const Expr &part) {
      return addIfPossible(facts, part);
    });
  if (!condition.isKnown() || condition.constant())
    return condition != 0;
  if (decide(condition, facts) == false)
    return false;
  auto gapOf = [](const Expr &equation) {
    return difference(equation.operands()[0], equation.operands()[1]);
  };
  if (condition.is(Op::Equal) && llvm::any_of(facts, [&](const Expr &fact) {
        return fact.is(Op::Equal) && difference(gapOf(fact), gapOf(condition))
                                             .constant()
                                             .value_or(0) != 0;
      }))
    return false;
  facts.push_back(condition);
  return true;
}

std::optional<std::vector<std::vector<Target>>>
combinations(ArrayRef<Address> addresses, ArrayRef<Expr> facts, size_t most) {
  struct Partial {
    std::vector<Target> targets;
    std::vector<Expr> facts;
  };
  std::vector<Partial> partials{{{}, facts.vec()}};
  for (const Address &address : addresses) {
    std::vector<Partial> longer;
    for (Partial &partial : partials)
      for (const Target &target : address) {
        Partial next =
            address.size() == 1 ? std::exchange(partial, {}) : partial;
        next.targets.push_back(target);
        if (addIfPossible(next.facts, target.condition))
          longer.push_back(std::move(next));
      }
    if (longer.size() > most)
      return std::nullopt;
    partials = std::move(longer);
  }
  std::vector<std::vector<Target>> result;
  result.reserve(partials.size());
  for (Partial &partial : partials)
    result.push_back(std::move(partial.targets));
  return result;
}

} // namespace kopt::host
