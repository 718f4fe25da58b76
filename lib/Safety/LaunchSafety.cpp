#include "Safety/LaunchSafety.h"

#include "Model/Assumptions.h"
#include "Model/Lift/GivenValues.h"
#include "Model/Lift/SafetyModel.h"
#include "Model/Normalize/CheckedLocals.h"
#include "Safety/Buffers.h"
#include "Safety/Extents.h"
#include "Safety/Initialization.h"
#include "Safety/Replay/Describe.h"
#include "Safety/Requirements.h"
#include "Safety/Witnesses.h"
#include "Semantics/TensorMemory.h"
#include "Sync/Inspection.h"
#include "Sync/Prover/Concretize.h"
#include "Sync/Prover/Writers.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using Answer = Solver::Answer;
using Kind = Question::Kind;

static bool isOnlyKept(const llvm::Instruction &read) {
  return llvm::isa<llvm::LoadInst>(read) &&
         llvm::all_of(read.users(), [](const llvm::User *user) {
           const auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(user);
           return call && call->getIntrinsicID() == llvm::Intrinsic::fake_use &&
                  !isKeptOperand(*call);
         });
}

namespace {

class LaunchSafety {
public:
  LaunchSafety(SyncModel &model, const Kernel &kernel, const Launch &launch,
               const VerifyOptions &options, Effort effort, Budget &budget,
               int64_t mostBufferBytes, bool seeksWarning, bool isInDoubt)
      : model(model), kernel(kernel), launch(launch), options(options),
        effort(effort), budget(budget), mostBufferBytes(mostBufferBytes),
        seeksWarning(seeksWarning), isInDoubt(isInDoubt),
        seeksOnlyFaults(options.seeksOnlyFaults),
        prover(model, budget, /*isLockstep=*/options.arch.major() < 7),
        extents(prover), requirements(prover) {
    prover.doubtsLoopEnds = true;
    placeAccesses(model);
    assumeOrdinarySizes(prover);
  }

  bool canHappen() {
    Term facts =
        allOf(model.pool, model.facts) & allOf(model.pool, model.threadFacts);
    return facts.isTrue() || budget.withPart(/*divisor=*/128, [&] {
      return prover.canHold(facts) != Answer::No;
    });
  }

  /// The instructions whose operands may wrap on purpose, though they do not in
  /// the model.
  SmallVector<const llvm::Instruction *> findWrappingUses() {
    EngineMeter meter = measure("overflow");
    std::vector<Question> questions;
    for (const Event &event : model.events)
      if (event.kind == overflowEvent && event.has(meantFlag))
        questions.push_back({Kind::Overflow, &event, event.operands[0]});
    // Where no index overflows, most of these cannot either.
    Terms fit;
    for (const Event &event : model.events)
      if (event.kind == overflowEvent && !event.has(meantFlag | doubtfulFlag) &&
          fit.size() < mostPremises)
        fit.push_back(~(event.guard & event.operands[0]));
    premise = allOf(model.pool, fit);
    SmallVector<const llvm::Instruction *> found;
    budget.withPart(/*divisor=*/4, [&] {
      forEachUnproved(questions, [&](const Question &question) {
        found.push_back(question.event->instruction);
        return true;
      });
      return true;
    });
    premise = {};
    return found;
  }

  LaunchVerdict verify() {
    for (const Event &event : model.events)
      if (event.kind == nullAccessEvent &&
          !isRefuted(event.guard, event.operands[0]))
        setUnknown(event, "this pointer may be null");
      else if (event.kind == Primitive::Unknown)
        setUnknown(event, describeUnknown(*event.instruction).str() +
                              " is not modelled");
    checkAccesses(/*isGlobal=*/false);
    if (verdict.faults.empty())
      checkInitialization();
    verdict.isPlausible = verdict.faults.empty();
    bool isSharedProved = verdict.isProved() && !budget.isSpent();
    if (!options.skipsGlobalRaces && verdict.isPlausible) {
      seeksOnlyFaults |= isInDoubt;
      checkAccesses(/*isGlobal=*/true);
      checkOverflows(/*hasValidData=*/verdict.isProved() &&
                     requirements.demands().empty());
    }
    if (isInDoubt && !verdict.unknown)
      verdict.unknown = {"another launch is not proved"};
    if (budget.isSpent() && !verdict.unknown) {
      verdict.unknown = describeSpent(budget);
      verdict.unknown->location = kernel.location;
    }
    if (verdict.unknown)
      verdict.unknown->isAboutGlobalMemory = isSharedProved;
    if (verdict.isProved())
      requirements.list();
    if (!model.hostVariables.empty())
      relyOn(model, Assumption::HostDoesNotOverflow);
    verdict.assumptions = model.assumptions;
    return verdict;
  }

private:
  static constexpr size_t mostPremises = 16;

