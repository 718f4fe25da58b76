#include "Model/Lift/Choices.h"

#include "Model/Lift/Recurrences.h"
#include "llvm/ADT/SetVector.h"

namespace kopt::lift {

using Kind = Term::Kind;

/// Replaces each value that the choices in the sum `root` can give it.
/// `replace` is asked first, and returns null to have a term split further. The
/// result is null if that is impossible, or if there are too many values.
static Term replaceAlternatives(Term root,
                                llvm::function_ref<Term(Term)> replace) {
  constexpr size_t mostSplits = 256;
  llvm::DenseMap<Term, Term> done;
  auto visit = [&](auto &self, Term term) -> Term {
    if (Term known = done.lookup(term))
      return known;
    if (Term replaced = replace(term))
      return replaced;
    Linear choices = Linear(term).filter(
        [](Term part, int64_t) { return part.is(Kind::Select); });
    if (choices.parts.empty() || done.size() >= mostSplits)
      return {};
    // A choice that the loop makes is newer than any in the values it picks.
    auto [choice, factor] = choices.parts.back();
    std::array<Term, 2> sides;
    for (auto [side, value] : llvm::zip(sides, drop_begin(choice->operands)))
      if (side = self(self, term + (value - choice) * factor); !side)
        return {};
    return done[term] = select(choice->operands[0], sides[0], sides[1]);
  };
  return visit(visit, root);
}

/// The one summand of `sum`, with its factor, unless that is a choice or an
/// address.
static std::optional<std::pair<Term, int64_t>>
asPlainOffset(const Linear &sum) {
  if (sum.parts.size() != 1 || sum.constant != 0 ||
      sum.parts[0].first.is(Kind::Select) ||
      sum.parts[0].first.dependsOn(OnBase))
    return std::nullopt;
  return sum.parts[0];
}

/// A placeholder for a phi may stand for an address, and so may what is
/// computed from one.
static bool mayBeAddress(Term part) {
  return part.dependsOn(OnProbe) &&
         !Interval::ofSigned(32).contains(part->range);
}

std::optional<Choice> Choice::find(const Recurrence &recurrence,
                                   ArrayRef<Recurrence> all, Term counter,
                                   ArrayRef<Term> variables) {
  constexpr size_t mostValues = 8;
  TermPool &pool = *counter->pool;
  llvm::SmallSetVector<const Recurrence *, 4> sources;
  llvm::SmallSetVector<Term, 4> values;
  // The fixed part of each address that varies, and the factor of the rest.
  SmallVector<std::pair<Term, int64_t>> starts;
  Interval offsets{0, 0};
  auto changes = [&](Term part, int64_t) {
    return mentions(part, counter) ||
           llvm::any_of(all, [&](const Recurrence &other) {
             return mentions(part, other.probe);
           });
  };
  auto collect = [&](Term value) -> Term {
    for (const Recurrence &other : all)
      if (value == other.probe) {
        sources.insert(&other);
        return value;
      }
    Linear varying = Linear(value).filter(changes);
    Term start = value - varying.build(pool);
    if (varying.parts.empty()) {
      values.insert(value);
    } else if (auto offset = asPlainOffset(varying);
               offset && start.dependsOn(OnBase) &&
               !mayBeAddress(offset->first)) {
      starts.emplace_back(start, offset->second);
      offsets = {std::min(offsets.low, offset->first->range.low),
                 std::max(offsets.high, offset->first->range.high)};
    } else {
      return {};
    }
    return value;
  };
  sources.insert(&recurrence);
  // Visiting one source may append others.
  size_t visited = 0;
  while (visited < sources.size()) {
    const auto *source = sources[visited++];
    values.insert(source->initial);
    if (!replaceAlternatives(source->next, collect))
      return std::nullopt;
  }
  auto unknown = [&](Interval range) {
    return pool.apply(pool.declare({"carried", range, OnData}), variables);
  };
  Choice choice;
  if (!starts.empty())
    choice.offset = unknown(offsets);
  for (auto [start, factor] : starts)
    values.insert(start + choice.offset * factor);
  if (values.size() > mostValues)
    return std::nullopt;
  choice.values = values.takeVector();
  choice.place = select(equal(counter, 0), pool.number(0),
                        unknown({0, std::ssize(choice.values) - 1}));
  return choice;
}

Term Choice::closedForm() const {
  Term result = values.back();
  for (size_t index = values.size() - 1; index-- > 0;)
    result = select(equal(place, index), values[index], result);
  return result;
}

Choice Choice::substituted(Substitution &substitution) const {
  Choice result{
      {}, substitution(place), offset ? substitution(offset) : offset};
  for (Term value : values)
    result.values.push_back(substitution(value));
  return result;
}

SmallVector<std::pair<Term, Term>, 2> Choice::stepsTo(Term next) const {
  // The place and the offset that give `value`, or nulls.
  auto locate = [&](Term value) -> std::pair<Term, Term> {
    for (auto [index, own] : llvm::enumerate(values)) {
      int64_t factor = offset ? Linear(own).coefficientOf(offset) : 0;
      if (factor == 0) {
        if (own == value)
          return {next.number(index), next.number(0)};
      } else if (auto rest =
                     asPlainOffset(Linear(value - own + offset * factor));
                 rest && rest->second == factor &&
                 offset->range.contains(rest->first->range)) {
        return {next.number(index), rest->first};
      }
    }
    return {};
  };
  Term nextPlace = replaceAlternatives(
      next, [&](Term value) { return locate(value).first; });
  if (!nextPlace)
    return {};
  if (!offset)
    return {{place, nextPlace}};
  return {{place, nextPlace},
          {offset, replaceAlternatives(next, [&](Term value) {
             return locate(value).second;
           })}};
}

} // namespace kopt::lift
