#include "Sync/FixedPoint/Widening.h"

#include "Symbolic/TermKinds.h"
#include "llvm/ADT/SetVector.h"

#include <numeric>

namespace kopt {

using Kind = Term::Kind;

/// Whether the thread may still evaluate `use`. If it can only after a back
/// edge, `reassigned` is the innermost loop whose back edge leads there.
bool Widening::isAhead(const StepPlan::Use &use, const PathState::Thread &self,
                       int &reassigned) const {
  const SyncModel &model = plan.model;
  reassigned = -1;
  if (use.isAtEntry ? use.loop >= self.nextLoop : use.position >= self.position)
    return true;
  int around = use.loop < 0    ? model.events[use.position].loop
               : use.isAtEntry ? model.loops[use.loop].parent
                               : use.loop;
  for (reassigned = self.loop; reassigned >= 0;
       reassigned = model.loops[reassigned].parent)
    for (int loop = around; loop >= 0; loop = model.loops[loop].parent)
      if (loop == reassigned)
        return true;
  return false;
}

/// Keeps in `role.after` the slots that will be read before they are assigned.
void Widening::findLiveSlots(Role &role) {
  const PathState::Thread &self = path.threads[role.threads.front()];
  evaluator.setThread(role.threads.front(), role.before);
  role.after.resize(role.before.size());
  llvm::DenseSet<std::pair<Term, int>> seen;
  llvm::SetVector<Term> tests;
  // Loops are numbered from the outside in, so the back edge of one assigns the
  // slots of those with its number or a higher one.
  auto keepsSlots = [&](Term term, int reassigned) {
    return reassigned < 0 ||
           llvm::none_of(
               plan.contentsOf(term).leaves,
               [&](Term leaf) {
                 std::optional<unsigned> slot = plan.slotOf(leaf);
                 return slot && plan.slots[*slot].loop >= reassigned;
               });
  };
  auto walk = [&](auto &walk, Term term, int reassigned,
                  bool synchronizes) -> void {
    const StepPlan::Contents &contents = plan.contentsOf(term);
    if ((!contents.hasSlot && !contents.hasUniform) ||
        !seen.insert({term, 2 * reassigned + synchronizes}).second)
      return;
    budget.spend(1);
    if (std::optional<unsigned> slot = plan.slotOf(term)) {
      if (keepsSlots(term, reassigned))
        role.after[*slot] = role.before[*slot];
      return;
    }
    if ((isComparison(term) || term.is(Kind::Mod) || term.is(Kind::BitAnd)) &&
        !contents.hasPrivate && (synchronizes || !contents.hasThreadId))
      tests.insert(term);
    Terms operands(ArrayRef(term->operands));
    // What a loop hands on if it is not entered is dead once it is.
    if (term.is(Kind::Select) && !plan.contentsOf(operands[0]).hasThreadId &&
        keepsSlots(operands[0], self.loop))
      if (TermValue condition =
              evaluator.evaluate(operands[0], SteppedEvaluator::Forks::Never))
        operands = {operands[0], operands[*condition ? 1 : 2]};
    for (Term operand : operands)
      walk(walk, operand, reassigned, synchronizes);
  };
  for (const StepPlan::Use &use : plan.uses)
    if (int reassigned = -1; isAhead(use, self, reassigned))
      walk(walk, use.term, reassigned, use.synchronizes);
  role.tests.assign(tests.begin(), tests.end());
}

Term Widening::variableFor(unsigned number, bool isPositive) {
  Term &variable = variables[{number, isPositive}];
  if (!variable)
    variable = pool.variable({"round" + std::to_string(number),
                              {isPositive ? 1 : INT64_MIN, INT64_MAX},
                              OnProbe});
  return variable;
}

void Widening::renameSlots(llvm::MutableArrayRef<Role> roles) {
  // Roles that are further apart than this many periods are not in step.
  constexpr int64_t farthestApart = 16;
  struct Member {
    int64_t constant = 0, modulus = 1;
    Term *value = nullptr;
  };
  // The counters at one depth share a variable, so that the roles' tests stay
  // related. Other slots share one only if they are equal.
  llvm::MapVector<std::pair<int, Term>, SmallVector<Member>> groups;
  for (Role &role : roles)
    for (auto [slot, value] : llvm::zip(plan.slots, role.after)) {
      if (!value || (slot.modulus == 0 && value.constant()))
        continue;
      int64_t constant = Linear(value).constant;
      std::pair key =
          slot.isCounter
              ? std::pair(static_cast<int>(plan.loops[slot.loop].depth),
                          value - constant)
              : std::pair(-1, value);
      groups[key].push_back(
          {constant, std::max<int64_t>(slot.modulus, 1), &value});
    }
  unsigned count = 0;
  for (SmallVector<Member> &group : llvm::make_second_range(groups)) {
    llvm::stable_sort(group, [](const Member &a, const Member &b) {
      return a.constant < b.constant;
    });
    Term varying = *group[0].value - group[0].constant;
    int64_t modulus = 1;
    for (const Member &member : group)
      modulus = std::lcm(modulus, member.modulus);
    modulus = std::gcd(modulus, Linear(varying).content());
    for (ArrayRef<Member> rest = group; !rest.empty();) {
      int64_t base = floorQuotient(rest[0].constant, modulus) * modulus;
      ArrayRef<Member> near = rest.take_while([&](const Member &member) {
        return member.constant - base < farthestApart * modulus;
      });
      rest = rest.drop_front(near.size());
      if (varying.constant() && base == 0)
        continue;
      Term rounds = variableFor(count++, (varying + base)->range.low > 0);
      for (const Member &member : near)
        *member.value = rounds * modulus + (member.constant - base);
    }
  }
}

namespace {

/// What is known of a uniform value, and which bounds on it are worth keeping.
struct Knowledge {
  Interval range;
  /// Around the values at which some test changes.
  SmallVector<Interval, 2> thresholds;

