// What a PTX instruction or intrinsic reads, writes, orders and costs. NVVM
// intrinsics are named after their instructions, so one table serves both.
#pragma once

#include "kernel-opt/Target/Timing.h"

namespace kopt {

/// A PTX state space. A Generic address may be in any of the others.
enum class Space : uint8_t { Generic, Global, Shared, Local, Constant };

/// The space of an NVPTX address-space number.
Space spaceOfAddressSpace(unsigned addressSpace);

/// An operation that ptxas turns into a sequence, often with a slow path that
/// it calls as a subroutine.
enum class Expansion : uint8_t {
  None,
  Divide32,
  Divide64,
  FloatDivide,
  FloatRoot,
  DoubleDivide,
  DoubleRoot,
  /// A libdevice function whose body is not in the module.
  Math,
  /// A real call, under the ABI.
  Call,
};

struct Operation {
  Unit unit = Unit::Integer;
  Expansion expansion = Expansion::None;
  Space space = Space::Generic;
  bool reads = false;
  bool writes = false;
  /// No memory access moves across it.
  bool orders = false;
  /// An asynchronous copy: only a later wait stalls for it.
  bool isAsync = false;
  /// The `commit_group` and the waits of such copies.
  bool commitsAsync = false;
  bool waitsForAsync = false;
  /// The operand that holds the id of a block barrier.
  std::optional<uint8_t> barrierOperand;
  /// How long it occupies its unit, relative to that unit's usual instruction.
  float weight = 1;
};

/// Nothing if the table lacks the instruction; its effects are then unknown.
std::optional<Operation> describePtx(StringRef mnemonic);

/// As describePtx, for `llvm.nvvm.*` and LLVM's own arithmetic intrinsics.
std::optional<Operation> describeIntrinsic(StringRef name);

/// The units of the chain of dependent instructions on an expansion's fast
/// path.
ArrayRef<Unit> fastPathOf(Expansion expansion);

} // namespace kopt
