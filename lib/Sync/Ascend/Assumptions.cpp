#include "Sync/Ascend/Assumptions.h"

#include "Model/Assumptions.h"

namespace kopt::pipes {

std::set<std::string> assumptionsOf(const LiftedKernel &lifted,
                                    ArrayRef<Step> steps) {
  SyncModel &model = lifted.prover.model;
  relyOn(model, Assumption::AscendModel);
  std::set<const MemoryObject *> globals;
  for (const Access &access : lifted.accesses) {
    for (Assumption each : {Assumption::InBounds, Assumption::NoOverflow,
                            Assumption::ExitDrainsPipes})
      relyOn(model, each);
    if (access.isGlobal())
      globals.insert(access.event->object);
    if (access.isScalarRead())
      relyOn(model, Assumption::ScalarReadsAreSynchronous);
    if (access.pipe == Pipe::S && access.isGlobal() &&
        access.event->object->isWritten && !lifted.skipsGlobalRaces)
      relyOn(model, Assumption::DataCacheIsCoherent);
    if (access.event->has(accumulates) && access.pipe == Pipe::M)
      relyOn(model, Assumption::MmadsAreOrdered);
    if (isMatmul(access.pipe))
      relyOn(model, Assumption::MatmulFinishes);
    if (lifted.options.hasAutoSync &&
        (access.pipe == Pipe::S || access.pipe == Pipe::V))
      relyOn(model, Assumption::AutoSync);
  }
  if (lifted.skipsGlobalRaces)
    relyOn(model, Assumption::GlobalMemoryHasNoRace);
  // The model is never strict, so this is granted.
  if (globals.size() > 1)
    std::ignore = assume(model, Assumption::ArgumentsDoNotAlias);
  for (const Step &step : steps) {
    if (step.is(PipeOpFamily::Queue))
      relyOn(model, Assumption::QueuesRotate);
    else if (step.is(PipeOp::DataBarrier))
      relyOn(model, Assumption::DataBarrierWaits);
    else if (step.is(PipeOp::CrossWait))
      relyOn(model, Assumption::CrossCoreWaitHolds);
    else if (step.is(PipeOpFamily::Task))
      relyOn(model, Assumption::TilingIsReadOnly);
    if (isBetweenCores(step))
      relyOn(model, Assumption::CoresAreResident);
    if (isBetweenCores(step) && !isCrossCoreFlag(step.operation))
      relyOn(model, Assumption::CoreBarriersPair);
  }
  return model.assumptions;
}

} // namespace kopt::pipes
