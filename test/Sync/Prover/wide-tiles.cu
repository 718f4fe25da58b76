// A tile of several warps has a barrier of its own.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=256 --kopt-grid=1

#include "../Inputs/twins.h"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;

TWINS(acrossTiles, int *out) {
  __shared__ int values[256];
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  values[TID] = TID;
  tile.sync();
  out[TID] = values[TID ^ (Fixed ? 32 : 64)]; // fault: shared-race
}

TWINS(reduced, float *out, int steps) {
  __shared__ float sums[2];
  auto tile = cg::tiled_partition<128>(cg::this_thread_block());
  for (int step = 0; step < steps; ++step) {
    float sum = cg::reduce(tile, out[TID], cg::plus<float>());
    if (tile.thread_rank() == 0) sums[tile.meta_group_rank()] = sum;
    if (Fixed) tile.sync();
    out[TID] = sums[tile.meta_group_rank()]; // fault: shared-race
  }
}

TWINS(oneWarpStaysAway, int *out) {
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  if (TID >= (Fixed ? 64 : 32)) tile.sync(); // fault: barrier-deadlock
  out[TID] = tile.thread_rank();
}

TWINS(scanDiffersByThread, int *out) {
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  int sum = Fixed ? cg::reduce(tile, 1, cg::plus<int>()) : cg::inclusive_scan(tile, 1);
  out[tile.meta_group_rank()] = sum; // unproved
}

template <typename Value, typename Operator> struct Counting {
  int *count;
  __device__ int operator()(int a, int b) const { return *count += 1, Operator()(a, b); }
};

TWINS(operatorWrites, int *out, int *count) {
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  out[TID] = Fixed ? cg::reduce(tile, 1, cg::plus<int>())
                   : cg::reduce(tile, 1, Counting<int, cg::plus<int>>{count}); // unproved
}
