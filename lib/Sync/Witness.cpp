// Finds values for a doubt, and replays the kernel with them.
#include "Witness.h"

#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"

namespace kopt {

using Kind = Hazard::Kind;

/// Whether blocks wait for each other, so that a replay needs all of them.
static bool needsWholeGrid(const Prover &prover) {
  return prover.hasSignals() ||
         llvm::any_of(prover.model.events, [](const Event &event) {
           return event.kind == Primitive::GridBarrier;
         });
}

static void addCluster(Scenario &scenario, Dim3 block, const Dim3 &cluster) {
  for (int64_t rank = 0; rank < cluster.count(); ++rank) {
    int64_t left = rank;
    for (auto [id, size] : llvm::zip(block.extents, cluster.extents)) {
      id += left % size - id % size;
      left /= size;
    }
    if (rank == 0 && llvm::is_contained(scenario.blocks, block))
      return;
    scenario.blocks.push_back(block);
  }
}

std::optional<Scenario> findScenario(Prover &prover, const Doubt &doubt,
                                     int64_t wish) {
  constexpr int64_t mostThreads = 1 << 16;
  const SyncModel &model = prover.model;
  const View &other = doubt.other ? *doubt.other : prover.self;
  SmallVector<std::pair<Term, int64_t>> wishes;
  for (Term extent : model.blockSize)
    wishes.emplace_back(extent, 64);
  // A power of two is linear only once its exponent is known.
  forEachPart(model.facts, OnArgument, [&](Term part) {
    if (part.is(Term::Kind::Pow2))
      for (Term exponent : variablesOf(part, OnArgument))
        wishes.emplace_back(exponent, llvm::Log2_64(wish));
  });
  for (Term variable : model.hostVariables)
    wishes.emplace_back(variable, wish);
  for (const Input &input : model.inputs)
    wishes.emplace_back(input.term, wish);
  for (auto [extent, cluster] :
       llvm::zip(model.gridSize, model.clusterSize.extents))
    wishes.emplace_back(extent, cluster);
  for (const View *view : {&prover.self, &other})
    for (Term id : model.blockVariables)
      wishes.emplace_back((*view)(id), 0);
  Term condition = prover.withAllFacts(doubt.condition);
  std::optional<Substitution> values =
      pinVariables(prover, condition, doubt.differences, wishes);
  if (!values || prover.solver.canHold(condition) != Solver::Answer::Maybe)
    return std::nullopt;
  auto valueOf = [&](Term term) {
    return prover.solver.valueOf((*values)(term));
  };
  auto valuesOf = [&](const std::array<Term, 3> &terms, const View &view) {
    return Dim3(valueOf(view(terms[0])), valueOf(view(terms[1])),
                valueOf(view(terms[2])));
  };
  Scenario scenario{valuesOf(model.blockSize, prover.self),
                    valuesOf(model.gridSize, prover.self)};
  if (scenario.block.count() < 1 || scenario.block.count() > 1024)
    return std::nullopt;
  for (const Input &input : model.inputs)
    scenario.inputs.push_back(valueOf(input.term));
  const Dim3 &grid = scenario.grid;
  if (needsWholeGrid(prover) &&
      grid.count() <= mostThreads / scenario.block.count())
    for (int64_t index = 0; index < grid.count(); ++index)
      addCluster(scenario,
                 {index % grid[0], index / grid[0] % grid[1],
                  index / grid[0] / grid[1]},
                 model.clusterSize);
  for (const View *view : {&prover.self, &other}) {
    Dim3 block = valuesOf(model.blockId, *view);
    addCluster(scenario, block, model.clusterSize);
    int64_t number = valueOf((*view)(model.threadNumber));
    if (doubt.kind == Doubt::Kind::Race && number < scenario.block.count())
      scenario.threads.push_back(
          (llvm::find(scenario.blocks, block) - scenario.blocks.begin()) *
              scenario.block.count() +
          number);
  }
  return scenario;
}

/// Whether two instructions are one, or copies that inlining or unrolling made.
static bool isSamePlace(const llvm::Instruction *a,
                        const llvm::Instruction *b) {
  if (a == b || !a || !b)
    return a == b;
  const llvm::DebugLoc &x = a->getDebugLoc(), &y = b->getDebugLoc();
  return x && y && a->getOpcode() == b->getOpcode() &&
         x.getLine() == y.getLine() && x.getCol() == y.getCol() &&
         x->getScope()->getSubprogram() == y->getScope()->getSubprogram();
}

/// Whether a value in memory may decide a race's accesses, or what orders them.
static bool mayDataBearOn(const SyncModel &model, const Doubt &race) {
  return llvm::any_of(model.events, [&](const Event &event) {
    bool matters = event.kind != Primitive::Access || event.has(IsAtomic) ||
                   isSamePlace(event.instruction, race.first->instruction) ||
                   isSamePlace(event.instruction, race.second->instruction);
    return matters &&
           (event.guard.dependsOn(OnData) || event.kind == Primitive::Unknown ||
            (!event.operands.empty() && event.operands[0].dependsOn(OnData)));
  });
}

namespace {

class Replayer {
public:
  Replayer(Prover &prover, const Doubt &doubt, const Scenario &scenario)
      : prover(prover), model(prover.model), doubt(doubt), scenario(scenario) {
    setup.blockThreads = scenario.block.count();
    setup.blocks = scenario.blocks.size();
    setup.clusterBlocks = model.clusterSize.count();
    setup.isLockstep = prover.isLockstep;
    setup.firstThreads = scenario.threads;
    guesses = doubt.kind == Doubt::Kind::Race && !mayDataBearOn(model, doubt);
  }

