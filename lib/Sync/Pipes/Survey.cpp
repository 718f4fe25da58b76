// Asks the solver about the pairs of accesses that the flow and the cuts leave.
#include "Survey.h"

#include "Cuts.h"

namespace kopt::pipes {
namespace {

using Answer = Solver::Answer;

/// One run of an access.
struct Side {
  const Access &access;
  const View &view;
  /// In the view's variables.
  Term offset;
};

struct Overlap {
  Term bothRun, condition, difference;
  /// It holds however small the accesses are whose sizes are not constant.
  Term isCertain;
};

class Surveyor {
public:
  Surveyor(Lifted &lifted, ArrayRef<Step> steps)
      : lifted(lifted), prover(lifted.prover), pool(lifted.pool),
        flow(followCore(lifted, steps)), concerns(flow.concerns),
        cuts(lifted, steps, flow, concerns) {}

  std::vector<Concern> survey() {
    size_t inFlow = concerns.size();
    // A race between two pipes says more about the cause than one within a
    // pipe.
    std::ranges::stable_partition(flow.overtakings, [](const Overtaking &pair) {
      return pair.earlier->pipe != pair.later->pipe;
    });
    for (const Overtaking &pair : flow.overtakings)
      if (!prover.budget.isSpent())
        checkInCore(pair);
    for (auto [index, a] : llvm::enumerate(lifted.accesses))
      for (const Access &b : llvm::drop_begin(lifted.accesses, index))
        if (a.isGlobal() && b.isGlobal() && (a.writes() || b.writes()) &&
            (a.event->object == b.event->object || lifted.isStrict) &&
            flow.atomicModes.contains(&a) && flow.atomicModes.contains(&b) &&
            !prover.budget.isSpent())
          checkBetweenCores(a, b);
    // This is the likeliest to spend the budget, but says more than a race.
    size_t withRaces = concerns.size();
    if (!prover.budget.isSpent())
      cuts.checkProgress();
    std::rotate(concerns.begin() + inFlow, concerns.begin() + withRaces,
                concerns.end());
    return std::move(concerns);
  }

private:
  Overlap overlapOf(const Side &a, const Side &b) const {
    Terms runs, slots, starts, sizes, least;
    for (auto [side, anyRow] : llvm::zip(std::array{&a, &b}, lifted.rowOf)) {
      const Access &access = side->access;
      const View &view = side->view;
      Term row = access.rows.isTrue() ? pool.number(0) : anyRow;
      auto [slot, start] = access.isGlobal()
                               ? std::pair(pool.number(0), side->offset)
                               : lifted.splitOffset(side->offset);
      start = start + row * view(access.stride);
      runs.append({view(access.event->guard), less(row, view(access.rows)),
                   ~less(view(access.bytes), 1)});
      if (!access.isGlobal() && lifted.buffers[access.event->object].count > 0)
        runs.push_back(
            within(start, 0, slotUnit / 2) &
            lessEqual(start + view(access.sure),
                      lifted.buffers[access.event->object].bytes + 31));
      slots.push_back(slot);
      starts.push_back(start);
      sizes.push_back(view(access.bytes));
      least.push_back(sizes.back().dependsOn(OnArgument | OnData)
                          ? pool.number(1)
                          : sizes.back());
    }
    Term bothRun = allOf(pool, runs), difference = starts[0] - starts[1];
    if (a.access.event->object != b.access.event->object)
      return {bothRun, bothRun, pool.number(0), pool.number(1)};
    auto meet = [&](ArrayRef<Term> bytes) {
      return less(difference, bytes[1]) & less(difference * -1, bytes[0]);
    };
    return {bothRun, bothRun & equal(slots[0], slots[1]) & meet(sizes),
            difference, meet(least)};
  }

  bool isPossible(Term condition, const Overlap &overlap) {
    return prover.canHold(condition, overlap.difference) != Answer::No;
  }

  /// That the two are in one row of a pitch on which nothing but their
  /// addresses depends. Null if there is no such pitch.
  Term isInSameFreeRow(const Overlap &overlap) {
    Term known = overlap.bothRun & allOf(pool, lifted.model.facts);
    for (Term part : llvm::make_first_range(Linear(overlap.difference).parts))
      for (Term pitch : part.is(Term::Kind::Product)
                            ? ArrayRef<Term>(part->operands)
                            : ArrayRef<Term>()) {
        if (!pitch.is(Term::Kind::Apply) ||
            pitch.dependsOn(OnVariables | OnExtent) || mentions(known, pitch) ||
            lifted.model.loopEndings.contains(pitch->symbol))
          continue;
        Term column = substitute(overlap.difference, pitch, pool.number(0)),
             row =
                 substitute(overlap.difference, pitch, pool.number(1)) - column;
        if (column + row * pitch != overlap.difference)
          continue;
        lifted.widePitches.insert(pitch);
        return equal(row, 0);
      }
    return {};
  }

