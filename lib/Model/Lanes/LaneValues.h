// The arithmetic of the lane tracer: it computes an integer or a pointer for
// all the lanes of a warp at once, and tracks how far the result can be
// trusted.
#pragma once

#include "kernel-opt/Model/LaneTrace.h"

namespace kopt {

/// One IR value in each lane.
struct Lanes {
  /// Zero-extended from the value's width.
  std::array<uint64_t, warpSize> bits{};
  Certainty certainty = Certainty::Exact;
  IdSet dependsOn = 0;
  /// For a condition that is not exact: whether its inputs differ between
  /// lanes.
  bool mayDiffer = false;

  static Lanes splat(uint64_t value, Certainty certainty = Certainty::Exact);
  /// Whether the value is known to be the same in all the lanes of `mask`.
  bool isUniform(uint32_t mask) const;
  /// Records that this value is computed from `other`: it is no more certain
  /// than that, and depends on the same ids.
  void absorb(const Lanes &other);
};

/// The current value of each instruction during one trace.
class LaneValues {
public:
  LaneValues(const ConcreteLaunch &launch, ArrayRef<ThreadId> threads,
             const TraceOptions &options, const llvm::DataLayout &layout)
      : launch(launch), threads(threads), skew(options.skew),
        lanesAreWarps(options.lanesAreWarps), layout(layout) {}

  Lanes get(const llvm::Value &value);
  /// Assigns to the lanes of `mask`. The other lanes keep what they had.
  void set(const llvm::Value &value, const Lanes &lanes, uint32_t mask);
  /// Computes an instruction other than a phi, or a constant expression.
  Lanes compute(const llvm::User &operation, uint32_t mask);
  /// Lowers an Exact value to Sampled.
  void markInexact(const llvm::Value &value);

private:
  /// A made-up value, the same in every lane, for what only a real run knows.
  Lanes standIn(const llvm::Value &value);
  Lanes readSpecial(StringRef name);
  Lanes computeAddress(const llvm::User &address);
  std::optional<Lanes> computeCall(const llvm::User &call, uint32_t mask);

  const ConcreteLaunch &launch;
  ArrayRef<ThreadId> threads;
  unsigned skew;
  bool lanesAreWarps;
  const llvm::DataLayout &layout;
  llvm::DenseMap<const llvm::Value *, Lanes> values;
  /// A number for each value that has a stand-in, so that it keeps the same
  /// one.
  llvm::DenseMap<const llvm::Value *, uint64_t> serials;
};

} // namespace kopt
