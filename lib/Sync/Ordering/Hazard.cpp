#include "Sync/Ordering/Hazard.h"

namespace kopt {

void HazardLog::report(Hazard hazard) {
  constexpr size_t mostHazards = 4096;
  if (hazards.size() >= mostHazards)
    return budget.spend(budget.stepsLeft());
  if (seen.emplace(hazard.kind, hazard.first.site, hazard.second.site,
                   setup.tagsAreEvents ? hazard.first.tag : 0,
                   setup.tagsAreEvents ? hazard.second.tag : 0)
          .second)
    hazards.push_back(std::move(hazard));
}

void HazardLog::note(const FormalFault &fault) {
  if (llvm::none_of(formal, [&](const FormalFault &known) {
        return known.kind == fault.kind;
      }))
    formal.push_back(fault);
}

} // namespace kopt
