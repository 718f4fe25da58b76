#include "kernel-opt/Target/Ascend.h"

namespace kopt {

ArrayRef<AscendArch> allAscendArchs() {
  constexpr int64_t kib = 1024;
  constexpr std::array second{192 * kib, 512 * kib, 64 * kib, 64 * kib,
                              128 * kib},
      third{248 * kib, 512 * kib, 64 * kib, 64 * kib, 256 * kib};
  static constexpr AscendArch archs[] = {
      {"ascend910b", second, 10, 220, 2201, false, false, false},
      {"ascend910_93", second, 15, 220, 2201, true, false, false},
      {"ascend950", third, 15, 310, 3510, true, true, true}};
  return archs;
}

const AscendArch *findAscendArch(StringRef name) {
  for (const AscendArch &arch : allAscendArchs())
    if (StringRef rest = name.trim();
        rest.consume_front_insensitive(arch.name) &&
        (rest.empty() || (!arch.hasMutexes && rest.size() <= 2 &&
                          rest.ltrim("0123456789").empty())))
      return &arch;
  return nullptr;
}

StringRef spell(Pipe pipe) {
  constexpr StringRef names[] = {"S",    "V",   "M",   "MTE1",  "MTE2",
                                 "MTE3", "ALL", "FIX", "Matmul"};
  return names[static_cast<size_t>(std::min(pipe, Pipe::Matmul))];
}

StringRef spell(Store store) {
  constexpr StringRef names[] = {"UB", "L1", "L0A", "L0B", "L0C"};
  return names[static_cast<size_t>(store)];
}

} // namespace kopt
