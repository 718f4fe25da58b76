// The few effects that all of Ascend's synchronisation calls come down to. The
// proof and the replay interpret these, and not the calls.
//
// For example, `SetFlag<MTE2_V>(0)` is a Signal on MTE2 and `WaitFlag` an Await
// on V, and `SyncAll()` is a Drain, a Send and a Receive.
#pragma once

#include "kernel-opt/Target/Ascend.h"

namespace kopt::pipes {

/// What one pipe of a core signals and another pipe awaits.
struct SyncObject {
  enum class Kind : uint8_t {
    Flag,
    Mutex,
    /// A queue has these two hidden flags for each of its buffers.
    Filled,
    Emptied,
  };
  Kind kind = Kind::Flag;
  /// A flag's pair of pipes, or the number of a queue's MemoryObject.
  unsigned group = 0;
  /// The id of a flag or a mutex, or the number of a queue's buffer.
  int64_t index = 0;

  auto operator<=>(const SyncObject &) const = default;
};

/// A counting semaphore between cores. A core's k-th Receive completes after
/// the k-th Send of every core that feeds it; see Channels.h.
struct Channel {
  enum class Kind : uint8_t {
    /// `first` is a cross-core flag's id, and `second` its CrossCoreMode. A
    /// wait does not name the mode, so its Receive has 0 there.
    Flag,
    /// `SyncAll`: `first` is `usedCores`, and `second` a set of SyncAllKind.
    Barrier,
    /// `IBSet` and `IBWait`: `first` is the core, and `second` the event.
    Slot,
    /// `NotifyNextBlock` and `WaitPreBlock`.
    BlockChain,
  };
  Kind kind = Kind::Flag;
  int64_t first = 0, second = 0;

  auto operator<=>(const Channel &) const = default;
};

struct Effect {
  enum class Kind : uint8_t {
    /// Signals `object` once the pipe's earlier work is complete.
    Signal,
    /// Holds the pipe's later work until `object` is signalled. Holding the
    /// scalar unit holds every pipe, since it issues all their work.
    Await,
    /// As Signal and Await, for `channel`.
    Send,
    Receive,
    /// Holds the pipe's later work until its earlier work is complete.
    Hold,
    /// The scalar unit waits for the pipe's earlier work, or that of all pipes.
    Drain,
    /// As Drain, but only for the accesses to GM, to UB, or to the cube core's
    /// memories. A pipe's waits hold it up only if such an access follows them.
    DrainGlobal,
    DrainUnified,
    DrainCube,
    /// Lets the next task start once the pipe's earlier work is complete.
    ReleaseTask,
  };
  Kind kind = Kind::Hold;
  Pipe pipe = Pipe::S;
  SyncObject object;
  Channel channel;

  bool isDrain() const {
    return kind == Kind::Drain || kind == Kind::DrainGlobal ||
           kind == Kind::DrainUnified || kind == Kind::DrainCube;
  }
};

} // namespace kopt::pipes
