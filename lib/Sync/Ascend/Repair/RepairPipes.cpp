// Searches for the flags and barriers that make faulty Ascend kernels right.
//
//   DataCopy(tile, in, n);
//   // inserted: SetFlag<MTE2_V>(0);  WaitFlag<MTE2_V>(0);
//   Add(sum, tile, tile, n);
//
// The search is greedy. It adds the candidate that leaves the fewest potential
// faults, until none helps; where there are many races, each first gets its
// likeliest candidate at once. It then drops the changes that later ones have
// made unnecessary, and moves each set and wait apart so that the pipes
// overlap.
//
// The proof judges every step, on all the kernels that share the edited source,
// so the heuristics affect only how good a repair is. A kernel in which a fault
// may remain is left as it was.
#include "Sync/Ascend/Proof/Prove.h"
#include "Sync/Ascend/Repair/Candidates.h"
#include "Sync/Ascend/Replay/Confirm.h"
#include "kernel-opt/Sync/Repair.h"

namespace kopt {
namespace {

using namespace pipes;

/// The numbers of potential deadlocks, other misuses and races. Scores compare
/// lexicographically, and lower is better.
using Score = std::array<size_t, 3>;

/// One of the kernels that are repaired together.
struct Subject {
  Subject(const Kernel &kernel, std::unique_ptr<LiftedKernel> own)
      : kernel(kernel), lifted(std::move(own)), sites(lifted->model) {}

  const Kernel &kernel;
  std::unique_ptr<LiftedKernel> lifted;
  Sites sites;
  /// What remains after the changes that have been accepted.
  std::vector<PotentialPipeFault> potentialFaults;
  /// Caches the last proof: the part of the plan that is in this kernel, and
  /// the result.
  std::optional<PipePlan> judged;
  std::vector<PotentialPipeFault> judgement;
};

class Planner {
public:
  Planner(ArrayRef<NormalKernel> kernels, const PipeOptions &options)
      : budget(options.budgetSteps * budgetFactor) {
    for (const NormalKernel &kernel : kernels)
      if (std::unique_ptr<LiftedKernel> lifted =
              LiftedKernel::create(kernel, options, budget);
          lifted && lifted->unmodelled.empty() &&
          (options.cores || llvm::none_of(lifted->program(), isBetweenCores)))
        subjects.emplace_back(kernel.kernel, std::move(lifted));
  }

  PipeRepair plan() {
    PipeRepair repair;
    for (Subject &subject : subjects)
      subject.lifted->skipsGlobalRaces =
          isGlobalMemoryOutOfReach(*subject.lifted);
    score = judge(changes, /*keepsFaults=*/true);
    SmallVector<const Subject *> unproved;
    for (const Subject &subject : subjects)
      if (!subject.potentialFaults.empty() || budget.isSpent())
        unproved.push_back(&subject);
    for (const Subject &subject : llvm::make_pointee_range(unproved)) {
      std::vector<Change> before = changes;
      while (orderAllRaces(subject) || improve(subject)) {
      }
      // What no replay could confirm, such as a dependence on the arguments,
      // does not count as a failure.
      if (budget.isSpent() ||
          llvm::any_of(subject.potentialFaults,
                       [](const PotentialPipeFault &each) {
                         return static_cast<bool>(each.condition);
                       })) {
        repair.leftOut.push_back(describeFailure(subject.kernel));
        changes = before;
        score = judge(changes, /*keepsFaults=*/true);
      }
    }
    dropUnneeded();
    for (size_t index = 0; index < changes.size(); ++index)
      if (changes[index].size() == 2 &&
          changes[index][0].second.operation == PipeOp::Set)
        spread(index);
    // A pair that now crosses a back edge may do the work of another.
    dropUnneeded();
    repair.plan = toPlan(changes);
    return repair;
  }

private:
  /// The search runs many proofs, so it gets this many times the budget of one.
  static constexpr int64_t budgetFactor = 4;

  /// Whether the questions about global memory would spend the search's budget,
  /// and show no fault. The search then repairs the rest, and leaves global
  /// memory `unknown`, as it was.
  bool isGlobalMemoryOutOfReach(LiftedKernel &lifted) {
    constexpr int64_t divisorForOneProof = budgetFactor;
    std::vector<Step> steps = lifted.program();
    std::vector<PotentialPipeFault> found;
    if (budget.withPart(divisorForOneProof, [&] {
          found = findPotentialFaults(lifted, steps);
          return !budget.isSpent();
        }))
      return false;
    std::erase_if(found, [](const PotentialPipeFault &each) {
      return !each.first->object || each.first->object->space == Space::Shared;
    });
    return budget.withPart(divisorForOneProof, [&] {
      return confirm(lifted, steps, found).empty() && !budget.isSpent();
    });
  }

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

