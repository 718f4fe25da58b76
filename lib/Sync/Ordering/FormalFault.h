// What PTX forbids by the letter, and NVIDIA's libraries or Triton do
// routinely. The engines go on as if it were allowed, and only note where it
// happens.
#pragma once

namespace llvm {
class Instruction;
} // namespace llvm

namespace kopt {

struct FormalFault {
  enum class Kind {
    /// A wgmma reads what a `cp.async` wrote, with no proxy fence.
    UnfencedCopy,
    /// An mbarrier operation of block scope orders two blocks.
    NarrowMbarrierScope,
    /// A warpgroup's warps set one count at different `setmaxnreg`.
    SplitRegisterChange,
    /// No barrier lies between two `setmaxnreg`, one of which changes nothing.
    RepeatedRegisterChange,
    /// The kernel overwrites what it has read with `ld.global.nc`.
    OverwrittenReadOnly,
  };

  Kind kind = Kind::UnfencedCopy;
  /// The instruction to blame, and the other one concerned, which may be null.
  const llvm::Instruction *site = nullptr, *other = nullptr;

  bool operator==(const FormalFault &) const = default;
};

} // namespace kopt
