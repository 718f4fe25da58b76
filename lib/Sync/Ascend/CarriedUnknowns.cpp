#include "Sync/Ascend/CarriedUnknowns.h"

namespace kopt::pipes {

CarriedUnknowns findCarriedUnknowns(const SyncModel &model) {
  CarriedUnknowns found;
  for (const LoopModel &loop : model.loops)
    for (auto [value, next] : loop.carried) {
      Term later =
          substitute(value, equal(loop.counter, 0), loop.counter.number(0));
      for (auto [part, unit] : Linear(later).parts) {
        if (!part.is(Term::Kind::Apply) ||
            !llvm::is_contained(part->operands, loop.counter) ||
            model.origins.contains(part->symbol) ||
            model.loopEndings.contains(part->symbol))
          continue;
        Term start = later - part * unit;
        if (unit > 0 && !mentions(start, loop.counter))
          found.insert({part->symbol,
                        {part, floorDiv(next - start, unit), &loop,
                         !mentions(next - value, part)}});
      }
    }
  return found;
}

} // namespace kopt::pipes
