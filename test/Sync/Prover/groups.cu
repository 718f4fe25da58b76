// Cooperative groups whose kind and size are values at run time.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=128

#include "../Inputs/twins.h"
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

template <bool Fixed> __device__ int sumOf(cg::thread_group group, int *slots, int value) {
  int rank = group.thread_rank();
  for (int step = group.size() / 2; step > 0; step /= 2) {
    slots[rank] = value;
    group.sync();
    if (rank < step) value += slots[rank + step];
    if (Fixed) group.sync();
  }
  return value;
}

TWINS(wholeBlock, int *out) {
  __shared__ int slots[128];
  out[GID] = sumOf<Fixed>(cg::this_thread_block(), slots, TID); // unproved
}

TWINS(tileOf16, int *out) {
  __shared__ int slots[128];
  cg::thread_group tile = cg::tiled_partition(cg::this_thread_block(), 16);
  out[GID] = sumOf<Fixed>(tile, slots + TID - tile.thread_rank(), TID); // unproved
}

TWINS(tileIsTooSmall, int *out) {
  __shared__ int slots[128];
  cg::thread_group tile = cg::tiled_partition(cg::this_thread_block(), Fixed ? 32 : 8);
  slots[TID] = TID; // fault: shared-race
  tile.sync();
  out[GID] = slots[TID ^ 8]; // fault: shared-race
}
