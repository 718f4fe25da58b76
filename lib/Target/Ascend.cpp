// The table of Ascend targets, and the names of their pipes and memories.
#include "kernel-opt/Target/Ascend.h"

namespace kopt {

/// The capacities of a core's memories. Only two differ between targets.
static constexpr std::array<int64_t, storeCount> capacities(int64_t ubKiB,
                                                            int64_t l0cKiB) {
  std::array<int64_t, storeCount> bytes{};
  auto set = [&](Store store, int64_t kib) {
    bytes[static_cast<size_t>(store)] = kib * 1024;
  };
  set(Store::UB, ubKiB);
  set(Store::L1, 512);
  set(Store::L0A, 64);
  set(Store::L0B, 64);
  set(Store::L0C, l0cKiB);
  return bytes;
}

ArrayRef<AscendArch> allAscendArchs() {
  static constexpr AscendArch archs[] = {
      {.name = "ascend910b",
       .capacityBytes = capacities(/*ubKiB=*/192, /*l0cKiB=*/128),
       .lastCrossCoreId = 10,
       .coreVersion = 220,
       .npuVersion = 2201,
       .hasSuperKernels = false,
       .hasMutexes = false,
       .waitsOnPipes = false},
      {.name = "ascend910_93",
       .capacityBytes = capacities(/*ubKiB=*/192, /*l0cKiB=*/128),
       .lastCrossCoreId = 10,
       .coreVersion = 220,
       .npuVersion = 2201,
       .hasSuperKernels = true,
       .hasMutexes = false,
       .waitsOnPipes = false},
      {.name = "ascend950",
       .capacityBytes = capacities(/*ubKiB=*/248, /*l0cKiB=*/256),
       .lastCrossCoreId = 10,
       .coreVersion = 310,
       .npuVersion = 3510,
       .hasSuperKernels = true,
       .hasMutexes = true,
       .waitsOnPipes = true,
       .signalsOneVectorCore = true}};
  return archs;
}

const AscendArch *findAscendArch(StringRef name) {
  // The names of the 910 series, which has no mutexes, may end in a model
  // number of one or two digits, as `Ascend910B3` does.
  for (const AscendArch &arch : allAscendArchs())
    if (StringRef rest = name.trim();
        rest.consume_front_insensitive(arch.name) &&
        (rest.empty() || (!arch.hasMutexes && rest.size() <= 2 &&
                          rest.ltrim("0123456789").empty())))
      return &arch;
  return nullptr;
}

StringRef spell(Pipe pipe) {
  switch (pipe) {
  case Pipe::S:
    return "S";
  case Pipe::V:
    return "V";
  case Pipe::M:
    return "M";
  case Pipe::MTE1:
    return "MTE1";
  case Pipe::MTE2:
    return "MTE2";
  case Pipe::MTE3:
    return "MTE3";
  case Pipe::All:
    return "ALL";
  case Pipe::FIX:
    return "FIX";
  case Pipe::Matmul:
    break;
  }
  // The values that have no enumerator are further Matmul objects.
  return "Matmul";
}

StringRef spell(Store store) {
  switch (store) {
  case Store::UB:
    return "UB";
  case Store::L1:
    return "L1";
  case Store::L0A:
    return "L0A";
  case Store::L0B:
    return "L0B";
  case Store::L0C:
    return "L0C";
  }
  llvm_unreachable("every memory is handled");
}

} // namespace kopt
