#include "Sync/Ascend/Repair/Candidates.h"

namespace kopt::pipes {
namespace {

class CandidateFinder {
public:
  CandidateFinder(const LiftedKernel &lifted, const Sites &sites,
                  const PotentialPipeFault &potential)
      : lifted(lifted), sites(sites), potential(potential) {}

  std::vector<Candidate> find(IdChooser chooseIds, bool isLastResort) {
    if (potential.flag && potential.flag->operation == PipeOp::CrossSet)
      addCrossSets();
    else if (potential.flag)
      completeFlag();
    else if (potential.id == deadlock)
      bringIdleCores();
    else if (potential.id == coreRace && lifted.options.cores)
      orderCores(isLastResort);
    else if (potential.second &&
             (potential.id == pipeRace || potential.id == taskRace))
      orderPipes(chooseIds, isLastResort);
    return std::move(candidates);
  }

private:
  void add(const Event &site, ArrayRef<PipeAction> actions) {
    Candidate &candidate =
        candidates.emplace_back(Candidate{{}, sites.depthOf(site)});
    for (const PipeAction &action : actions)
      candidate.change.emplace_back(numberOf(site), action);
  }

  /// The sites just before `later`, and then those just after `earlier`.
  SmallVector<const Event *> between(const Event &earlier,
                                     const Event &later) const {
    SmallVector<const Event *> found = sites.near(later, /*isAfter=*/false);
    found.append(sites.near(earlier, /*isAfter=*/true));
    return found;
  }

  /// For a flag of the kernel's own that lacks a set or a wait.
  void completeFlag() {
    PipeAction action = *potential.flag;
    // A flag that is set twice lacks a wait.
    if (potential.second)
      action.operation = PipeOp::Wait;
    bool isSet = action.operation == PipeOp::Set;
    SmallVector<const Event *> places =
        between(*potential.first, *potential.first);
    // A set must follow the work that it covers, and a wait precede that which
    // it holds.
    if (!places.empty())
      places.append(sites.past(*places.front(),
                               isSet ? action.pipe : Pipe(action.other),
                               /*isAfter=*/isSet, /*wraps=*/false));
    for (const Event *site : places)
      add(*site, action);
  }

  /// For a `CrossCoreWaitFlag` whose id no core sets. The missing set may
  /// belong after any access to a part of GM that the kernel writes.
  void addCrossSets() {
    for (unsigned mode :
         {BetweenCubeAndVectors, AmongBlockVectors, AmongOneKind})
      for (const Access &access : lifted.accesses)
        if (access.isGlobal() && access.event->object->isWritten &&
            access.pipe != Pipe::S && !isMatmul(access.pipe) &&
            (mode == AmongOneKind || lifted.coresPerBlock() > 1))
          for (const Event *site : sites.near(*access.event, /*isAfter=*/true))
            add(*site, PipeAction{PipeOp::CrossSet, access.pipe, mode,
                                  potential.flag->id});
  }

  /// For cores that have no work and leave early, while the others wait for
  /// them. They get the calls of `SyncAll` that they skip, outside any loop.
  void bringIdleCores() {
    std::vector<Step> steps = lifted.program();
    llvm::DenseSet<Term> tried;
    for (const Event *site : sites) {
      std::vector<PipeAction> skipped;
      for (const Step &step : steps)
        if (step.is(PipeOp::SyncAll) && !(step.other & InSoftware) &&
            step.event->loop < 0 && (step.event->guard & site->guard).isFalse())
          skipped.push_back({PipeOp::SyncAll, Pipe::S, step.other});
      if (site->loop < 0 && !skipped.empty() &&
          tried.insert(site->guard).second)
        add(*site, skipped);
    }
  }

  /// Proposes `SyncAll`. As the last resort, two branches that exclude each
  /// other get a call each.
  void orderCores(bool isLastResort) {
    const Event *one = potential.first, *other = potential.second;
    SmallVector<PipeAction, 2> barriers;
    if (lifted.mix != CoreMix::Cube)
      barriers.push_back({PipeOp::SyncAll});
    if (lifted.mix != CoreMix::Vector)
      barriers.push_back({PipeOp::SyncAll, Pipe::S, WithCubes});
    for (const PipeAction &barrier : barriers) {
      if (!isLastResort) {
        SmallVector<const Event *> places = between(*one, *other);
        places.append(sites.near(*other, /*isAfter=*/true));
        for (const Event *site : places)
          add(*site, barrier);
        continue;
      }
      // The write probably comes first, to be read by the other core.
      if (!one->has(Writes))
        std::swap(one, other);
      for (const Event *after : sites.near(*one, /*isAfter=*/true))
        for (const Event *before : sites.near(*other, /*isAfter=*/false))
          if ((after->guard & before->guard).isFalse()) {
            add(*after, barrier);
            candidates.back().change.emplace_back(numberOf(*before), barrier);
          }
    }
  }

  /// Proposes a flag pair between two pipes, or a barrier within one. The last
  /// resort is `PipeBarrier<PIPE_ALL>`.
  void orderPipes(IdChooser chooseIds, bool isLastResort) {
    Pipe from = pipeOf(*potential.first), to = pipeOf(*potential.second);
    auto other = static_cast<unsigned>(isMatmul(to) ? Pipe::S : to);
    if (isMatmul(from))
      return;
    for (const Event *site : between(*potential.first, *potential.second))
      if (isLastResort || from == to)
        add(*site,
            PipeAction{PipeOp::Barrier, isLastResort ? Pipe::All : from});
      else
        for (int64_t id : chooseIds(*site, from, other))
          add(*site, {{PipeOp::Set, from, other, id},
                      {PipeOp::Wait, from, other, id}});
  }

  const LiftedKernel &lifted;
  const Sites &sites;
  const PotentialPipeFault &potential;
  std::vector<Candidate> candidates;
};

} // namespace

std::vector<Candidate> findCandidates(const LiftedKernel &lifted,
                                      const Sites &sites,
                                      const PotentialPipeFault &potential,
                                      IdChooser chooseIds, bool isLastResort) {
  return CandidateFinder(lifted, sites, potential)
      .find(chooseIds, isLastResort);
}

} // namespace kopt::pipes
