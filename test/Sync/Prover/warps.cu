// Warp barriers, collectives and their masks, tiles, and warp-wide matrix accesses.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=128

#include "../Inputs/twins.h"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <mma.h>

namespace cg = cooperative_groups;
namespace wmma = nvcuda::wmma;

TWINS(warpBarrierReach, float *data) {
  __shared__ float tile[128];
  tile[TID] = data[GID]; // fault: shared-race
  __syncwarp();
  data[GID] = tile[TID ^ (Fixed ? 31 : 32)]; // fault: shared-race
}

TWINS(warpTail, float *data) {
  __shared__ float sums[128];
  sums[TID] = data[GID];
  __syncthreads();
  if (TID < 32)
    for (int stride = 16; stride > 0; stride /= 2) {
      float other = sums[TID + stride]; // fault: shared-race
      if (Fixed) __syncwarp();
      sums[TID] += other; // fault: shared-race
      __syncwarp();
    }
  if (TID == 0) data[GID] = sums[0];
}

TWINS(shuffleOrdersNoMemory, float *data) {
  __shared__ float tile[128];
  tile[TID] = data[GID]; // fault: shared-race
  float first = __shfl_sync(Full, data[GID], 0);
  if (Fixed) __syncwarp();
  data[GID] = first + tile[TID ^ 1]; // fault: shared-race
}

TWINS(maskNamesAbsentLanes, float *data) {
  float value = data[GID];
  if (TID % 32 < 16)
    value += __shfl_xor_sync(Fixed ? 0xffff : Full, value, 1); // fault: warp-mask
  __syncthreads();
  data[GID] = value;
}

TWINS(maskOmitsCaller, int *data) {
  data[GID] = __all_sync(Fixed ? Full : 0xffff, data[GID]); // fault: warp-mask
}

TWINS(sourceOutsideMask, float *data) {
  if (TID % 32 < 16)
    data[GID] = __shfl_sync(0xffff, data[GID], Fixed ? 15 : 16); // fault: warp-mask
}

TWINS(segmentWidth, float *data) {
  if (TID % 32 < 8)
    data[GID] = __shfl_down_sync(0xff, data[GID], 4, Fixed ? 8 : 32); // fault: warp-mask
}

TWINS(ballotMask, int *data, int n) {
  unsigned mask = __ballot_sync(Full, GID < n);
  if (GID < n)
    data[GID] = __any_sync(Fixed ? mask : Full, data[GID]); // fault: warp-mask
  __syncthreads();
}

TWINS(ballotOfOtherCondition, int *data) {
  int value = data[GID];
  unsigned mask = __ballot_sync(Full, Fixed ? value > 0 : value >= 0);
  if (value > 0)
    data[GID] = __reduce_add_sync(mask, value); // fault: warp-mask
  __syncthreads();
}

TWINS(matchMask, int *data) {
  if (TID % 2)
    data[GID] = __match_any_sync(Fixed ? 0xaaaaaaaa : 0x55555555, data[GID]); // fault: warp-mask
}

TWINS(laneTripCount, float *data, int n) {
  float value = data[GID];
  for (int i = Fixed ? 0 : TID % 32; i < n; i += 32)
    value += __shfl_xor_sync(Full, value, 1); // fault: warp-mask
  __syncthreads();
  data[GID] = value;
}

TWINS(warpSumPerLeader, const float *in, float *out) {
  float sum = in[GID];
  for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(Full, sum, gap);
  if (!Fixed || TID % 32 == 0) out[GID / 32] = sum; // fault: global-race
}

TWINS(broadcastValue, const float *in, float *out) {
  out[GID / (Fixed ? 32 : 64)] = __shfl_sync(Full, in[GID], 0); // fault: global-race
}

TWINS(blockSync, float *data) {
  __shared__ float tile[128];
  auto block = cg::this_thread_block();
  tile[block.thread_rank()] = data[GID]; // fault: shared-race
  if (Fixed) cg::sync(block);
  else cg::tiled_partition<32>(block).sync();
  data[GID] = tile[127 - block.thread_rank()]; // fault: shared-race
}

TWINS(wmmaStore, float *out) {
  __shared__ __align__(32) float tile[16][64];
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fill_fragment(sums, out[GID]);
  wmma::store_matrix_sync(&tile[0][TID / 32 * (Fixed ? 16 : 8)], sums, 64, wmma::mem_row_major); // fault: shared-race
  __syncthreads();
  out[GID] = tile[TID / 64][TID % 64];
}

