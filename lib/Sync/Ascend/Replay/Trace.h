// Lists the instructions that one core issues for concrete inputs.
//
// It walks the steps and evaluates their terms. Data is not computed: each load
// returns an input. If the core's path or addresses depend on a value that
// cannot be chosen freely, there is no trace, since no real run might match it.
#pragma once

#include "Sync/Ascend/CoreState.h"

namespace kopt::pipes {

/// Values for what the launch leaves open.
struct Inputs {
  llvm::MapVector<Term, int64_t> values;
  /// What every load returns that is not among `values`.
  int64_t data = 1;
};

/// The bytes that an access certainly touches: `rows` runs of `bytes`, `stride`
/// apart, from `start` in the queue buffer `slot`.
struct Footprint {
  int64_t slot = 0, start = 0, bytes = 0, rows = 1, stride = 0;

  /// The first and last byte of a stretch that both touch. An overlap that lies
  /// thousands of rows in may be missed.
  std::optional<Interval> meet(const Footprint &other) const;
};

/// One access of a step, or if `access` is null, one of its effects.
struct Instruction {
  const Step *step = nullptr;
  const Access *access = nullptr;
  Footprint footprint;
  int64_t atomicMode = 0;
  Effect effect;
  /// The values of the step's operands.
  int64_t x = 0, y = 0;
  /// The number of its step in program order. A step's accesses share it.
  size_t serial = 0;
  /// Of the innermost loop around it.
  std::optional<int64_t> iteration;

  /// The pipe that runs it, which for a drain is the scalar unit.
  Pipe pipe() const;
};

/// A condition to test each time that `access` runs.
struct Watch {
  const Access *access = nullptr;
  Term condition;
  /// Terms to evaluate when it first holds.
  Terms shown;
};

struct Trace {
  int64_t block = 0;
  unsigned coreInBlock = 0;
  std::vector<Instruction> instructions;
  /// Those in `atExit` count only if the core does not hang before.
  std::vector<Misuse> misuses, atExit;
  /// False if it stops early: it was too long, or it met an illegal call.
  bool isWhole = true;
  /// The values of Watch::shown. The trace ends where the condition holds.
  std::optional<SmallVector<int64_t>> watched;
};

/// Nothing if the inputs break an assumption, or if the trace would depend on a
/// value that the model does not know and that cannot be chosen freely.
std::optional<Trace> traceCore(LiftedKernel &lifted, ArrayRef<Step> steps,
                               const Inputs &inputs, int64_t block,
                               unsigned coreInBlock, const Watch &watch = {});

} // namespace kopt::pipes
