#include "Sync/Replay/Replayer.h"

#include "Sync/Replay/InputDependence.h"
#include "Sync/Replay/ReplayInterpreter.h"

namespace kopt {

using Kind = Hazard::Kind;

bool isBetweenAccesses(const Hazard &hazard) {
  return llvm::is_contained(
      {Kind::Race, Kind::SameValue, Kind::AsyncRace, Kind::ProxyFence},
      hazard.kind);
}

Replayer::Replayer(Prover &prover, const PotentialFault &fault,
                   const Scenario &scenario)
    : prover(prover), model(prover.model), fault(fault), scenario(scenario),
      guesses(fault.kind == PotentialFault::Kind::Race &&
              !mayDataAffectRace(model, fault)) {
  setup.blockThreads = scenario.block.count();
  setup.blocks = scenario.blocks.size();
  setup.clusterBlocks = model.clusterSize.count();
  setup.isLockstep = prover.isLockstep;
  setup.firstThreads = scenario.threads;
}

Replayer::Result Replayer::run(Contents contents) {
  // One replay must leave some steps for the other potential faults.
  Budget budget = prover.budget.part(/*divisor=*/3);
  int64_t before = budget.stepsLeft();
  ReplayMemory memory(model, scenario, contents);
  ReplayInterpreter interpreter(model, scenario, memory, budget,
                                {.guesses = guesses,
                                 .onAccess = onAccess,
                                 .checksEveryObject = countsAsFault != nullptr,
                                 .yieldsAtBarriers = yieldsAtBarriers});
  HappensBeforeMachine machine(setup, budget);
  Result result;
  size_t seen = 0;
  auto findWitness = [&] {
    for (; seen < machine.hazards.size() && !result.witness; ++seen) {
      const Hazard &hazard = machine.hazards[seen];
      if (!matches(hazard) ||
          (countsAsFault && !countsAsFault(witnessOf(hazard, memory))))
        continue;
      result.hasOccurred = true;
      if (hazard.kind != Kind::SameValue)
        result.witness = witnessOf(hazard, memory);
    }
    return result.witness.has_value();
  };
  result.isFinished = machine.run(interpreter, findWitness);
  findWitness();
  prover.budget.spend(before - budget.stepsLeft());
  result.isInvalid = interpreter.isInvalid();
  result.readsUnwrittenShared = memory.readsUnwrittenShared();
  // The size of a tensor copy's tile is inferred from where the other tiles
  // lie, which is known only after a run. A second run then uses those sizes.
  TileSurvey survey;
  machine.surveyTiles(survey);
  if (std::map<int64_t, int64_t> extents =
          survey.infer(model.shared, /*onlyCopies=*/true);
      !result.witness && setup.extents.empty() && !extents.empty()) {
    setup.extents = std::move(extents);
    return run(contents);
  }
  return result;
}

/// Whether `a` and `b` are the potential race's first and second access. In its
/// shared array, copies of them from inlining or unrolling count too.
bool Replayer::areRacingAccesses(const llvm::Instruction *a,
                                 const llvm::Instruction *b,
                                 uint64_t address) const {
  assert(fault.first && fault.second && "a race has two accesses");
  const Event &first = *fault.first, &second = *fault.second;
  const SharedLayout::Variable *variable =
      address < HappensBeforeMachine::firstGlobal
          ? model.shared.at(address % SharedLayout::remoteUnit)
          : nullptr;
  // A thread's later access to one place hides its earlier ones from a replay.
  auto standsFor = [&](const llvm::Instruction *site, const Event &event) {
    return site == event.instruction ||
           llvm::any_of(model.events, [&](const Event &other) {
             return other.instruction == site && other.object == event.object &&
                    other.offset == event.offset &&
                    other.guard == event.guard && other.flags == event.flags &&
                    other.loop == event.loop;
           });
  };
  return variable && variable->global == first.object->value
             ? isSamePlace(a, first.instruction) &&
                   isSamePlace(b, second.instruction)
             : standsFor(a, first) && standsFor(b, second);
}

bool Replayer::matches(const Hazard &hazard) const {
  const Participant &a = hazard.first, &b = hazard.second;
  // A read by a whole warp, such as `ldmatrix`, is in practice over before any
  // of its lanes goes on. The PTX manual does not promise that, so such a race
  // is neither proved absent nor reported.
  if ((a.flags & IsCollective) && !(a.flags & Writes) &&
      a.thread / warpSize == b.thread / warpSize)
    return false;
  if (countsAsFault)
    return hazard.kind != Kind::LoosePhase && hazard.kind != Kind::SameValue;
  switch (fault.kind) {
  case PotentialFault::Kind::Race:
    return isBetweenAccesses(hazard) &&
           (areRacingAccesses(a.site, b.site, hazard.address) ||
            areRacingAccesses(b.site, a.site, hazard.address));
  case PotentialFault::Kind::Divergence:
  case PotentialFault::Kind::Mask:
    return hazard.kind == Kind::Divergence || hazard.kind == Kind::Mask ||
           hazard.kind == Kind::Deadlock;
  case PotentialFault::Kind::Execution:
    return hazard.kind != Kind::LoosePhase && hazard.kind != Kind::SameValue &&
           hazard.address < HappensBeforeMachine::firstGlobal;
  case PotentialFault::Kind::EndlessWait:
    // No hazard of the machine shows one; see EndlessWait.h.
    return false;
  }
  llvm_unreachable("every kind of potential fault is handled");
}

Witness Replayer::witnessOf(const Hazard &hazard,
                            const ReplayMemory &memory) const {
  Witness witness{scenario, hazard};
  witness.isShared = hazard.address < HappensBeforeMachine::firstGlobal;
  witness.objectName = "memory";
  if (int64_t address = hazard.address % SharedLayout::remoteUnit;
      !witness.isShared) {
    witness.object = memory.objectAt(hazard.address);
    witness.offsetBytes = ReplayMemory::offsetAt(hazard.address);
    for (const MemoryObject &object : model.objects)
      if (object.value && object.value == witness.object)
        witness.objectName = object.name;
    if (fault.first && fault.first->object)
      witness.objectName = fault.first->object->name;
  } else if (const SharedLayout::Variable *variable =
                 model.shared.at(address)) {
    witness.object = variable->global;
    witness.objectName = variable->name;
    witness.offsetBytes = address - variable->address;
  }
  return witness;
}

} // namespace kopt
