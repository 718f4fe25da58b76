// The results and events of the primitives of Semantics/Primitive.h.
#pragma once

#include "Model/Lift/AccessLifter.h"
#include "Model/Lift/PipeLifter.h"
#include "Model/Lift/ShuffleLifter.h"

namespace kopt::lift {

class PrimitiveLifter {
public:
  /// `mayRunOutOfStep` is as for LoadLifter.
  PrimitiveLifter(SyncModel &model, EventRecorder &recorder,
                  UnknownValues &unknowns, PointerResolver &pointers,
                  ValueLifter &values, LaneTables &laneTables,
                  AccessLifter &accesses, ShuffleLifter &shuffles,
                  PipeLifter &pipes, bool mayRunOutOfStep);

  /// Returns the result of `call`, and records its event if it has effects.
  Term lift(const llvm::CallBase &call, Primitive primitive);

  /// The axes of the grid whose block id has been read so far.
  std::array<bool, 3> readBlockAxes() const { return readsBlockId; }

private:
  Term distrustIfStale(Term mask);
  bool isSameInEveryWarp(const llvm::CallBase &call,
                         ArrayRef<Term> operands) const;
  Term readRegister(SpecialRegister which, unsigned axis);
  Term liftSpaceTest(ArrayRef<Term> operands);
  Term liftSynchronization(const llvm::CallBase &call, Primitive primitive,
                           Terms operands);
  Term resultOf(const llvm::CallBase &call, Primitive primitive,
                ArrayRef<Term> operands);

  SyncModel &model;
  EventRecorder &recorder;
  UnknownValues &unknowns;
  PointerResolver &pointers;
  ValueLifter &values;
  LaneTables &laneTables;
  AccessLifter &accesses;
  ShuffleLifter &shuffles;
  PipeLifter &pipes;
  bool mayRunOutOfStep;
  std::array<bool, 3> readsBlockId{};
  /// The guard under which each result of `__activemask()` was read.
  llvm::DenseMap<Term, Term> maskGuards;
};

} // namespace kopt::lift
