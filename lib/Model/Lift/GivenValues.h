// The host's values (Model/HostValues.h), as terms of one model.
//
// Pointers that the host takes from one buffer are one object with offsets, so
// the race prover compares their accesses as it does those through one pointer:
//
//   copy<<<grid, 256>>>(data, data + 1);  // `in` is &out + 4
//
// A load from a struct parameter, or from a table that the kernel only reads,
// gives what the host has put there. The replay starts from the same values.
#pragma once

#include "Model/HostValues.h"
#include "kernel-opt/Model/SyncModel.h"
#include "llvm/ADT/SetVector.h"

namespace kopt {

namespace lift {
class PointerResolver;
struct Place;
} // namespace lift

struct GivenValues {
  /// Memory into which one or more of the given pointers lead.
  struct Buffer {
    /// The variable or pointer parameter whose object it is. Null if only
    /// pointers in memory lead there.
    const llvm::Value *owner = nullptr;
    /// The address of its object if it has no owner, once that is lifted.
    Term base;
  };

  struct Entry {
    /// A parameter or a variable.
    const llvm::Value *holder = nullptr;
    /// As in HostSlot.
    std::optional<int64_t> offsetBytes;
    int64_t bytes = 8;
    /// A number, or a pointer's byte offset in its buffer. Null for a null
    /// pointer.
    Term term;
    /// An index into `buffers`, for a pointer that is not null.
    std::optional<size_t> buffer;
  };

  /// What an earlier launch or the host has left in a flag.
  struct Leftover {
    const MemoryObject *object = nullptr;
    int64_t offsetBytes = 0;
    unsigned bytes = 4;
    int64_t bits = 0;
  };

  /// A HostAllocation. A term is null if it is not known.
  struct Allocation {
    HostSlot slot;
    Term bytes, offsetBytes, condition;
    Location location;
  };

  /// The user's `fact` holds with any element of `array` for `element`.
  struct ElementFact {
    std::string array, text;
    Term element, fact;
  };

  /// Null if the host's value of `parameter` is not known.
  const Entry *find(const llvm::Value &parameter) const;
  /// The slots whose pointers lead into `object`, each with the pointer's byte
  /// offset there.
  SmallVector<std::pair<HostSlot, Term>, 1>
  slotsInto(const MemoryObject &object) const;

  std::vector<Buffer> buffers;
  std::vector<Entry> entries;
  /// Where the launch stands for several, constants that some of those pass, by
  /// the parameter's position.
  std::multimap<int64_t, int64_t> mergedConstants;
  /// The bases of the objects of pointers that are null.
  llvm::DenseSet<Term> nullBases;
  /// What an Ascend tensor points into on the paths that give it no buffer.
  const MemoryObject *nullTensor = nullptr;
  /// The slot from which each pointer member's base was loaded.
  llvm::DenseMap<Term, HostSlot> memberSlots;

  /// The objects with flags that may not be 0 when the launch starts.
  llvm::DenseSet<const MemoryObject *> raisedFlags;
  std::vector<Leftover> leftovers;
  std::vector<ElementFact> elementFacts;
  /// The members of tiling data, by parameter, offset in bytes and width in
  /// bits.
  std::map<std::tuple<const llvm::Value *, int64_t, unsigned>, Term>
      tilingMembers;
  /// For each narrow unsigned input, whose term is signed, its value in the
  /// source.
  llvm::DenseMap<Term, Term> unsignedValues;
  /// Each argument whose top bit is assumed clear, with the guard of that use.
  llvm::SetVector<std::pair<Term, Term>> unsignedUses;

  /// These two are set only for a SafetyModel.
  std::vector<Allocation> allocations;
  Term dynamicSharedBytes;
};

namespace lift {

/// Sets `model.given`. `translate` gives the term of a host's expression.
void liftHostValues(SyncModel &model, const Launch &launch,
                    llvm::function_ref<Term(const Expr &)> translate);

/// The address that a pointer parameter holds, if it leads into the object of
/// another parameter or of a variable. Otherwise null.
Term givenAddressOf(SyncModel &model, PointerResolver &pointers,
                    const llvm::Value &parameter);

/// What a load from `place` gives. `unknown` is its term without the host.
Term refineLoad(SyncModel &model, PointerResolver &pointers, const Place &place,
                const Leaf &leaf, Term unknown);

/// The result of a test of a null pointer, or of a comparison or a conversion
/// of constant floats. Null for anything else.
Term foldGiven(const SyncModel &model, const llvm::User &user,
               ArrayRef<Term> operands);

} // namespace lift
} // namespace kopt
