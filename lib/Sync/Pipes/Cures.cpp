#include "Cures.h"

#include "CoreState.h"

namespace kopt::pipes {
namespace {

Pipe pipeOf(const Event &event) {
  return event.kind == Primitive::Access
             ? Pipe::S
             : Pipe(event.operands[event.kind == Primitive::PipeSync]->value);
}

class CureFinder {
public:
  CureFinder(const Lifted &lifted, const Sites &sites, const Concern &concern)
      : lifted(lifted), sites(sites), concern(concern) {}

  std::vector<Cure> find(IdChooser chooseIds, bool isLastResort) {
    if (concern.flag && concern.flag->operation == PipeOp::CrossSet)
      addCrossSets();
    else if (concern.flag)
      completeFlag();
    else if (concern.id == coreRace && lifted.options.cores)
      orderCores(isLastResort);
    else if (concern.second &&
             (concern.id == pipeRace || concern.id == taskRace))
      orderPipes(chooseIds, isLastResort);
    return std::move(cures);
  }

private:
  void add(const Event &site, ArrayRef<PipeAction> actions) {
    Cure &cure = cures.emplace_back(Cure{{}, sites.depthOf(site)});
    for (const PipeAction &action : actions)
      cure.change.emplace_back(numberOf(site), action);
  }

  SmallVector<const Event *> between(const Event &earlier,
                                     const Event &later) const {
    SmallVector<const Event *> found = sites.near(later, /*isAfter=*/false);
    found.append(sites.near(earlier, /*isAfter=*/true));
    return found;
  }

  void completeFlag() {
    PipeAction action = *concern.flag;
    // A flag that is set twice lacks a wait.
    if (concern.second)
      action.operation = PipeOp::Wait;
    bool isSet = action.operation == PipeOp::Set;
    SmallVector<const Event *> places = between(*concern.first, *concern.first);
    // A set must follow the work that it covers, and a wait precede that which
    // it holds.
    if (!places.empty())
      places.append(sites.past(*places.front(),
                               isSet ? action.pipe : Pipe(action.other),
                               /*isAfter=*/isSet, /*wraps=*/false));
    for (const Event *site : places)
      add(*site, action);
  }

  /// A set that no core has may follow any access to global memory.
  void addCrossSets() {
    for (unsigned mode : {2, 1, 0})
      for (const Access &access : lifted.accesses)
        if (access.isGlobal() && access.event->object->isWritten &&
            access.pipe != Pipe::S && access.pipe < Pipe::Matmul &&
            (mode == 0 || lifted.lanes() > 1))
          for (const Event *site : sites.near(*access.event, /*isAfter=*/true))
            add(*site, PipeAction{PipeOp::CrossSet, access.pipe, mode,
                                  concern.flag->id});
  }

  /// As the last resort, each of two branches gets its own call.
  void orderCores(bool isLastResort) {
    const Event *one = concern.first, *other = concern.second;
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
      // What is written is the likelier to be meant for the other to read.
      if (!one->has(Writes))
        std::swap(one, other);
      for (const Event *after : sites.near(*one, /*isAfter=*/true))
        for (const Event *before : sites.near(*other, /*isAfter=*/false))
          if ((after->guard & before->guard).isFalse()) {
            add(*after, barrier);
            cures.back().change.emplace_back(numberOf(*before), barrier);
          }
    }
  }

  void orderPipes(IdChooser chooseIds, bool isLastResort) {
    Pipe from = pipeOf(*concern.first), to = pipeOf(*concern.second);
    auto other = static_cast<unsigned>(to >= Pipe::Matmul ? Pipe::S : to);
    if (from >= Pipe::Matmul)
      return;
    for (const Event *site : between(*concern.first, *concern.second))
      if (isLastResort || from == to)
        add(*site,
            PipeAction{PipeOp::Barrier, isLastResort ? Pipe::All : from});
      else
        for (int64_t id : chooseIds(*site, from, other))
          add(*site, {{PipeOp::Set, from, other, id},
                      {PipeOp::Wait, from, other, id}});
  }

  const Lifted &lifted;
  const Sites &sites;
  const Concern &concern;
  std::vector<Cure> cures;
};

} // namespace

std::vector<Cure> findCures(const Lifted &lifted, const Sites &sites,
                            const Concern &concern, IdChooser chooseIds,
                            bool isLastResort) {
  return CureFinder(lifted, sites, concern).find(chooseIds, isLastResort);
}

} // namespace kopt::pipes
