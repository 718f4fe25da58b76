#include "Safety/Requirements.h"

#include "Model/Assumptions.h"
#include "Model/Lift/GivenValues.h"
#include "Model/Lift/KnownLaunch.h"
#include "Model/Lift/SafetyModel.h"
#include "Safety/Buffers.h"
#include "Symbolic/TermPrinter.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt {

void Requirements::noteSize(const Event &access, Term bytes) {
  int64_t element = std::max<int64_t>(access.bytes().constant().value_or(1), 1);
  if (llvm::none_of(sizes, [&](const Witnesses::Demand &old) {
        return old.bytes == bytes;
      }))
    sizes.push_back({bytes, element});
}

void Requirements::needBytes(const Event &access, Term bytes) {
  Terms &known = extents[access.object];
  if (llvm::any_of(known,
                   [&](Term old) { return lessEqual(bytes, old).isTrue(); }))
    return;
  llvm::erase_if(known,
                 [&](Term old) { return lessEqual(old, bytes).isTrue(); });
  known.push_back(bytes);
  if (access.object->space == Space::Global)
    noteSize(access, bytes);
}

void Requirements::needAlignment(const MemoryObject &object,
                                 int64_t alignment) {
  alignments[&object] = std::max(alignments[&object], alignment);
}

void Requirements::list() {
  constexpr size_t mostCompared = 32;
  for (auto &[object, known] : extents) {
    Terms kept;
    auto isBelow = [&](Term a, Term b) {
      return known.size() <= mostCompared &&
             prover.budget.withPart(/*divisor=*/64, [&] {
               return prover.canHold(less(b, a), {}, /*isQuick=*/true) ==
                      Solver::Answer::No;
             });
    };
    for (Term extent : known) {
      if (llvm::any_of(kept, [&](Term old) { return isBelow(extent, old); }))
        continue;
      llvm::erase_if(kept, [&](Term old) { return isBelow(old, extent); });
      kept.push_back(extent);
    }
    TermPrinter printer;
    Strings texts;
    for (Term extent : kept)
      texts.push_back(printer.print(extent));
    std::string text =
        texts.size() == 1 ? texts[0] : "max(" + llvm::join(texts, ", ") + ")";
    if (Strings names = printer.takeDefinitions(); !names.empty())
      text += " (where " + llvm::join(names, ", ") + ")";
    relyOn(prover.model, Assumption::BufferHolds, {quotedName(*object), text});
  }
  // One entry for each alignment keeps the list short.
  std::map<int64_t, Strings> byAlignment;
  for (auto [object, alignment] : alignments)
    byAlignment[alignment].push_back(quotedName(*object));
  for (const auto &[alignment, names] : byAlignment)
    relyOn(prover.model, Assumption::BufferIsAligned,
           {listed(names) + (names.size() > 1 ? " are" : " is"),
            std::to_string(alignment)});
}

static void assumeNotNegative(Prover &prover) {
  SyncModel &model = prover.model;
  Terms indices;
  llvm::SetVector<Term> tests;
  for (const Event &event : model.events) {
    if (event.object)
      indices.append({event.offset, event.guard});
    else if (event.kind == overflowEvent)
      indices.push_back(event.operands[0]);
    for (Term test : conjunctsOf(event.guard))
      if (test->dependence == OnArgument)
        tests.insert(test);
  }
  lift::KnownLaunch launch(model, prover.budget);
  Strings names;
  Terms assumed;
  Terms used = variablesOf(indices, OnArgument);
  for (const Input &input : model.inputs) {
    Term value = input.term;
    if (!llvm::is_contained(used, value) || value->range.low >= 0)
      continue;
    Term isNegative = less(value, 0);
    // Code for a negative value, as under `if (shift < 0)`, must not go
    // unchecked.
    bool isProvidedFor = llvm::any_of(tests, [&](Term test) {
      return variablesOf(test, OnArgument) == Terms{value} &&
             prover.solver.canHold(test & ~isNegative, {}, /*isQuick=*/true) ==
                 Solver::Answer::No &&
             launch.canHold(test);
    });
    bool isTied = llvm::any_of(
        model.facts, [&](Term fact) { return mentions(fact, value); });
    if (isProvidedFor || (isTied && (!launch.canHold(isNegative) ||
                                     !launch.canHold(~isNegative))))
      continue;
    assumed.push_back(~isNegative);
    names.push_back("'" + input.name + "'");
  }
  llvm::append_range(model.facts, assumed);
  if (!names.empty())
    relyOn(model, Assumption::SizesAreNotNegative,
           listed(names) + (names.size() > 1 ? " are" : " is"));
}

void assumeOrdinarySizes(Prover &prover) {
  SyncModel &model = prover.model;
  assumeNotNegative(prover);
  OpenValues open(prover);
  Terms inInput;
  for (const Input &input : model.inputs)
    llvm::append_range(inInput, open.variablesOfTerm(input.term));
  for (const GivenValues::Allocation &buffer : model.given->allocations)
    llvm::append_range(inInput, open.variablesOfTerm(buffer.bytes));
  for (auto [blocks, threads] : llvm::zip(model.gridSize, model.blockSize)) {
    constexpr int64_t mostThreads = 1 << 30;
    Term fits = lessEqual(blocks * threads, mostThreads);
    // A grid that is made of the arguments or the sizes grows with the input.
    Terms own = open.variablesOfTerm(blocks);
    if (own.empty() || fits.isTrue() || llvm::any_of(own, [&](Term variable) {
          return llvm::is_contained(inInput, variable);
        }))
      continue;
    model.facts.push_back(fits);
    relyOn(model, Assumption::GridFitsInt);
  }
}

} // namespace kopt
