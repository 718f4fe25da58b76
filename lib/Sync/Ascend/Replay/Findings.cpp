#include "Sync/Ascend/Replay/Findings.h"

#include "Sync/Ascend/Channels.h"
#include "Sync/Ascend/Spelling.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Instruction.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt::pipes {
namespace {

using llvm::formatv;

Location placeOf(const Event &event) { return locationOf(*event.instruction); }

class Finder {
public:
  Finder(LiftedKernel &lifted, ArrayRef<Trace> traces,
         const Execution &execution)
      : lifted(lifted), traces(traces), execution(execution) {}

  std::vector<Diagnostic> find(ArrayRef<PotentialPipeFault> potentialFaults) {
    for (auto [core, trace] : llvm::enumerate(traces)) {
      for (const Misuse &misuse : trace.misuses)
        addMisuse(core, misuse);
      checkSlots(core);
    }
    // What follows an illegal call says nothing about the kernel.
    if (causes.contains({invalid, nullptr}))
      return faults;
    if (execution.stall)
      addStall(*execution.stall);
    for (auto [core, trace] : llvm::enumerate(traces))
      for (const Misuse &misuse : trace.atExit)
        addMisuse(core, misuse);
    if (execution.overflow)
      add(invalid, *execution.overflow, "can take its counter past 15");
    if (execution.leftOver)
      add(unpaired, *execution.leftOver,
          "leaves a counter positive when the kernel exits");
    if (!execution.stall)
      checkBlockChain();
    for (const PotentialPipeFault &potential : potentialFaults)
      if (potential.id == taskRace && potential.second)
        checkRelease(accessOf(*potential.first));
      else if (potential.condition &&
               (potential.id == pipeRace || potential.id == coreRace))
        checkPair(potential);
    return faults;
  }

private:
  const Access &accessOf(const Event &event) const {
    auto found = llvm::find_if(lifted.accesses, [&](const Access &access) {
      return access.event == &event;
    });
    assert(found != lifted.accesses.end() && "a race is between accesses");
    return *found;
  }

  /// What `GetBlockIdx()` returns on it.
  int64_t indexOf(unsigned core) const {
    const Trace &trace = traces[core];
    return lifted.isCube(trace.coreInBlock)
               ? trace.block
               : vectorIndexOf({lifted.pool.number(trace.block),
                                lifted.pool.number(trace.coreInBlock)},
                               lifted)
                     ->value;
  }

  std::string nameOf(unsigned core) const {
    return formatv("{0} core {1}",
                   lifted.isCube(traces[core].coreInBlock) ? "cube" : "vector",
                   indexOf(core));
  }

  static std::string nameOf(const Instruction &instruction) {
    return describe(*instruction.step, instruction.x, instruction.y);
  }

  static std::string iterationOf(const Instruction &instruction) {
    return instruction.iteration
               ? formatv(", in iteration {0}", *instruction.iteration).str()
               : "";
  }

  /// Returns null if there is already a fault with this id and `cause`. For a
  /// race, the cause is the object.
  Diagnostic *add(StringRef id, const Event &event, std::string message,
                  const void *cause = nullptr) {
    if (!causes.insert({id, cause}).second)
      return nullptr;
    return &faults.emplace_back(
        Diagnostic{id.str(), Severity::Error, std::move(message), "",
                   placeOf(event), callersOf(*event.instruction)});
  }

  static void note(Diagnostic &fault, const Event &event, std::string text) {
    fault.related.push_back({std::move(text), placeOf(event)});
    for (const Note &caller : callersOf(*event.instruction))
      if (!llvm::is_contained(fault.related, caller))
        fault.related.push_back(caller);
  }

  void add(StringRef id, const Place &place, const Twine &what) {
    const Event &event = *place.instruction->step->event;
    if (Diagnostic *fault =
            add(id, event, (nameOf(*place.instruction) + " " + what).str()))
      note(*fault, event,
           "on " + nameOf(place.core) + iterationOf(*place.instruction));
  }

