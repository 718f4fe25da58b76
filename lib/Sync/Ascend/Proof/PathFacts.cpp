#include "Sync/Ascend/Proof/PathFacts.h"

namespace kopt::pipes {

using Kind = Term::Kind;

static Interval rangeOf(const Ranges &ranges, Term form) {
  for (auto [own, range] : ranges)
    if (own == form)
      return range;
  return form->range;
}

static void setRange(Ranges &ranges, Term form, Interval range) {
  auto *place = llvm::partition_point(
      ranges, [&](const auto &entry) { return entry.first->id < form->id; });
  if (place != ranges.end() && place->first == form)
    place = ranges.erase(place);
  if (!range.contains(form->range))
    ranges.insert(place, {form, range});
}

static bool covers(const Ranges &wide, const Ranges &narrow) {
  return llvm::all_of(wide, [&](const auto &entry) {
    return entry.second.contains(rangeOf(narrow, entry.first));
  });
}

static Ranges hull(const Ranges &a, const Ranges &b) {
  Ranges result;
  for (auto [form, range] : a) {
    Interval other = rangeOf(b, form);
    setRange(
        result, form,
        {std::min(range.low, other.low), std::max(range.high, other.high)});
  }
  return result;
}

/// How much precision merging the two would lose. At most 1 if they differ in
/// just one form, whose ranges touch; their hull is then exactly their union.
static unsigned distance(const Ranges &a, const Ranges &b) {
  unsigned total = 0;
  auto count = [&](Interval x, Interval y) {
    if (x.low != y.low || x.high != y.high)
      total += std::max(x.low, y.low) == INT64_MIN ||
                       std::max(x.low, y.low) - 1 <= std::min(x.high, y.high)
                   ? 1
                   : 2;
  };
  for (auto [form, range] : a)
    count(range, rangeOf(b, form));
  for (auto [form, range] : b)
    if (!llvm::is_contained(llvm::make_first_range(a), form))
      count(range, form->range);
  return total;
}

std::optional<Ranges> Paths::add(Ranges added) {
  constexpr size_t mostPaths = 6;
  if (llvm::any_of(all, [&](const Ranges &old) { return covers(old, added); }))
    return std::nullopt;
  while (true) {
    llvm::erase_if(all, [&](const Ranges &old) { return covers(added, old); });
    Ranges *nearest = nullptr;
    unsigned least = UINT_MAX;
    for (Ranges &old : all)
      if (unsigned own = distance(old, added); own < least)
        std::tie(nearest, least) = std::pair(&old, own);
    if (least > 1 && all.size() < mostPaths)
      return all.emplace_back(std::move(added));
    assert(nearest && "an empty list has room for any entry");
    added = hull(*nearest, added);
    all.erase(nearest);
  }
}

Term toTerm(const Ranges &ranges, TermPool &pool) {
  Terms bounds;
  for (auto [form, range] : ranges) {
    if (range.low != INT64_MIN)
      bounds.push_back(~less(form, range.low));
    if (range.high != INT64_MAX)
      bounds.push_back(lessEqual(form, range.high));
  }
  return allOf(pool, bounds);
}

namespace {

/// A sum as `constant + scale * form`. All multiples of a sum get the same
/// form, so that `i < n` and `2 * n > 2 * i + 4` bound the same entry.
struct Scaled {
  explicit Scaled(Term sum) {
    Linear parts(sum);
    constant = std::exchange(parts.constant, 0);
    if (!parts.parts.empty())
      scale = parts.parts[0].second < 0 ? -parts.content() : parts.content();
    for (auto &part : parts.parts)
      part.second /= scale;
    form = parts.build(*sum->pool);
  }

  /// The values of the form that put the sum in `wanted`.
  Interval solve(Interval wanted) const {
    Interval result;
    int64_t size = std::abs(scale);
    if (wanted.low != INT64_MIN)
      result.low = -floorQuotient(constant - wanted.low, size);
    if (wanted.high != INT64_MAX)
      result.high = floorQuotient(wanted.high - constant, size);
    if (scale > 0)
      return result;
    return {result.high == INT64_MAX ? INT64_MIN : -result.high,
            result.low == INT64_MIN ? INT64_MAX : -result.low};
  }