  EngineMeter measure(StringRef engine) const {
    return {options.inspection, engine, budget};
  }

  /// The first reason is kept, since later ones often follow from it.
  void setUnknown(const Event &event, std::string reason,
                  std::string remedy = "") {
    if (!verdict.unknown)
      verdict.unknown = {std::move(reason), std::move(remedy),
                         locationOf(*event.instruction)};
  }

  bool isDone() const {
    constexpr unsigned mostFaults = 3, mostReplays = 6, fewReplays = 3;
    return budget.isSpent() || verdict.faults.size() >= mostFaults ||
           (effort == Effort::Prove && verdict.unknown) ||
           replayCount >= (options.seeksOnlyFaults ? fewReplays : mostReplays);
  }

  /// What is read from memory is what the model says only without races.
  void noteData(Term condition) {
    if (!condition.dependsOn(OnData))
      return;
    relyOn(model, Assumption::NoRace);
    (void)assume(model, Assumption::ArgumentsDoNotAlias);
  }

  bool isRefuted(Term guard, Term violation) {
    if (Term all = guard & violation; all.isFalse() || refuted.contains(all))
      return true;
    Term known = premise ? guard & premise : guard;
    // The solver is weak on products, of which the extents leave only those of
    // the arguments.
    Term rest = degreeOf(violation) > 1 ? extents.weaken(violation, guard)
                                        : violation.number(1);
    // One hard question must leave some steps for the others.
    if (rest.isFalse() || budget.withPart(/*divisor=*/8, [&] {
          return prover.canHold(known & violation & rest) == Answer::No;
        })) {
      if (!premise)
        refuted.insert(guard & violation);
      if (violation.dependsOn(OnData))
        noteData(violation);
      return true;
    }
    return false;
  }

  /// Neighbours under one guard, as unrolled code has, are asked about at once.
  void forEachUnproved(ArrayRef<Question> questions,
                       llvm::function_ref<bool(const Question &)> take) {
    constexpr size_t mostTogether = 32;
    while (!questions.empty()) {
      Term guard = questions.front().event->guard;
      ArrayRef<Question> together = questions.take_front(mostTogether)
                                        .take_while([&](const Question &each) {
                                          return each.event->guard == guard &&
                                                 degreeOf(each.violation) == 1;
                                        });
      Terms violations;
      for (const Question &each : together)
        violations.push_back(each.violation);
      if (together.size() < 2 ||
          !isRefuted(guard, anyOf(model.pool, violations))) {
        together = questions.take_front(std::max<size_t>(together.size(), 1));
        for (const Question &each : together)
          if (!isRefuted(guard, each.violation) && !take(each))
            return;
      }
      questions = questions.drop_front(together.size());
    }
  }

  /// Deals with a question that is not refuted, and returns whether to go on.
  bool take(const Question &question, bool hasValidData = false) {
    Location place = locationOf(*question.event->instruction);
    if (isDone() || !askedLines.insert({question.kind, place.line}).second) {
      if (verdict.faults.empty() && !budget.isSpent())
        setUnknown(*question.event, describeDoubt(question));
      return !isDone();
    }
    EngineMeter meter = measure("replay");
    if (!witnesses && effort != Effort::Prove)
      witnesses.emplace(prover, kernel, launch);
    bool isSure =
        question.kind == Kind::Overflow || question.kind == Kind::Unwritten ||
        (question.buffer.condition &&
         (question.kind == Kind::Alignment ? question.buffer.alignment > 0
                                           : !!question.buffer.bytes));
    std::optional<Diagnostic> fault =
        witnesses && isSure
            ? budget.withPart(
                  /*divisor=*/options.seeksOnlyFaults ? 1 : 3,
                  [&] { return witnesses->findFault(question, hasValidData); })
            : std::nullopt;
    meter.count(fault ? "faults confirmed" : "not confirmed");
    if (fault) {
      if (llvm::none_of(verdict.faults, [&](const Diagnostic &old) {
            return old.id == fault->id &&
                   old.location.line == fault->location.line;
          }))
        verdict.faults.push_back(std::move(*fault));
      return !isDone();
    }
    ++replayCount;
    setUnknown(*question.event, describeDoubt(question),
               question.kind == Kind::Unwritten ? ""
               : question.violation.dependsOn(OnData)
                   ? "an --assume such as '0 <= indices[] && indices[] < n' "
                     "may settle it"
               : question.kind == Kind::Overflow
                   ? "--max-buffer or --assume may settle it"
                   : "--assume may settle it");
    if (witnesses && seeksWarning && !verdict.unknown->possibleFault)
      verdict.unknown->possibleFault = budget.withPart(/*divisor=*/12, [&] {
        return witnesses->findPossible(question, requirements.demands(),
                                       mostBufferBytes);
      });
    return !isDone();
  }