  /// One race is reported with the previous task, and one with the next.
  void addTaskRace(unsigned core, const Event &event, bool isEarly) {
    Diagnostic *fault = add(taskRace, event,
                            formatv("{0} {1} races with the {2} task",
                                    event.has(Writes) ? "write to" : "read of",
                                    lifted.nameOf(*event.object),
                                    isEarly ? "previous" : "next"),
                            isEarly ? nullptr : this);
    if (fault)
      note(*fault,
           *lifted.findCall(isEarly ? PipeOp::WaitTask : PipeOp::StartTask),
           nameOf(core) + (isEarly ? " waits for that task only here"
                                   : " lets that task start here, and nothing "
                                     "orders the write before it"));
  }

  void addMisuse(unsigned core, const Misuse &misuse) {
    if (misuse.id == taskRace) {
      const Event *wait =
          lifted.waitsForTask ? lifted.findCall(PipeOp::WaitTask) : nullptr;
      return addTaskRace(core, *misuse.event,
                         !lifted.startsTask || !misuse.event->has(Writes) ||
                             (wait && misuse.event->position < wait->position));
    }
    Diagnostic *fault = add(misuse.id, *misuse.event, misuse.message);
    if (!fault)
      return;
    note(*fault, *misuse.event, "on " + nameOf(core));
    if (misuse.related)
      note(*fault, *misuse.related, "the earlier call is here");
  }

  void checkSlots(unsigned core) {
    int64_t vectors = lifted.blocks().value_or(0) * lifted.vectorsPerBlock();
    for (const Instruction &each : traces[core].instructions)
      if (each.access || each.effect.channel.kind != Channel::Kind::Slot)
        continue;
      else if (each.x < 0 || each.x >= vectors)
        add(invalid, {core, &each}, "names a core that does not exist");
      else if (each.effect.kind == Effect::Kind::Receive &&
               each.x == indexOf(core))
        add(invalid, {core, &each}, "waits for its own core");
  }

  void checkBlockChain() {
    std::set<int64_t> counts;
    std::optional<Place> last;
    for (auto [core, trace] : llvm::enumerate(traces)) {
      if (!trace.isWhole)
        return;
      std::array<int64_t, 2> own{};
      for (const Instruction &each : trace.instructions)
        if (!each.access &&
            each.effect.channel.kind == Channel::Kind::BlockChain) {
          ++own[each.effect.kind == Effect::Kind::Send];
          last = Place{static_cast<unsigned>(core), &each};
        }
      if (!lifted.isCube(trace.coreInBlock))
        counts.insert(own.begin(), own.end());
    }
    if (counts.size() < 2)
      return;
    add(deadlock, *last,
        "is unmatched: every core must call 'WaitPreBlock' and "
        "'NotifyNextBlock' equally often");
    const Event *other = lifted.findCall(
        last->instruction->step->is(PipeOp::NotifyNext) ? PipeOp::WaitPrevious
                                                        : PipeOp::NotifyNext);
    if (other && !faults.empty() && faults.back().id == deadlock)
      note(faults.back(), *other, "the other call is here");
  }

  void addStall(const Stall &stall) {
    constexpr size_t mostNotes = 6;
    ArrayRef<Place> waits = stall.waits;
    const Instruction &root =
        *(stall.isCycle ? waits.front() : waits.back()).instruction;
    Diagnostic *fault =
        add(deadlock, *root.step->event, nameOf(root) + " is never satisfied");
    if (!fault)
      return;
    waits = stall.isCycle ? waits.take_front(mostNotes)
                          : waits.take_back(mostNotes);
    for (const Place &wait : waits)
      note(*fault, *wait.instruction->step->event,
           formatv("{0} of {1} waits at {2}{3}, {4}",
                   spell(wait.instruction->pipe()), nameOf(wait.core),
                   nameOf(*wait.instruction), iterationOf(*wait.instruction),
                   &wait != &stall.waits.back()
                       ? "for what the next wait holds up"
                   : !stall.isCycle    ? "and no set is left for it"
                   : waits.size() == 1 ? "and holds up the set that it needs"
                                       : "for what the first wait holds up"));
  }