  struct Result {
    std::optional<Witness> witness;
    /// The accesses met, if only with the same value.
    bool hasMet = false;
    bool isInvalid = false, readsUnwritten = false, isFinished = false;
  };

  Result run(Contents contents) {
    // One replay may not take all that is left for the other doubts.
    Budget budget = prover.budget.part(3);
    int64_t before = budget.stepsLeft();
    Interpreter interpreter(model, scenario, contents, budget);
    interpreter.guesses = guesses;
    Machine machine(setup, budget);
    Result result;
    size_t seen = 0;
    auto review = [&] {
      for (; seen < machine.hazards.size() && !result.witness; ++seen) {
        const Hazard &hazard = machine.hazards[seen];
        result.hasMet |= matches(hazard);
        if (matches(hazard) && hazard.kind != Kind::SameValue)
          result.witness = witnessOf(hazard, interpreter.memory);
      }
      return result.witness.has_value();
    };
    result.isFinished = machine.run(interpreter, review);
    review();
    prover.budget.spend(before - budget.stepsLeft());
    result.isInvalid = interpreter.isInvalid;
    result.readsUnwritten = interpreter.memory.readsUnwrittenShared();
    if (std::map<int64_t, int64_t> extents =
            machine.inferExtents(model.shared, /*onlyCopies=*/true);
        !result.witness && setup.extents.empty() && !extents.empty()) {
      setup.extents = std::move(extents);
      return run(contents);
    }
    return result;
  }

  MachineSetup setup;

private:
  /// In a shared array, any copies of the doubt's two accesses will do.
  bool isAt(const llvm::Instruction *a, const llvm::Instruction *b,
            uint64_t address) const {
    const Event &first = *doubt.first, &second = *doubt.second;
    const SharedLayout::Variable *variable =
        address < Machine::firstGlobal
            ? model.shared.at(address % SharedLayout::remoteUnit)
            : nullptr;
    return variable && variable->global == first.object->value
               ? isSamePlace(a, first.instruction) &&
                     isSamePlace(b, second.instruction)
               : a == first.instruction && b == second.instruction;
  }