  /// Returns false if the standing assumption about pitches rules it out.
  bool add(StringRef id, const Side &a, const Side &b, const Overlap &overlap,
           Term race, Term context, std::string detail = "") {
    const Event &first = *a.access.event, &second = *b.access.event;
    std::string name = lifted.nameOf(*first.object);
    if (Term row = lifted.isStrict || !a.access.isGlobal()
                       ? Term()
                       : isInSameFreeRow(overlap)) {
      prover.assumptions.insert(pitchAssumption.str());
      if (race = race & row; !isPossible(race, overlap))
        return false;
    }
    Concern concern{
        id, &first, &second, race,
        "accesses to " + name +
            " could not be told apart, though no replay shows a race"};
    concern.detail = std::move(detail);
    Term sizes = a.view(a.access.bytes) + b.view(b.access.bytes),
         sameRow = isInSameRow(overlap.difference);
    bool isOpen = overlap.difference.dependsOn(OnArgument | OnData);
    Doubt doubt{
        Doubt::Kind::Race, &first, &second, race, {overlap.difference, sizes}};
    concern.needsOrdinaryInputs = isOpen;
    bool isScattered = false;
    forEachPart({overlap.difference, id == coreRace ? overlap.bothRun : sizes},
                OnData, [&](Term part) {
                  isScattered |=
                      part.is(Term::Kind::Apply) &&
                      (part->symbol->dependence & OnData) &&
                      part.dependsOn(id == coreRace ? OnVariables : OnCounter);
                });
    if (lifted.isStrict) {
      // Nothing is assumed, and nothing is replayed.
    } else if (!sameRow.isTrue() && !isPossible(race & sameRow, overlap) &&
               hasOpenPitch(prover, overlap.difference) &&
               dependsOnArguments(prover, overlap.bothRun & context, doubt)) {
      prover.assumptions.insert(pitchAssumption.str());
      return false;
    } else if (isScattered && isOpen) {
      concern.condition = {};
      concern.reason =
          "which part of " + name + " is accessed depends on values in memory";
    } else if (isOpen ? dependsOnArguments(prover, overlap.bothRun & context,
                                           doubt)
                      : !isPossible(race & overlap.isCertain, overlap)) {
      concern.condition = {};
      concern.reason =
          "whether accesses meet in " + name + " depends on the arguments";
      concern.remedy = "--assume with a fact that relates them would settle it";
    } else if (isScattered && id == coreRace) {
      concern.condition = {};
      concern.reason =
          "whether cores meet in " + name + " depends on values in memory";
    } else if (id == pipeRace && !isOrderedAnyway(a.access, b.access, lifted)) {
      concern.condition = {};
      concern.reason = "automatic synchronisation may not see an access in a "
                       "function that is not inline";
      concern.remedy = "declaring that function 'inline' would settle it";
    }
    concerns.push_back(std::move(concern));
    return true;
  }

  /// `race`, with what the cuts add; null if they rule it out.
  Term withCuts(Term race, const Overlap &overlap, const Side &a, const Side &b,
                bool isEitherWay) {
    if (!isPossible(race, overlap))
      return {};
    Term unordered = race;
    for (bool seesAllCores : {false, true}) {
      if (cuts.isEmpty())
        break;
      unordered = race & cuts.isNotAfter(a.access, a.view, b.access, b.view, 0,
                                         seesAllCores);
      if (isEitherWay)
        unordered = unordered & cuts.isNotAfter(b.access, b.view, a.access,
                                                a.view, 1, seesAllCores);
      if (!isPossible(unordered, overlap))
        return {};
    }
    return unordered;
  }

  void checkInCore(const Overtaking &pair) {
    if (!lifted.isStrict && doubted.contains({pair.earlier, pair.later}))
      return;
    Side a{*pair.earlier, lifted.earlier, pair.earlierOffset},
        b{*pair.later, prover.self, pair.laterOffset};
    Overlap overlap = overlapOf(a, b);
    if (overlap.condition.isFalse())
      return;
    for (const Ranges &ranges : pair.paths) {
      Term path = toTerm(ranges, pool);
      Term race = withCuts(overlap.condition & path, overlap, a, b, false);
      if (race && add(pipeRace, a, b, overlap, race, path,
                      lifted.isStrict ? distancesIn(ranges) : "")) {
        doubted.insert({pair.earlier, pair.later});
        if (!lifted.isStrict)
          return;
      }
    }
  }

  /// A pair that is unordered at a shorter distance than before is a new
  /// concern.
  std::string distancesIn(const Ranges &ranges) const {
    std::string text;
    for (const LoopModel &loop : lifted.model.loops)
      for (auto [form, range] : ranges)
        if (form == loop.counter - lifted.earlier(loop.counter))
          text += std::to_string(loop.begin) + ":" + std::to_string(range.low) +
                  " ";
    return text;
  }

  void checkBetweenCores(const Access &first, const Access &second) {
    const View &self = prover.self, &other = lifted.elsewhere;
    Side a{first, self, first.event->offset},
        b{second, other, other(second.event->offset)};
    Overlap overlap = overlapOf(a, b);
    Term isAnother =
        ~(prover.isSameBlock(self, other) & prover.isSameThread(self, other));
    size_t before = concerns.size();
    unsigned modes = flow.atomicModes[&first] | flow.atomicModes[&second];
    if (modes == 1 || !llvm::has_single_bit(modes))
      if (Term race =
              withCuts(overlap.condition & isAnother, overlap, a, b, true))
        add(coreRace, a, b, overlap, race, isAnother);

    // The scalar unit writes through a cache that nothing else reads.
    for (auto [writer, reader] :
         {std::pair(&first, &second), {&second, &first}})
      if (writer->pipe == Pipe::S && writer->writes() && !reader->writes() &&
          !lifted.isStrict && concerns.size() == before &&
          isPossible(overlap.condition & isInSameRow(overlap.difference) &
                         (reader->pipe == Pipe::S ? isAnother : pool.number(1)),
                     overlap))
        concerns.push_back(
            {"",
             writer->event,
             reader->event,
             {},
             "a scalar write to " + lifted.nameOf(*first.event->object) +
                 " that is read elsewhere passes through the data "
                 "cache, which is not modelled"});
  }

  Lifted &lifted;
  Prover &prover;
  TermPool &pool;
  FlowResult flow;
  std::vector<Concern> concerns;
  Cuts cuts;
  std::set<std::pair<const Access *, const Access *>> doubted;
};

} // namespace

std::vector<Concern> survey(Lifted &lifted, ArrayRef<Step> steps) {
  return Surveyor(lifted, steps).survey();
}

} // namespace kopt::pipes
