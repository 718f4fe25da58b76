// CUB's block and warp algorithms are analysed, not trusted.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_80 --kopt-block=128

#include "../Inputs/twins.h"
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>

TWINS(reduceTwice, const float *in, float *out) {
  using Reduce = cub::BlockReduce<float, 128>;
  __shared__ Reduce::TempStorage storage;
  float sum = Reduce(storage).Sum(in[GID]); // fault: shared-race
  if (Fixed) __syncthreads();
  float squares = Reduce(storage).Sum(in[GID] * in[GID]); // fault: shared-race
  if (TID == 0) out[blockIdx.x] = squares - sum;
}

TWINS(scanInLoop, int *data, int rounds) {
  using Scan = cub::BlockScan<int, 128, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  for (int i = 0; i < rounds; ++i) {
    Scan(storage).ExclusiveSum(data[GID], data[GID]); // fault: shared-race
    if (Fixed) __syncthreads();
  }
}

TWINS(sharedStorage, const int *in, int *out) {
  using Load = cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_TRANSPOSE>;
  using Store = cub::BlockStore<int, 128, 4, cub::BLOCK_STORE_STRIPED>;
  __shared__ union { Load::TempStorage load; int last[128]; } storage;
  int items[4];
  Load(storage.load).Load(in + blockIdx.x * 512, items); // fault: shared-race
  if (Fixed) __syncthreads();
  storage.last[TID] = items[3]; // fault: shared-race
  Store().Store(out + blockIdx.x * 512, items);
}

TWINS(warpReduceInBranch, int *data) {
  using Reduce = cub::WarpReduce<int>;
  __shared__ Reduce::TempStorage storage;
  if (TID < (Fixed ? 32 : 24))
    data[GID] = Reduce(storage).Sum(data[GID]); // fault: warp-mask
  __syncthreads();
}
