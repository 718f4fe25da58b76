// The one table of assumptions and their wordings.
#include "Model/Assumptions.h"

#include "kernel-opt/Model/SyncModel.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt {
namespace {

enum class Kind : uint8_t { Standing, Guess };

struct Entry {
  /// `{0}` and `{1}` stand for the subjects.
  const char *wording;
  Kind kind;
};

} // namespace

static Entry entryOf(Assumption assumption) {
  switch (assumption) {
  case Assumption::InBounds:
    return {"accesses are in bounds", Kind::Standing};
  case Assumption::NoOverflow:
    return {"index arithmetic does not overflow", Kind::Standing};
  case Assumption::NoRace:
    return {"the kernel has no race", Kind::Standing};
  case Assumption::NoWideOverflow:
    return {"64-bit arithmetic does not overflow", Kind::Standing};
  case Assumption::HostDoesNotOverflow:
    return {"the host's arithmetic on open sizes does not overflow",
            Kind::Standing};
  case Assumption::BufferHolds:
    return {"{0} holds at least {1} bytes", Kind::Standing};
  case Assumption::BufferIsAligned:
    return {"{0} aligned to {1} bytes", Kind::Standing};
  case Assumption::BuffersAreBounded:
    return {"no buffer is larger than {0}", Kind::Standing};
  case Assumption::SizesAreNotNegative:
    return {"{0} not negative", Kind::Standing};
  case Assumption::GridFitsInt:
    return {"the grid has at most 2^30 threads along an axis", Kind::Standing};
  case Assumption::ByteCountersAreRings:
    return {"a loop counter of 8 bits that wraps is meant to", Kind::Standing};
  case Assumption::DescribedTilesAreSafe:
    return {"the tiles of tensor maps and matrix descriptors lie within their "
            "arrays, and are written before they are read",
            Kind::Standing};
  case Assumption::LoopsEnd:
    return {"every loop ends", Kind::Standing};
  case Assumption::AssertionsHold:
    return {"the kernel's assertions hold", Kind::Standing};
  case Assumption::LocalsAreInitialized:
    return {"no address or branch depends on an uninitialised local variable",
            Kind::Standing};
  case Assumption::SharedMemoryLayout:
    return {
        "shared memory starts at a multiple of 1,024 bytes, and its dynamic "
        "part follows the static variables",
        Kind::Standing};
  case Assumption::UserFact:
    return {"{0}", Kind::Standing};
  case Assumption::ClangTestsDoNotMatter:
    return {"code that tests for clang behaves the same when nvcc builds it",
            Kind::Standing};
  case Assumption::NoDivisorIsZero:
    return {"nothing is divided by zero", Kind::Standing};
  case Assumption::UnusedLoadsAreHarmless:
    return {"a load whose value is thrown away does no harm", Kind::Standing};
  case Assumption::ArgumentsDoNotAlias:
    return {"pointer arguments do not alias", Kind::Guess};
  case Assumption::TablePointersDoNotAlias:
    return {"the pointers in '{0}' do not alias other arguments",
            Kind::Standing};
  case Assumption::TableEntriesDoNotAlias:
    return {"the pointers at different places in '{0}' do not alias each other",
            Kind::Standing};
  case Assumption::UnreadExtentIsOne:
    return {"a grid or block dimension that the kernel never reads is 1",
            Kind::Guess};
  case Assumption::BlockSize:
    return {"the block is {0}", Kind::Guess};
  case Assumption::HostGlobalsAreUnchanged:
    return {"no other file changes a host variable that no header declares",
            Kind::Standing};
  case Assumption::PitchCoversRow:
    return {"a runtime pitch is at least the range of the index added to it",
            Kind::Guess};
  case Assumption::StepsChangeRow:
    return {
        "the runtime steps between the stores to '{0}' lead to different rows",
        Kind::Guess};
  case Assumption::PowerOfTwo:
    return {"'{0}' is a power of two{1}", Kind::Guess};
  case Assumption::PositiveDivisor:
    return {"a runtime divisor is positive", Kind::Guess};
  case Assumption::TopBitIsClear:
    return {"the top bit of '{0}' is clear where it is used as unsigned",
            Kind::Guess};
  case Assumption::FlagStartsAtInitialValue:
    return {"a flag or counter starts a launch at its initial value, which for "
            "an argument is 0",
            Kind::Standing};
  case Assumption::VolatileReadNeedsNoFence:
    return {"a volatile read after a flag is seen needs no fence of its own",
            Kind::Standing};
  case Assumption::DependentWriteNeedsNoFence:
    return {"a write after a flag is seen needs no fence of its own",
            Kind::Standing};
  case Assumption::WaitIsEndedFromOutside:
    return {"another kernel or the host ends the wait for '{0}'",
            Kind::Standing};
  case Assumption::AwaitedBlocksRun:
    return {"a block that spins does not keep the one that it waits for from "
            "starting",
            Kind::Standing};
  case Assumption::PreviousKernelIsDone:
    return {"the kernel before this one has finished with what is accessed "
            "before 'griddepcontrol.wait'",
            Kind::Standing};
  case Assumption::HostPointersDoNotAlias:
    return {"the host's differently named pointers do not alias",
            Kind::Standing};
  case Assumption::MixedAtomicsAreAtomic:
    return {"atomics of different sizes are atomic to each other",
            Kind::Standing};
  case Assumption::LowestLaneIsElected:
    return {"'elect.sync' elects the lowest lane", Kind::Standing};
  case Assumption::TileSizes:
    return {"a tensor copy brings the bytes that its mbarrier expects, and a "
            "tile ends where the next one or its array does",
            Kind::Standing};
  case Assumption::AccessesAreAligned:
    return {"vector accesses are aligned", Kind::Standing};
  case Assumption::GlobalMemoryHasNoRace:
    return {"global memory has no race", Kind::Standing};
  case Assumption::HostWarpSizeIs32:
    return {"the host's 'warp_size' or 'warpSize' is 32", Kind::Standing};
  case Assumption::MagicNumbersDivide:
    return {"the host gives a division by multiplication the right constants",
            Kind::Standing};
  case Assumption::TensorSlotsAreKept:
    return {"a tensor memory address comes from what 'tcgen05.alloc' wrote, "
            "and is the same in a warp's lanes",
            Kind::Standing};
  case Assumption::TensorCoreKeepsOrder:
    return {"'tcgen05.mma', 'cp' and 'shift' run in the order of their issue",
            Kind::Standing};
  case Assumption::TensorFencesAreThere:
    return {"barriers order 'tcgen05' operations with no 'tcgen05.fence', and "
            "'tcgen05.wait' synchronises a warp",
            Kind::Standing};
  case Assumption::TensorMapsDoNotRace:
    return {"what tensor maps describe in global memory has no race",
            Kind::Standing};
  case Assumption::WgmmaEndsForWarpgroup:
    return {"a wgmma has read its operands once any warp has waited for it",
            Kind::Guess};
  case Assumption::ForallEndsInBarrier:
    return {"the threads of an scf.forall wait for each other at its end",
            Kind::Standing};
  case Assumption::SequentialCodeRunsOnce:
    return {"code outside a mapped scf.forall runs once for each block or "
            "warp, and is ordered with the loop",
            Kind::Standing};
  case Assumption::IterationsAreDealtInTurn:
    return {"where an scf.forall has more iterations than there are threads "
            "or blocks, they take them in turn",
            Kind::Standing};
  case Assumption::TensorsAreBufferized:
    return {"tensors get the buffers that one-shot-bufferize gives them",
            Kind::Standing};
  case Assumption::EffectsAreDeclared:
    return {"'{0}' touches only its operands, as it declares, and does not "
            "synchronise",
            Kind::Standing};
  case Assumption::RegistersAtStart:
    return {"'setmaxnreg' starts from the most registers that the kernel's "
            "bounds allow, or from enough if they set no limit",
            Kind::Standing};
  case Assumption::CopyNeedsNoProxyFence:
    return {"a 'wgmma' sees a finished 'cp.async' with no proxy fence",
            Kind::Standing};
  case Assumption::MbarrierScopeIsCluster:
    return {"an mbarrier orders the blocks of a cluster even at block scope",
            Kind::Standing};
  case Assumption::RegisterChangesMayDiffer:
    return {"a warpgroup's warps may set one register count at different "
            "'setmaxnreg' instructions",
            Kind::Standing};
  case Assumption::UnchangedRegistersNeedNoBarrier:
    return {"a 'setmaxnreg' that changes nothing needs no barrier",
            Kind::Standing};
  case Assumption::NonCoherentReadIsOver:
    return {"a non-coherent read does not see a write that is ordered after it",
            Kind::Standing};
  case Assumption::AscendModel:
    return {
        "the Ascend model, which has not been checked on hardware, is right",
        Kind::Standing};
  case Assumption::DataCacheIsCoherent:
    return {"the scalar unit's data cache loses no write to a line that cores "
            "share, and holds no stale line",
            Kind::Standing};
  case Assumption::UnsizedTensorsHold:
    return {"a global tensor that is given no size holds what is accessed",
            Kind::Standing};
  case Assumption::TensorsAreInitialized:
    return {"tensors are written before they are read", Kind::Standing};
  case Assumption::StackIsInBounds:
    return {"the kernel's C++ arrays are indexed within their bounds",
            Kind::Standing};
  case Assumption::ScratchSuffices:
    return {"scratch tensors and workspaces are as large as the library needs",
            Kind::Standing};
  case Assumption::RuntimeBuffersFit:
    return {"the buffers whose size only a run knows fit on the chip",
            Kind::Standing};
  case Assumption::ExitDrainsPipes:
    return {"kernel exit drains every pipe", Kind::Standing};
  case Assumption::ScalarReadsAreSynchronous:
    return {"a scalar read finishes before the next instruction issues",
            Kind::Standing};
  case Assumption::MmadsAreOrdered:
    return {"an accumulating 'Mmad' follows the one before it", Kind::Standing};
  case Assumption::MatmulFinishes:
    return {"'Matmul' has finished its reads and writes when a synchronous "
            "call or 'WaitIterateAll' returns",
            Kind::Standing};
  case Assumption::AutoSync:
    return {"the vendor's automatic synchronisation is on", Kind::Standing};
  case Assumption::QueuesRotate:
    return {"a queue's buffers rotate, and its flags are its own",
            Kind::Standing};
  case Assumption::DataBarrierWaits:
    return {"'DataSyncBarrier' waits for every pipe", Kind::Standing};
  case Assumption::CrossCoreWaitHolds:
    return {"'CrossCoreWaitFlag' holds the scalar unit, and on ascend950 the "
            "pipe that it names",
            Kind::Standing};
  case Assumption::TilingIsReadOnly:
    return {"the previous task does not write the tiling data", Kind::Standing};
  case Assumption::CoresAreResident:
    return {"all cores are resident", Kind::Standing};
  case Assumption::CoreBarriersPair:
    return {"barriers between cores drain their core and pair by count, and "
            "their workspace starts at zero",
            Kind::Standing};
  }
  llvm_unreachable("every assumption is handled");
}

