// The table of limits for each compute capability, and the parsing of target
// names. To add a capability, add its line here and check Timing.cpp.
#include "kernel-opt/Target/Arch.h"

#include "kernel-opt/Support/Text.h"
#include "llvm/Support/MathExtras.h"

namespace kopt {

int64_t Dim3::count() const {
  int64_t product = 1;
  for (int64_t extent : extents)
    if (llvm::MulOverflow(product, std::max<int64_t>(extent, 0), product))
      product = INT64_MAX;
  return product;
}

std::string Dim3::str() const {
  unsigned used = extents[2] != 1 ? 3 : extents[1] != 1 ? 2 : 1;
  std::string text = std::to_string(extents[0]);
  for (unsigned axis = 1; axis < used; ++axis)
    text += "x" + std::to_string(extents[axis]);
  return text;
}

ArrayRef<Arch> allArchs() {
  constexpr unsigned k = 1024;
  // Sources: [G] CUDA Programming Guide, "Compute Capabilities"; [O] the
  // toolkit's cuda_occupancy.h; [C] the CUDA Occupancy Calculator's data sheet
  // (1.x to 3.x); [T] CCCL's arch_traits.h (from 6.0); [H] helper_cuda.h.
  // clang-format off
  static const Arch archs[] = {
    //                 warps blocks  registers: SM, block, thread, unit, parts  shared: SM, block, unit  cores schedulers
    //                 [GCT] [OCT]   [GCT]                         [OC]         [GCT]              [OC]  [H]   [G]
    { 10, "Tesla",     24,    8,       8 * k,  8 * k, 124, 256, 2,   16,  16, 512,    8, 1},
    { 11, "Tesla",     24,    8,       8 * k,  8 * k, 124, 256, 2,   16,  16, 512,    8, 1},
    { 12, "Tesla",     32,    8,      16 * k, 16 * k, 124, 512, 2,   16,  16, 512,    8, 1},
    { 13, "Tesla",     32,    8,      16 * k, 16 * k, 124, 512, 2,   16,  16, 512,    8, 1},
    { 20, "Fermi",     48,    8,      32 * k, 32 * k,  63,  64, 2,   48,  48, 128,   32, 2},
    { 21, "Fermi",     48,    8,      32 * k, 32 * k,  63,  64, 2,   48,  48, 128,   48, 2},
    { 30, "Kepler",    64,   16,      64 * k, 64 * k,  63, 256, 4,   48,  48, 256,  192, 4},
    { 32, "Kepler",    64,   16,      64 * k, 32 * k, 255, 256, 4,   48,  48, 256,  192, 4},
    { 35, "Kepler",    64,   16,      64 * k, 64 * k, 255, 256, 4,   48,  48, 256,  192, 4},
    { 37, "Kepler",    64,   16,     128 * k, 64 * k, 255, 256, 4,  112,  48, 256,  192, 4},
    { 50, "Maxwell",   64,   32,      64 * k, 64 * k, 255, 256, 4,   64,  48, 256,  128, 4},
    { 52, "Maxwell",   64,   32,      64 * k, 64 * k, 255, 256, 4,   96,  48, 256,  128, 4},
    { 53, "Maxwell",   64,   32,      64 * k, 32 * k, 255, 256, 4,   64,  48, 256,  128, 4},
    { 60, "Pascal",    64,   32,      64 * k, 64 * k, 255, 256, 2,   64,  48, 256,   64, 2},
    { 61, "Pascal",    64,   32,      64 * k, 64 * k, 255, 256, 4,   96,  48, 256,  128, 4},
    { 62, "Pascal",    64,   32,      64 * k, 32 * k, 255, 256, 4,   64,  48, 256,  128, 4},
    { 70, "Volta",     64,   32,      64 * k, 64 * k, 255, 256, 4,   96,  96, 256,   64, 4},
    { 72, "Volta",     64,   32,      64 * k, 64 * k, 255, 256, 4,   96,  96, 256,   64, 4},
    { 75, "Turing",    32,   16,      64 * k, 64 * k, 255, 256, 4,   64,  64, 256,   64, 4},
    { 80, "Ampere",    64,   32,      64 * k, 64 * k, 255, 256, 4,  164, 163, 128,   64, 4},
    { 86, "Ampere",    48,   16,      64 * k, 64 * k, 255, 256, 4,  100,  99, 128,  128, 4},
    { 87, "Ampere",    48,   16,      64 * k, 64 * k, 255, 256, 4,  164, 163, 128,  128, 4},
    { 88, "Ampere",    48,   16,      64 * k, 64 * k, 255, 256, 4,  100,  99, 128,  128, 4},
    { 89, "Ada",       48,   24,      64 * k, 64 * k, 255, 256, 4,  100,  99, 128,  128, 4},
    { 90, "Hopper",    64,   32,      64 * k, 64 * k, 255, 256, 4,  228, 227, 128,  128, 4},
    {100, "Blackwell", 64,   32,      64 * k, 64 * k, 255, 256, 4,  228, 227, 128,  128, 4},
    {101, "Blackwell", 48,   24,      64 * k, 64 * k, 255, 256, 4,  228, 227, 128,  128, 4},
    {103, "Blackwell", 64,   32,      64 * k, 64 * k, 255, 256, 4,  228, 227, 128,  128, 4},
    {110, "Blackwell", 48,   24,      64 * k, 64 * k, 255, 256, 4,  228, 227, 128,  128, 4},
    {120, "Blackwell", 48,   24,      64 * k, 64 * k, 255, 256, 4,  100,  99, 128,  128, 4},
    {121, "Blackwell", 48,   24,      64 * k, 64 * k, 255, 256, 4,  100,  99, 128,  128, 4},
  };
  // clang-format on
  return archs;
}

std::string Arch::name() const { return "sm_" + std::to_string(capability); }

Dim3 Arch::largestBlock() const {
  return {threadsPerBlock(), threadsPerBlock(), 64};
}

Dim3 Arch::largestGrid() const {
  return {major() >= 3 ? INT32_MAX : 65535, 65535, major() >= 2 ? 65535 : 1};
}

int64_t Arch::defaultSharedBytesPerBlock() const {
  return std::min<int64_t>(sharedBytesPerBlock(), 48 * 1024);
}

SmallVector<unsigned> Arch::carveOutsKiB() const {
  if (major() == 2)
    return {16, 48};
  if (major() == 3)
    return {sharedKiBPerSM - 32, sharedKiBPerSM - 16, sharedKiBPerSM};
  if (major() < 7)
    return {sharedKiBPerSM};
  if (capability == 75)
    return {32, 64};
  SmallVector<unsigned> sizes;
  for (unsigned size : {0, 8, 16, 32, 64, 100, 132, 164, 196})
    if (size < sharedKiBPerSM)
      sizes.push_back(size);
  sizes.push_back(sharedKiBPerSM);
  return sizes;
}

unsigned Arch::barriersPerSM() const {
  if (major() < 9)
    return 0;
  return warpsPerSM == 64 ? 2 * blocksPerSM : blocksPerSM;
}

std::string canonicalArchName(StringRef name) {
  std::string folded = foldName(name);
  StringRef rest = folded;
  if (!rest.consume_front("sm"))
    rest.consume_front("compute");
  return "sm_" + rest.str();
}

Expected<const Arch *> findArch(StringRef name) {
  std::string canonical = canonicalArchName(name);
  Strings names;
  for (const Arch &arch : allArchs()) {
    StringRef suffix = canonical;
    if (suffix.consume_front(arch.name()) &&
        (suffix.empty() || (suffix == "a" && arch.major() >= 9) ||
         (suffix == "f" && arch.major() >= 10)))
      return &arch;
    names.push_back(arch.name());
  }
  // Among equally near names, prefer the same generation, then the newest.
  std::reverse(names.begin(), names.end());
  std::stable_partition(names.begin(), names.end(), [&](StringRef known) {
    return known.drop_back() == StringRef(canonical).drop_back();
  });
  std::string hint = suggestion(name, names);
  return makeError(
      "unknown architecture '" + printable(name) + "'" +
      (hint.empty() ? "; --list-gpus shows the known ones" : hint));
}

} // namespace kopt
