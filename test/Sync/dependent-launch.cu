// A programmatic dependent launch overlaps the kernel before it until it waits.
// REQUIRES: cuda
// RUN: %exits 1 kernel-cc --kopt-only --kopt-checks=sync --kopt-arch=sm_90 \
// RUN:   --kopt-register-source=estimate --kopt-report-format=json -std=c++17 -I%S/Inputs %s > %t.json
// RUN: jq -r -f %S/Inputs/verdicts.jq %t.json | FileCheck %s --match-full-lines
#include "ptx.h"

struct DeviceSynchronised;
struct LateWait;
struct NoBarrier;
struct NoWait;
struct NotAllowed;
struct SameBuffer;

/// Lets the kernel start early if `isAllowed`.
#define LAUNCH_DEPENDENT(isAllowed, kernel, ...)                                                   \
  do {                                                                                             \
    cudaLaunchAttribute attribute;                                                                 \
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;                             \
    attribute.val.programmaticStreamSerializationAllowed = isAllowed;                              \
    cudaLaunchConfig_t config = {};                                                                \
    config.gridDim = 1;                                                                            \
    config.blockDim = 64;                                                                          \
    config.stream = stream;                                                                        \
    config.attrs = &attribute;                                                                     \
    config.numAttrs = 1;                                                                           \
    cudaLaunchKernelEx(&config, kernel, __VA_ARGS__);                                              \
  } while (false)

DEVICE void waitForPredecessor() { PTX("griddepcontrol.wait;"); }

// CHECK-DAG: produce: proved
__global__ void produce(const float *in, float *middle) {
  PTX("griddepcontrol.launch_dependents;");
  // CHECK-DAG: overwrite<LateWait>: fault grid-dependency at [[#@LINE+1]]
  float value = in[threadIdx.x];
  // CHECK-DAG: consume<LateWait>: fault grid-dependency at [[#@LINE+1]]
  middle[threadIdx.x] = value + 1;
}

// The predecessor writes what this kernel reads.
// CHECK-DAG: consume<Correct>: proved
// CHECK-DAG: consume<DeviceSynchronised>: proved
// CHECK-DAG: consume<NotAllowed>: proved
template <class Variant>
__global__ void consume(const float *from, float *to) {
  if (IS(Correct))
    waitForPredecessor();
  // CHECK-DAG: consume<NoWait>: fault grid-dependency at [[#@LINE+2]]
  // CHECK-DAG: consume<LateWait>: fault grid-dependency at [[#@LINE+1]]
  float value = from[threadIdx.x];
  if (IS(LateWait))
    waitForPredecessor();
  to[threadIdx.x] = value;
}
template <class Variant>
void launchConsume(float *in, float *middle, float *out, cudaStream_t stream) {
  produce<<<1, 64, 0, stream>>>(in, middle);
  LAUNCH_DEPENDENT(!IS(NotAllowed), consume<Variant>, middle, out);
}
template void launchConsume<Correct>(float *, float *, float *, cudaStream_t);
template void launchConsume<LateWait>(float *, float *, float *, cudaStream_t);
template void launchConsume<NoWait>(float *, float *, float *, cudaStream_t);
template void launchConsume<NotAllowed>(float *, float *, float *, cudaStream_t);

void launchAfterSynchronising(float *in, float *middle, float *out, cudaStream_t stream) {
  produce<<<1, 64, 0, stream>>>(in, middle);
  cudaDeviceSynchronize();
  LAUNCH_DEPENDENT(1, consume<DeviceSynchronised>, middle, out);
}

// The predecessor reads what this kernel writes.
// CHECK-DAG: overwrite<Correct>: proved
template <class Variant>
__global__ void overwrite(float *to) {
  if (!IS(LateWait))
    waitForPredecessor();
  // CHECK-DAG: overwrite<LateWait>: fault grid-dependency at [[#@LINE+1]]
  to[threadIdx.x] = 0;
  waitForPredecessor();
}
void launchOverwrite(float *in, float *middle, cudaStream_t stream) {
  produce<<<1, 64, 0, stream>>>(in, middle);
  LAUNCH_DEPENDENT(1, overwrite<Correct>, in);
  produce<<<1, 64, 0, stream>>>(in, middle);
  LAUNCH_DEPENDENT(1, overwrite<LateWait>, in);
}

// Before its wait, a kernel may read the predecessor's input and write a buffer of its own.
// CHECK-DAG: prologue<Correct>: proved
template <class Variant>
__global__ void prologue(const float *weights, const float *from, float *scratch) {
  // CHECK-DAG: prologue<SameBuffer>: fault grid-dependency at [[#@LINE+1]]
  scratch[threadIdx.x] = weights[threadIdx.x];
  waitForPredecessor();
  scratch[threadIdx.x] *= from[threadIdx.x];
}
void launchPrologue(float *in, float *middle, float *out, cudaStream_t stream) {
  produce<<<1, 64, 0, stream>>>(in, middle);
  LAUNCH_DEPENDENT(1, prologue<Correct>, in, middle, out);
  produce<<<1, 64, 0, stream>>>(in, middle);
  LAUNCH_DEPENDENT(1, prologue<SameBuffer>, middle, in, out);
}