  Term form;
  int64_t constant = 0, scale = 1;
};

} // namespace

void setToZero(Ranges &ranges, Term term) {
  if (Scaled sum(term); !term.constant())
    setRange(ranges, sum.form, sum.solve({0, 0}));
}

void forget(Ranges &ranges, Term variable) {
  llvm::erase_if(ranges, [&](const auto &entry) {
    return mentions(entry.first, variable);
  });
}

void RangeDomain::narrow(Term term, Interval wanted, Ranges ranges,
                         SmallVector<Ranges, 2> &into) {
  prover.budget.spend(2);
  Scaled sum(term);
  Interval old = rangeOf(ranges, sum.form), own = sum.solve(wanted);
  own = {std::max(own.low, old.low), std::min(own.high, old.high)};
  if (own.low > own.high)
    return;
  setRange(ranges, sum.form, own);
  if (isThorough && !own.contains(old)) {
    Term all = toTerm(ranges, prover.pool);
    auto [entry, isNew] = isPossible.try_emplace(all);
    if (isNew)
      entry->second =
          prover.canHold(all, {}, /*isQuick=*/true) != Solver::Answer::No;
    if (!entry->second)
      return;
  }
  into.push_back(std::move(ranges));
}

void RangeDomain::assume(Term condition, bool wanted, const Ranges &ranges,
                         SmallVector<Ranges, 2> &into) {
  constexpr size_t mostCases = 32;
  if (condition.constant()) {
    if (condition.isFalse() != wanted)
      into.push_back(ranges);
  } else if (condition.is(Kind::Not)) {
    assume(condition->operands[0], !wanted, ranges, into);
  } else if (condition.is(Kind::And) || condition.is(Kind::Or)) {
    // As in short-circuit evaluation, an operand with the value `decides`
    // settles the whole. `open` has the cases in which none has yet.
    bool decides = condition.is(Kind::Or);
    SmallVector<Ranges, 2> open{ranges};
    for (Term operand : condition->operands) {
      SmallVector<Ranges, 2> next;
      for (const Ranges &each : open) {
        if (wanted == decides)
          assume(operand, decides, each, into);
        assume(operand, !decides, each, next);
      }
      // With too many cases, what this operand says is ignored.
      if (next.size() <= mostCases)
        open = std::move(next);
    }
    if (wanted != decides)
      llvm::append_range(into, open);
  } else if (condition.is(Kind::NonPositive)) {
    narrow(condition->operands[0],
           wanted ? Interval{INT64_MIN, 0} : Interval{1, INT64_MAX}, ranges,
           into);
  } else if (bool isTest = condition.is(Kind::Zero); isTest == wanted) {
    narrow(isTest ? condition->operands[0] : condition, {0, 0}, ranges, into);
  } else {
    Term sum = isTest ? condition->operands[0] : condition;
    narrow(sum, {INT64_MIN, -1}, ranges, into);
    narrow(sum, {1, INT64_MAX}, ranges, into);
  }
}

/// The outermost condition that chooses between values of `term`, or null.
static Term findCondition(Term term) {
  Term found;
  llvm::DenseSet<Term> seen;
  for (Terms work{term}; !found && !work.empty();) {
    Term part = work.pop_back_val();
    if (part.constant() || part.is(Kind::Apply) || !seen.insert(part).second)
      continue;
    if (part.isTruthValue())
      found = part;
    else if (part.is(Kind::Select))
      found = part->operands[0];
    else
      work.append(part->operands);
  }
  return found;
}

void RangeDomain::forEachCase(
    Term term, const Ranges &ranges,
    llvm::function_ref<void(Term, const Ranges &)> visit) {
  // Past this, the cases that are left keep their choices.
  constexpr unsigned mostSplits = 32;
  SmallVector<std::pair<Term, Ranges>, 1> cases{{term, ranges}};
  for (unsigned splits = 0; !cases.empty();) {
    auto [value, paths] = cases.pop_back_val();
    Term condition = findCondition(value);
    if (!condition || ++splits > mostSplits) {
      visit(value, paths);
      continue;
    }
    prover.budget.spend(50);
    for (bool holds : {false, true}) {
      SmallVector<Ranges, 2> parts;
      assume(condition, holds, paths, parts);
      for (Ranges &part : parts)
        cases.emplace_back(substitute(value, condition, term.number(holds)),
                           std::move(part));
    }
  }
}

void RangeDomain::forEachValue(
    Term term, Interval wanted, const Ranges &ranges,
    llvm::function_ref<void(int64_t, const Ranges &)> visit) {
  forEachCase(term, ranges, [&](Term own, const Ranges &paths) {
    if (own.constant())
      return visit(own->value, paths);
    auto under = [&](Term condition, int64_t value) {
      SmallVector<Ranges, 2> parts;
      assume(condition, /*wanted=*/true, paths, parts);
      for (const Ranges &part : parts)
        visit(value, part);
    };
    under(less(own, wanted.low), wanted.low - 1);
    for (int64_t value = wanted.low; value <= wanted.high; ++value)
      under(equal(own, value), value);
    under(~lessEqual(own, wanted.high), wanted.high + 1);
  });
}

void RangeDomain::addThresholds(Term term, ArrayRef<int64_t> lastValues) {
  constexpr int64_t near = 8;
  Scaled sum(term);
  std::set<int64_t> &own = thresholds[sum.form];
  for (int64_t last : lastValues) {
    Interval below = sum.solve({INT64_MIN, last});
    int64_t threshold = sum.scale > 0 ? below.high : below.low - 1;
    // Between two thresholds that are close, every value is kept apart, so that
    // a counter is known exactly until it has passed both.
    int64_t low = threshold, high = threshold;
    for (auto other = own.lower_bound(threshold - near);
         other != own.end() && *other <= threshold + near; ++other)
      std::tie(low, high) =
          std::pair(std::min(low, *other), std::max(high, *other));
    for (int64_t value = low; value <= high; ++value)
      own.insert(value);
  }
}

void RangeDomain::addThresholdsOf(Term condition) {
  forEachPart(condition, OnCounter, [&](Term part) {
    if (part.is(Kind::NonPositive) || part.is(Kind::Zero))
      addThresholds(part->operands[0], {part.is(Kind::Zero) ? -1 : 0, 0, 1});
  });
}

void RangeDomain::advance(Ranges &ranges, Term counter) {
  for (auto [form, range] : std::exchange(ranges, {})) {
    if (mentions(form, counter)) {
      int64_t step = Linear(form).coefficientOf(counter);
      auto known = thresholds.find(form);
      if (known == thresholds.end() || mentions(form - counter * step, counter))
        continue;
      const std::set<int64_t> &own = known->second;
      range = range + Interval{step, step};
      auto above = own.lower_bound(range.high),
           below = own.lower_bound(range.low);
      range = {below == own.begin() ? INT64_MIN : *std::prev(below) + 1,
               above == own.end() ? INT64_MAX : *above};
      range.low = std::max(range.low, form->range.low);
    }
    setRange(ranges, form, range);
  }
}

} // namespace kopt::pipes
