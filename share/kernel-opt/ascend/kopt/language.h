// What the vendor's compiler has built in. kernel-cc includes this before every source file.
#pragma once
#pragma clang system_header

#if !__has_include(<algorithm>)
#error "Ascend C needs the C++ standard library's headers, which installing g++ provides."
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#define __global__ __attribute__((section("kopt.kernel"), used))
#define __aicore__
#define __vector__
#define __cube__
#define __mix__(cubes, vectors)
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
#define ascendc_assert(...) ((void)0)
#define likely(condition) (condition)
#define unlikely(condition) (condition)

using half = _Float16;
using float16_t = _Float16;
using float32_t = float;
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
  QueueDepth,
  TilingData,
  DescribeTensor,
  ResetBuffers,
};
enum Rules { NeedsWholeBlocks = 1, MayBeUnaligned = 2, IsScratch = 4, HasUnknownReach = 8 };
enum Reset { ResetsPipe, CreatesPipe, DestroysPipe, CreatesPool, ResetsPool };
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
  /// `IsScratch` or `HasUnknownReach`, if `bytes` is only the size of the tensor.
  int rules = 0;
};

/// Where a tensor starts, and the bytes that it has from there if `isSized`.
struct View {
  const void *address;
  int64_t bytes;
  bool isSized;
};

inline int64_t touch(int flags, int pipe, const void *address, const Span &span) {
  return kopt_pipe_access(flags, pipe, reinterpret_cast<int64_t>(address), span.bytes, span.rows,
                          span.stride, span.sure);
}

/// The same, with what the safety verifier needs to know of the tensor.
template <int rules = 0>
inline int64_t touch(int flags, int pipe, const View &view, const Span &span) {
  kopt_pipe_sync(DescribeTensor, 0, rules | span.rules, view.bytes, view.isSized);
  return touch(flags, pipe, view.address, span);
}

template <typename T>
inline T readScalar(const View &view) {
  int64_t bits = touch(Reads, PIPE_S, view, {sizeof(T)});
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
#define KERNEL_TASK_TYPE(key, type) KERNEL_TASK_TYPE_DEFAULT(type)
#define ASCEND_IS_AIC (kopt_pipe_core(kopt_model::IsCube, 0) != 0)
#define ASCEND_IS_AIV (kopt_pipe_core(kopt_model::IsCube, 0) == 0)
// kernel-cc drops the `constexpr` of an `if` that tests this.
#define g_coreType (ASCEND_IS_AIC ? ::AscendC::AIC : ::AscendC::AIV)
namespace AscendC {
constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
constexpr uint32_t TOTAL_UB_SIZE = (__CCE_AICORE__ == 310 ? 248 : 192) * 1024,
                   TOTAL_L1_SIZE = 512 * 1024,
                   TOTAL_L0C_SIZE = (__CCE_AICORE__ == 310 ? 256 : 128) * 1024;
namespace Std {
using namespace std;
template <typename A, typename B>
constexpr std::common_type_t<A, B> min(A a, B b) {
  return b < a ? b : a;
}
template <typename A, typename B>
constexpr std::common_type_t<A, B> max(A a, B b) {
  return a < b ? b : a;
}
} // namespace Std
} // namespace AscendC

// The host writes the tiling data before the launch, and the kernel reads it in place.
namespace kopt_model {
template <typename T>
inline T &tilingAt(const void *address) {
  sync(TilingData, 0, 0, reinterpret_cast<int64_t>(address));
  return *(T *)address;
}
} // namespace kopt_model
#define GET_TILING_DATA_WITH_STRUCT(type, name, pointer)                                           \
  type &name = kopt_model::tilingAt<type>(pointer)
#define GET_TILING_DATA_MEMBER(type, member, name, pointer)                                        \
  auto &name = kopt_model::tilingAt<type>(pointer).member

// Without one of these, kernel-cc takes the struct from the operator's op_host folder.
#ifdef KOPT_TILING_TYPE
#define RegisteredTilingData KOPT_TILING_TYPE
#endif
#define REGISTER_TILING_DEFAULT(type) using RegisteredTilingData = type
#define REGISTER_TILING_FOR_TILINGKEY(condition, type)
#define REGISTER_NONE_TILING
#define GET_TILING_DATA(name, pointer)                                                             \
  GET_TILING_DATA_WITH_STRUCT(RegisteredTilingData, name, pointer)
extern uint64_t tiling_key;
#define TILING_KEY_VAR tiling_key
#define TILING_KEY_IS(key) (tiling_key == (key))

inline uint64_t sbitset0(uint64_t bits, int64_t place) { return bits & ~(uint64_t(1) << place); }
inline uint64_t sbitset1(uint64_t bits, int64_t place) { return bits | uint64_t(1) << place; }

inline void set_flag(pipe_t from, pipe_t to, int id) {
  kopt_model::sync(kopt_model::Set, from, to, id);
}
inline void wait_flag(pipe_t from, pipe_t to, int id) {
  kopt_model::sync(kopt_model::Wait, from, to, id);
}
inline void pipe_barrier(pipe_t pipe) { kopt_model::sync(kopt_model::Barrier, pipe); }
inline int64_t get_block_idx() { return kopt_pipe_core(kopt_model::BlockIndex, 1); }
inline int64_t get_block_num() { return kopt_pipe_core(kopt_model::BlockCount, 0); }
inline int64_t get_subblockdim() { return kopt_pipe_core(kopt_model::SubCount, 0); }
/// The vendor's compiler has these for scalars, with no namespace.
using AscendC::Std::max;
using AscendC::Std::min;
inline int64_t get_subblockid() { return kopt_pipe_core(kopt_model::SubIndex, 0); }
