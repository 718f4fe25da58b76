// The SIMT functions of ascend950. They are only declared, so a kernel that starts one is
// `unknown`.
#pragma once

#include "../kernel_operator.h"

#define __simt_vf__
#define __simt_callee__
#define LAUNCH_BOUND(threads)

namespace AscendC::Simt {

struct Dim3 {
  Dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
  uint32_t x, y, z;
};
template <auto function, typename... Arguments>
void VF_CALL(Dim3, Arguments &&...);

template <int32_t axis = 0>
uint32_t GetThreadIdx();
template <int32_t axis = 0>
uint32_t GetThreadNum();
uint32_t GetBlockIdx();
uint32_t GetBlockNum();
void ThreadBarrier();
void ThreadFence();
template <typename T>
int32_t Popc(T);
template <typename T, typename U>
T AtomicAdd(T *, U);
template <typename T>
T WarpShflSync(T, int32_t lane, int32_t width = 32);

} // namespace AscendC::Simt