// One thread's wait covers the others only through a barrier.
// CHECK-DAG: leaderWaits<Correct>: proved
template <class Variant>
__global__ void leaderWaits(const float *from, float *to) {
  if (threadIdx.x == 0)
    waitForPredecessor();
  if (!IS(NoBarrier))
    __syncthreads();
  // CHECK-DAG: leaderWaits<NoBarrier>: fault grid-dependency at [[#@LINE+1]]
  to[threadIdx.x] = from[threadIdx.x];
}
void launchLeaderWaits(float *in, float *middle, float *out, cudaStream_t stream) {
  produce<<<1, 64, 0, stream>>>(in, middle);
  LAUNCH_DEPENDENT(1, leaderWaits<Correct>, middle, out);
  produce<<<1, 64, 0, stream>>>(in, middle);
  LAUNCH_DEPENDENT(1, leaderWaits<NoBarrier>, middle, out);
}

// A kernel that waits first is right after any predecessor.
// CHECK-DAG: afterUnknown<Correct>: proved
// CHECK-DAG: afterUnknown<LateWait>: unknown
template <class Variant>
__global__ void afterUnknown(const float *from, float *to) {
  if (!IS(LateWait))
    waitForPredecessor();
  float value = from[threadIdx.x];
  waitForPredecessor();
  to[threadIdx.x] = value;
}
template <class Variant> void launchAfterUnknown(float *middle, float *out, cudaStream_t stream) {
  LAUNCH_DEPENDENT(1, afterUnknown<Variant>, middle, out);
}
template void launchAfterUnknown<Correct>(float *, float *, cudaStream_t);
template void launchAfterUnknown<LateWait>(float *, float *, cudaStream_t);

// A kernel that triggers before it waits lets the next one overlap two kernels.
template <class Variant> __global__ void relay(float *own) {
  if (!IS(LateWait))
    waitForPredecessor();
  PTX("griddepcontrol.launch_dependents;");
  waitForPredecessor();
  own[threadIdx.x] += 1;
}
// CHECK-DAG: third<Correct>: proved
template <class Variant> __global__ void third(const float *from, float *to) {
  // CHECK-DAG: third<LateWait>: fault grid-dependency at [[#@LINE+1]]
  float value = from[threadIdx.x];
  waitForPredecessor();
  to[threadIdx.x] = value;
}
template <class Variant> void launchChain(float *in, float *middle, float *out, cudaStream_t stream) {
  produce<<<1, 64, 0, stream>>>(in, middle);
  LAUNCH_DEPENDENT(1, relay<Variant>, out);
  LAUNCH_DEPENDENT(1, third<Variant>, middle, out);
}
template void launchChain<Correct>(float *, float *, float *, cudaStream_t);
template void launchChain<LateWait>(float *, float *, float *, cudaStream_t);

// From the second iteration on, the kernel before this one is itself.
// CHECK-DAG: looped<Correct>: proved
// CHECK-DAG: looped<LateWait>: unknown
template <class Variant> __global__ void looped(float *data) {
  if (!IS(LateWait))
    waitForPredecessor();
  data[threadIdx.x] += 1;
}
template <class Variant> void launchLoop(float *data, int count, cudaStream_t stream) {
  cudaDeviceSynchronize();
  for (int step = 0; step < count; ++step)
    LAUNCH_DEPENDENT(1, looped<Variant>, data);
}
template void launchLoop<Correct>(float *, int, cudaStream_t);
template void launchLoop<LateWait>(float *, int, cudaStream_t);

// A pointer into the predecessor's buffer overlaps it too. A fill on the default
// stream waits for the predecessor.
// CHECK-DAG: shifted<Correct>: proved
template <class Variant> __global__ void shifted(const float *from, float *to) {
  // CHECK-DAG: shifted<LateWait>: fault grid-dependency at [[#@LINE+1]]
  float value = from[threadIdx.x];
  waitForPredecessor();
  to[threadIdx.x] = value;
}
template <class Variant> void launchShifted(float *in, float *middle, float *out) {
  cudaStream_t stream = 0;
  produce<<<1, 64, 0, stream>>>(in, middle);
  if (IS(Correct))
    cudaMemset(out, 0, sizeof(float));
  LAUNCH_DEPENDENT(1, shifted<Variant>, middle + 4, out);
}
template void launchShifted<Correct>(float *, float *, float *);
template void launchShifted<LateWait>(float *, float *, float *);