  bool matches(const Hazard &hazard) const {
    const Party &a = hazard.first, &b = hazard.second;
    // A warp's collective read is over before any of its lanes goes on, though
    // the manual does not promise it.
    if ((a.flags & IsCollective) && !(a.flags & Writes) &&
        a.thread / warpSize == b.thread / warpSize)
      return false;
    bool isRace = hazard.kind <= Kind::ProxyFence;
    switch (doubt.kind) {
    case Doubt::Kind::Race:
      return isRace && (isAt(a.site, b.site, hazard.address) ||
                        isAt(b.site, a.site, hazard.address));
    case Doubt::Kind::Divergence:
    case Doubt::Kind::Mask:
      return hazard.kind == Kind::Divergence || hazard.kind == Kind::Mask ||
             hazard.kind == Kind::Deadlock;
    case Doubt::Kind::Execution:
      return hazard.kind != Kind::LoosePhase &&
             hazard.kind != Kind::SameValue &&
             hazard.address < Machine::firstGlobal;
    }
    return false;
  }

  Witness witnessOf(const Hazard &hazard, const ReplayMemory &memory) const {
    Witness witness{scenario, hazard};
    witness.isShared = hazard.address < Machine::firstGlobal;
    witness.objectName = "memory";
    if (int64_t address = hazard.address % SharedLayout::remoteUnit;
        !witness.isShared) {
      witness.object = memory.objectAt(hazard.address);
      witness.offsetBytes = ReplayMemory::offsetAt(hazard.address);
      if (doubt.first && doubt.first->object)
        witness.objectName = doubt.first->object->name;
    } else if (const SharedLayout::Variable *variable =
                   model.shared.at(address)) {
      witness.object = variable->global;
      witness.objectName = variable->name;
      witness.offsetBytes = address - variable->address;
    }
    return witness;
  }

