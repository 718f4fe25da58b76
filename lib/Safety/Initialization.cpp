#include "Safety/Initialization.h"

#include "Model/Assumptions.h"
#include "Model/Lift/SafetyModel.h"
#include "Symbolic/TermEvaluator.h"
#include "Sync/Prover/Writers.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Instructions.h"

#include <numeric>

namespace kopt {

Initialization::Initialization(Prover &prover)
    : prover(prover), model(prover.model), pool(prover.pool) {
  for (const Event &event : model.events) {
    if (event.object)
      accesses[event.instruction].push_back(&event);
    if (event.object && event.has(Writes) && overwrites(event))
      writes[event.object].push_back(&event);
  }
}

Term Initialization::isUsed(const Event &read) {
  constexpr size_t mostUsers = 64;
  Term always = pool.number(1);
  if (!llvm::isa<llvm::LoadInst>(read.instruction))
    return always;
  Terms guards;
  llvm::SmallSetVector<const llvm::User *, 8> users;
  users.insert_range(read.instruction->users());
  for (size_t next = 0; next < users.size(); ++next) {
    const auto &user = *llvm::cast<llvm::Instruction>(users[next]);
    auto own = accesses.find(&user);
    if (own != accesses.end()) {
      for (const Event *access : own->second) {
        if (access->loop != read.loop)
          return always;
        guards.push_back(access->guard);
      }
    } else if (next > mostUsers || user.mayReadOrWriteMemory() ||
               user.isTerminator() || llvm::isa<llvm::PHINode>(user) ||
               primitiveOf(user)) {
      return always;
    } else {
      users.insert_range(user.users());
    }
  }
  return anyOf(pool, guards);
}

namespace {

/// Gives some variables each combination of their values in turn.
class Enumeration {
public:
  void add(Term variable) {
    variables.push_back(variable);
    values.push_back(0);
    count = llvm::SaturatingMultiply<uint64_t>(
        count, static_cast<uint64_t>(variable->range.high) + 1);
  }
  bool next() {
    known.clear();
    for (auto [variable, value] : llvm::zip(variables, values)) {
      if (value++ < variable->range.high)
        return true;
      value = 0;
    }
    return false;
  }
  bool isIn(Term term) const {
    return llvm::any_of(variables,
                        [&](Term each) { return mentions(term, each); });
  }
  /// Nothing if the term has other variables that matter.
  TermValue valueOf(Term term) {
    if (term.is(Term::Kind::Apply)) {
      const Term *found = llvm::find(variables, term);
      return found == variables.end()
                 ? std::nullopt
                 : TermValue(values[found - variables.begin()]);
    }
    if (auto old = known.find(term); old != known.end())
      return old->second;
    TermValue value =
        evaluateOperation(term, [&](Term operand) { return valueOf(operand); });
    return known[term] = value;
  }
  Term apply(Term term) {
    if (TermValue value = valueOf(term))
      return term.number(*value);
    Substitution current;
    for (auto [variable, value] : llvm::zip(variables, values))
      current.set(variable, variable.number(value));
    return current(term);
  }

