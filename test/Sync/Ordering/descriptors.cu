// Tensor maps that a kernel edits, multimem, cluster launch control, and
// mbarriers that are chosen or skipped at run time.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_100a --kopt-block=64 --kopt-grid=1

#include "../Inputs/ptx.h"
#include "../Inputs/twins.h"

TWINS(editedMap, char *map, float *data) {
  __shared__ __align__(128) char own[128];
  if (TID == 32) PTX("tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;", "r"(shared(own)), "l"(data)); // fault: shared-race
  if (Fixed) __syncthreads();
  if (TID < 32) PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;", "l"(map), "r"(shared(own))); // fault: shared-race
}

TWINS(reducedOverDevices, float *data) {
  float sum;
  asm volatile("multimem.ld_reduce.weak.global.add.f32 %0, [%1];" : "=f"(sum) : "l"(data + TID) : "memory"); // fault: global-race
  if (Fixed) __syncthreads();
  data[TID ^ 32] = sum; // fault: global-race
}

TWINS(cancelledLaunch, unsigned *out) {
  __shared__ uint4 response;
  __shared__ Barrier answered;
  setUp(&answered, 1);
  if (TID == 0) {
    arriveExpecting(&answered, 16);
    PTX("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%0], [%1];", "r"(shared(&response)), "r"(shared(&answered))); // fault: async-race
  }
  if (Fixed) waitForParity(&answered, 0);
  out[TID] = response.x; // fault: async-race
  waitForParity(&answered, 0);
}

TWINS(skippedWait, float *data) {
  __shared__ __align__(16) float tile[64];
  __shared__ Barrier full;
  setUp(&full, 1);
  if (TID == 0) {
    arriveExpecting(&full, sizeof tile);
    bulkLoad(tile, data + 64, sizeof tile, &full); // unproved
  }
  PTX("{ @!%1 bra.uni SKIP; .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], 0;"
      "@!p bra.uni AGAIN; SKIP: }", "r"(shared(&full)), "r"(int(Fixed || TID < 32)));
  data[TID] = tile[TID];
}

// Each mbarrier has its parity again only after four iterations.
TWINS(barriersInTurn, float *out, int steps) {
  __shared__ Barrier barriers[2];
  __shared__ float cells[2][64];
  setUp(barriers, 64, 2);
  float sum = TID;
  for (int step = 0; step < steps; ++step) {
    float *row = cells[Fixed ? step % 2 : 0];
    row[TID] = sum; // fault: shared-race
    uint64_t token;
    asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(token) : "r"(shared(barriers + step % 2)) : "memory");
    PTX("{ .reg .pred p; AGAIN: mbarrier.try_wait.shared.b64 p, [%0], %1; @!p bra AGAIN; }", "r"(shared(barriers + step % 2)), "l"(token));
    sum += row[63 - TID]; // fault: shared-race
  }
  out[TID] = sum;
}