  void addQuestions(std::vector<Question> &questions, const Event &event,
                    const Buffer &buffer) {
    TermPool &pool = model.pool;
    Term start = buffer.start + event.offset, end = start + event.bytes(),
         touches = event.has(IsUnsized) ? pool.number(1)
                                        : less(pool.number(0), event.bytes()),
         applies = buffer.condition ? buffer.condition & touches : touches;
    auto add = [&](Kind kind, Term violation) {
      if (Term own = applies & violation; !own.isFalse())
        questions.push_back({kind, &event, own, buffer});
    };
    if (buffer.bytes) {
      add(Kind::Bounds, less(start, 0) | less(buffer.bytes, end));
      if (event.object->space == Space::Global && !buffer.bytes.constant())
        requirements.noteSize(event, buffer.bytes);
    } else if (!seeksOnlyFaults && !budget.isSpent()) {
      add(Kind::Bounds, less(start, 0));
      if (Term most = extents.upperBound(event.offset + event.bytes(),
                                         event.guard & applies))
        requirements.needBytes(event, most);
      else if (!budget.isSpent() && !isRefuted(event.guard, applies))
        setUnknown(event,
                   event.offset.dependsOn(OnData)
                       ? "an index into " + quotedName(*event.object) +
                             " depends on values in memory"
                       : "no bound was found for the indices into " +
                             quotedName(*event.object),
                   event.offset.dependsOn(OnData)
                       ? "an --assume such as '0 <= indices[] && indices[] < "
                         "n' may settle it"
                       : "");
      noteData(event.offset);
    }
    int64_t alignment = neededAlignment(*event.instruction);
    if (alignment > std::max<int64_t>(buffer.alignment, 1))
      requirements.needAlignment(*event.object, alignment);
    Term isOff = ~equal(floorMod(start, alignment), 0);
    if (event.has(InAsyncProxy) && !event.has(IsUnsized))
      isOff = isOff | ~equal(floorMod(event.bytes(), alignment), 0);
    // A kernel may test a pointer's alignment, or round the pointer up.
    if (event.guard.dependsOn(OnBase) || event.offset.dependsOn(OnBase))
      isOff =
          ~equal(floorMod(event.object->base + event.offset, alignment), 0) &
          isOff;
    if (buffer.alignment > 0 || !seeksOnlyFaults)
      add(Kind::Alignment, isOff);
  }

  void checkAccesses(bool isGlobal) {
    EngineMeter meter = measure("bounds and alignment");
    std::vector<Question> questions;
    llvm::DenseMap<const MemoryObject *, SmallVector<Buffer, 1>> buffers;
    for (const Event &event : model.events) {
      if (!event.object || (event.object->space == Space::Global) != isGlobal ||
          (effort == Effort::Prove && verdict.unknown))
        continue;
      if (event.has(IsUnsized))
        relyOn(model, Assumption::DescribedTilesAreSafe);
      if ((event.has(IsUnsized) && event.has(InWgmmaQueue)) ||
          usesTensorMemory(event.flags))
        continue;
      if (model.given->nullBases.contains(event.object->base) &&
          !isRefuted(event.guard, model.pool.number(1)))
        setUnknown(event, "the host passes a null pointer for " +
                              quotedName(*event.object));
      if (!event.object->base) {
        if (!isRefuted(event.guard, model.pool.number(1)))
          setUnknown(event,
                     "it is not known which array this pointer leads into");
        continue;
      }
      auto [own, isNew] = buffers.try_emplace(event.object);
      if (isNew)
        own->second = buffersOf(model, kernel, launch, *event.object);
      for (const Buffer &buffer : own->second)
        addQuestions(questions, event, buffer);
    }
    meter.count("questions", questions.size());
    forEachUnproved(questions,
                    [&](const Question &question) { return take(question); });
  }

  void checkInitialization() {
    EngineMeter meter = measure("initialisation");
    Initialization initialization(prover);
    std::set<std::tuple<const void *, const void *, const void *, const void *>>
        asked;
    for (const Event &event : model.events) {
      Question question{Kind::Unwritten, &event};
      if (event.kind == unwrittenUseEvent) {
        question.violation = event.operands[0];
      } else if (event.object && event.has(Reads) && event.object->base &&
                 !(event.has(Writes) && overwrites(event) &&
                   event.instruction->use_empty()) &&
                 (event.object->space == Space::Shared ||
                  event.object->space == Space::Local) &&
                 !usesTensorMemory(event.flags) &&
                 !isOnlyKept(*event.instruction)) {
        Term isUsed = initialization.isUsed(event),
             guard = event.guard & isUsed;
        if (!asked
                 .emplace(event.object, guard.get(), event.offset.get(),
                          event.bytes().get())
                 .second)
          continue;
        if (event.object->space == Space::Shared)
          relyOn(model, Assumption::NoRace);
        if (isRefuted(guard, initialization.mayBeUnwritten(
                                 event, /*enumerates=*/false)))
          continue;
        question.violation =
            isUsed & initialization.mayBeUnwritten(event, /*enumerates=*/true);
      } else {
        continue;
      }
      if (budget.isSpent() || (!isRefuted(event.guard, question.violation) &&
                               // One replay shows whatever it reads unwritten.
                               (!take(question) || ++unwrittenCount == 2)))
        return;
    }
  }

