// Which pipes of a core can work at the same time, and what keeps them apart.
//
//   for (...) { WaitFlag<V_MTE2>(0);  DataCopy(tile, ...);  ...
//               Add(sum, sum, tile, n);  SetFlag<V_MTE2>(0); }
//
// Here the next copy waits for the addition, so MTE2 and V take turns. The
// proof's dataflow analysis lists the accesses that nothing orders. Told that
// any two pipes conflict, it lists all that can overlap, for any trip counts.
// Advice is tried on the same steps: a queue gets a second buffer, or a barrier
// becomes flags. With no device to check against, nothing here counts cycles.
#include "Sync/Ascend/Proof/Dataflow.h"
#include "Sync/Ascend/Proof/Prove.h"
#include "Sync/Ascend/Spelling.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Instruction.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

namespace kopt {
namespace {

using namespace pipes;

class OverlapAnalysis {
public:
  OverlapAnalysis(const Kernel &kernel, LiftedKernel &lifted)
      : kernel(kernel), lifted(lifted), model(lifted.model),
        steps(lifted.program()) {}

  PipeOverlap analyze() {
    std::set<Meeting> meetings = findMeetings();
    if (lifted.prover.budget.isSpent())
      return {};
    std::vector<Meeting> serialised;
    for (int loop = 0; loop < std::ssize(model.loops); ++loop)
      describeLoop(loop, meetings, serialised);
    adviseSecondBuffers(serialised);
    adviseFlags();
    return std::move(result);
  }

private:
  /// Two pipes in a loop, with the lower pipe first.
  struct Meeting {
    int loop = 0;
    Pipe first = Pipe::S, second = Pipe::S;

    auto operator<=>(const Meeting &) const = default;
    bool has(Pipe pipe) const { return pipe == first || pipe == second; }
  };

  bool isIn(int loop, const Event &event) const {
    return model.loops[loop].begin <= event.position &&
           event.position < model.loops[loop].end;
  }

  std::set<Meeting> findMeetings() {
    llvm::SaveAndRestore comparison(lifted.comparesAllPipes, true);
    std::set<Meeting> meetings;
    for (const UnorderedPair &pair : analyzeCore(lifted, steps).unorderedPairs)
      for (int loop : model.loopsAround(*pair.earlier->event))
        if (isIn(loop, *pair.later->event))
          meetings.insert({loop, std::min(pair.earlier->pipe, pair.later->pipe),
                           std::max(pair.earlier->pipe, pair.later->pipe)});
    return meetings;
  }

  /// Whether one core can run both, as a cube core's and a vector core's
  /// cannot.
  bool shareCore(const Meeting &pipes) const {
    for (const Access &a : lifted.accesses)
      for (const Access &b : lifted.accesses)
        if (a.pipe == pipes.first && b.pipe == pipes.second &&
            isIn(pipes.loop, *a.event) && isIn(pipes.loop, *b.event) &&
            !(a.event->guard & b.event->guard).isFalse())
          return true;
    return false;
  }

  void describeLoop(int loop, const std::set<Meeting> &meetings,
                    std::vector<Meeting> &serialised) {
    std::map<Pipe, PipeTraffic> traffic;
    bool hasOwnWork = false;
    for (const Access &access : lifted.accesses) {
      if (access.pipe == Pipe::S || !access.writes() ||
          !isIn(loop, *access.event))
        continue;
      PipeTraffic &own = traffic[access.pipe];
      own.pipe = spell(access.pipe);
      std::optional<int64_t> bytes =
          (access.certainBytes * access.rows).constant();
      bool isDirect = access.event->loop == loop;
      hasOwnWork |= isDirect;
      if (isDirect && bytes && runsInEachIteration(*access.event))
        own.bytes += *bytes;
      else
        own.hasRuntimeBytes = true;
    }
    // A loop that only holds another is described by that one.
    if (!hasOwnWork || traffic.size() < 2)
      return;
    PipeLoop described{model.loops[loop].location};
    for (const auto &[first, written] : traffic) {
      described.traffic.push_back(written);
      for (Pipe second : llvm::make_first_range(traffic)) {
        Meeting pipes{loop, first, second};
        if (first >= second || !shareCore(pipes))
          continue;
        PipePair &pair = described.pairs.emplace_back(PipePair{
            written.pipe, spell(second).str(), meetings.contains(pipes)});
        if (pair.canOverlap)
          continue;
        pair.serialisedBy = findWaits(pipes);
        serialised.push_back(pipes);
      }
    }
    // A function that is inlined twice gives its loop twice.
    if (!described.pairs.empty() &&
        llvm::none_of(result.loops, [&](const PipeLoop &old) {
          return old.location == described.location;
        }))
      result.loops.push_back(std::move(described));
  }

  bool runsInEachIteration(const Event &event) const {
    const LoopModel &loop = model.loops[event.loop];
    Term given = loop.entry & loop.running & loop.continues;
    // Which of a block's cores runs it does not matter here.
    return llvm::all_of(conjunctsOf(event.guard), [&](Term condition) {
      return !condition.dependsOn(OnCounter | OnArgument | OnData) ||
             lifted.prover.canHold(given & ~condition, {}, /*isQuick=*/true) ==
                 Solver::Answer::No;
    });
  }

