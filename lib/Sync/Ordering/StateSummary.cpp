#include "Sync/Ordering/StateSummary.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

namespace kopt {

StateSummary::Subject StateSummary::anyOf(ArrayRef<Moment> moments,
                                          unsigned implied) {
  subjects.push_back({SmallVector<Moment, 1>(moments), implied});
  return subjects.size() - 1;
}

StateSummary::Subject StateSummary::startOf(uint32_t block) {
  subjects.push_back({.block = block});
  return subjects.size() - 1;
}

void StateSummary::ask(llvm::hash_code key, const Moment &moment, Use use) {
  auto [entry, isNew] = byMoment.try_emplace(
      {moment.block, moment.agent, moment.epoch}, subjects.size());
  if (isNew)
    anyOf(moment, /*implied=*/1);
  ask(llvm::hash_combine(key, moment.block, moment.agent), entry->second, use);
}

static constexpr unsigned waysOfKnowing = 4;

static unsigned waysInWhichKnown(const VectorClock &clock,
                                 ArrayRef<Moment> moments) {
  unsigned ways = 0;
  for (const Moment &moment : moments)
    ways |= clock.isAfter(moment) | clock.knows(moment) << 1 |
            clock.knowsFenced(moment, /*isShared=*/true) << 2 |
            clock.knowsFenced(moment, /*isShared=*/false) << 3;
  return ways;
}

/// Returns an index into `knowers` for each subject.
std::vector<unsigned> VisitedStates::findKnowers(const StateSummary &state) {
  constexpr size_t mostBlocks = 16, lookUpsPerStep = 16;
  // Most threads share their clock, and most moments are known alike.
  llvm::MapVector<const void *, SmallVector<unsigned>> sharers;
  for (auto [index, clock] : llvm::enumerate(state.clocks))
    sharers[clock.identity()].push_back(index);
  llvm::StringMap<unsigned> byAnswers;
  std::vector<unsigned> numbers;
  for (const StateSummary::Moments &subject : state.subjects) {
    std::string answers;
    for (ArrayRef<unsigned> indices : llvm::make_second_range(sharers)) {
      const VectorClock &clock = state.clocks[indices.front()];
      answers += static_cast<char>(subject.block
                                       ? clock.knowsAnyOf(*subject.block)
                                       : waysInWhichKnown(clock, subject.any));
    }
    budget.spend(1 + sharers.size() * subject.any.size() / lookUpsPerStep);
    SmallVector<size_t> agents;
    for (const Moment &moment :
         llvm::drop_begin(subject.any, subject.implied)) {
      assert(moment.block < mostBlocks && "a run has at most one cluster");
      agents.push_back(moment.agent * mostBlocks + moment.block);
      answers += std::to_string(agents.back()) + ",";
    }
    if (auto known = byAnswers.find(answers); known != byAnswers.end()) {
      numbers.push_back(known->second);
      continue;
    }
    size_t firstAgent = waysOfKnowing * state.clocks.size();
    llvm::BitVector bits(firstAgent);
    for (auto [ways, entry] : llvm::zip(answers, sharers))
      for (unsigned way = 0; way < waysOfKnowing; ++way)
        if (ways >> way & 1)
          for (unsigned index : entry.second)
            bits.set(waysOfKnowing * index + way);
    budget.spend(state.clocks.size() / lookUpsPerStep);
    for (size_t agent : agents) {
      size_t bit = firstAgent + agent;
      bits.resize(std::max<size_t>(bits.size(), bit + 1));
      bits.set(bit);
    }
    auto [entry, isNew] = knowerNumbers.try_emplace(bits, knowers.size());
    if (isNew)
      knowers.push_back(std::move(bits));
    byAnswers[answers] = entry->second;
    numbers.push_back(entry->second);
  }
  return numbers;
}

bool VisitedStates::standsFor(const Questions &earlier,
                              const Questions &later) {
  auto isKnownLess = [&](unsigned a, unsigned b) {
    auto [entry, isNew] = isSubset.try_emplace({a, b});
    if (isNew)
      entry->second = !knowers[a].test(knowers[b]);
    return entry->second;
  };
  constexpr ptrdiff_t questionsPerStep = 16;
  auto first = earlier.begin();
  bool isCovered = llvm::all_of(later, [&](const auto &question) {
    while (first != earlier.end() && first->first < question.first)
      ++first;
    for (auto like = first;
         like != earlier.end() && like->first == question.first; ++like)
      if (like->second == question.second ||
          isKnownLess(like->second, question.second))
        return true;
    return false;
  });
  // How soon the search ends depends on the hashes, and the budget must not.
  budget.spend(static_cast<int64_t>(later.size()) / questionsPerStep /
               (isCovered ? 1 : questionsPerStep));
  return isCovered;
}

bool VisitedStates::insert(StateSummary state) {
  std::vector<unsigned> numbers = findKnowers(state);
  for (Questions &questions : state.questions) {
    budget.spend(2 * static_cast<int64_t>(questions.size()));
    for (unsigned &subject : llvm::make_second_range(questions))
      subject = numbers[subject];
    llvm::sort(questions);
    questions.erase(llvm::unique(questions), questions.end());
  }
  auto &[alone, together] = state.questions;
  Alike &alike = byCounters[std::move(state.counters)];
  bool isTogetherCovered =
      llvm::any_of(alike.together, [&](const Questions &earlier) {
        return standsFor(earlier, together);
      });
  if (isTogetherCovered && standsFor(alike.alone, alone))
    return false;
  if (!isTogetherCovered)
    alike.together.push_back(std::move(together));
  Questions all;
  std::ranges::set_union(alike.alone, alone, std::back_inserter(all));
  alike.alone = std::move(all);
  ++stateCount;
  return true;
}

} // namespace kopt
