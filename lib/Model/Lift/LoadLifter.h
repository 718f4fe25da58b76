// The value that a load gives.
//
// The model has no contents of memory, so a loaded value is unknown. But a
// proof often needs to know that two threads load the same value, so each load
// gets the most specific of these forms that applies:
//
//   params.rows  // a member of a struct parameter: a variable
//   lut[3]       // an entry of a constant table: its value
//   offsets[i]   // memory that the kernel never writes: a function of i
//   tile[i]      // a function of i, the block and the iteration
//
// The last form says that the threads of a block agree on what one load reads
// at one address. Otherwise a write would come between two of those reads with
// no barrier, which is a race, and fails the proof by itself. That does not
// hold for an atomic load, for threads that run out of step or shake hands
// around the load, or for a volatile load of what only the outside writes.
// There each thread gets a value of its own.
#pragma once

#include "Model/Lift/Handshakes.h"
#include "Model/Lift/StoreForwarding.h"
#include "Model/Lift/StoredPointers.h"
#include "Model/Lift/ValueLifter.h"

namespace kopt::lift {

class LoadLifter {
public:
  /// `mayRunOutOfStep` says that synchronisation may order one thread's run of
  /// an instruction after later instructions of another thread of the block.
  LoadLifter(SyncModel &model, const Kernel &kernel,
             const EventRecorder &recorder, UnknownValues &unknowns,
             PointerResolver &pointers, ValueLifter &values,
             StoreForwarding &forwarding, StoredPointers &storedPointers,
             const Handshakes &handshakes, bool mayRunOutOfStep)
      : model(model), kernel(kernel), recorder(recorder), unknowns(unknowns),
        pointers(pointers), values(values), forwarding(forwarding),
        storedPointers(storedPointers), handshakes(handshakes),
        mayRunOutOfStep(mayRunOutOfStep) {}

  /// The scalar that `instruction` reads at `address`. Records no event. An
  /// object counts as read-only if no write to it has been lifted so far.
  Term read(const llvm::Instruction &instruction, Term address,
            const Leaf &leaf);

  /// Whether an object that was taken as read-only has turned out to be
  /// written. The kernel must then be lifted again.
  bool hasWrongReadOnlyGuess() const;
  void forgetReadOnlyGuesses() { takenAsReadOnly.clear(); }

private:
  Term readPlace(const llvm::Instruction &instruction, const Place &place,
                 const Leaf &leaf);
  Term readUnwritten(const llvm::Instruction &instruction, const Place &place,
                     const Leaf &leaf);
  Term readWritten(const llvm::Instruction &instruction, const Place &place,
                   const Leaf &leaf);
  Interval offsetsReadBy(const llvm::Instruction &instruction,
                         const Place &place);
  Term readConstant(const MemoryObject &object, int64_t offsetBytes,
                    const Leaf &leaf);
  Term readMember(const MemoryObject &object, int64_t offsetBytes,
                  const Leaf &leaf);
  bool mayBeWritten(const MemoryObject &object) const;

  SyncModel &model;
  const Kernel &kernel;
  const EventRecorder &recorder;
  UnknownValues &unknowns;
  PointerResolver &pointers;
  ValueLifter &values;
  StoreForwarding &forwarding;
  StoredPointers &storedPointers;
  const Handshakes &handshakes;
  bool mayRunOutOfStep;
  /// By struct parameter, offset in bytes and width in bits.
  std::map<std::tuple<const MemoryObject *, int64_t, unsigned>, Term> members;
  llvm::DenseSet<const MemoryObject *> takenAsReadOnly;
};

} // namespace kopt::lift