std::string spell(Assumption assumption, ArrayRef<std::string> subjects) {
  assert(subjects.size() <= 2 && "a wording has at most two subjects");
  Strings padded = subjects.vec();
  padded.resize(2);
  return llvm::formatv(/*Validate=*/false, entryOf(assumption).wording,
                       padded[0], padded[1]);
}

void relyOn(SyncModel &model, Assumption assumption,
            ArrayRef<std::string> subjects) {
  assert(entryOf(assumption).kind == Kind::Standing &&
         "a guess can be refused, so it must go through `assume`");
  model.assumptions.insert(spell(assumption, subjects));
}

static bool isRefused(const SyncModel &model, Assumption assumption) {
  return model.isStrict && entryOf(assumption).kind == Kind::Guess;
}

bool assume(SyncModel &model, Assumption assumption,
            ArrayRef<std::string> subjects) {
  if (isRefused(model, assumption))
    return false;
  model.assumptions.insert(spell(assumption, subjects));
  return true;
}

bool assumeFact(SyncModel &model, Assumption assumption, Term condition,
                Budget &budget, ArrayRef<std::string> subjects) {
  if (isRefused(model, assumption))
    return false;
  Terms variables = variablesOf(condition, OnArgument | OnExtent);
  bool isConstrained = llvm::any_of(model.facts, [&](Term fact) {
    return llvm::any_of(variables,
                        [&](Term each) { return mentions(fact, each); });
  });
  if (condition.isFalse() ||
      (isConstrained &&
       Solver(budget).canHold(allOf(model.pool, model.facts) & condition) ==
           Solver::Answer::No))
    return false;
  model.facts.push_back(condition);
  return assume(model, assumption, subjects);
}

} // namespace kopt
