#include "Sync/Ascend/Replay/Inputs.h"

#include "Model/Lift/GivenValues.h"
#include "Sync/Prover/Concretize.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt::pipes {

InputChooser::InputChooser(LiftedKernel &lifted)
    : lifted(lifted), model(lifted.model) {
  Terms all = model.facts;
  for (const Event &event : model.events) {
    all.push_back(event.guard);
    all.append(event.operands);
  }
  forEachPart(all, OnArgument | OnData, [&](Term part) {
    if (part.is(Term::Kind::Apply) && !part.dependsOn(OnVariables) &&
        !model.slots.contains(part->symbol) &&
        (part->symbol->dependence == OnArgument
             ? part->operands.empty() &&
                   !model.loopEndings.contains(part->symbol)
             : readOnlyObjectOf(part) != nullptr))
      open.push_back(part);
  });
}

std::optional<InputChooser::Choice> InputChooser::choose(Term condition,
                                                         int64_t wish) {
  Prover &prover = lifted.prover;
  if (prover.budget.isSpent())
    return std::nullopt;
  constexpr int64_t widePitch = 1 << 20;
  Term blocks = model.gridSize[0];
  Terms chosen{blocks};
  chosen.append(open);
  std::vector<std::pair<Term, int64_t>> wishes;
  for (Term value : chosen) {
    wishes.emplace_back(value, std::min(value == blocks ? 2
                                        : lifted.widePitches.contains(value)
                                            ? widePitch
                                            : wish,
                                        value->range.high));
    if (!model.given->unsignedValues.contains(value))
      condition = condition & ~less(value, 0);
  }
  std::array cores{model.blockId[0], lifted.anyCore(model.blockId[0])};
  for (auto [index, core] : llvm::enumerate(cores))
    wishes.emplace_back(core, index);
  condition = prover.withAllFacts(condition);
  std::optional<Substitution> solution =
      concretize(prover, condition, {}, wishes);
  if (!solution)
    return std::nullopt;
  Choice choice;
  for (Term value : chosen)
    choice.inputs.values[value] = (*solution)(value).constant().value_or(wish);
  for (auto [block, core] : llvm::zip(choice.blocks, cores))
    block = std::clamp<int64_t>((*solution)(core).constant().value_or(0), 0,
                                choice.inputs.values[blocks] - 1);
  return choice;
}

const MemoryObject *InputChooser::readOnlyObjectOf(Term term) const {
  return model.origins.lookup(term->symbol).object;
}

std::string InputChooser::describe(const Inputs &inputs) const {
  Strings values;
  for (auto [term, value] : inputs.values) {
    std::string name = "cores";
    if (term != model.gridSize[0]) {
      const MemoryObject *object = readOnlyObjectOf(term);
      name = object ? "the value at byte " + term->operands[0].str() + " of '" +
                          object->name + "'"
                    : term->symbol->name;
    }
    Term written = model.given->unsignedValues.lookup_or(term, term);
    values.push_back(name + " = " +
                     substitute(written, term, term.number(value)).str());
  }
  return "with " + llvm::join(values, ", ");
}

} // namespace kopt::pipes