TWINS(wmmaLoad, half *data) {
  __shared__ __align__(32) half tile[17][16];
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  if (TID == 127) tile[Fixed ? 16 : 15][Fixed ? 0 : 15] = data[GID]; // fault: shared-race
  if (TID >= 32) return;
  wmma::load_matrix_sync(a, tile[0], 16); // fault: shared-race
  data[GID] = a.x[0];
}

TWINS(ldmatrixRows, unsigned *data) {
  __shared__ __align__(16) unsigned rows[32][4];
  if (TID == 127) rows[Fixed ? 16 : 15][3] = data[GID]; // fault: shared-race
  if (TID >= 32) return;
  unsigned a, b, address = __cvta_generic_to_shared(rows[TID]);
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : "r"(address)); // fault: shared-race
  data[GID] = a + b;
}

TWINS(exitedWriter, float *out) {
  __shared__ float tile[128];
  tile[TID] = out[GID]; // fault: shared-race
  if (TID % 32 >= 16) return;
  __syncwarp(0xffff);
  out[GID] = tile[TID ^ (Fixed ? 1 : 16)]; // fault: shared-race
}

TWINS(warpBarrierInOneWarp, float *out) {
  __shared__ float tile[128];
  tile[TID] = out[GID]; // fault: shared-race
  if (TID < 32 || Fixed) __syncwarp();
  out[GID] = tile[TID ^ 1]; // fault: shared-race
}

TWINS(tileReduce, float *in, float *out) {
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  float sum = cg::reduce(warp, in[GID], cg::plus<float>());
  if (warp.thread_rank() == 0) out[blockIdx.x * 4 + (Fixed ? warp.meta_group_rank() : 0)] = sum; // fault: global-race
}

TWINS(tileSync, float *data) {
  __shared__ float tile[128];
  auto group = cg::tiled_partition<32>(cg::this_thread_block());
  tile[TID] = group.shfl_xor(data[GID], 1); // fault: shared-race
  group.sync();
  data[GID] = tile[TID ^ (Fixed ? 31 : 32)]; // fault: shared-race
}

TWINS(narrowTileSync, float *data) {
  __shared__ float tile[128];
  auto group = cg::tiled_partition<8>(cg::this_thread_block());
  tile[TID] = group.shfl_xor(data[GID], 1); // fault: shared-race
  group.sync();
  data[GID] = tile[TID ^ (Fixed ? 7 : 8)]; // fault: shared-race
}

TWINS(tileSplitByBranch, float *data) {
  auto group = cg::tiled_partition<16>(cg::this_thread_block());
  if (TID < (Fixed ? 16 : 8))
    data[GID] = group.shfl(data[GID], 0); // fault: warp-mask
  __syncthreads();
}

TWINS(halfWarpBarrier, float *data) {
  __shared__ float tile[128];
  tile[TID] = data[GID]; // fault: shared-race
  __syncwarp(0xffffu << (TID & 16));
  data[GID] = tile[TID ^ (Fixed ? 8 : 16)]; // fault: shared-race
}

TWINS(wmmaDivergent, float *out) {
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fill_fragment(sums, 1.f);
  if (TID < (Fixed ? 32 : 16))
    wmma::store_matrix_sync(out + blockIdx.x * 256, sums, 16, wmma::mem_row_major); // fault: warp-mask
  __syncthreads();
}

// After five exchanges every lane has the same sum, so all may store it.
TWINS(butterfly, const float *in, float *out) {
  float sum = in[GID];
  for (int step = 16; step > (Fixed ? 0 : 1); step /= 2)
    sum += __shfl_xor_sync(Full, sum, step);
  out[GID / 32] = sum; // fault: global-race
}

// Whichever lanes are there, the first and the last of them are.
TWINS(electsLeader, int *count, int *out) {
  if (out[GID] > 0) {
    unsigned mask = __activemask();
    int leader = __ffs(mask) - (Fixed ? 1 : 0), base = 0;
    if (TID % 32 == leader) base = atomicAdd(count, __popc(mask));
    base = __shfl_sync(mask, base, leader); // unproved
    out[GID] = base + __shfl_sync(mask, base, 31 - __clz(mask));
  }
}

TWINS(leaderWithOffset, int *out) {
  if (TID % 32 >= 8) return;
  unsigned mask = __activemask();
  int lane = __ffs(mask) - 1 + (Fixed ? 0 : __brev(mask) >> 28);
  out[GID] = __shfl_sync(mask, TID, lane); // unproved
}

// The mask names lanes that have since gone another way.
TWINS(staleActiveMask, float *data) {
  unsigned mask = __activemask();
  if (TID % 2 == 0) {
    if (Fixed) mask = __activemask();
    __syncwarp(mask); // unproved
  }
  __syncthreads();
}