  /// Proves every kernel with `tried` added. The score is the worst possible if
  /// the budget is spent.
  Score judge(ArrayRef<Change> tried, bool keepsFaults = false) {
    Score total{};
    for (Subject &subject : subjects) {
      PipePlan plan = toPlan(tried);
      std::erase_if(plan, [&](const auto &entry) {
        return !subject.sites.contains(entry.first);
      });
      if (subject.judged != plan)
        subject.judgement =
            findPotentialFaults(*subject.lifted, subject.lifted->program(plan));
      subject.judged = std::move(plan);
      for (const PotentialPipeFault &each : subject.judgement)
        ++total[each.id == deadlock                         ? 0
                : each.id == unpaired || each.id == invalid ? 1
                                                            : 2];
      if (keepsFaults)
        subject.potentialFaults = subject.judgement;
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

  void dropUnneeded() {
    for (size_t index = changes.size(); index-- > 0;) {
      std::vector<Change> fewer = changes;
      fewer.erase(fewer.begin() + index);
      adopt(fewer);
    }
  }

  /// The lowest id for these pipes that no kernel with this site uses, itself
  /// or through its queues, which take the lowest ids. If there is none, all
  /// the ids that no queue has, since one of them may be idle at the site.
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
        if (step.is(PipeOpFamily::Queue) &&
            queues.insert(step.event->object).second &&
            (isSame || (step.pipe == Pipe(to) && Pipe(step.other) == from)))
          hidden += subject.lifted->bufferOf(*step.event).count;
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

  /// Trying each candidate costs a proof, which is too much for a real kernel
  /// with dozens of races. Returns whether ordering them all at once helps.
  bool orderAllRaces(const Subject &subject) {
    constexpr size_t fewRaces = 6;
    if (subject.potentialFaults.size() <= fewRaces)
      return false;
    auto chooseIds = [&](const Event &site, Pipe from, unsigned to) {
      return idsToTry(site, from, to);
    };
    std::vector<Change> more = changes;
    for (const PotentialPipeFault &potential : subject.potentialFaults) {
      if (potential.id != pipeRace || !potential.condition)
        continue;
      std::vector<Candidate> candidates =
          findCandidates(*subject.lifted, subject.sites, potential, chooseIds,
                         /*isLastResort=*/false);
      if (!candidates.empty() &&
          !llvm::is_contained(more, candidates.front().change))
        more.push_back(candidates.front().change);
    }
    if (more.size() == changes.size() || judge(more) >= score)
      return false;
    changes = std::move(more);
    score = judge(changes, /*keepsFaults=*/true);
    return true;
  }

  /// Adds the change that gives the best score, and of those the one in the
  /// fewest loops. Returns false if none improves the score.
  bool improve(const Subject &subject) {
    constexpr size_t mostTrials = 48;
    auto chooseIds = [&](const Event &site, Pipe from, unsigned to) {
      return idsToTry(site, from, to);
    };
    for (bool isLastResort : {false, true}) {
      std::set<Change> tried;
      std::optional<std::tuple<Score, size_t, size_t, Change>> best;
      for (const PotentialPipeFault &potential : subject.potentialFaults)
        for (const auto &[change, depth] :
             findCandidates(*subject.lifted, subject.sites, potential,
                            chooseIds, isLastResort)) {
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
        score = judge(changes, /*keepsFaults=*/true);
        return true;
      }
    }
    return false;
  }

  /// Moves the set of a flag pair earlier and its wait later, for as long as
  /// the proof allows, so that the two pipes overlap more.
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
        for (const Event *site : subject.sites.past(
                 **home, pipe, /*isAfter=*/isWait, /*wraps=*/false)) {
          std::vector<Change> moved = changes;
          moved[index][isWait].first = numberOf(*site);
          if (isFree = adopt(moved); !isFree)
            break;
        }
        if (isFree && (*home)->loop >= 0 && changes[index].size() == 2)
          crossBackEdge(subject, index, **home, pipe, isWait);
      }
      if (changes[index].size() > 2)
        dropPrologue(subject, index, **home);
      return;
    }
  }

  /// Moves the wait on into the next iteration, or the set back into the
  /// previous one. As in software pipelining, the pair then needs a prologue
  /// and an epilogue: a set before the loop, and a wait after it.
  void crossBackEdge(const Subject &subject, size_t index, const Event &home,
                     Pipe pipe, bool isWait) {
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
    assert(pair.size() == 2 && "only a set and its wait can be moved");
    for (const Event *site :
         subject.sites.past(home, pipe, /*isAfter=*/isWait, /*wraps=*/true)) {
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

  /// Removes the prologue and epilogue again where they gain nothing. A wait
  /// that comes before all its pipe's work in the body may as well end the
  /// previous iteration, and a set that comes after all its pipe's work may
  /// start the next.
  void dropPrologue(const Subject &subject, size_t index, const Event &home) {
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
