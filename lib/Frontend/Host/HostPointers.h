// The host's pointers into memory that the interpreter does not model, such as
// device buffers and the heap. Each is a buffer and an offset, or a choice of
// several:
//
//   float *in = data + 1;                 // data + 4
//   float *out = inPlace ? in : scratch;  // data + 4 if inPlace, else scratch
//
// Pointers that are chosen together have the same conditions. So after `if (c)
// std::swap(a, b)` it is still known that `a` and `b` differ.
#pragma once

#include "kernel-opt/Model/Kernel.h"

namespace kopt::host {

/// One place to which a pointer may lead.
struct Target {
  /// Equal names mean one buffer. Empty for a null pointer.
  std::string buffer;
  Expr offsetBytes = 0;
  /// When the pointer leads here. Unknown if nothing says when.
  Expr condition = 1;
  /// The buffer is a variable or comes from an allocation that was seen, so it
  /// is not null and no other such buffer overlaps it.
  bool isAllocation = false;
  /// The host's code may rule this choice out in a way that was not followed.
  bool isDoubtful = false;
  /// Of an allocation that was seen: its size, if that is known, and its place.
  Expr bytes;
  Location allocation;

  /// As `data+4`.
  std::string str() const;
  bool operator==(const Target &) const = default;
};

/// Empty for a value that is not such a pointer.
using Address = std::vector<Target>;

/// Symbols for offsets that change from one trip of a loop to the next are made
/// from this name.
inline constexpr char movingOffsetName[] = "movedBytes";

/// Null if there is a choice.
const Target *soleTarget(const Address &address);

Address moved(Address address, const Expr &bytes);

/// `condition ? one : other`. Empty if that has too many targets.
Address either(const Expr &condition, const Address &one, const Address &other);

/// `a - b`, without the summands that cancel.
Expr difference(const Expr &a, const Expr &b);

/// The condition that two pointers are equal. `unknown` makes a symbol for
/// whether buffers of different names are the same.
Expr areEqual(const Address &a, const Address &b,
              llvm::function_ref<Expr()> unknown);

/// Each way to take one target of every address, unless their conditions and
/// `facts` plainly contradict each other. Nothing if there are over `most`.
std::optional<std::vector<std::vector<Target>>>
combinations(ArrayRef<Address> addresses, ArrayRef<Expr> facts, size_t most);

} // namespace kopt::host
