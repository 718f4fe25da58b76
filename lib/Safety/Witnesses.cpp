#include "Safety/Witnesses.h"

#include "Model/HostValues.h"
#include "Model/Lift/GivenValues.h"
#include "Safety/Replay/Describe.h"
#include "Sync/LaunchVerifier.h"
#include "Sync/Ordering/HappensBeforeMachine.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Function.h"

namespace kopt {

using Answer = Solver::Answer;
using Kind = Question::Kind;

static constexpr int64_t earlyIterations = 1024;

/// A question whose buffer has constant terms, and the launch to ask it in.
struct Witnesses::Run {
  Question question;
  Scenario scenario;
  /// The elements of the input that the solver has chosen.
  struct Element {
    const MemoryObject *array;
    int64_t offsetBytes, value;
    unsigned bytes;
  };
  std::vector<Element> elements;
  std::optional<LateIteration> late;
};

/// The loads from unwritten arrays in `term`.
static Terms loadsIn(const SyncModel &model, Term term) {
  Terms loads;
  forEachPart(term, OnData, [&](Term part) {
    if (model.origins.lookup(part->symbol).kind ==
        SymbolOrigin::Kind::ReadOnlyLoad)
      loads.push_back(part);
  });
  return loads;
}

/// Whether the kernel or the user limits each value from memory that the
/// violation depends on. Only then does anything say what such a value can be.
static bool hasLimitedData(SyncModel &model, const Question &question) {
  Term limits =
      question.event->guard & boundElements(model, question.violation);
  bool areLimited = true;
  forEachPart(question.violation, OnData, [&](Term part) {
    if (part.is(Term::Kind::Apply) && (part->symbol->dependence & OnData))
      areLimited &= model.origins.lookup(part->symbol).kind ==
                        SymbolOrigin::Kind::ReadOnlyLoad &&
                    mentions(limits, part);
  });
  return areLimited;
}

/// False if `term` has no unknown value but those of operations on floats,
/// which a replay computes.
static bool readsMemory(const SyncModel &model, Term term) {
  bool isFound = false;
  forEachPart(term, OnData, [&](Term part) {
    isFound |= part.is(Term::Kind::Apply) &&
               (part->symbol->dependence & OnData) &&
               model.origins.lookup(part->symbol).kind !=
                   SymbolOrigin::Kind::Operation;
  });
  return isFound;
}

/// Whether `term` has the result of an operation that is not modelled, and
/// whose operands have none of `without`.
static bool hasOpaqueOperation(const SyncModel &model, Term term,
                               unsigned without = 0) {
  bool isFound = false;
  forEachPart(term, /*dependence=*/0, [&](Term part) {
    isFound |= part.is(Term::Kind::Apply) &&
               model.origins.lookup(part->symbol).kind ==
                   SymbolOrigin::Kind::Operation &&
               llvm::none_of(part->operands, [&](Term operand) {
                 return operand.dependsOn(without);
               });
  });
  return isFound;
}

bool Witnesses::canHold(Term condition, const Choice &choice) {
  return prover.solver.canHold(choice.apply(prover.complete(condition)), {},
                               /*isQuick=*/true) == Answer::Maybe;
}

/// Callers keep to relations that the code does not show, as between a pitch
/// and the block's width. So an open value may go into the index only if it
/// also goes into the size.
bool Witnesses::mayHaveHiddenRelation(const Question &question) {
  Terms inSize = open.variablesOfTerm(question.buffer.bytes);
  Terms inIndex = open.variablesOfTerm(question.violation);
  if (question.kind == Kind::Unwritten)
    llvm::append_range(inIndex, open.variablesOfTerm(question.event->offset));
  return llvm::any_of(inIndex, [&](Term variable) {
    return !llvm::is_contained(inSize, variable) && !open.largestOf(variable) &&
           !(question.kind == Kind::Unwritten && open.sizesGrid(variable));
  });
}

std::optional<Witnesses::Choice>
Witnesses::findTypicalChoice(const Question &question) {
  if (mayHaveHiddenRelation(question))
    return std::nullopt;
  Terms variables = open.variablesIn(question.condition());
  std::optional<Choice> found;
  // In `1 << power` it is the result that must be typical.
  Terms exponents, roots = model.facts;
  roots.append({question.condition(), model.gridSize[0]});
  forEachPart(roots, OnArgument, [&](Term part) {
    if (part.is(Term::Kind::Pow2))
      exponents.append(open.variablesOfTerm(part));
  });
  // Each is a value for what the grid is made of, and one for the rest.
  constexpr std::pair<int64_t, int64_t> samples[] = {
      {4096, 1},  {1001, 1001}, {4096, 4096}, {1001, 2},
      {4096, 64}, {64, 64},     {2, 1},       {2, 2}};
  for (auto [inGrid, other] :
       ArrayRef(samples).take_front(variables.empty() ? 1 : SIZE_MAX)) {
    std::optional<Choice> choice = open.choose([&](Term variable) {
      int64_t size = open.sizesGrid(variable) ? inGrid : other;
      if (llvm::is_contained(exponents, variable))
        return int64_t{llvm::Log2_64(size)};
      return llvm::is_contained(variables, variable)
                 ? open.largestOf(variable).value_or(size)
                 : 1;
    });
    if (!choice || !canHold(question.event->guard, *choice))
      continue;
    // An input that does not fill one block is no typical one.
    auto [width, height, depth] = model.gridSize;
    if (llvm::any_of(variables,
                     [&](Term each) { return open.sizesGrid(each); }) &&
        found && choice->apply(width * height * depth).isTrue())
      continue;
    if (!canHold(question.condition(), *choice))
      return std::nullopt;
    if (!found)
      found = std::move(choice);
  }
  // No one value may cure it by being much larger than the others.
  constexpr int64_t small = 8, large = 1 << 16;
  for (Term alone : variables.size() > 1 ? variables : Terms()) {
    std::optional<Choice> choice = open.choose([&](Term variable) {
      return open.largestOf(variable).value_or(variable == alone ? large
                                                                 : small);
    });
    if (choice &&
        llvm::is_contained(open.variablesOfTerm(question.buffer.bytes),
                           alone) &&
        canHold(question.event->guard, *choice) &&
        !canHold(question.condition(), *choice))
      return std::nullopt;
  }
  return found;
}

/// The variables for which `grows` holds all have one value, and the others are
/// as small as they can be.
std::optional<Witnesses::Choice>
Witnesses::findSmallestChoice(const Question &question,
                              llvm::function_ref<bool(Term)> grows) {
  constexpr int64_t wideGrid = 65535;
  std::optional<Choice> found;
  auto goesWrong = [&](int64_t value) {
    std::optional<Choice> choice = open.choose([&](Term variable) {
      // A wide grid keeps the replay of a grid-stride loop short.
      return question.kind == Kind::Overflow && variable == model.gridSize[0]
                 ? wideGrid
             : grows(variable) ? value
                               : 1;
    });
    if (!choice || !canHold(question.condition(), *choice))
      return false;
    found = std::move(choice);
    return true;
  };
  SmallVector<int64_t> steps;
  // 2^20 to 2^23 are the largest grids for the usual sizes of a block.
  if (question.kind == Kind::Overflow)
    steps = {1 << 8,    1 << 11,         1 << 16,
             1 << 20,   1 << 22,         1 << 23,
             1 << 24,   1 << 30,         INT32_MAX - (1 << 16),
             INT32_MAX, int64_t(1) << 33};
  else
    steps = {1, 2, 3, 5, 33, 129, 1025, 4097, 65537, (1 << 20) + 1};
  int64_t low = 0;
  for (int64_t high : steps) {
    if (prover.budget.isSpent())
      break;
    if (!goesWrong(high)) {
      low = high;
      continue;
    }
    while (high - low > 1) {
      int64_t middle = low + (high - low) / 2;
      (goesWrong(middle) ? high : low) = middle;
    }
    break;
  }
  return found;
}

std::optional<Witnesses::Run> Witnesses::solve(const Question &question,
                                               const Choice &choice) {
  Term condition = choice.apply(prover.withAllFacts(question.condition()));
  auto prefer = [&](Term wish) {
    bool holds = prover.solver.canHold(condition & wish) == Answer::Maybe;
    condition = holds ? condition & wish : condition;
    return holds;
  };
  // Early iterations are quick to reach, and the first block is easy to
  // picture.
  for (Term counter : variablesOf(condition, OnCounter))
    for (int64_t most :
         {int64_t{0}, int64_t{16}, earlyIterations, earlyIterations << 6})
      if (prefer(lessEqual(counter, most)))
        break;
  for (Term id : variablesOf(condition, OnBlock))
    prefer(equal(id, 0));
  if (prover.solver.canHold(condition) != Answer::Maybe)
    return std::nullopt;
  Term number = choice.apply(model.threadNumber);
  auto threads = llvm::seq<int64_t>(0, prover.solver.valueOf(number));
  auto first = llvm::partition_point(threads, [&](int64_t most) {
    return prover.solver.canHold(condition & lessEqual(number, most)) !=
           Answer::Maybe;
  });
  condition = condition & lessEqual(number, first - threads.begin());
  if (prover.solver.canHold(condition) != Answer::Maybe)
    return std::nullopt;

  auto valueOf = [&](Term term) {
    return prover.solver.valueOf(choice.apply(term));
  };
  auto valuesOf = [&](const std::array<Term, 3> &terms) {
    return Dim3(valueOf(terms[0]), valueOf(terms[1]), valueOf(terms[2]));
  };
  Run run{question, {valuesOf(model.blockSize), valuesOf(model.gridSize)}};
  Scenario &scenario = run.scenario;
  constexpr int64_t mostThreads = 1024;
  if (scenario.block.count() < 1 || scenario.block.count() > mostThreads)
    return std::nullopt;
  Dim3 block = valuesOf(model.blockId);
  addCluster(scenario, block, model.clusterSize);
  scenario.threads.push_back(
      (llvm::find(scenario.blocks, block) - scenario.blocks.begin()) *
          scenario.block.count() +
      valueOf(model.threadNumber) % scenario.block.count());
  for (const Input &input : model.inputs)
    scenario.inputs.push_back(valueOf(input.term));
  for (Term *term : {&run.question.buffer.bytes, &run.question.buffer.start})
    if (*term)
      *term = term->number(valueOf(*term));
  for (int loop : model.loopsAround(*question.event))
    if (int64_t number = valueOf(model.loops[loop].counter);
        number > earlyIterations) {
      // The replay would jump past an exit that the solver cannot see.
      if (hasOpaqueOperation(model, model.loops[loop].continues))
        return std::nullopt;
      run.late = {model.loops[loop].location, number};
    }
  for (Term load : loadsIn(model, condition))
    run.elements.push_back(
        {model.origins.lookup(load->symbol).object, valueOf(load->operands[0]),
         valueOf(load),
         static_cast<unsigned>(llvm::bit_width<uint64_t>(load->range.high) +
                               8) /
             8});
  return run;
}

std::optional<Sighting> Witnesses::replay(const Run &run, Contents contents,
                                          Data input, bool isAlone,
                                          bool isReversed) {
  const Question &question = run.question;
  const Scenario &scenario = run.scenario;
  Budget budget = prover.budget.part(/*divisor=*/3);
  int64_t before = budget.stepsLeft();
  ReplayMemory memory(model, scenario, contents);
  for (const Run::Element &element : run.elements)
    if (std::optional<int64_t> address = memory.addressOf(*element.array);
        address && input == Data::ChosenContents)
      memory.store(*address + element.offsetBytes, element.bytes,
                   {element.value});
  unsigned thread = scenario.threads.front();
  bool isUnwritten = question.kind == Kind::Unwritten;
  std::unique_ptr<SafetyObserver> observer =
      isUnwritten ? watchUnwritten(model, scenario)
      : question.kind == Kind::Overflow
          ? watchOverflow(question, thread, run.late)
          : watchAccess(model, question, memory);
  ReplayInterpreter interpreter(
      model, scenario, memory, budget,
      {.guesses = !isUnwritten && !question.condition().dependsOn(OnData),
       .observer = observer.get(),
       .onlyThread = isAlone ? std::optional(thread) : std::nullopt});
  MachineSetup setup;
  setup.blockThreads = scenario.block.count();
  setup.blocks = scenario.blocks.size();
  setup.clusterBlocks = model.clusterSize.count();
  setup.isLockstep = prover.isLockstep;
  setup.isReversed = isReversed;
  if (!isReversed)
    setup.firstThreads = scenario.threads;
  HappensBeforeMachine machine(setup, budget);
  // A read that comes too early is a race, which shows once its write has run.
  std::optional<int64_t> stepsAtEnd;
  machine.run(interpreter, [&] {
    constexpr int64_t stepsToFindRace = 300'000;
    if (observer->sighting && !stepsAtEnd)
      stepsAtEnd = budget.stepsLeft() -
                   (observer->sighting->isShared ? stepsToFindRace : 0);
    return stepsAtEnd >= budget.stepsLeft();
  });
  prover.budget.spend(before - budget.stepsLeft());
  if (isUnwritten && observer->sighting && observer->sighting->isShared &&
      llvm::any_of(machine.hazards, [](const Hazard &hazard) {
        return hazard.kind != Hazard::Kind::SameValue &&
               hazard.address < HappensBeforeMachine::firstGlobal;
      }))
    return std::nullopt;
  return observer->sighting;
}

std::optional<Diagnostic> Witnesses::show(const Question &question,
                                          const Choice &choice, Data input) {
  std::optional<Run> run = solve(question, choice);
  if (!run)
    return std::nullopt;
  bool isUnwritten = question.kind == Kind::Unwritten;
  bool dependsOnData =
      question.condition().dependsOn(OnData) ||
      (isUnwritten && llvm::any_of(model.events, [](const Event &event) {
         return event.guard.dependsOn(OnData) ||
                (event.offset && event.offset.dependsOn(OnData));
       }));
  // By itself a thread is quickest, but gets nothing from the others.
  bool isAlone = !isUnwritten && !(dependsOnData && input == Data::AnyContents);
  std::optional<Sighting> sighting =
      replay(*run, Contents::Random, input, isAlone);
  if (!sighting && isAlone)
    sighting = replay(*run, Contents::Random, input, isAlone = false);
  if (sighting && sighting->isShared &&
      !replay(*run, Contents::Random, input, isAlone, /*isReversed=*/true))
    return std::nullopt;
  if (sighting && dependsOnData && input == Data::AnyContents)
    for (Contents contents :
         {Contents::Zeros, Contents::Ascending, Contents::Negative})
      if (!replay(*run, contents, input, isAlone))
        return std::nullopt;
  if (!sighting)
    return std::nullopt;
  return describeUnsafety(model, kernel, run->question, run->scenario,
                          *sighting);
}

std::optional<Diagnostic> Witnesses::findFault(const Question &question,
                                               bool hasValidData) {
  Data input = Data::AnyContents;
  if (question.kind != Kind::Unwritten &&
      readsMemory(model, question.violation)) {
    if (question.kind != Kind::Overflow || !hasValidData ||
        !hasLimitedData(model, question))
      return std::nullopt;
    input = Data::ChosenContents;
  }
  std::optional<Choice> choice = findTypicalChoice(question);
  if (!choice)
    return std::nullopt;
  bool hasOpenFloat =
      llvm::any_of(model.kernel.args(), [&](const llvm::Argument &parameter) {
        return parameter.getType()->isFloatingPointTy() &&
               !model.given->find(parameter);
      });
  // A test of such an argument, as of `0 <= ratio`, may always pass in
  // practice.
  if (hasOpenFloat &&
      hasOpaqueOperation(model, question.condition(), OnVariables))
    return std::nullopt;
  if (question.kind == Kind::Unwritten || input == Data::ChosenContents ||
      !question.violation.dependsOn(OnData))
    return show(question, *choice, input);
  // The solver cannot tell where such an index goes wrong. An edge is likely,
  // but a float argument that the host does not give would be made up.
  if (hasOpenFloat)
    return std::nullopt;
  for (bool isLast : {true, false}) {
    Question atEdge = question;
    for (auto [id, extent] : llvm::zip(model.blockId, model.gridSize))
      atEdge.violation =
          atEdge.violation & equal(id, isLast ? extent - 1 : extent.number(0));
    if (std::optional<Diagnostic> fault = show(atEdge, *choice, input))
      return fault;
  }
  return std::nullopt;
}

/// "2^31" for a number that is within a percent of it.
static std::string describeCount(int64_t count) {
  unsigned exponent = llvm::Log2_64(count + count / 100);
  return exponent >= 20 &&
                 std::abs(count - (int64_t(1) << exponent)) <= count / 100
             ? "2^" + std::to_string(exponent)
             : grouped(count);
}

std::optional<Diagnostic> Witnesses::findPossible(const Question &question,
                                                  ArrayRef<Demand> demands,
                                                  int64_t mostBytes) {
  constexpr size_t mostVariables = 4;
  if (question.kind == Kind::Unwritten || !hasLimitedData(model, question))
    return std::nullopt;
  Terms variables = open.variablesIn(question.condition());
  // The program fixes a value that is lost, so nothing is shown by choosing it.
  if (const ArgumentCase *own = soleCaseOf(launch);
      own && llvm::any_of(variables, [&](Term variable) {
        return llvm::is_contained(own->lostSymbols, variable->symbol->name);
      }))
    return std::nullopt;
  auto largestDemand = [&](const Choice &choice) {
    std::pair<int64_t, int64_t> most{0, 1};
    for (const Demand &demand : demands)
      most = std::max(most, {choice.apply(demand.bytes).constant().value_or(0),
                             demand.elementBytes});
    return most;
  };
  auto isUseless = [&](const std::optional<Choice> &choice) {
    return !choice ||
           (question.kind == Kind::Overflow &&
            !Interval{INT16_MAX, mostBytes}.contains(
                {largestDemand(*choice).first, largestDemand(*choice).first}));
  };
  std::optional<Choice> best = findSmallestChoice(question, [&](Term variable) {
    return llvm::is_contained(variables, variable);
  });
  // One large size may need less memory than several of middling size.
  for (Term alone :
       ArrayRef(variables).take_front(variables.size() > 1 ? mostVariables : 0))
    if (isUseless(best))
      best = findSmallestChoice(
          question, [&](Term variable) { return variable == alone; });
  if (!best || isUseless(best))
    return std::nullopt;
  std::optional<Diagnostic> warning =
      show(question, *best, Data::ChosenContents);
  if (!warning)
    return std::nullopt;
  warning->id = possibleIdOf(warning->id).str();
  warning->severity = Severity::Warning;
  Strings values;
  Terms used = variablesOf(question.condition(), OnArgument);
  for (const Input &input : model.inputs)
    if (llvm::is_contained(used, input.term))
      values.push_back(input.name + " = " + best->apply(input.term).str());
  if (values.empty() && question.kind != Kind::Overflow)
    for (Term variable : model.hostVariables)
      if (llvm::is_contained(variables, variable))
        values.push_back(variable->symbol->name + " = " +
                         best->apply(variable).str());
  if (auto [bytes, elementBytes] = largestDemand(*best);
      question.kind == Kind::Overflow)
    warning->message += " from " + describeCount(bytes / elementBytes) +
                        " elements, " + describeBytes(bytes);
  if (!values.empty())
    warning->message += ", with " + llvm::join(values, ", ");
  if (question.condition().dependsOn(OnData))
    warning->message += ", for some contents of memory";
  else if (values.empty())
    warning->message +=
        ", with a grid of " + best->apply(model.gridSize[0]).str();
  return warning;
}

} // namespace kopt
