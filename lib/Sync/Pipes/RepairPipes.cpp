// Searches for flags and barriers to add, with the survey as the judge.
#include "Cuts.h"
#include "Survey.h"
#include "kernel-opt/Sync/Repair.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instruction.h"

namespace kopt {
namespace {

using namespace pipes;

/// Deadlocks, then other misuses, then races: the fewer the better.
using Score = std::array<size_t, 3>;
/// Actions that are added and dropped together, each with its site.
using Change = std::vector<std::pair<unsigned, PipeAction>>;

using Cure = std::vector<PipeAction>;

unsigned numberOf(const Event &site) { return site.operands[0]->value; }

struct Subject {
  const Kernel *kernel = nullptr;
  std::unique_ptr<Lifted> lifted;
  std::vector<const Event *> sites;
  std::vector<Concern> concerns;
  std::set<unsigned> siteNumbers;
  /// The part of the plan that it was last judged with.
  std::optional<PipePlan> judged;
  std::vector<Concern> judgement;
};

/// Whether `site` is in the function that `event` is in, or in one of its
/// callers. Any other is a helper, which synchronisation would only burden.
bool isInScopeOf(const Event &site, const Event &event) {
  const llvm::DILocation *own = site.instruction->getDebugLoc().get(),
                         *call = own ? own->getInlinedAt() : nullptr;
  for (const llvm::DILocation *frame = event.instruction->getDebugLoc().get();
       frame && call; frame = frame->getInlinedAt())
    if (frame == call)
      return true;
  return !call;
}

/// Whether `outer` is in a caller of the function of `inner`, with nothing that
/// the verifier sees between the two.
bool isJustOutside(const Event &outer, const Event &inner) {
  auto [first, last] = std::minmax({&outer, &inner});
  return outer.guard == inner.guard && outer.loop == inner.loop &&
         !isInScopeOf(inner, outer) &&
         std::all_of(first, last, [](const Event &event) {
           return event.kind == Primitive::Site || event.guard.isFalse();
         });
}

class Planner {
public:
  Planner(ArrayRef<NormalKernel> kernels, const PipeOptions &options)
      : options(options), budget(options.budgetSteps * 4) {
    for (const NormalKernel &kernel : kernels) {
      Subject &subject = subjects.emplace_back(Subject{
          &kernel.kernel,
          llvm::expectedToOptional(Lifted::create(kernel, options, budget))
              .value_or(nullptr)});
      if (subject.lifted &&
          (!subject.lifted->obstacles.empty() ||
           (!options.cores &&
            llvm::any_of(subject.lifted->program(), Cuts::isBetweenCores))))
        subject.lifted.reset();
      if (subject.lifted)
        for (const Event &event : subject.lifted->model.events)
          if (event.kind == Primitive::Site && !event.guard.isFalse())
            subject.sites.push_back(&event);
      for (const Event *site : subject.sites)
        subject.siteNumbers.insert(numberOf(*site));
    }
  }

