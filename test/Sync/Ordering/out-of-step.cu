// Threads that run every barrier may still meet at different ones, and a wait
// whose failures leave a trace is more than a wait.
// REQUIRES: cuda
// RUN: %S/../Inputs/check-verdicts.py %s --kopt-arch=sm_90 --kopt-block=64 --kopt-grid=1

#include "../Inputs/ptx.h"
#include "../Inputs/twins.h"

DEVICE void anySiteBarrier() { PTX("barrier.sync 0;"); }

TWINS(extraRound, int *out) {
  __shared__ int tile[64];
  int round = 0;
  do
    anySiteBarrier();
  while (++round < (Fixed || TID < 32 ? 2 : 1));
  tile[TID] = TID; // unproved
  anySiteBarrier();
  out[TID] = tile[63 - TID];
}

DEVICE bool tryWait(Barrier *barrier, int parity) {
  int isDone;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2;"
               "selp.b32 %0, 1, 0, p; }"
               : "=r"(isDone) : "r"(shared(barrier)), "r"(parity) : "memory");
  return isDone;
}

TWINS(countsItsTries, int *out) {
  __shared__ Barrier barrier;
  setUp(&barrier, 64);
  arrive(&barrier);
  int tries = 0;
  while (!tryWait(&barrier, 0))
    ++tries;
  out[!Fixed && tries > 0 ? 0 : TID] = TID; // unproved
}

TWINS(triesTheOtherParity, int *out) {
  __shared__ Barrier barrier;
  __shared__ int tile[64];
  setUp(&barrier, 64);
  tile[TID] = TID; // unproved
  arrive(&barrier);
  for (int parity = 0; !tryWait(&barrier, parity);)
    parity ^= !Fixed;
  out[TID] = tile[63 - TID];
}
