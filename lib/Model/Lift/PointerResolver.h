// Finds the memory object that an address points into.
//
// Each pointer parameter, global variable and allocation has a variable for its
// base address, and pointer arithmetic is integer arithmetic on that. So the
// object is read off the address's term, even after casts to integers and back:
// it is the base that the sum holds exactly once. A choice between pointers is
// split into one case for each.
//
//   float *buffer = k % 2 ? ping : pong;  // (ping, 4 * tid) if k is odd,
//   buffer[threadIdx.x] = 0;              // (pong, 4 * tid) if it is even
//
// This relies on C's rule that pointer arithmetic stays within one object. An
// address with no base goes to an object that stands for all of shared memory,
// or for all memory, and may overlap any other.
//
// The exception is a table of pointers that the kernel only reads, which is
// assumed not to alias the arguments. All that its pointers lead to is one
// object, a family, in which any two of them may be equal. An entry that is
// read only at one fixed place, as `params->out` is, gets an object of its own.
// If `rows[t]` turns up after `rows[0]` has got one, the kernel is lifted
// again.
#pragma once

#include "kernel-opt/Model/SyncModel.h"
#include "llvm/ADT/MapVector.h"

namespace kopt::lift {

/// Where an address points, if `condition` holds.
struct Place {
  Term condition;
  MemoryObject *object = nullptr;
  /// In bytes. For an object that has no base it is the whole address.
  Term offset;
};

/// Leaves one place for each object, whose offset is then a choice.
void mergePlacesByObject(llvm::SmallVectorImpl<Place> &places);

inline bool overlap(const Interval &a, const Interval &b) {
  return a.low <= b.high && b.low <= a.high;
}

/// Adds the memory objects to a model, and resolves addresses to them.
class PointerResolver {
public:
  PointerResolver(SyncModel &model, const Kernel &kernel);

  /// The address of a pointer parameter, a global variable or an alloca. Its
  /// object is added on the first call.
  Term baseOf(const llvm::Value &value);

  MemoryObject &addObject(MemoryObject object);

  /// At least one place. The conditions exclude each other, and one of them
  /// holds unless the pointer is null.
  SmallVector<Place, 1> resolve(Term address);

  /// Notes that `pointer` was loaded from a table that nothing writes, at an
  /// offset within `offsets`. It is a ReadOnlyLoad.
  void noteLoadedPointer(Term pointer, Interval offsets);

  /// Whether the pointer at `offset` in `table` may also be read at an offset
  /// that is written differently, as far as is known.
  bool isSharedEntry(const MemoryObject &table, Term offset);

  /// Notes that `base`, the pointer at `offset` in `table`, has its own object.
  void noteOwnEntry(const MemoryObject &table, Term offset, Term base);

  /// Takes away the objects of the entries that have turned out to be shared.
  /// Returns whether there was any.
  bool mergeSharedEntries();

  /// The object of the addresses about which nothing is known.
  MemoryObject &anyMemory() const { return *anyMemoryObject; }
  /// The same for the addresses that are known to be in shared memory.
  MemoryObject &anyShared() const { return *anySharedObject; }

private:
  /// Nested loops make choices between the same few pointers many times over,
  /// so each address is resolved only once.
  using Resolved = llvm::DenseMap<Term, SmallVector<Place, 1>>;
  SmallVector<Place, 1> resolveWith(Term address, Resolved &known);
  Place resolveWithoutBase(Term address);
  Place resolveTableEntry(const MemoryObject &table, Term pointer,
                          Term address);

  struct Table {
    /// The offsets at which pointers are read, each with its range.
    llvm::MapVector<Term, Interval> offsets;
    /// The bases of the entries that have their own objects, by offset.
    llvm::MapVector<Term, Term> ownEntries;
    MemoryObject *family = nullptr;
  };

  SyncModel &model;
  const Kernel &kernel;
  llvm::DenseMap<const llvm::Value *, Term> bases;
  llvm::DenseMap<Term, MemoryObject *> objectByBase;
  MemoryObject *anySharedObject = nullptr, *anyMemoryObject = nullptr;
  /// The ReadOnlyLoad symbols whose values are known to be pointers.
  llvm::DenseSet<const Symbol *> pointerSymbols;
  llvm::MapVector<const MemoryObject *, Table> tables;
};

} // namespace kopt::lift
