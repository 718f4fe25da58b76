// Everything that a proof may take for granted.
//
// A proof holds under the assumptions that its report lists, and no others. So
// code that takes a shortcut must ask for it here, which records it in the
// model. There are two kinds:
//
//  - A standing assumption is part of what "proved" means, as that accesses are
//    in bounds. It is always granted: call `relyOn`.
//  - A guess is what callers nearly always mean, as that a pitch covers its
//    row. It is refused in strict mode, which the removal of barriers uses, and
//    where the launch contradicts it: call `assume` or `assumeFact`, and do
//    without if that fails.
//
// A new assumption needs an enumerator, a case in Assumptions.cpp, and a row in
// the table of docs/sync.md.
#pragma once

#include "kernel-opt/Symbolic/Solver.h"

namespace kopt {

struct SyncModel;

enum class Assumption : uint8_t {
  // What every proof rests on.
  InBounds,
  NoOverflow,
  AccessesAreAligned,
  GlobalMemoryHasNoRace,
  LoopsEnd,
  AssertionsHold,
  LocalsAreInitialized,
  SharedMemoryLayout,
  UserFact,
  ClangTestsDoNotMatter,
  UnusedLoadsAreHarmless,
  NoDivisorIsZero,
  // The launch and the arguments.
  ArgumentsDoNotAlias,
  TablePointersDoNotAlias,
  TableEntriesDoNotAlias,
  UnreadExtentIsOne,
  BlockSize,
  HostGlobalsAreUnchanged,
  PitchCoversRow,
  StepsChangeRow,
  PowerOfTwo,
  PositiveDivisor,
  TopBitIsClear,
  MagicNumbersDivide,
  HostWarpSizeIs32,
  // Flags, and other kernels.
  FlagStartsAtInitialValue,
  VolatileReadNeedsNoFence,
  DependentWriteNeedsNoFence,
  WaitIsEndedFromOutside,
  AwaitedBlocksRun,
  PreviousKernelIsDone,
  HostPointersDoNotAlias,
  // What PTX leaves open, or keeps in a descriptor.
  LowestLaneIsElected,
  MixedAtomicsAreAtomic,
  TileSizes,
  TensorMapsDoNotRace,
  RegistersAtStart,
  WgmmaEndsForWarpgroup,
  TensorSlotsAreKept,
  TensorCoreKeepsOrder,
  // Formal faults: what PTX forbids, and NVIDIA's libraries or Triton rely on.
  CopyNeedsNoProxyFence,
  MbarrierScopeIsCluster,
  RegisterChangesMayDiffer,
  UnchangedRegistersNeedNoBarrier,
  NonCoherentReadIsOver,
  TensorFencesAreThere,
  // MLIR before it is mapped to threads, and a compiler's own operations.
  ForallEndsInBarrier,
  SequentialCodeRunsOnce,
  IterationsAreDealtInTurn,
  TensorsAreBufferized,
  EffectsAreDeclared,
  // The safety verifier's.
  NoRace,
  NoWideOverflow,
  HostDoesNotOverflow,
  BufferHolds,
  BufferIsAligned,
  BuffersAreBounded,
  SizesAreNotNegative,
  GridFitsInt,
  ByteCountersAreRings,
  DescribedTilesAreSafe,
  // Ascend.
  AscendModel,
  ExitDrainsPipes,
  ScalarReadsAreSynchronous,
  MmadsAreOrdered,
  MatmulFinishes,
  AutoSync,
  QueuesRotate,
  DataBarrierWaits,
  CrossCoreWaitHolds,
  TilingIsReadOnly,
  CoresAreResident,
  CoreBarriersPair,
  DataCacheIsCoherent,
  UnsizedTensorsHold,
  TensorsAreInitialized,
  StackIsInBounds,
  ScratchSuffices,
  RuntimeBuffersFit,
};

/// In the words of the report. Some wordings name `subjects`, such as an
/// argument.
std::string spell(Assumption assumption, ArrayRef<std::string> subjects = {});

/// Records a standing assumption.
void relyOn(SyncModel &model, Assumption assumption,
            ArrayRef<std::string> subjects = {});

/// Records an assumption, unless it is a guess and the model is strict. Returns
/// whether the caller may take its shortcut.
[[nodiscard]] bool assume(SyncModel &model, Assumption assumption,
                          ArrayRef<std::string> subjects = {});

/// As `assume`, for one that can be stated as a condition on the launch. It is
/// also refused if the model's facts rule that out. Otherwise the condition
/// becomes one of those facts.
[[nodiscard]] bool assumeFact(SyncModel &model, Assumption assumption,
                              Term condition, Budget &budget,
                              ArrayRef<std::string> subjects = {});

} // namespace kopt