  Prover &prover;
  const SyncModel &model;
  const Doubt &doubt;
  const Scenario &scenario;
  bool guesses = false;
};

} // namespace

/// Whether the values in memory may decide if the fault happens.
static bool turnsOnData(const Prover &prover, const Doubt &doubt,
                        const Hazard &hazard) {
  bool inAddress = false, inGuard = false;
  for (const Event &event : prover.model.events)
    if (event.instruction == hazard.first.site ||
        event.instruction == hazard.second.site) {
      inAddress |= event.object && event.offset.dependsOn(OnData);
      inGuard |= event.guard.dependsOn(OnData);
    }
  // A comparison of shared elements that guards their update, as in a sort,
  // comes out both ways for any real input.
  bool isUpdate = doubt.kind != Doubt::Kind::Divergence &&
                  doubt.kind != Doubt::Kind::Mask &&
                  hazard.address < Machine::firstGlobal &&
                  hazard.first.site != hazard.second.site;
  return inAddress || (inGuard && !isUpdate);
}

/// Whether `term` holds a plain load whose value differs within the launch.
static bool isLoaded(const SyncModel &model, Term term, bool alsoFromShared) {
  llvm::DenseSet<const Symbol *> loaded;
  for (const Event &event : model.events)
    if (event.object && event.result && !event.has(IsAtomic) &&
        (alsoFromShared || event.object->space != Space::Shared))
      loaded.insert(event.result->symbol);
  bool found = false;
  forEachPart(term, OnData, [&](Term part) {
    found |= part->symbol && part.dependsOn(OnVariables) &&
             loaded.contains(part->symbol);
  });
  return found;
}

/// Whether both threads take their place from memory, as from a table of
/// offsets. No made-up contents can speak for the real ones then.
static bool isScatter(const SyncModel &model, const Doubt &doubt) {
  constexpr int64_t fewPlaces = 4096;
  return !doubt.differences.empty() &&
         llvm::count_if(
             Linear(doubt.differences[0]).parts, [&](const auto &part) {
               Interval range = part.first->range;
               return isLoaded(model, part.first, /*alsoFromShared=*/true) &&
                      !(range.isFinite() && range.high - fewPlaces < range.low);
             }) > 1;
}

/// Whether a race in global memory happens only for some of the kernel's input.
static bool isGuardedByInput(const SyncModel &model, const Doubt &doubt) {
  return doubt.kind == Doubt::Kind::Race &&
         doubt.first->object->space != Space::Shared &&
         llvm::any_of(
             std::array{doubt.first, doubt.second}, [&](const Event *event) {
               return isLoaded(model, event->guard, /*alsoFromShared=*/false);
             });
}

static std::optional<Witness> replay(Prover &prover, const Doubt &doubt,
                                     const Scenario &scenario) {
  Replayer replayer(prover, doubt, scenario);
  Contents shown = Contents::Random;
  std::optional<Witness> witness = replayer.run(shown).witness;
  if (!witness) {
    replayer.setup.isReversed = true;
    witness = replayer.run(shown = Contents::Ascending).witness;
  }
  if (!witness)
    return witness;
  bool isRace = witness->hazard.kind <= Kind::ProxyFence;
  if (turnsOnData(prover, doubt, witness->hazard))
    for (Contents contents : {Contents::Ascending, Contents::Random,
                              Contents::Spread, Contents::Zeros}) {
      if (contents == shown || (!isRace && contents == Contents::Zeros))
        continue;
      // An acquire may order the two in one schedule and not in the other.
      auto shows = [&](bool isReversed) {
        Replayer again(prover, doubt, scenario);
        again.setup.isReversed = isReversed;
        if (isReversed)
          again.setup.firstThreads.clear();
        Replayer::Result result = again.run(contents);
        return result.hasMet || result.isInvalid;
      };
      if (!shows(false) && !shows(true))
        return std::nullopt;
    }
  if (witness->hazard.kind == Kind::Race && prover.hasSignals()) {
    replayer.setup.assumesFences = true;
    Replayer::Result fenced = replayer.run(shown);
    witness->lacksFence = !fenced.hasMet && fenced.isFinished;
  }
  return witness;
}

std::optional<Witness> confirm(Prover &prover, const Doubt &doubt,
                               bool isThorough) {
  if (isGuardedByInput(prover.model, doubt) ||
      (isScatter(prover.model, doubt) &&
       (doubt.first->object->space != Space::Shared ||
        doubt.first->instruction == doubt.second->instruction)))
    return std::nullopt;
  auto attempt = [&](const Doubt &setting, int64_t wish) {
    std::optional<Scenario> scenario = prover.budget.withPart(
        4, [&] { return findScenario(prover, setting, wish); });
    return scenario ? replay(prover, doubt, *scenario) : std::nullopt;
  };
  std::optional<Witness> witness =
      doubt.needsUsualSizes ? std::nullopt : attempt(doubt, 1);
  // The least arguments may leave too little for other contents to show.
  if (!witness && isThorough && !doubt.needsUsualSizes &&
      doubt.kind == Doubt::Kind::Race)
    witness = attempt(doubt, 1200);
  // The run that went wrong may stand for longer ones that the host can make.
  Doubt any{doubt.kind, doubt.first, nullptr, prover.pool.number(1)};
  for (int64_t wish : {1, 19, 1200})
    if (!witness && doubt.kind == Doubt::Kind::Execution)
      witness = attempt(any, wish);
  // Where the solver finds no values, two usual sizes must both show it.
  if (std::optional<Dim3> block = prover.model.constantBlock();
      !witness && isThorough && block && doubt.kind == Doubt::Kind::Race &&
      doubt.other == &prover.peer && attempt(any, block->count()))
    witness = attempt(any, 2 * block->count());
  return witness;
}

bool isPlausibleLaunch(Prover &prover) {
  constexpr int64_t size = 2048;
  Doubt any{Doubt::Kind::Mask, nullptr, nullptr, prover.pool.number(1)};
  std::optional<Scenario> scenario = findScenario(prover, any, size);
  if (!scenario)
    return false;
  Replayer::Result result =
      Replayer(prover, any, *scenario).run(Contents::Zeros);
  return !result.isInvalid && !(result.isFinished && result.readsUnwritten);
}

} // namespace kopt
