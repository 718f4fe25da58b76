// Forwards a value that one thread stores in shared memory to the threads that
// load it.
//
// A block often computes an index once and broadcasts it. If the load gave an
// unknown value, nothing could be proved about the addresses made from it.
//
//   if (threadIdx.x == 0) start = blockIdx.x * 128;
//   __syncthreads();
//   out[start + threadIdx.x] = 0;  // start is blockIdx.x * 128
//
// So a store to a constant offset that only one thread can make is remembered,
// until a later write may overlap it. No barrier is looked for: without one the
// store and the load race, and the check of that pair fails the proof. That
// leaves flags, which can order the two either way (see Handshakes.h), and a
// barrier that the next writer completes from another branch:
//
//   if (t != 0) { __syncthreads(); x = start; } else { start = 0; return; }
#pragma once

#include "Model/Lift/PointerResolver.h"

namespace kopt::lift {

/// Is told of the writes in the order of the program.
class StoreForwarding {
public:
  explicit StoreForwarding(SyncModel &model) : model(model) {}

  /// Forgets the stores that a write of `bytes` bytes at `place` may overwrite.
  void noteWrite(const Place &place, Term bytes);

  /// Remembers a plain store under `guard`, if it is one that can be forwarded.
  /// With `followsWait`, its thread may have waited for a flag.
  void noteStore(const Place &place, int64_t bytes, Term value, Term guard,
                 bool followsWait = false);

  /// What a load of `bits` bits from `place` gives under `guard`: the stored
  /// value where a store was made, and otherwise `unknown`. With
  /// `precedesSignal`, its thread may set a flag afterwards.
  Term forward(const Place &place, unsigned bits, Term unknown, Term guard,
               bool precedesSignal = false);

  /// Ends a pass over the kernel. Returns whether a value was forwarded
  /// although the accesses may run in another order than the text's; the next
  /// pass then forwards none from that object.
  bool finishPass();

  void forget(const MemoryObject *object) { stores.erase(object); }
  void forgetAll() { stores.clear(); }

private:
  struct Store {
    int64_t offset, bytes;
    /// Neither has a thread id in it, so they mean the same in every thread.
    Term isMade, value;
    /// Its place among the model's events.
    size_t position;
    bool followsWait;
  };
  /// A load that was given a stored value.
  struct Use {
    const MemoryObject *object;
    Interval offsets;
    /// The places of the store and of the load among the model's events.
    size_t stored, loaded;
    Term guard;
  };
  bool hasBarrierSince(const Store &store, Term guard) const;
  bool mayComeTooLate(const Use &use) const;
  bool mayBeOvertaken(const Use &use) const;

  SyncModel &model;
  llvm::DenseMap<const MemoryObject *, SmallVector<Store, 1>> stores;
  std::vector<Use> uses;
  llvm::DenseSet<const MemoryObject *> overtaken;
};

} // namespace kopt::lift