  PipeRepair plan() {
    PipeRepair repair;
    score = judge(changes, /*keepsConcerns=*/true);
    for (const Subject &subject : subjects) {
      if (!subject.lifted)
        continue;
      std::vector<Change> before = changes;
      while (improve(subject)) {
      }
      if (budget.isSpent() ||
          llvm::any_of(subject.concerns, [](const Concern &each) {
            return static_cast<bool>(each.condition);
          })) {
        repair.leftOut.push_back(describeFailure(*subject.kernel));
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
      if (changes[index].size() == 2)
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
      if (!subject.lifted)
        continue;
      PipePlan plan = toPlan(tried);
      std::erase_if(plan, [&](const auto &entry) {
        return !subject.siteNumbers.contains(entry.first);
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

  static size_t depthOf(const Subject &subject, const Event &event) {
    return subject.lifted->model.loopsAround(event).size();
  }

  /// The sites that lead up to `event`, or on from it: the nearest, and the
  /// nearest outside each loop or branch around it.
  static SmallVector<const Event *>
  sitesNear(const Subject &subject, const Event &event, bool isAfter) {
    constexpr size_t most = 4;
    SmallVector<const Event *> found;
    size_t count = subject.sites.size();
    for (size_t step = 0; step < count && found.size() < most; ++step) {
      const Event &site = *subject.sites[isAfter ? step : count - 1 - step];
      if ((isAfter ? site.position < event.position
                   : site.position > event.position) ||
          !plainlyImplies(event.guard, site.guard) ||
          !isInScopeOf(site, event) ||
          depthOf(subject, site) > depthOf(subject, event))
        continue;
      if (!found.empty() && isJustOutside(site, *found.back()))
        found.back() = &site;
      else if (found.empty() ||
               (site.guard != found.back()->guard &&
                plainlyImplies(found.back()->guard, site.guard)))
        found.push_back(&site);
    }
    return found;
  }

  /// The lowest id for these pipes that is used neither by the kernels that
  /// run `site`, nor by their queues. Failing that, all that no
  /// queue has, since one may be idle at the site.
  SmallVector<int64_t> idsToTry(const Event &site, Pipe from,
                                unsigned to) const {
    std::set<int64_t> used;
    int64_t first = 0;
    for (const Subject &subject : subjects) {
      if (!subject.siteNumbers.contains(numberOf(site)))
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

  /// Each may cure the concern at `site`. `rank` 1 is the last resort.
  std::vector<Cure> curesOf(const Subject &subject, const Concern &concern,
                            const Event &site, unsigned rank) const {
    if (concern.flag) {
      PipeAction action = *concern.flag;
      // A flag that is set twice lacks a wait.
      if (concern.second)
        action.operation = PipeOp::Wait;
      return {Cure{action}};
    }
    if (concern.id == coreRace && options.cores)
      return {Cure{{PipeOp::SyncAll, Pipe::S,
                    subject.lifted->isCube(0) ? WithCubes : 0U}}};
    if (!concern.second || (concern.id != pipeRace && concern.id != taskRace))
      return {};
    if (rank == 1)
      return {Cure{{PipeOp::Barrier, Pipe::All}}};
    auto pipeOf = [](const Event &event) {
      return event.kind == Primitive::Access
                 ? Pipe::S
                 : Pipe(event.operands[event.kind == Primitive::PipeSync]
                            ->value);
    };
    Pipe from = pipeOf(*concern.first), to = pipeOf(*concern.second);
    auto other = static_cast<unsigned>(to >= Pipe::Matmul ? Pipe::S : to);
    if (from >= Pipe::Matmul)
      return {};
    if (from == to)
      return {Cure{{PipeOp::Barrier, from}}};
    std::vector<Cure> cures;
    for (int64_t id : idsToTry(site, from, other))
      cures.push_back(
          {{PipeOp::Set, from, other, id}, {PipeOp::Wait, from, other, id}});
    return cures;
  }

  /// Each cure for the concern, at each site near it.
  std::vector<std::pair<const Event *, Change>>
  candidatesFor(const Subject &subject, const Concern &concern,
                unsigned rank) const {
    const Event &later =
        concern.second && !concern.flag ? *concern.second : *concern.first;
    SmallVector<const Event *> sites = sitesNear(subject, later, false);
    sites.append(sitesNear(subject, *concern.first, true));
    if (concern.id == coreRace)
      sites.append(sitesNear(subject, *concern.second, true));
    std::vector<std::pair<const Event *, Change>> candidates;
    for (const Event *site : sites)
      for (const Cure &cure : curesOf(subject, concern, *site, rank)) {
        Change &change = candidates.emplace_back(site, Change()).second;
        for (const PipeAction &action : cure)
          change.emplace_back(numberOf(*site), action);
      }
    return candidates;
  }

  /// Adds the one change that does the most, as far out of loops as it can go.
  bool improve(const Subject &subject) {
    constexpr size_t mostTrials = 48;
    for (unsigned rank : {0, 1}) {
      std::set<Change> tried;
      std::optional<std::tuple<Score, size_t, size_t, Change>> best;
      for (const Concern &concern : subject.concerns) {
        for (const auto &[site, change] :
             candidatesFor(subject, concern, rank)) {
          if (tried.size() == mostTrials || !tried.insert(change).second ||
              (best && std::get<0>(*best) == Score() &&
               std::get<1>(*best) <= depthOf(subject, *site)))
            continue;
          std::vector<Change> more = changes;
          more.push_back(change);
          if (std::tuple own(judge(more), depthOf(subject, *site), tried.size(),
                             change);
              std::get<0>(own) < score && (!best || own < *best))
            best = own;
        }
      }
      if (best) {
        changes.push_back(std::get<Change>(*best));
        score = judge(changes, /*keepsConcerns=*/true);
        return true;
      }
    }
    return false;
  }

  /// The sites of the same block as `from`, each with more work of `pipe`
  /// between them than the one before. `wraps` starts at the block's other end.
  static SmallVector<const Event *> sitesPast(const Subject &subject,
                                              const Event &from, Pipe pipe,
                                              bool isAfter, bool wraps) {
    SmallVector<const Event *> found;
    const std::vector<Event> &events = subject.lifted->model.events;
    bool hasWork = false;
    for (size_t step = 0; step < events.size(); ++step) {
      const Event &event = events[isAfter ? step : events.size() - 1 - step];
      if ((isAfter ? event.position > from.position
                   : event.position < from.position) == wraps ||
          (wraps && !llvm::is_contained(
                        subject.lifted->model.loopsAround(event), from.loop)))
        continue;
      if (event.kind == Primitive::PipeAccess)
        hasWork |= pipe == Pipe::S || Pipe(event.operands[0]->value) == pipe;
      else if (event.kind == Primitive::Site && event.guard == from.guard &&
               event.loop == from.loop && isInScopeOf(event, from) &&
               std::exchange(hasWork, false))
        found.push_back(&event);
    }
    return found;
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
             sitesPast(subject, **home, pipe, isWait, false)) {
          std::vector<Change> moved = changes;
          moved[index][isWait].first = numberOf(*site);
          if (isFree = adopt(moved); !isFree)
            break;
        }
        if (isFree && (*home)->loop >= 0 && changes[index].size() == 2)
          carry(subject, index, **home, pipe, isWait);
      }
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
    for (const Event *site : sitesPast(subject, home, pipe, isWait, true)) {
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

  const PipeOptions &options;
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
