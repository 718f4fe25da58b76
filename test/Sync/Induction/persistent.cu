// Persistent kernels, whose stage and parity carry over from tile to tile.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_90a --kopt-block=256
#include "../Inputs/ptx.h"
#include "../Inputs/twins.h"

constexpr int Stages = 4;

struct Ring {
  int stage = 0, phase = 0;
  __device__ void advance() {
    if (++stage == Stages) {
      stage = 0;
      phase ^= 1;
    }
  }
};

struct Buffers {
  alignas(128) float a[Stages][512], b[Stages][64], result[512];
  Barrier full[Stages], empty[Stages];
};

DEVICE void setUp(Buffers &own, int releases) {
  if (TID == 0)
    for (int stage = 0; stage < Stages; ++stage)
      initBarrier(own.empty + stage, releases);
  setUp(own.full, 1, Stages);
}

DEVICE void produce(Buffers &own, Ring &ring, const float *in) {
  waitForParity(own.empty + ring.stage, ring.phase ^ 1);
  arriveExpecting(own.full + ring.stage, 2048 + 256);
  bulkLoad(own.a[ring.stage], in, 2048, own.full + ring.stage);
  bulkLoad(own.b[ring.stage], in, 256, own.full + ring.stage);
  ring.advance();
}

DEVICE float consume(Buffers &own, Ring &ring) {
  waitForParity(own.full + ring.stage, ring.phase);
  float value = own.a[ring.stage][TID];
  arrive(own.empty + ring.stage);
  ring.advance();
  return value;
}

// The producer starts each tile at the first stage again.
TWINS(restartsRing, const float *in, float *out, int tiles, int steps) {
  __shared__ Buffers own;
  setUp(own, 128);
  Ring ring;
  float sum = 0;
  if (TID == 128) {
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
      if (!Fixed)
        ring.stage = 0; // unproved
      for (int k = 0; k < steps; ++k)
        produce(own, ring, in);
    }
  } else if (TID < 128) {
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x)
      for (int k = 0; k < steps; ++k)
        sum += consume(own, ring);
    out[GID] = sum;
  }
}

// Each tile has its own length, as in causal attention, and one running count
// gives both the stage and the parity.
TWINS(causal, const float *in, float *out, const int *lengths, int tiles) {
  __shared__ Buffers own;
  setUp(own, 128);
  unsigned count = 0;
  float sum = 0;
  if (TID == 128) {
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x)
      for (int k = 0; k < lengths[tile]; ++k, ++count) {
        Ring ring{int(count % Stages), int(count / Stages % 2)};
        produce(own, ring, in);
      }
  } else if (TID < 128) {
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x)
      for (int k = 0; k < lengths[tile]; ++k, ++count) {
        Ring ring{int(count % Stages), int((Fixed ? count : k) / Stages % 2)};
        sum += consume(own, ring); // unproved
      }
    out[GID] = sum;
  }
}

// The next tile's result overwrites what the store may still be reading.
TWINS(gemm, const float *in, float *out, const void *map, int tiles, int steps) {
  __shared__ Buffers own;
  setUp(own, 1);
  Ring ring;
  if (TID == 128) {
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x)
      for (int k = 0; k < steps; ++k) {
        waitForParity(own.empty + ring.stage, ring.phase ^ 1);
        arriveExpecting(own.full + ring.stage, 2048 + 256);
        tensorLoad(own.a[ring.stage], map, k, own.full + ring.stage);
        tensorLoad(own.b[ring.stage], map, k, own.full + ring.stage);
        ring.advance();
      }
  } else if (TID < 128) {
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
      float sum[4] = {};
      int previous = 0;
      for (int k = 0; k < steps; ++k) {
        waitForParity(own.full + ring.stage, ring.phase);
        productFence();
        multiply(sum, own.a[ring.stage], own.b[ring.stage]);
        commitProducts();
        waitForProducts<1>();
        if (k > 0 && TID == 0)
          arrive(own.empty + previous);
        previous = ring.stage;
        ring.advance();
      }
      waitForProducts<0>();
      if (steps > 0 && TID == 0)
        arrive(own.empty + previous);
      if (Fixed && TID == 0)
        waitForBulkReads<0>();
      barSync(1, 128);
      for (int i = 0; i < 4; ++i)
        own.result[4 * TID + i] = sum[i]; // fault: async-race
      proxyFence();
      barSync(1, 128);
      if (TID == 0) {
        tensorStore(map, tile, own.result);
        commitBulk();
      }
    }
    waitForBulk<0>();
  }
}
