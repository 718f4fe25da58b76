// Adds up each engine's steps and results.
#include "Sync/Inspection.h"

#include "Model/Lift/ModelPrinter.h"

namespace kopt {

void Inspection::finish(SyncReport &report) {
  report.model = std::move(modelLines);
  if (keepsStats)
    report.stats = std::move(engines);
}

EngineMeter::EngineMeter(Inspection *inspection, StringRef engine,
                         const Budget &budget)
    : inspection(inspection), budget(budget) {
  if (!inspection)
    return;
  std::vector<EngineStats> &engines = inspection->engines;
  index = llvm::find_if(
              engines,
              [&](const EngineStats &each) { return each.engine == engine; }) -
          engines.begin();
  if (index == engines.size())
    engines.push_back({engine.str()});
  stepsLeftAtStart = budget.stepsLeft();
  chargedAtStart = inspection->stepsCharged[&budget];
}

EngineMeter::~EngineMeter() {
  if (!inspection)
    return;
  int64_t own = stepsLeftAtStart - budget.stepsLeft() -
                (inspection->stepsCharged[&budget] - chargedAtStart);
  inspection->engines[index].steps += own;
  inspection->stepsCharged[&budget] += own;
}

void EngineMeter::count(StringRef what, int64_t amount) {
  if (!inspection || amount == 0)
    return;
  std::vector<NamedCount> &counts = inspection->engines[index].counts;
  auto found = llvm::find_if(
      counts, [&](const NamedCount &each) { return each.name == what; });
  if (found == counts.end())
    counts.push_back({what.str(), amount});
  else
    found->count += amount;
}

void EngineMeter::addModel(const SyncModel &model) {
  count("models");
  count("events", model.events.size());
  count("loops", model.loops.size());
  if (inspection && inspection->printsModel)
    llvm::append_range(inspection->modelLines, printModel(model));
}

} // namespace kopt