  void checkOverflows(bool hasValidData) {
    EngineMeter meter = measure("overflow");
    std::vector<Question> questions;
    for (const Event &event : model.events)
      if (event.kind == overflowEvent && !event.has(meantFlag))
        questions.push_back({Kind::Overflow, &event, event.operands[0]});
    // With open sizes an overflow is no fault.
    if (seeksOnlyFaults && !questions.empty()) {
      if (!witnesses)
        witnesses.emplace(prover, kernel, launch);
      llvm::erase_if(questions, [&](const Question &each) {
        return witnesses->isOpen(each);
      });
    }
    meter.count("questions", questions.size());
    Term areBounded = model.pool.number(1);
    for (const Witnesses::Demand &demand : requirements.demands())
      areBounded = areBounded & lessEqual(demand.bytes, mostBufferBytes);
    forEachUnproved(questions, [&](const Question &question) {
      if (!areBounded.isTrue() &&
          isRefuted(question.event->guard & areBounded, question.violation)) {
        relyOn(model, Assumption::BuffersAreBounded,
               describeBytes(mostBufferBytes));
        return true;
      }
      if (question.event->has(doubtfulFlag)) {
        setUnknown(*question.event,
                   "an index may wrap here, which may be meant");
        return !isDone();
      }
      // What follows from one overflow would only repeat it.
      take(question, hasValidData);
      return verdict.faults.empty() && !isDone() &&
             !(verdict.unknown && verdict.unknown->possibleFault &&
               witnesses->isOpen(question));
    });
  }

  SyncModel &model;
  const Kernel &kernel;
  const Launch &launch;
  const VerifyOptions &options;
  const Effort effort;
  Budget &budget;
  const int64_t mostBufferBytes;
  const bool seeksWarning;
  /// An earlier launch is not proved.
  const bool isInDoubt;
  /// No proof is to be had, so a question that can show no fault is not asked.
  bool seeksOnlyFaults;
  Prover prover;
  Extents extents;
  Requirements requirements;
  std::optional<Witnesses> witnesses;
  LaunchVerdict verdict;
  /// What the questions may take for granted for now; null for nothing.
  Term premise;
  llvm::DenseSet<Term> refuted;
  std::set<std::pair<Kind, int64_t>> askedLines;
  /// Of those that have shown nothing.
  unsigned replayCount = 0, unwrittenCount = 0;
};

} // namespace

LaunchVerdict SafetyChecker::verify(const llvm::Function &function,
                                    const Kernel &kernel, const Launch &launch,
                                    const VerifyOptions &options, Effort effort,
                                    Budget &budget) const {
  constexpr unsigned mostLiftings = 4, mostDoubts = 2;
  WrappingUses wrapping;
  for (unsigned round = 0; round < mostLiftings; ++round) {
    EngineMeter meter(options.inspection, "lifter", budget);
    Expected<std::unique_ptr<SyncModel>> model = liftSafetyModel(
        function, kernel, launch, options.assumptions, wrapping, budget);
    if (!model)
      return {{},
              Uncertainty{toString(model.takeError()),
                          "a larger --sync-budget may settle it",
                          kernel.location}};
    meter.addModel(**model);
    LaunchSafety safety(
        **model, kernel, launch, options, effort, budget, mostBufferBytes,
        /*seeksWarning=*/options.showsPossibleRaces && !hasWarning,
        /*isInDoubt=*/doubtCount >= mostDoubts && !options.skipsGlobalRaces);
    if (!safety.canHappen())
      return {.assumptions = (*model)->assumptions, .isImpossible = true};
    // A replay does not rest on the model, so faults need no exact one.
    size_t before = wrapping.size();
    if (!options.seeksOnlyFaults)
      wrapping.insert_range(safety.findWrappingUses());
    if (wrapping.size() > before)
      continue;
    LaunchVerdict verdict = safety.verify();
    doubtCount += effort == Effort::Decide && verdict.unknown;
    hasWarning |= verdict.unknown && verdict.unknown->possibleFault;
    return verdict;
  }
  return {{}, Uncertainty{"too much of its arithmetic may wrap on purpose"}};
}

} // namespace kopt