  uint64_t count = 1;

private:
  Terms variables;
  SmallVector<int64_t> values;
  llvm::DenseMap<Term, TermValue> known;
};

} // namespace

static void mergeRanges(std::vector<Interval> &ranges) {
  llvm::sort(ranges, [](Interval a, Interval b) { return a.low < b.low; });
  std::vector<Interval> merged;
  for (Interval range : ranges)
    if (!merged.empty() && range.low <= merged.back().high + 1)
      merged.back().high = std::max(merged.back().high, range.high);
    else
      merged.push_back(range);
  ranges = std::move(merged);
}

/// The first `sharedLoops` of the loops around `write` keep their counters.
/// Null if there are too many executions, or an address has no value.
const Initialization::Footprint *
Initialization::footprintOf(const Event &write, size_t sharedLoops) {
  constexpr uint64_t mostExecutions = 1 << 16;
  constexpr int64_t stepsPerValue = 6, stepsPerTerm = 60;
  auto [entry, isNew] = footprints.try_emplace({write.position, sharedLoops});
  if (!isNew)
    return entry->second ? &*entry->second : nullptr;
  Enumeration executions;
  Terms roots{write.offset, write.guard, write.bytes()};
  Terms used = variablesOf(roots);
  if (write.object->space == Space::Shared) {
    if (!model.constantBlock())
      return nullptr;
    for (Term id : model.threadVariables)
      if (llvm::is_contained(used, id))
        executions.add(id);
  }
  for (int loop : llvm::drop_begin(model.loopsAround(write), sharedLoops))
    executions.add(model.loops[loop].counter);
  if (executions.count > mostExecutions)
    return nullptr;
  Term own =
      Linear(write.offset)
          .filter([&](Term part, int64_t) { return executions.isIn(part); })
          .build(pool);
  own = own + Linear(write.offset).constant;
  Footprint footprint{write.offset - own};
  Terms tests, common;
  for (Term test : conjunctsOf(write.guard))
    (executions.isIn(test) ? tests : common).push_back(test);
  Term isCommon = allOf(pool, common);
  do {
    prover.budget.spend(stepsPerValue);
    TermValue offset = executions.valueOf(own),
              bytes = executions.valueOf(write.bytes());
    if (!offset || !bytes || prover.budget.isSpent())
      return nullptr;
    if (*bytes <= 0 || llvm::any_of(tests, [&](Term test) {
          return executions.valueOf(test) == 0;
        }))
      continue;
    Term runs = isCommon;
    for (Term test : tests)
      if (!executions.valueOf(test)) {
        prover.budget.spend(stepsPerTerm);
        runs = runs & executions.apply(test);
      }
    footprint.ranges[runs].push_back({*offset, *offset + *bytes - 1});
  } while (executions.next());
  for (auto &[condition, ranges] : footprint.ranges)
    mergeRanges(ranges);
  return &entry->second.emplace(std::move(footprint));
}

/// Whether `offset` lies in one of the sorted `ranges`. Evenly spaced ones,
/// such as the rows of a padded tile, are one test.
static Term isWithin(Term offset, ArrayRef<Interval> ranges) {
  Terms ways;
  while (!ranges.empty()) {
    Interval first = ranges.front();
    int64_t pitch = ranges.size() > 2 ? ranges[1].low - first.low : 0;
    size_t count = 1;
    while (pitch > 0 && count < ranges.size() &&
           ranges[count].low == ranges[count - 1].low + pitch &&
           ranges[count].high == ranges[count - 1].high + pitch)
      ++count;
    Term isInside = within(offset, first.low, ranges[count - 1].high);
    ways.push_back(
        count == 1 ? isInside
                   : isInside & lessEqual(floorMod(offset - first.low, pitch),
                                          first.high - first.low));
    ranges = ranges.drop_front(count);
  }
  return anyOf(*offset->pool, ways);
}

/// How many of the loops around a variable's use are also around its
/// declaration.
static size_t depthOf(const SyncModel &model, int declaringLoop) {
  size_t depth = 0;
  for (int loop = declaringLoop; loop >= 0; loop = model.loops[loop].parent)
    ++depth;
  return depth;
}

Term Initialization::isEnumerated(const Event &write, const Event &byte,
                                  int declaringLoop) {
  constexpr int64_t mostStages = 4;
  constexpr size_t mostConditions = 512;
  SmallVector<int, 4> loops = model.loopsAround(write);
  size_t shared = commonDepth(loops, model.loopsAround(byte));
  const Footprint *footprint = footprintOf(write, shared);
  if (!footprint || footprint->ranges.size() > mostConditions)
    return pool.number(0);
  Terms ways;
  for (const auto &[condition, ranges] : footprint->ranges)
    ways.push_back(condition & isWithin(byte.offset - footprint->base, ranges));
  // The read's own counters must stay as they are.
  Term probe = pool.variable({"byte", byte.offset->range, OnProbe});
  Terms general;
  for (const auto &[condition, ranges] : footprint->ranges)
    general.push_back(condition & isWithin(probe - footprint->base, ranges));
  Term isWritten = anyOf(pool, general);
  ways = {write.position < byte.position ? anyOf(pool, ways) : pool.number(0)};
  if (shared > depthOf(model, declaringLoop)) {
    Term counter = model.loops[loops[shared - 1]].counter;
    int64_t stages = mentions(footprint->base, counter) ? mostStages : 1;
    for (int64_t back = 1; back <= stages; ++back) {
      Substitution earlier;
      earlier.set(counter, counter - back);
      earlier.set(probe, byte.offset);
      ways.push_back(~less(counter, back) & earlier(isWritten));
    }
  }
  return anyOf(pool, ways);
}

Term Initialization::isSolved(const Event &write, const Event &byte,
                              int declaringLoop) {
  EventInstance read{byte, prover.self};
  // The commonest writer is the reader itself.
  Terms ways;
  if (write.position < byte.position &&
      commonDepth(model.loopsAround(write), model.loopsAround(byte)) ==
          model.loopsAround(write).size())
    ways.push_back(
        write.guard & lessEqual(write.offset, byte.offset) &
        lessEqual(byte.offset + byte.bytes(), write.offset + write.bytes()));
  if (!ways.empty() && plainlyImplies(byte.guard, ways.front()))
    return pool.number(1);
  for (const Writer &writer : findWriters(model, write, read)) {
    Term counts = writer.exists & prover.precedes({write, writer.thread}, read);
    for (int loop = declaringLoop; loop >= 0; loop = model.loops[loop].parent)
      counts = counts & prover.isSame(writer.thread, prover.self,
                                      model.loops[loop].counter);
    ways.push_back(counts);
  }
  return anyOf(pool, ways);
}

Term Initialization::mayBeUnwritten(const Event &read, bool enumerates) {
  ArrayRef<const Event *> own = writes[read.object];
  if (read.has(IsUnsized) || llvm::any_of(own, [](const Event *write) {
        return write->has(IsUnsized);
      })) {
    relyOn(prover.model, Assumption::DescribedTilesAreSafe);
    return pool.number(0);
  }
  const Event *declaration = nullptr;
  // One byte stands for all those that every write covers together.
  int64_t unit = read.bytes().constant().value_or(1);
  for (const Event *write : own)
    if (!write->has(declaresFlag) || write->object->space != Space::Local)
      unit = std::gcd(unit, write->bytes().constant().value_or(1));
    else if (write->position < read.position)
      declaration = write;
  Event byte = read;
  Term exists = pool.number(1);
  if (read.bytes().constant() != unit) {
    Term piece = pool.variable(
        {"piece",
         {0, std::max<int64_t>(read.bytes()->range.high / unit - 1, 1)},
         OnProbe});
    byte.offset = read.offset + piece * unit;
    byte.operands[1] = pool.number(unit);
    exists = less(piece * unit, read.bytes());
  }
  int loop = declaration ? declaration->loop : -1;
  Terms ways;
  for (const Event *write : own) {
    bool isLocal = write->object->space == Space::Local;
    if ((isLocal && write->has(declaresFlag)) ||
        (declaration && write->position < declaration->position) ||
        (write->position > read.position &&
         commonDepth(model.loopsAround(*write), model.loopsAround(read)) ==
             0) ||
        prover.budget.isSpent())
      continue;
    prover.budget.spend(200);
    Term way = enumerates ? isEnumerated(*write, byte, loop) : pool.number(0);
    ways.push_back(way.isFalse() ? isSolved(*write, byte, loop) : way);
  }
  return exists & ~anyOf(pool, ways);
}

} // namespace kopt
