// The events of Ascend's primitives, which Semantics/Pipes.h describes. Each
// on-chip allocation is an object in the shared space, and an event's operands
// are the primitive's, without the flags.
#pragma once

#include "Model/Lift/LoadLifter.h"

namespace kopt::lift {

/// Each function records the events of one primitive and returns its result.
/// `operands` leave out the flags.
class PipeLifter {
public:
  PipeLifter(SyncModel &model, EventRecorder &recorder, UnknownValues &unknowns,
             PointerResolver &pointers, LoadLifter &loads)
      : model(model), recorder(recorder), unknowns(unknowns),
        pointers(pointers), loads(loads) {}

  Term liftBuffer(const llvm::Instruction &call, ArrayRef<Term> operands);
  Term liftAccess(const llvm::Instruction &call, ArrayRef<Term> operands);
  Term liftSync(const llvm::Instruction &call, ArrayRef<Term> operands);

private:
  /// With a place for the null address of a tensor that has no buffer yet.
  SmallVector<Place, 1> placesOf(Term address);
  Event &recordAt(const Place &place, const llvm::Instruction &call,
                  ArrayRef<Term> operands);

  SyncModel &model;
  EventRecorder &recorder;
  UnknownValues &unknowns;
  PointerResolver &pointers;
  LoadLifter &loads;
  /// The object for a whole on-chip memory, by the operand that names it.
  llvm::DenseMap<const llvm::Value *, MemoryObject *> wholeMemories;
  MemoryObject *nullTensor = nullptr;
};

} // namespace kopt::lift