  static bool drains(const Step &step) {
    return (step.is(PipeOp::Barrier) && step.pipe == Pipe::All) ||
           step.is(PipeOp::DataBarrier) ||
           (isBetweenCores(step) && !isCrossCoreFlag(step.operation));
  }

  /// The calls of the loop at which one of the two pipes waits: for the other
  /// if any does, and otherwise for a third.
  std::vector<Note> findWaits(const Meeting &pipes) const {
    constexpr size_t mostCalls = 4;
    std::vector<Note> direct, indirect;
    for (const Step &step : steps) {
      if (!step.isSync() || !isIn(pipes.loop, *step.event))
        continue;
      Pipe source = step.pipe, held = Pipe(step.other);
      if (step.is(PipeOp::Take))
        std::swap(source, held);
      else if (step.is(PipeOp::Lock))
        held = source;
      else if (!drains(step) && !step.is(PipeOp::Wait) &&
               !step.is(PipeOp::Dequeue))
        continue;
      if (!drains(step) && !pipes.has(held) && held != Pipe::S)
        continue;
      std::string name = describe(step, step.x.constant().value_or(0), 0);
      if (!step.x.constant() && name.ends_with("(0)'"))
        name.erase(name.size() - 4, 3);
      Note call{name, locationOf(*step.event->instruction)};
      std::vector<Note> &into =
          drains(step) || pipes.has(source) ? direct : indirect;
      if (into.size() < mostCalls && !llvm::is_contained(into, call))
        into.push_back(call);
    }
    return direct.empty() ? indirect : direct;
  }

  /// Whether one of the pipes writes `object` and the other reads it, in the
  /// same place in every iteration.
  bool isHandedOver(const MemoryObject *object, const Meeting &pipes) const {
    std::set<Pipe> writers, readers;
    for (const Access &access : lifted.accesses) {
      if (access.event->object != object || !pipes.has(access.pipe) ||
          !isIn(pipes.loop, *access.event))
        continue;
      if (mentions(lifted.splitOffset(access.event->offset).second,
                   model.loops[pipes.loop].counter))
        return false;
      (access.writes() ? writers : readers).insert(access.pipe);
    }
    return (writers.contains(pipes.first) && readers.contains(pipes.second)) ||
           (writers.contains(pipes.second) && readers.contains(pipes.first));
  }

  bool isQueue(const MemoryObject *object) const {
    return llvm::any_of(steps, [&](const Step &step) {
      return step.is(PipeOpFamily::Queue) && step.event->object == object;
    });
  }

  void adviseSecondBuffers(ArrayRef<Meeting> serialised) {
    for (const Meeting &pipes : serialised) {
      if (llvm::any_of(steps, [&](const Step &step) {
            return drains(step) && isIn(pipes.loop, *step.event);
          }))
        continue;
      SmallVector<Buffer *> singles;
      for (auto &[object, buffer] : lifted.buffers)
        if (buffer.count == 1 && isHandedOver(object, pipes))
          singles.push_back(&buffer);
      if (singles.empty())
        continue;
      // The flags of a plain buffer would have to change with it, so only
      // queues can be tried.
      bool areQueues = llvm::all_of(singles, [&](const Buffer *buffer) {
        return isQueue(buffer->event->object);
      });
      if (areQueues ? overlapsIfDoubled(singles, pipes)
                    : !readsOwnOutput(pipes.loop))
        adviseSecondBuffer(singles, pipes, areQueues);
    }
  }

  /// Then an iteration may have to wait for the last, however many buffers
  /// there are.
  bool readsOwnOutput(int loop) const {
    std::set<const MemoryObject *> read, written;
    for (const Access &access : lifted.accesses)
      if (access.isGlobal() && isIn(loop, *access.event))
        (access.writes() ? written : read).insert(access.event->object);
    return llvm::any_of(read, [&](const MemoryObject *object) {
      return written.contains(object);
    });
  }

  bool overlapsIfDoubled(ArrayRef<Buffer *> queues, const Meeting &pipes) {
    for (Buffer *queue : queues)
      queue->count = 2;
    bool overlaps = findMeetings().contains(pipes);
    for (Buffer *queue : queues)
      queue->count = 1;
    return overlaps;
  }