  void checkRelease(const Access &access) {
    for (const Performed &write : execution.accesses.lookup(&access))
      if (auto release = execution.releases.find(write.core);
          release != execution.releases.end() &&
          !release->second.second.knows(write.moment))
        return addTaskRace(write.core, *access.event, /*isEarly=*/false);
  }

  void checkPair(const PotentialPipeFault &potential) {
    auto first = execution.accesses.find(&accessOf(*potential.first)),
         second = execution.accesses.find(&accessOf(*potential.second));
    if (first == execution.accesses.end() ||
        second == execution.accesses.end() ||
        causes.contains({potential.id, potential.first->object}))
      return;
    for (const Performed &b : second->second) {
      lifted.prover.budget.spend(first->second.size() / 4);
      for (const Performed &a : llvm::reverse(first->second)) {
        const Instruction &x = *a.instruction, &y = *b.instruction;
        if ((potential.id == pipeRace ? a.core != b.core || x.serial >= y.serial
                                      : a.core == b.core) ||
            (x.atomicMode && x.atomicMode == y.atomicMode) ||
            b.start.knows(a.moment) || a.start.knows(b.moment))
          continue;
        if (std::optional<Interval> bytes = x.footprint.meet(y.footprint))
          return addRace(potential.id, a, b, *bytes);
      }
      if (lifted.prover.budget.isSpent())
        return;
    }
  }

  void addRace(StringRef id, const Place &first, const Place &second,
               Interval bytes) {
    const Access &a = *first.instruction->access,
                 &b = *second.instruction->access;
    // One flag before an instruction would fix all its races with one pipe.
    if (id == pipeRace &&
        !reportedPipes.insert({second.instruction->step, a.pipe}).second)
      return;
    std::string name = lifted.nameOf(*b.event->object);
    Diagnostic *fault = add(id, *b.event,
                            formatv("{0} {1} races with a {2} on {3}",
                                    b.writes() ? "write to" : "read of", name,
                                    a.writes() ? "write" : "read",
                                    id == coreRace     ? "another core"
                                    : a.pipe == b.pipe ? "the same pipe"
                                                       : "another pipe"),
                            b.event->object);
    assert(fault && "checkPair skips an object that already has this fault");
    auto describe = [&](const Place &place) -> std::string {
      const Access &access = *place.instruction->access;
      return formatv("{0} of {1} {2}", spell(access.pipe), nameOf(place.core),
                     access.writes() ? "writes" : "reads");
    };
    note(*fault, *b.event,
         formatv("{0} bytes {1}-{2} of {3}{4}", describe(second), bytes.low,
                 bytes.high, name, iterationOf(*second.instruction)));
    note(*fault, *a.event,
         formatv("{0} those bytes{1}, and nothing orders the two",
                 describe(first), iterationOf(*first.instruction)));
    if (id == coreRace || isMatmul(a.pipe))
      return;
    PipeAction fix{a.pipe == b.pipe ? PipeOp::Barrier : PipeOp::Set, a.pipe,
                   static_cast<unsigned>(isMatmul(b.pipe) ? Pipe::S : b.pipe)};
    fault->related.push_back(
        {a.pipe == b.pipe
             ? "'" + fix.spell() + "' between them would order them"
             : formatv("a 'SetFlag' and a 'WaitFlag' for {0}_{1} between them "
                       "would order them",
                       spell(fix.pipe), spell(Pipe(fix.other)))
                   .str(),
         placeOf(*b.event)});
  }

  LiftedKernel &lifted;
  ArrayRef<Trace> traces;
  const Execution &execution;
  std::vector<Diagnostic> faults;
  std::set<std::pair<StringRef, const void *>> causes;
  std::set<std::pair<const Step *, Pipe>> reportedPipes;
};

} // namespace

std::vector<Diagnostic>
findFaults(LiftedKernel &lifted, ArrayRef<Trace> traces,
           const Execution &execution,
           ArrayRef<PotentialPipeFault> potentialFaults) {
  return Finder(lifted, traces, execution).find(potentialFaults);
}

} // namespace kopt::pipes
