// Splits a launch into the cases of its arguments, and merges such cases.
#include "Model/HostValues.h"

namespace kopt {

const ArgumentCase *soleCaseOf(const Launch &launch) {
  return launch.hostValues && launch.hostValues->cases.size() == 1
             ? &launch.hostValues->cases.front()
             : nullptr;
}

std::vector<Launch> splitIntoCases(const Launch &launch) {
  if (!launch.hostValues || launch.hostValues->cases.empty())
    return {launch};
  std::vector<Launch> launches;
  for (ArgumentCase own : launch.hostValues->cases) {
    Launch &split = launches.emplace_back(launch);
    if (!own.arguments.empty())
      split.arguments = std::exchange(own.arguments, {});
    for (const Expr &fact : std::exchange(own.facts, {}))
      if (fact.constant() != 1 && !llvm::is_contained(split.facts, fact))
        split.facts.push_back(fact);
    split.hostValues =
        std::make_shared<HostValues>(HostValues{{std::move(own)}});
  }
  return launches;
}

std::vector<Launch> splitIntoUnmergedCases(const Launch &launch) {
  if (!launch.hostValues || launch.hostValues->unmerged.empty())
    return splitIntoCases(launch);
  HostValues values{launch.hostValues->unmerged};
  if (!launch.hostValues->hasAllUnmerged)
    llvm::append_range(values.cases, launch.hostValues->cases);
  Launch all = launch;
  all.hostValues = std::make_shared<HostValues>(std::move(values));
  return splitIntoCases(all);
}

std::vector<Launch> likelyLaunches(const Launch &launch) {
  const ArgumentCase *own = soleCaseOf(launch);
  if (!own)
    return {};
  HostValues likely{own->merged.empty() ? std::vector{*own} : own->merged};
  bool differs = !own->merged.empty();
  for (ArgumentCase &each : likely.cases) {
    // The width of a block is tried at several sizes in any case.
    differs |= llvm::any_of(each.lostBlockAxes,
                            [](int64_t axis) { return axis > 0; }) ||
               !each.lostGridAxes.empty() || !each.likelyFacts.empty() ||
               !each.likelyValues.empty();
    each.lostBlockAxes.clear();
    each.lostGridAxes.clear();
    llvm::append_range(each.facts, each.likelyFacts);
    llvm::append_range(each.values, each.likelyValues);
  }
  if (!differs)
    return {};
  Launch all = launch;
  all.hostValues = std::make_shared<HostValues>(std::move(likely));
  return splitIntoCases(all);
}

bool haveSameHostValues(const Launch &a, const Launch &b) {
  const ArgumentCase *x = soleCaseOf(a), *y = soleCaseOf(b);
  return x && y ? x->values == y->values : !x && !y;
}

static bool isSameArgument(const LaunchArgument &a, const LaunchArgument &b) {
  return a.index == b.index && a.value == b.value;
}

static bool overlapAlike(const ArgumentCase &a, const ArgumentCase &b) {
  auto pointersOf = [](const ArgumentCase &each) {
    return llvm::make_filter_range(
        each.values, [](const HostValue &value) { return value.isPointer; });
  };
  return llvm::equal(pointersOf(a), pointersOf(b));
}

static bool areEqual(const ArgumentCase &a, const ArgumentCase &b) {
  return a.values == b.values && a.facts == b.facts &&
         llvm::equal(a.arguments, b.arguments, isSameArgument);
}

/// Keeps of `into` what `other` has too.
static void generalize(ArgumentCase &into, const ArgumentCase &other) {
  constexpr size_t mostHistories = 32;
  for (LaunchArgument &argument : into.arguments)
    if (llvm::none_of(other.arguments, [&](const LaunchArgument &theirs) {
          return isSameArgument(argument, theirs);
        }))
      argument.value = {};
  size_t factCount = into.facts.size();
  llvm::erase_if(into.facts, [&](const Expr &fact) {
    return !llvm::is_contained(other.facts, fact);
  });
  llvm::erase_if(into.values, [&](const HostValue &value) {
    return !llvm::is_contained(other.values, value);
  });
  if (into.allocations != other.allocations)
    into.allocations.clear();
  // Without its facts, an overlap that they ruled out would seem to happen.
  into.isDoubtful =
      (into.isDoubtful && other.isDoubtful) ||
      ((into.isDoubtful || other.isDoubtful) && into.facts.size() != factCount);
  into.readsExportedGlobal |= other.readsExportedGlobal;
  auto unite = [](std::vector<int64_t> &axes, ArrayRef<int64_t> others) {
    for (int64_t axis : others)
      if (!llvm::is_contained(axes, axis))
        axes.push_back(axis);
  };
  unite(into.lostBlockAxes, other.lostBlockAxes);
  unite(into.lostGridAxes, other.lostGridAxes);
  for (const LaunchHistory &history : other.histories)
    if (into.histories.size() < mostHistories)
      into.histories.push_back(history);
}

/// Notes the cases that `into` will stand for once it has taken in `other`.
static void noteMerged(ArgumentCase &into, const ArgumentCase &other) {
  constexpr size_t mostMerged = 32;
  if (into.merged.empty())
    into.merged = {into};
  for (const ArgumentCase &each :
       other.merged.empty() ? ArrayRef(other) : ArrayRef(other.merged))
    if (into.merged.size() < mostMerged)
      into.merged.push_back(each);
}

/// Whether `general` already stands for `special`.
static bool covers(const ArgumentCase &general, const ArgumentCase &special) {
  ArgumentCase both{general.arguments, general.facts, general.values};
  generalize(both, {special.arguments, special.facts, special.values});
  return overlapAlike(general, special) && areEqual(general, both) &&
         (!general.isDoubtful || special.isDoubtful ||
          areEqual(general, special));
}

static void mergeCases(std::vector<ArgumentCase> &cases,
                       bool (&belongTogether)(const ArgumentCase &,
                                              const ArgumentCase &)) {
  std::vector<ArgumentCase> merged;
  for (ArgumentCase &each : cases) {
    auto fellow = llvm::find_if(merged, [&](const ArgumentCase &old) {
      return belongTogether(old, each);
    });
    if (fellow == merged.end()) {
      merged.push_back(std::move(each));
      continue;
    }
    if (!fellow->merged.empty() || !covers(*fellow, each) ||
        fellow->likelyFacts != each.likelyFacts ||
        fellow->likelyValues != each.likelyValues)
      noteMerged(*fellow, each);
    generalize(*fellow, each);
  }
  cases = std::move(merged);
}

void mergeHostValues(Launch &into, const Launch &other) {
  // Each case is verified by itself, and all of them share one budget.
  constexpr size_t mostExactCases = 4;
  if (!into.hostValues && !other.hostValues)
    return;
  HostValues all;
  auto keep = [&](ArgumentCase each) {
    constexpr size_t mostUnmerged = 24;
    each.histories.clear();
    if (llvm::any_of(all.unmerged, [&](const ArgumentCase &old) {
          return areEqual(old, each) && old.allocations == each.allocations &&
                 old.overflows == each.overflows;
        }))
      return;
    if (all.unmerged.size() < mostUnmerged)
      all.unmerged.push_back(std::move(each));
    else
      all.hasAllUnmerged = false;
  };
  for (const Launch *launch : {&std::as_const(into), &other}) {
    bool wasMerged =
        launch->hostValues && !launch->hostValues->unmerged.empty();
    if (wasMerged) {
      all.hasAllUnmerged &= launch->hostValues->hasAllUnmerged;
      llvm::for_each(launch->hostValues->unmerged, keep);
    }
    for (ArgumentCase each : launch->hostValues
                                 ? launch->hostValues->cases
                                 : std::vector<ArgumentCase>(1)) {
      if (each.arguments.empty())
        each.arguments = launch->arguments;
      for (const Expr &fact : launch->facts)
        if (!llvm::is_contained(each.facts, fact))
          each.facts.push_back(fact);
      if (!wasMerged)
        keep(each);
      all.cases.push_back(std::move(each));
    }
  }
  mergeCases(all.cases, covers);
  if (all.cases.size() > mostExactCases)
    mergeCases(all.cases, overlapAlike);
  into.hostValues = std::make_shared<HostValues>(std::move(all));
}

HostValues transformed(HostValues values,
                       llvm::function_ref<Expr(const Expr &)> change) {
  for (ArgumentCase &each :
       llvm::concat<ArgumentCase>(values.cases, values.unmerged)) {
    for (HostAllocation &buffer : each.allocations)
      for (Expr *part : {&buffer.bytes, &buffer.offsetBytes, &buffer.condition})
        *part = change(*part);
    for (LaunchArgument &argument : each.arguments)
      argument.value = change(argument.value);
    for (HostValue &value : each.values)
      value.value = change(value.value);
    each.merged = transformed({std::move(each.merged)}, change).cases;
  }
  return values;
}

} // namespace kopt
