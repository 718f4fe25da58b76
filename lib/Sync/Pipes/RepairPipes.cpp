// Searches for flags and barriers to add, with the survey as the judge.
#include "Cures.h"
#include "Cuts.h"
#include "Survey.h"
#include "kernel-opt/Sync/Repair.h"

namespace kopt {
namespace {

using namespace pipes;

/// Deadlocks, then other misuses, then races: the fewer the better.
using Score = std::array<size_t, 3>;

struct Subject {
  Subject(const Kernel &kernel, std::unique_ptr<Lifted> own)
      : kernel(kernel), lifted(std::move(own)), sites(lifted->model) {}

  const Kernel &kernel;
  std::unique_ptr<Lifted> lifted;
  Sites sites;
  /// With the changes that have been taken.
  std::vector<Concern> concerns;
  /// The part of a plan that it was last judged with, and the result.
  std::optional<PipePlan> judged;
  std::vector<Concern> judgement;
};

class Planner {
public:
  Planner(ArrayRef<NormalKernel> kernels, const PipeOptions &options)
      : budget(options.budgetSteps * 4) {
    for (const NormalKernel &kernel : kernels)
      if (std::unique_ptr<Lifted> lifted =
              llvm::expectedToOptional(Lifted::create(kernel, options, budget))
                  .value_or(nullptr);
          lifted && lifted->obstacles.empty() &&
          (options.cores ||
           llvm::none_of(lifted->program(), Cuts::isBetweenCores)))
        subjects.emplace_back(kernel.kernel, std::move(lifted));
  }

  PipeRepair plan() {
    PipeRepair repair;
    score = judge(changes, /*keepsConcerns=*/true);
    SmallVector<const Subject *> doubted;
    for (const Subject &subject : subjects)
      if (!subject.concerns.empty() || budget.isSpent())
        doubted.push_back(&subject);
    for (const Subject &subject : llvm::make_pointee_range(doubted)) {
      std::vector<Change> before = changes;
      while (improve(subject)) {
      }
      if (budget.isSpent() ||
          llvm::any_of(subject.concerns, [](const Concern &each) {
            return static_cast<bool>(each.condition);
          })) {
        repair.leftOut.push_back(describeFailure(subject.kernel));
        changes = before;
        score = judge(changes, /*keepsConcerns=*/true);
      }
    }
    for (size_t index = changes.size(); index-- > 0;) {
      std::vector<Change> fewer = changes;
      fewer.erase(fewer.begin() + index);
      adopt(fewer);
    }
    for (size_t index = 0; index < changes.size(); ++index)
      if (changes[index].size() == 2 &&
          changes[index][0].second.operation == PipeOp::Set)
        spread(index);
    repair.plan = toPlan(changes);
    return repair;
  }

private:
  Diagnostic describeFailure(const Kernel &kernel) const {
    Diagnostic remark = describeUnrepairable(kernel);
    if (budget.isSpent()) {
      remark.message =
          "'" + kernel.name +
          "' is left unchanged: the search for a repair has spent its budget";
      remark.related = {
          {"a larger --sync-budget may find one", kernel.location}};
    }
    return remark;
  }

  static PipePlan toPlan(ArrayRef<Change> changes) {
    PipePlan plan;
    for (const Change &change : changes)
      for (const auto &[site, action] : change)
        plan[site].push_back(action);
    return plan;
  }

  Score judge(ArrayRef<Change> tried, bool keepsConcerns = false) {
    Score total{};
    for (Subject &subject : subjects) {
      PipePlan plan = toPlan(tried);
      std::erase_if(plan, [&](const auto &entry) {
        return !subject.sites.contains(entry.first);
      });
      if (subject.judged != plan)
        subject.judgement =
            survey(*subject.lifted, subject.lifted->program(plan));
      subject.judged = std::move(plan);
      for (const Concern &each : subject.judgement)
        ++total[each.id == deadlock                         ? 0
                : each.id == unpaired || each.id == invalid ? 1
                                                            : 2];
      if (keepsConcerns)
        subject.concerns = subject.judgement;
    }
    return budget.isSpent() ? Score{SIZE_MAX} : total;
  }

  /// Takes `tried` if it is no worse.
  bool adopt(const std::vector<Change> &tried) {
    if (budget.isSpent() || judge(tried) > score)
      return false;
    changes = tried;
    return true;
  }

  /// The lowest id for these pipes that is used neither by the kernels that
  /// run `site`, nor by their queues. Failing that, all that no queue has,
  /// since one may be idle at the site.
  SmallVector<int64_t> idsToTry(const Event &site, Pipe from,
                                unsigned to) const {
    std::set<int64_t> used;
    int64_t first = 0;
    for (const Subject &subject : subjects) {
      if (!subject.sites.contains(numberOf(site)))
        continue;
      std::set<const MemoryObject *> queues;
      int64_t hidden = 0;
      for (const Step &step : subject.lifted->program(toPlan(changes))) {
        bool isSame = step.pipe == from && step.other == to;
        if (step.isQueueStep() && queues.insert(step.event->object).second &&
            (isSame || (step.pipe == Pipe(to) && Pipe(step.other) == from)))
          hidden += subject.lifted->buffers[step.event->object].count;
        for (int64_t id = 0; id < AscendArch::eventIds; ++id)
          if (isSame && (step.is(PipeOp::Set) || step.is(PipeOp::Wait)) &&
              step.x->range.contains({id, id}))
            used.insert(id);
      }
      first = std::max(first, hidden);
    }
    SmallVector<int64_t> busy;
    for (int64_t id = first; id < AscendArch::eventIds; ++id) {
      if (!used.contains(id))
        return {id};
      busy.insert(busy.begin(), id);
    }
    return busy;
  }