  Interval widened() const {
    Interval wide;
    for (Interval near : thresholds) {
      if (range.low > near.low)
        wide.low = std::max(wide.low, std::min(range.low, near.high + 1));
      if (range.high <= near.high)
        wide.high = std::min(wide.high, std::max(range.high, near.low));
    }
    return wide;
  }
};

} // namespace

/// The values of `x` for which `known + scale * x` is in `range`.
static Interval solveFor(Interval range, int64_t known, int64_t scale) {
  range = (range + Interval{-known, -known}) *
          (scale < 0 ? Interval{-1, -1} : Interval{1, 1});
  scale = std::abs(scale);
  return {
      range.low == INT64_MIN ? INT64_MIN : -floorQuotient(-range.low, scale),
      range.high == INT64_MAX ? INT64_MAX : floorQuotient(range.high, scale)};
}

/// How far from its threshold a test's operand is kept exactly. One role may be
/// some iterations ahead of another, and have seen the end of their loop.
static int64_t reachOf(Term sum, StepPlan &plan) {
  constexpr int64_t mostIterationsAhead = 8, longestStep = 1 << 20;
  int64_t step = plan.contentsOf(sum).hasSlot;
  for (auto [part, factor] : Linear(sum).parts)
    if (plan.slotOf(part))
      step = std::max(step,
                      std::abs(std::clamp(factor, -longestStep, longestStep)));
  return step * (plan.contentsOf(sum).hasUniform ? mostIterationsAhead : 1);
}

Decisions Widening::carryOverDecisions(ArrayRef<Role> roles) {
  constexpr Interval modest{-(int64_t(1) << 60), int64_t(1) << 60};
  auto split = [&](Term sum) -> std::optional<SplitComparison> {
    std::optional<SplitComparison> parts =
        sum ? splitSum(sum, [](Term) { return false; }) : std::nullopt;
    return parts && modest.contains(parts->known->range) ? parts : std::nullopt;
  };
  llvm::MapVector<Term, Knowledge> known;
  llvm::DenseSet<std::tuple<Term, Term, Term>> seen;
  auto carryOver = [&](Term test, Term before, Term after) {
    if (!before || !after || after.constant() ||
        !seen.insert({test, before, after}).second)
      return;
    std::optional<SplitComparison> old = split(before), now = split(after);
    if (!old || !now)
      return;
    Interval range = old->known->range;
    if (old->uniform)
      range = range + evaluator.rangeOf(old->uniform) *
                          Interval{old->scale, old->scale};
    int64_t constant = now->known->value;
    range = solveFor(range, constant, now->scale);
    Knowledge &own = known[now->uniform];
    own.range = {std::max(own.range.low, range.low),
                 std::min(own.range.high, range.high)};
    if (!isComparison(test)) {
      if (range.low == range.high)
        own.thresholds.push_back({range.low - 1, range.high});
      return;
    }
    int64_t reach = llvm::divideCeilSigned(reachOf(test->operands[0], plan),
                                           std::abs(now->scale));
    for (int64_t sign : {1, -1})
      if (sign > 0 || test.is(Kind::Zero)) {
        int64_t threshold = thresholdOf(sign * constant, sign * now->scale);
        own.thresholds.push_back({threshold - reach, threshold + reach});
      }
  };
  for (const Role &role : roles)
    for (Term test : role.tests) {
      Term sum = isComparison(test) ? test->operands[0] : test;
      bool isPerThread = plan.contentsOf(sum).hasThreadId;
      for (unsigned thread :
           ArrayRef(role.threads).take_front(isPerThread ? SIZE_MAX : 1)) {
        auto operandWith = [&](const SlotValues &values) {
          evaluator.setThread(thread, values);
          return evaluator.instantiate(sum);
        };
        carryOver(test, operandWith(role.before), operandWith(role.after));
      }
    }
  Decisions decided;
  auto entries = known.takeVector();
  llvm::sort(entries, [](const auto &a, const auto &b) {
    return byId(a.first, b.first);
  });
  for (const auto &[uniform, own] : entries)
    if (Interval range = own.widened(); !range.contains(uniform->range))
      decided[uniform] = {std::max(range.low, uniform->range.low),
                          std::min(range.high, uniform->range.high)};
  return decided;
}

void Widening::widen(const Scheduler &states, unsigned blockThreads) {
  std::vector<Role> roles;
  llvm::DenseMap<std::tuple<unsigned, unsigned, int, SlotValues>, size_t> index;
  for (auto [thread, self] : llvm::enumerate(path.threads)) {
    if (states.hasExited(thread))
      continue;
    auto [entry, isNew] = index.try_emplace(
        {thread / blockThreads, self.position, self.nextLoop, self.slots},
        roles.size());
    if (isNew)
      roles.push_back({.before = self.slots});
    roles[entry->second].threads.push_back(thread);
  }
  budget.spend(static_cast<int64_t>(path.threads.size()));
  for (Role &role : roles)
    findLiveSlots(role);
  renameSlots(roles);
  path.decided = carryOverDecisions(roles);
  for (const Role &role : roles)
    for (unsigned thread : role.threads)
      path.threads[thread].slots = role.after;
}

} // namespace kopt
