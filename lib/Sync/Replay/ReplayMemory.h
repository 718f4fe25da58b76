// The values in memory during a replay.
//
// Most input is not known, so a byte that nobody is seen to write holds a
// function of its location, which `Contents` chooses. All spaces share one
// range of 64-bit locations:
//
//   below HappensBeforeMachine::firstGlobal   the blocks' shared memory
//   each further multiple of that             one global object
//   from ReplayMemory::firstLocal             the threads' local variables
//
// Global objects have no size, and are so far apart that no index leads from
// one into another.
#pragma once

#include "Sync/Replay/Datum.h"
#include "Sync/Replay/Scenario.h"

namespace kopt {

/// What memory holds where the kernel has not written.
enum class Contents {
  /// Small pseudo-random numbers, the same on every run.
  Random,
  Zeros,
  /// Each element is its own index, as in a permutation.
  Ascending,
  /// The same, far apart, as in a table of offsets.
  Spread,
  /// Each element is below 0, which is how input often says that it is invalid.
  Negative,
  /// Each is a constant that the kernel tests a value for, such as a mask's
  /// minus infinity.
  Compared,
  /// Random integers below 4, so that indices collide and loops are short.
  Few,
};

class ReplayMemory {
public:
  static constexpr uint64_t firstLocal = uint64_t(1) << 61;

  ReplayMemory(const SyncModel &model, const Scenario &scenario,
               Contents contents);

  /// The address of a global variable, or the value of a pointer parameter.
  int64_t addressOf(const llvm::Value &object);
  /// Nothing for an object that a pointer from unknown memory leads to.
  std::optional<int64_t> addressOf(const MemoryObject &object);
  /// Takes the global object around `location` to hold counters or flags.
  void noteAtomicAccess(uint64_t location);
  /// The address of a byte among one thread's local variables.
  static int64_t localAddress(unsigned thread, int64_t offsetBytes);
  /// The parameter or variable that a global location is in. Null for other
  /// spaces, and for an object that a loaded pointer leads to.
  const llvm::Value *objectAt(uint64_t location) const;
  /// The byte offset of a global location in its object.
  static int64_t offsetAt(uint64_t location);
  /// False for local memory and for objects that the kernel only reads, whose
  /// accesses need not be checked.
  bool mayRaceAt(uint64_t location) const;

  Datum load(uint64_t location, const Leaf &leaf);
  void store(uint64_t location, unsigned bytes, Datum value);
  void copy(uint64_t to, uint64_t from, int64_t bytes);
  /// Writes made-up input, for a copy whose source the replay does not read.
  void fill(uint64_t location, int64_t bytes);

  /// Whether a thread has read shared memory that no thread has written, before
  /// or since.
  bool readsUnwrittenShared() const;

private:
  /// Eight aligned bytes, which share one trust.
  struct Word {
    uint64_t bits = 0;
    /// One bit for each byte.
    uint8_t written = 0;
    Datum::Trust trust = Datum::Trust::Exact;
    uint32_t wgmmaGroup = 0;
  };
  /// The address of a new global object, which has no parameter or variable.
  int64_t addObject();
  /// In GivenMemory.cpp.
  void placeGivenValues(const Scenario &scenario);
  /// What a location holds before the kernel writes it.
  int64_t initial(uint64_t location, const Leaf &leaf);

  const SyncModel &model;
  Contents contents;
  /// The global objects, in the order of their addresses.
  std::vector<const llvm::Value *> objects;
  llvm::DenseMap<const llvm::Value *, const MemoryObject *> modelled;
  /// The values of the pointer parameters that the host's code decides.
  llvm::DenseMap<const llvm::Value *, int64_t> givenAddresses;
  /// By base, the objects that the pointers in structs lead to.
  llvm::DenseMap<Term, int64_t> memberAddresses;
  /// By its number, whether an object that is accessed atomically is taken to
  /// hold counters, locks or flags, which start at zero whatever the contents.
  /// One that the kernel never changes is input like any other.
  llvm::DenseMap<uint64_t, bool> counters;
  /// The pointer that each location gave when one was first loaded from it.
  llvm::DenseMap<uint64_t, int64_t> pointers;
  llvm::DenseMap<uint64_t, Word> words;
  /// Shared locations that were read while not fully written.
  llvm::DenseSet<uint64_t> readEarly;
  /// For Contents::Compared, by type.
  llvm::DenseMap<const llvm::Type *, int64_t> compared;
  /// The kernel writes through a pointer whose object is not known.
  bool writesAnywhere = false;
};

} // namespace kopt
