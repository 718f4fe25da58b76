// What the vendor's compiler has built in. kernel-cc includes this before every source file.
#pragma once
#pragma clang system_header

#include <cstddef>
#include <cstdint>
#include <type_traits>

#define __global__ __attribute__((section("kopt.kernel"), used))
#define __aicore__
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __local_mem__
#define __inout_pipe__(pipe)
#define GM_ADDR uint8_t *
#define ASSERT(condition) ((void)0)
#define ASCENDC_ASSERT(condition, behaviour) ((void)0)

using half = _Float16;
using bfloat16_t = __bf16;

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX };
enum event_t : int {
  EVENT_ID0,
  EVENT_ID1,
  EVENT_ID2,
  EVENT_ID3,
  EVENT_ID4,
  EVENT_ID5,
  EVENT_ID6,
  EVENT_ID7
};

// The verifier's side of these is include/kernel-opt/Semantics/Pipes.h, whose numbers they share.
extern "C" {
int64_t kopt_pipe_buffer(int64_t store, int64_t count, int64_t bytes);
int64_t kopt_pipe_access(int64_t flags, int64_t pipe, int64_t address, int64_t bytes, int64_t rows,
                         int64_t stride, int64_t sureBytes);
int64_t kopt_pipe_sync(int64_t operation, int64_t pipe, int64_t other, int64_t x, int64_t y);
int64_t kopt_pipe_core(int64_t query, int64_t operand);
}

namespace kopt_model {

enum Store { UB, L1, L0A, L0B, L0C };
enum Query { BlockIndex, BlockCount, IsCube, SubIndex, SubCount, Runs, DeclareMix };
enum Flags { Reads = 1, Writes = 2, Accumulates = 4, SameInstruction = 1 << 18 };
enum Operation {
  Set,
  Wait,
  Barrier,
  DataBarrier,
  Lock,
  Unlock,
  Take,
  Enqueue,
  Dequeue,
  Free,
  CrossSet,
  CrossWait,
  SyncAll,
  SlotSet,
  SlotWait,
  InitOrder,
  WaitPrevious,
  NotifyNext,
  WaitTask,
  StartTask,
  Atomic,
  Finish,
  ReserveId,
  ReleaseId,
};
constexpr int firstMatmulPipe = 8;

inline int64_t sync(Operation operation, int64_t pipe = 0, int64_t other = 0, int64_t x = 0,
                    int64_t y = 0) {
  return kopt_pipe_sync(operation, pipe, other, x, y);
}

/// In a mixed kernel, each kind of core skips the other's operations.
inline bool runs(bool isForCube) { return kopt_pipe_core(Runs, isForCube); }

/// `rows` runs of `bytes`, `stride` apart. Only the first `sure` bytes of each are certainly
/// touched.
struct Span {
  int64_t bytes, rows = 1, stride = 0, sure = bytes;
};

inline int64_t touch(int flags, int pipe, const void *address, const Span &span) {
  return kopt_pipe_access(flags, pipe, reinterpret_cast<int64_t>(address), span.bytes, span.rows,
                          span.stride, span.sure);
}

template <typename T>
inline T readScalar(const T *address) {
  int64_t bits = touch(Reads, PIPE_S, address, {sizeof(T)});
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(bits);
  } else {
    T value{};
    __builtin_memcpy(&value, &bits, sizeof(T) < 8 ? sizeof(T) : 8);
    return value;
  }
}

} // namespace kopt_model

enum KernelMetaType {
  KERNEL_TYPE_AIV_ONLY = 0,
  KERNEL_TYPE_MIX_AIV_1_0 = 0,
  KERNEL_TYPE_AIC_ONLY = 1,
  KERNEL_TYPE_MIX_AIC_1_0 = 1,
  KERNEL_TYPE_MIX_AIC_1_1 = 2,
  KERNEL_TYPE_MIX_AIC_1_2 = 3,
};
#define KERNEL_TASK_TYPE_DEFAULT(type) ((void)kopt_pipe_core(kopt_model::DeclareMix, type))
#define ASCEND_IS_AIC (kopt_pipe_core(kopt_model::IsCube, 0) != 0)
#define ASCEND_IS_AIV (kopt_pipe_core(kopt_model::IsCube, 0) == 0)
// kernel-cc drops the `constexpr` of an `if` that tests this.
#define g_coreType (ASCEND_IS_AIC ? ::AscendC::AIC : ::AscendC::AIV)
namespace AscendC {
constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
} // namespace AscendC

// The host writes the tiling data before the launch, and the kernel reads it in place.
#define GET_TILING_DATA_WITH_STRUCT(type, name, pointer) type &name = *(type *)(pointer)

#define REGISTER_TILING_DEFAULT(type) using KOPT_TILING_TYPE = type
#define GET_TILING_DATA(name, pointer) GET_TILING_DATA_WITH_STRUCT(KOPT_TILING_TYPE, name, pointer)
extern uint64_t tiling_key;
#define TILING_KEY_IS(key) (tiling_key == (key))

inline void set_flag(pipe_t from, pipe_t to, int id) {
  kopt_model::sync(kopt_model::Set, from, to, id);
}
inline void wait_flag(pipe_t from, pipe_t to, int id) {
  kopt_model::sync(kopt_model::Wait, from, to, id);
}
inline void pipe_barrier(pipe_t pipe) { kopt_model::sync(kopt_model::Barrier, pipe); }
inline int64_t get_block_idx() { return kopt_pipe_core(kopt_model::BlockIndex, 1); }
inline int64_t get_block_num() { return kopt_pipe_core(kopt_model::BlockCount, 0); }
inline int64_t get_subblockid() { return kopt_pipe_core(kopt_model::SubIndex, 0); }
