#include "Sync/Prover/CallersPitches.h"

#include "Sync/Prover/ArgumentDependence.h"
#include "llvm/ADT/SetVector.h"

namespace kopt {

using Kind = Term::Kind;

/// The inputs on which the range of `value` depends: its own, and those of the
/// `conditions` that bound its variables, directly or through other variables.
static Terms inputsBounding(const SyncModel &model, Term value,
                            ArrayRef<Term> conditions) {
  llvm::SetVector<Term> bounds;
  llvm::DenseSet<Term> variables;
  llvm::DenseSet<const Symbol *> functions;
  bounds.insert(value);
  for (size_t next = 0; next < bounds.size(); ++next) {
    Term bound = bounds[next];
    for (Term variable : variablesOf(bound))
      if (variables.insert(variable).second)
        for (Term condition : conditions)
          if (mentions(condition, variable))
            bounds.insert(condition);
    // An unknown function hides the inputs of the loop that it comes from.
    forEachPart(bound, /*dependence=*/0, [&](Term part) {
      if (!part.is(Kind::Apply) || !functions.insert(part->symbol).second)
        return;
      if (auto loop = model.loopEndings.find(part->symbol);
          loop != model.loopEndings.end())
        bounds.insert_range(openValuesOf(loop->second.continues));
      else if (!part->operands.empty() && !model.origins.contains(part->symbol))
        for (const LoopModel &loop : model.loops)
          for (auto [found, handedOn] : loop.carried)
            forEachPart(found, OnCounter, [&](Term own) {
              if (own->symbol == part->symbol)
                bounds.insert(handedOn - found);
            });
    });
  }
  return openValuesOf(bounds.getArrayRef());
}

Terms inputsOfWidth(const SyncModel &model, Term reach, ArrayRef<Term> rows,
                    Term bothRun) {
  // A test of the whole index, as in `row * pitch + column < n`, does not make
  // the width of a row depend on the pitch.
  Substitution inFirstRow;
  for (Term product : rows)
    inFirstRow.set(product, product.number(0));
  Terms tests = conjunctsOf(bothRun), conditions;
  // That is, unless nothing else ends a loop, which then runs on through all
  // the later rows.
  auto isEndless = [&](Term counter) {
    return llvm::all_of(tests, [&](Term test) {
      bool hasChoice = false;
      forEachPart(test, OnVariables,
                  [&](Term part) { hasChoice |= part.is(Kind::Select); });
      return !mentions(test, counter) ||
             (inFirstRow(test) != test && !hasChoice);
    });
  };
  Terms endless = variablesOf(reach, OnCounter);
  llvm::erase_if(endless, std::not_fn(isEndless));
  for (Term test : tests)
    conditions.push_back(
        llvm::any_of(endless, [&](Term each) { return mentions(test, each); })
            ? test
            : inFirstRow(test));
  Linear growing = Linear(reach).filter([](Term part, int64_t factor) {
    return factor > 0 || part->range.low < 0;
  });
  return inputsBounding(model, growing.build(*reach->pool), conditions);
}

/// Whether making `input` large makes `value` large.
static bool growsWith(Term value, Term input) {
  // Whatever stays below this is a remainder or a flag, and no size.
  constexpr int64_t small = 1 << 15, large = 1 << 24;
  if (value == input || !mentions(value, input))
    return value == input;
  ArrayRef<Term> operands = value->operands;
  auto grows = [&](Term part) { return growsWith(part, input); };
  switch (value->kind) {
  case Kind::Sum: {
    Linear moving = Linear(value).filter([&](Term part, int64_t) {
      return mentions(part, input) &&
             !Interval{-small, small}.contains(part->range);
    });
    return !moving.parts.empty() &&
           llvm::all_of(moving.parts, [&](const auto &part) {
             return part.second > 0 && grows(part.first);
           });
  }
  case Kind::Product:
  case Kind::Pow2:
  case Kind::BitOr:
    return llvm::any_of(operands, grows);
  case Kind::Div:
    return grows(operands[0]) && !mentions(operands[1], input);
  case Kind::Mod:
    // This is how a narrow value is read as unsigned.
    return operands[1].constant() > small && grows(operands[0]);
  case Kind::Select: {
    Term condition = substitute(operands[0], input, input.number(large));
    return (condition.isFalse() || grows(operands[1])) &&
           (condition.isTrue() || grows(operands[2]));
  }
  default:
    return false;
  }
}

/// What `input` is computed from: by the host, by an operation that is not
/// modelled, or by a loop. Empty if it is the caller's to choose.
static Terms originsOf(const SyncModel &model, Term input) {
  Terms origins;
  if (!model.origins.lookup(input->symbol).object)
    origins = inputsBounding(model, input, {});
  for (Term fact : conjunctsOf(allOf(*input->pool, model.facts)))
    if (fact.is(Kind::Zero) && !fact.dependsOn(OnExtent) &&
        Linear(fact->operands[0]).coefficientOf(input) != 0)
      origins.append(openValuesOf(fact));
  llvm::erase_if(origins, [&](Term origin) {
    bool isComputed = model.loopEndings.contains(origin->symbol) ||
                      (!origin->operands.empty() &&
                       !model.origins.lookup(origin->symbol).object);
    return origin == input || isComputed;
  });
  return origins;
}

/// Whether an input that is not among `taken` can make `pitch` large.
static bool growsFreely(const SyncModel &model, Term pitch,
                        const llvm::DenseSet<Term> &taken) {
  auto isUntaken = [&](Term input) { return !taken.contains(input); };
  auto isFree = [&](Term input) {
    Terms origins = originsOf(model, input);
    return isUntaken(input) &&
           (origins.empty() || llvm::any_of(origins, isUntaken));
  };
  return llvm::any_of(openValuesOf(pitch),
                      [&](Term input) {
                        return isFree(input) && growsWith(pitch, input);
                      }) ||
         (pitch.is(Kind::Select) &&
          growsFreely(model, pitch->operands[1], taken) &&
          growsFreely(model, pitch->operands[2], taken));
}

/// Whether `pitch` is read from memory that the kernel writes, so that it is
/// not the caller's to choose.
static bool isWrittenByKernel(const SyncModel &model, Term pitch) {
  return llvm::any_of(model.events, [&](const Event &read) {
    return read.object && read.object->isWritten && read.result &&
           read.result.dependsOn(OnData) && mentions(pitch, read.result);
  });
}

static Term exceeds(Term pitch, ArrayRef<Term> widths) {
  Terms tests;
  for (Term input : widths)
    if (input->operands.empty() && !mentions(pitch, input))
      tests.push_back(less(input, pitch));
  return allOf(*pitch->pool, tests);
}

bool canCallerWiden(Prover &prover, Term pitch, ArrayRef<Term> widths,
                    Term bothRun) {
  // If the host limits a pitch to less than this, it means every value.
  constexpr int64_t wide = 1024;
  llvm::DenseSet<Term> taken(llvm::from_range, widths);
  for (Term input : widths)
    taken.insert_range(originsOf(prover.model, input));
  if (!growsFreely(prover.model, pitch, taken) ||
      isWrittenByKernel(prover.model, pitch))
    return false;
  // A kernel that compares it with a width has itself decided what fits.
  Terms isWide = conjunctsOf(bothRun), own = openValuesOf(pitch);
  llvm::erase_if(isWide, [](Term test) { return test.dependsOn(OnVariables); });
  llvm::erase_if(own, [&](Term input) { return taken.contains(input); });
  auto relatesBoth = [&](Term test) {
    auto isIn = [&](Term input) { return mentions(test, input); };
    return llvm::any_of(own, isIn) && llvm::any_of(widths, isIn);
  };
  if (llvm::any_of(isWide, relatesBoth))
    return false;
  // Its other tests, the host or the user may keep it from passing a width.
  isWide.append(prover.widePitchOrder);
  isWide.append({~less(pitch, wide), exceeds(pitch, widths)});
  return prover.canHold(allOf(prover.pool, isWide)) != Solver::Answer::No;
}

void noteWidePitch(Prover &prover, Term pitch, ArrayRef<Term> widths) {
  if (Term order = exceeds(pitch, widths);
      !llvm::is_contained(prover.widePitchOrder, order))
    prover.widePitchOrder.push_back(order);
}

bool isUnconstrainedPitch(const SyncModel &model, Term pitch, Term bothRun) {
  return pitch.is(Kind::Apply) &&
         !mentions(bothRun & allOf(*pitch->pool, model.facts), pitch);
}

} // namespace kopt
