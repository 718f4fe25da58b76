// The events of loads, stores, atomics, `memcpy` and `memset`.
#pragma once

#include "Model/Lift/LoadLifter.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt::lift {

/// What an instruction does to a range of bytes, before its address is
/// resolved.
struct MemoryEffect {
  /// A set of PrimitiveFlag.
  unsigned flags = 0;
  Term address, bytes;
  /// Two writes with an equal `value` write the same bytes. 0 for a read.
  Term value;
  /// As in Event; either may be null.
  Term result, increment;
};

class AccessLifter {
public:
  AccessLifter(SyncModel &model, EventRecorder &recorder,
               UnknownValues &unknowns, PointerResolver &pointers,
               ValueLifter &values, LoadLifter &loads,
               StoreForwarding &forwarding, StoredPointers &storedPointers,
               const Handshakes &handshakes)
      : model(model), recorder(recorder), unknowns(unknowns),
        pointers(pointers), values(values), loads(loads),
        forwarding(forwarding), storedPointers(storedPointers),
        handshakes(handshakes) {}

  static bool isAccess(const llvm::Instruction &instruction);

  /// Records the events of an instruction for which `isAccess` holds, and
  /// defines its value.
  void lift(const llvm::Instruction &instruction);

  /// Records an event for each object that the address may point into. Accesses
  /// to local memory and reads of constant memory cannot race, and get one only
  /// in a SafetyModel.
  void record(const llvm::Instruction &instruction, const MemoryEffect &effect);

private:
  void liftLoad(const llvm::LoadInst &load);
  void liftStore(const llvm::StoreInst &store);
  void liftMemIntrinsic(const llvm::MemIntrinsic &call);
  void liftReadModifyWrite(const llvm::Instruction &atomic);
  Term sizeOf(llvm::Type *type);

  SyncModel &model;
  EventRecorder &recorder;
  UnknownValues &unknowns;
  PointerResolver &pointers;
  ValueLifter &values;
  LoadLifter &loads;
  StoreForwarding &forwarding;
  StoredPointers &storedPointers;
  const Handshakes &handshakes;
};

} // namespace kopt::lift
