// The shared and global accesses of a kernel, whether they are written as IR,
// as intrinsics or as inline PTX. The performance analyses read these; the
// verifier has its own events.
#pragma once

#include "kernel-opt/Semantics/Operation.h"

namespace llvm {
class Function;
class Instruction;
class Value;
} // namespace llvm

namespace kopt {

/// One machine instruction's access to memory.
struct Access {
  enum class Kind { Load, Store, Atomic };

  const llvm::Instruction *instruction = nullptr;
  /// A pointer, or in inline PTX an integer.
  const llvm::Value *address = nullptr;
  int64_t offsetBytes = 0;
  /// Global or Shared.
  Space space = Space::Global;
  Kind kind = Kind::Load;
  /// Per lane and instruction: 1, 2, 4, 8 or 16.
  unsigned bytes = 4;
  /// The lanes that supply an address.
  uint32_t lanes = UINT32_MAX;
  /// ldmatrix or stmatrix. Each lane's address is that of a 16-byte matrix row,
  /// and lanes with equal addresses are served no faster.
  bool isMatrix = false;
  /// The lanes' addresses are not modelled, as for a long memcpy.
  bool isOpaque = false;
  /// Inline PTX's predicate: only lanes where it is not zero take part.
  const llvm::Value *guard = nullptr;

  /// Eight rows of a wmma fragment, whose corner is `address` in every lane.
  struct Fragment {
    /// The elements from one row to the next; if null, `columns`.
    const llvm::Value *stride = nullptr;
    unsigned columns = 0, elementBytes = 0, firstRow = 0, lanesPerRow = 0;
  };
  std::optional<Fragment> fragment;
};

/// In program order. A value wider than its alignment is several accesses.
std::vector<Access> findAccesses(const llvm::Function &kernel);

/// The variable or argument behind an access, if there is just one.
const llvm::Value *objectOf(const Access &access);

} // namespace kopt
