// What one core issues for given inputs.
#pragma once

#include "CoreState.h"

namespace kopt::pipes {

/// Values for what a launch leaves open.
struct Inputs {
  llvm::MapVector<Term, int64_t> values;
  /// Of whatever else is read from memory.
  int64_t data = 1;
};

/// `rows` runs of `bytes` that are certainly touched.
struct Footprint {
  int64_t slot = 0, start = 0, bytes = 0, rows = 1, stride = 0;

  /// The first and last of some bytes that both touch.
  std::optional<Interval> meet(const Footprint &other) const;
};

/// One access of a step, or else one of its effects.
struct Instruction {
  const Step *step = nullptr;
  const Access *access = nullptr;
  Footprint footprint;
  int64_t atomicMode = 0;
  Effect effect;
  int64_t x = 0, y = 0;
  /// Counts the steps that the core has issued.
  size_t serial = 0;
  /// Of the innermost loop around it.
  std::optional<int64_t> iteration;

  Pipe pipe() const;
};

struct Trace {
  int64_t block = 0;
  unsigned lane = 0;
  std::vector<Instruction> instructions;
  /// Those at the exit hold only if the core gets there.
  std::vector<Misuse> misuses, atExit;
  /// False if it was too long, or went wrong.
  bool isWhole = true;
};

/// Nothing if the inputs break an assumption, or the kernel computes something
/// that the model only bounds.
std::optional<Trace> traceCore(Lifted &lifted, ArrayRef<Step> steps,
                               const Inputs &inputs, int64_t block,
                               unsigned lane);

} // namespace kopt::pipes