  /// Adds the one change that does the most, as far out of loops as it can go.
  bool improve(const Subject &subject) {
    constexpr size_t mostTrials = 48;
    auto chooseIds = [&](const Event &site, Pipe from, unsigned to) {
      return idsToTry(site, from, to);
    };
    for (bool isLastResort : {false, true}) {
      std::set<Change> tried;
      std::optional<std::tuple<Score, size_t, size_t, Change>> best;
      for (const Concern &concern : subject.concerns)
        for (const auto &[change, depth] :
             findCures(*subject.lifted, subject.sites, concern, chooseIds,
                       isLastResort)) {
          if (tried.size() == mostTrials || !tried.insert(change).second ||
              (best && std::get<0>(*best) == Score() &&
               std::get<1>(*best) <= depth))
            continue;
          std::vector<Change> more = changes;
          more.push_back(change);
          if (std::tuple own(judge(more), depth, tried.size(), change);
              std::get<0>(own) < score && (!best || own < *best))
            best = own;
        }
      if (best) {
        changes.push_back(std::get<Change>(*best));
        score = judge(changes, /*keepsConcerns=*/true);
        return true;
      }
    }
    return false;
  }

  /// Moves a pair's set back past its pipe's work, and its wait on past its
  /// own, so that the pipes overlap.
  void spread(size_t index) {
    for (const Subject &subject : subjects) {
      auto home = llvm::find_if(subject.sites, [&](const Event *site) {
        return numberOf(*site) == changes[index][0].first;
      });
      if (home == subject.sites.end())
        continue;
      for (bool isWait : {false, true}) {
        PipeAction action = changes[index][isWait].second;
        Pipe pipe = isWait ? Pipe(action.other) : action.pipe;
        bool isFree = true;
        for (const Event *site :
             subject.sites.past(**home, pipe, isWait, false)) {
          std::vector<Change> moved = changes;
          moved[index][isWait].first = numberOf(*site);
          if (isFree = adopt(moved); !isFree)
            break;
        }
        if (isFree && (*home)->loop >= 0 && changes[index].size() == 2)
          carry(subject, index, **home, pipe, isWait);
      }
      if (changes[index].size() > 2)
        unprime(subject, index, **home);
      return;
    }
  }

  /// Goes on into the next or the previous iteration, with a set before the
  /// loop and a wait after it.
  void carry(const Subject &subject, size_t index, const Event &home, Pipe pipe,
             bool isWait) {
    const LoopModel &loop = subject.lifted->model.loops[home.loop];
    const Event *before = nullptr, *after = nullptr;
    for (const Event *site : subject.sites)
      if (site->loop != loop.parent || site->guard != loop.entry ||
          !isInScopeOf(*site, home))
        continue;
      else if (site->position < loop.begin)
        before = site;
      else if (!after)
        after = site;
    Change pair = changes[index];
    for (const Event *site : subject.sites.past(home, pipe, isWait, true)) {
      if (!before || !after)
        return;
      std::vector<Change> moved = changes;
      pair[isWait].first = numberOf(*site);
      moved[index] = {pair[0],
                      pair[1],
                      {numberOf(*before), pair[0].second},
                      {numberOf(*after), pair[1].second}};
      if (!adopt(moved))
        return;
    }
  }

  /// A wait that its pipe reaches before any work of the iteration may as well
  /// end the one before, and a set that comes after all its pipe's work may
  /// start the next. The pair then needs nothing outside the loop.
  void unprime(const Subject &subject, size_t index, const Event &home) {
    SmallVector<const Event *> body;
    llvm::copy_if(
        subject.sites, std::back_inserter(body), [&](const Event *site) {
          return site->loop == home.loop && site->guard == home.guard &&
                 isInScopeOf(*site, home);
        });
    for (bool isWait : {true, false}) {
      auto [number, action] = changes[index][isWait];
      Pipe pipe = isWait ? Pipe(action.other) : action.pipe;
      const auto *own = llvm::find_if(
          body, [&](const Event *site) { return numberOf(*site) == number; });
      if (own == body.end() ||
          std::any_of(
              isWait ? body.front() : *own, isWait ? *own : body.back(),
              [&](const Event &event) { return isWorkOf(event, pipe); }))
        continue;
      std::vector<Change> moved = changes;
      moved[index].resize(2);
      moved[index][isWait].first =
          numberOf(isWait ? *body.back() : *body.front());
      if (adopt(moved))
        return;
    }
  }

  Budget budget;
  std::deque<Subject> subjects;
  std::vector<Change> changes;
  Score score{};
};

} // namespace

PipeRepair planPipeInsertions(ArrayRef<NormalKernel> kernels,
                              const PipeOptions &options) {
  return Planner(kernels, options).plan();
}

} // namespace kopt
