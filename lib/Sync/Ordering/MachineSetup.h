// What the happens-before machine is asked to run, and how it numbers threads
// and memory.
#pragma once

#include "kernel-opt/Model/Normalize.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "kernel-opt/Target/Arch.h"

#include <array>
#include <map>

namespace kopt {

/// A primitive that a thread runs, with the values of its operands.
struct Action {
  Primitive kind = Primitive::Unknown;
  unsigned flags = 0;
  Scope scope = Scope::Device;
  const llvm::Instruction *site = nullptr;
  /// Tells apart several executions of `site`. The ThreadProgram chooses it,
  /// and gets it back in hazards.
  unsigned tag = 0;
  /// The operands that Primitive.h lists after the flags.
  std::array<int64_t, 3> operands{};
  /// False for an access that is made although its guard has no value.
  bool isCertain = true;
};

/// The machine's threads from `first` up to, but not including, `end`.
struct ThreadRange {
  unsigned first = 0, end = 0;
};

/// The machine numbers threads block by block, from 0. It gives each byte a
/// *location*: block `b` has its shared memory at `b * remoteUnit`, and global
/// memory starts at `firstGlobal`.
struct MachineSetup {
  static constexpr uint64_t firstGlobal = uint64_t(1) << 40;
  static constexpr unsigned warpgroupThreads = 4 * warpSize;

  unsigned blockThreads = 1;
  unsigned blocks = 1;
  /// The blocks of a cluster are consecutive.
  unsigned clusterBlocks = 1;
  /// The lanes of a warp run each instruction together, as before Volta.
  bool isLockstep = false;
  /// Takes every atomic or volatile access to acquire and release at device
  /// scope. A race that then disappears is a missing fence.
  bool assumesFences = false;
  /// Atomics order other accesses. Which write an atomic read sees depends on
  /// the schedule, so a run that must speak for all of them turns this off.
  bool ordersByAtomics = true;
  /// One warp's `wgmma.wait_group` completes the wgmma for its whole warpgroup,
  /// as CUTLASS's pipelines take it to.
  bool endsWgmmaForWarpgroup = true;
  /// Schedules the threads from the last to the first.
  bool isReversed = false;
  /// A tag names an event of the model, so hazards at one pair of instructions
  /// are distinct if their tags are.
  bool tagsAreEvents = false;
  /// These threads run before the others.
  SmallVector<unsigned, 2> firstThreads;
  /// The size in bytes of the tile at each shared address, for accesses that
  /// have the flag IsUnsized. See TileSizes.h.
  std::map<int64_t, int64_t> extents;

  unsigned threadCount() const { return blocks * blockThreads; }
  unsigned blockOf(unsigned thread) const { return thread / blockThreads; }
  unsigned clusterOf(unsigned thread) const {
    return blockOf(thread) / clusterBlocks;
  }
  unsigned indexInBlock(unsigned thread) const { return thread % blockThreads; }
  unsigned laneOf(unsigned thread) const {
    return indexInBlock(thread) % warpSize;
  }
  /// The last warp or warpgroup of a block may be partial.
  ThreadRange warpOf(unsigned thread) const {
    return groupOf(thread, warpSize);
  }
  ThreadRange warpgroupOf(unsigned thread) const {
    return groupOf(thread, warpgroupThreads);
  }

  /// A number that two threads share exactly if `scope` includes them both.
  unsigned scopeInstance(unsigned thread, Scope scope) const {
    return scope == Scope::Thread    ? thread
           : scope == Scope::Block   ? blockOf(thread)
           : scope == Scope::Cluster ? clusterOf(thread)
                                     : 0;
  }

  /// The location that `thread` means by `address`. A shared address below
  /// `remoteUnit` is in the thread's own block; `mapa` adds `rank + 1` units.
  uint64_t locate(unsigned thread, int64_t address) const {
    constexpr uint64_t unit = SharedLayout::remoteUnit;
    uint64_t number = address, block = blockOf(thread);
    if (!isShared(number))
      return number;
    if (number >= unit)
      block += (number / unit - 1) % clusterBlocks - block % clusterBlocks;
    return block * unit + number % unit;
  }
  static bool isShared(uint64_t location) { return location < firstGlobal; }
  /// The block whose shared memory holds `location`.
  static unsigned ownerOf(uint64_t location) {
    return location / SharedLayout::remoteUnit;
  }

private:
  ThreadRange groupOf(unsigned thread, unsigned size) const {
    unsigned first = thread - indexInBlock(thread) % size;
    return {first,
            std::min(first + size, (blockOf(thread) + 1) * blockThreads)};
  }
};

} // namespace kopt
