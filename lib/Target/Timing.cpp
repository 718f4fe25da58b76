// The latency and throughput of each class of instruction, by compute
// capability. docs/latency.md gives the source of each figure.
#include "kernel-opt/Target/Timing.h"

namespace kopt {

StringRef unitName(Unit unit) {
  switch (unit) {
  case Unit::Integer:
    return "integer";
  case Unit::IntegerMultiply:
    return "integer multiply";
  case Unit::Half:
    return "FP16";
  case Unit::Float:
    return "FP32";
  case Unit::Double:
    return "FP64";
  case Unit::Special:
    return "special function";
  case Unit::Convert:
    return "conversion";
  case Unit::Shuffle:
    return "shuffle";
  case Unit::Shared:
    return "shared memory";
  case Unit::Memory:
    return "L1 cache";
  case Unit::Constant:
    return "constant cache";
  case Unit::Barrier:
    return "barrier";
  case Unit::Mma:
    return "tensor core";
  case Unit::Branch:
    return "branch";
  }
  llvm_unreachable("every unit is handled");
}

namespace {

/// Latencies in cycles. In both tables, a capability that is not listed uses
/// the nearest older one.
struct LatencyRow {
  unsigned capability;
  double arithmetic, multiply, half, fp64, special, shuffle, shared, l1, l2,
      dram, barrier, mma;
};

/// Results per cycle and SM, where a warp instruction gives 32 results. For
/// `mma` that instruction is an m16n8k16 `mma.sync`.
struct ThroughputRow {
  unsigned capability;
  double integer, multiply, half, fp32, fp64, special, convert, shared, mma,
      issue;
};

// clang-format off
constexpr LatencyRow latencies[] = {
  //   ALU IMAD FP16 FP64 SFU shfl shared  L1   L2  DRAM  bar  MMA
  { 10, 24,  96,  24,  48, 40,  38,   38, 600, 600, 600,  40,  24},
  { 20, 24,  24,  24,  24, 40,  50,   50,  50, 300, 600,  40,  24},
  { 30, 11,  11,  11,  11, 18,  26,   26,  35, 200, 400,  30,  24},
  { 50,  6,  18,   6,  54, 14,  23,   23,  82, 207, 400,  30,  24},
  { 60,  6,  18,   6,   8, 14,  24,   24,  82, 234, 400,  30,  24},
  { 61,  6,  18,   6,  54, 14,  24,   24,  82, 234, 400,  30,  24},
  { 70,  4,   5,   6,   8, 14,  19,   19,  28, 193, 375,  20,  24},
  { 75,  4,   5,   6,  54, 15,  19,   19,  32, 188, 296,  20,  24},
  { 80,  4,   4,   6,   8, 17,  26,   23,  38, 262, 466,  20,  25},
  { 86,  4,   4,   6,  54, 17,  26,   23,  38, 262, 466,  20,  25},
  { 89,  4,   4,   6,  54, 17,  26,   30,  43, 273, 541,  20,  25},
  { 90,  4,   4,   8,   8, 17,  26,   23,  34, 281, 691,  20,  24},
  {103,  4,   4,   8,  63, 17,  26,   23,  34, 281, 691,  20,  24},
  {120,  4,   4,   8,  63, 17,  26,   30,  43, 358, 877,  20,  24},
};

constexpr ThroughputRow throughputs[] = {
  //    int  mul FP16 FP32 FP64 SFU cvt shared MMA issue
  { 10,   8,   2,   8,   8,   1,  2,  8,    8,   1,    8},
  { 20,  32,  16,  32,  32,  16,  4, 16,   16,   1,   32},
  { 21,  48,  16,  48,  48,   4,  8, 16,   16,   1,   64},
  { 30, 160,  32, 192, 192,   8, 32, 32,   32,   1,  256},
  { 35, 160,  32, 192, 192,  64, 32, 32,   32,   1,  256},
  { 50, 128,  43, 128, 128,   4, 32, 32,   32,   1,  128},
  { 60,  64,  21,  64,  64,  32, 16, 16,   32,   1,   64},
  { 61, 128,  43,   1, 128,   4, 32, 32,   32,   1,  128},
  { 70,  64,  64,  64,  64,  32, 16, 16,   32,   8,  128},
  { 75,  64,  64,  64,  64,   2, 16, 16,   16,   8,  128},
  { 80,  64,  64, 128,  64,  32, 16, 16,   32,  16,  128},
  { 86,  64,  64,  64, 128,   2, 16, 16,   32,   8,  128},
  { 90, 128,  64, 128, 128,  64, 16, 16,   32,  20,  128},
  {103, 128,  64,  64, 128,   2, 16, 16,   32,  20,  128},
  {120, 128,  64,  64, 128,   2, 16, 16,   32,   8,  128},
};
// clang-format on

template <typename Row>
const Row &rowFor(ArrayRef<Row> rows, const Arch &arch) {
  auto found = llvm::find_if(llvm::reverse(rows), [&](const Row &row) {
    return row.capability <= arch.capability;
  });
  assert(found != rows.rend() && "the tables start at the oldest capability");
  return *found;
}

} // namespace

Timing timingOf(const Arch &arch) {
  const auto &latency = rowFor<LatencyRow>(latencies, arch);
  const auto &rate = rowFor<ThroughputRow>(throughputs, arch);
  Timing timing{};
  auto set = [&](Unit unit, double cycles, double results) {
    timing.units[static_cast<unsigned>(unit)] = {cycles, results / warpSize};
  };
  set(Unit::Integer, latency.arithmetic, rate.integer);
  set(Unit::IntegerMultiply, latency.multiply, rate.multiply);
  set(Unit::Half, latency.half, rate.half);
  set(Unit::Float, latency.arithmetic, rate.fp32);
  set(Unit::Double, latency.fp64, rate.fp64);
  set(Unit::Special, latency.special, rate.special);
  set(Unit::Convert, latency.special, rate.convert);
  set(Unit::Shuffle, latency.shuffle, rate.shared);
  set(Unit::Shared, latency.shared, rate.shared);
  set(Unit::Memory, latency.l1, rate.shared);
  set(Unit::Constant, latency.l1, rate.shared);
  set(Unit::Barrier, latency.barrier, std::min(16.0, rate.issue));
  set(Unit::Mma, latency.mma, rate.mma);
  set(Unit::Branch, latency.arithmetic, rate.issue);
  timing.issueWidth = rate.issue / warpSize;
  timing.warpIssueInterval = std::max(1.0, arch.schedulers / timing.issueWidth);
  timing.l2Latency = latency.l2;
  timing.dramLatency = latency.dram;
  return timing;
}

} // namespace kopt
