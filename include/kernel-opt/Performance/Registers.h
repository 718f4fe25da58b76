// Estimates the registers that ptxas will give a kernel. docs/registers.md
// explains the terms and gives the measured error.
#pragma once

#include "kernel-opt/Model/Kernel.h"
#include "kernel-opt/Model/Schedule.h"

namespace kopt {

/// The fitted terms. `kernel-bench fit` prints a new set.
struct RegisterModel {
  /// The stack pointer and the registers that ptxas keeps for itself.
  double reserved = 4.5;
  /// Physical registers per live word, which allows for the gaps that alignment
  /// and copies leave.
  double packing = 1;
  /// The same for words that must be aligned in pairs or quads.
  double pairPacking = 1;
  /// The same for addresses that ptxas could rebuild when registers are short.
  double addressPacking = 0.6;
  /// The same for 16-bit values.
  double halfPacking = 0.6;
  /// The share of an access's dead operands that ptxas does not reuse at once.
  double drainShare = 0.5;
  /// The share of warp-uniform words that still take a vector register.
  double uniformShare = 0.3;
  /// The share of cheap values that are held rather than computed again.
  double cheapShare = 0.9;
  /// The share of the eager schedule's extra registers that ptxas spends.
  double hoisting = 0.85;
  /// Registers left idle for lack of pressure, per square root of those live.
  double looseness = 0.55;

  /// The most that hoisting and looseness add.
  double slackLimit = 16;

  /// The share of the eager schedule's extra registers that ptxas would take
  /// even at the cost of a block per SM.
  double insistence = 0.05;
  /// The live registers at which a slow path's scratch counts only half.
  double scratchHalving = 40;
  /// Scratch registers of the slow paths and of a call.
  double divide32 = 5;
  double divide64 = 10;
  double floatDivide = 5.5;
  double floatRoot = 4;
  double doubleDivide = 15;
  double doubleRoot = 8;
  double call = 12;
};

RegisterModel fittedRegisterModel(const Arch &arch);

/// The registers live at one instruction.
struct PressurePoint {
  RegCounts live{};
  Expansion expansion = Expansion::None;
  unsigned instruction = 0;
  /// The point is from the eager schedule, which makes no effort to save
  /// registers.
  bool isRelaxed = false;
};

/// The points of one block at which pressure may peak, under three schedules.
struct BlockPressure {
  SmallVector<PressurePoint, 1> source, frugal, eager;
};

/// All that the estimate reads of a kernel. It does not depend on a
/// RegisterModel, so fitting computes it once.
using PressureProfile = std::vector<BlockPressure>;

PressureProfile profilePressure(const MachineKernel &kernel, const Arch &arch);

struct RegisterEstimate {
  int64_t registers = 0;
  RegisterRange range;
  /// What a cap forces out of registers.
  int64_t spillBytes = 0;
  /// The fewest registers that avoid spills.
  int64_t needed = 0;
};

/// The most registers that the target and `bounds` allow.
int64_t registerCap(const Arch &arch, const LaunchBounds &bounds);

/// May err either way. ptxas's count lies in `range` for about nine kernels in
/// ten.
RegisterEstimate estimateRegisters(const PressureProfile &profile,
                                   const Arch &arch, const LaunchBounds &bounds,
                                   const RegisterModel &model);

/// Where the most registers are live, and what they hold.
PeakPressure findPeakPressure(const MachineKernel &kernel,
                              const PressureProfile &profile,
                              const RegisterModel &model);

} // namespace kopt