  void adviseSecondBuffer(ArrayRef<Buffer *> singles, const Meeting &pipes,
                          bool areQueues) {
    Store store = singles.front()->store;
    Term more = lifted.pool.number(0), used = more;
    for (const Buffer *buffer : singles)
      more = more + buffer->bytes;
    for (const Buffer &buffer : llvm::make_second_range(lifted.buffers))
      if (buffer.store == store &&
          plainlyImplies(singles.front()->event->guard, buffer.event->guard))
        used = used + buffer.bytes * std::max<int64_t>(buffer.count, 1);
    std::string message = llvm::formatv(
        "{0} and {1} take turns in the loop at line {2}, since they share a "
        "single buffer; {3} would let them overlap",
        spell(pipes.first), spell(pipes.second),
        model.loops[pipes.loop].location.line,
        areQueues ? "a count of 2" : "a second one with flags of its own");
    if (more.constant())
      message += llvm::formatv(", for {0} more bytes of {1}",
                               grouped(more->value), spell(store));
    if (more.constant() && used.constant() &&
        (used + more)->value >
            lifted.options.arch.capacityBytes[static_cast<size_t>(store)])
      message += ", which fit only with smaller tiles";
    std::vector<Note> others;
    for (const Buffer *buffer : singles.drop_front())
      others.push_back(
          {"and so does this one", locationOf(*buffer->event->instruction)});
    advise("single-buffer", *singles.front()->event, message, others);
  }

  /// Flags and barriers that might order `races`: those for each pair of pipes
  /// by itself, since order is transitive, and then all together. Empty if
  /// there are more than two pairs, or if any fault is no race between pipes.
  static std::vector<std::vector<PipeAction>>
  replacementsFor(ArrayRef<PotentialPipeFault> races) {
    std::set<std::pair<Pipe, Pipe>> pairs;
    for (const PotentialPipeFault &race : races) {
      if (race.id != pipeRace || isMatmul(pipeOf(*race.first)) ||
          isMatmul(pipeOf(*race.second)))
        return {};
      pairs.insert({pipeOf(*race.first), pipeOf(*race.second)});
    }
    if (pairs.size() > 2)
      return {};
    std::vector<std::vector<PipeAction>> choices;
    std::vector<PipeAction> all;
    for (auto [from, to] : pairs) {
      // Queues take the lowest ids, and the proof rejects one that is in use.
      constexpr int64_t id = AscendArch::eventIds - 1;
      auto other = static_cast<unsigned>(to);
      if (from == to)
        choices.push_back({{PipeOp::Barrier, from}});
      else
        choices.push_back(
            {{PipeOp::Set, from, other, id}, {PipeOp::Wait, from, other, id}});
      llvm::append_range(all, choices.back());
    }
    if (choices.size() > 1)
      choices.push_back(all);
    return choices;
  }

  /// The steps, with `actions` in the place of each barrier at `place`.
  std::vector<Step> replace(const Location &place,
                            ArrayRef<PipeAction> actions) const {
    std::vector<Step> changed;
    for (const Step &step : steps)
      if (!step.is(PipeOp::Barrier) ||
          locationOf(*step.event->instruction) != place)
        changed.push_back(step);
      else
        for (const PipeAction &action : actions)
          changed.push_back({step.event,
                             {},
                             action.operation,
                             action.pipe,
                             action.other,
                             lifted.pool.number(action.id),
                             lifted.pool.number(0)});
    return changed;
  }

  void adviseFlags() {
    // A barrier orders nothing between cores that never signal each other.
    lifted.skipsCoreRaces = llvm::none_of(steps, isBetweenCores);
    if (!lifted.blocks() && !lifted.skipsCoreRaces)
      return;
    Budget &budget = lifted.prover.budget;
    std::set<Location> tried;
    for (const Step &step : steps) {
      if (!step.is(PipeOp::Barrier) || step.pipe != Pipe::All ||
          step.event->loop < 0 || budget.isSpent())
        continue;
      Location place = locationOf(*step.event->instruction);
      if (place.line <= 0 || !tried.insert(place).second)
        continue;
      auto choices =
          replacementsFor(findPotentialFaults(lifted, replace(place, {})));
      auto actions = llvm::find_if(choices, [&](ArrayRef<PipeAction> choice) {
        return findPotentialFaults(lifted, replace(place, choice)).empty();
      });
      if (actions == choices.end() || budget.isSpent())
        continue;
      Strings calls;
      for (const PipeAction &action : *actions)
        calls.push_back(action.spell() + ";");
      advise("broad-barrier", *step.event,
             "this barrier drains every pipe in each iteration, and the "
             "accesses are as well ordered with '" +
                 llvm::join(calls, " ") + "' in its place");
    }
  }

  void advise(StringRef id, const Event &event, std::string message,
              std::vector<Note> notes = {}) {
    Location place = locationOf(*event.instruction);
    if (llvm::none_of(result.advice, [&](const Diagnostic &old) {
          return old.id == id && old.location == place;
        }))
      result.advice.push_back({id.str(), Severity::Remark, std::move(message),
                               kernel.name, place, std::move(notes)});
  }

  const Kernel &kernel;
  LiftedKernel &lifted;
  const SyncModel &model;
  const std::vector<Step> steps;
  PipeOverlap result;
};

} // namespace

PipeOverlap analyzePipeOverlap(const NormalKernel &kernel,
                               const PipeOptions &options) {
  Budget budget(options.budgetSteps / 2);
  std::unique_ptr<LiftedKernel> lifted =
      LiftedKernel::create(kernel, options, budget);
  if (!lifted || !lifted->unmodelled.empty())
    return {};
  return OverlapAnalysis(kernel.kernel, *lifted).analyze();
}

} // namespace kopt
