// The high-level vector functions, and the instructions whose footprint depends on their data.
// One that is given no scratch tensor takes its own from UB that no buffer has.
#pragma once

#include "vector.h"

namespace kopt_model {

template <typename Other>
inline void touchArgument(const Other &) {}
/// A library function may use a source as scratch space, so any tensor may be written.
template <typename T>
inline void touchArgument(const AscendC::LocalTensor<T> &tensor) {
  touch(Writes | SameInstruction, PIPE_V, tensor.view(), tensor.anyPart());
}

inline void touchScratch(const AscendC::LocalTensor<uint8_t> &tensor) {
  touch(Writes | SameInstruction, PIPE_V, tensor.view(), scratchOf(tensor).span);
}

/// For a function of which only this is known: it writes the start of its first tensor, and may
/// touch any part of each.
template <typename T, typename... Arguments>
inline void computeAnywhere(const AscendC::LocalTensor<T> &to, const Arguments &...arguments) {
  if (!runs(false))
    return;
  touch(Writes, PIPE_V, to.view(), to.anyPart(sizeof(T)));
  (touchArgument(arguments), ...);
}

template <int rank>
inline int64_t elementsOf(const uint32_t *shape) {
  if constexpr (rank == 1)
    return shape[0];
  else
    return shape[0] * elementsOf<rank - 1>(shape + 1);
}

} // namespace kopt_model

namespace AscendC {

// `isReuseSource` lets a function overwrite its source.
#define KOPT_TEMPLATE template <typename T, bool isReuseSource = false, auto... options>
#define KOPT_SOURCE(tensor, n)                                                                     \
  if (isReuseSource && kopt_model::runs(false))                                                    \
  kopt_model::touch(kopt_model::Writes | kopt_model::SameInstruction, PIPE_V, tensor.view(),       \
                    {(n) * int64_t(sizeof(T)), 1, 0, 0})

#define KOPT_ELEMENTWISE(name)                                                                     \
  KOPT_TEMPLATE inline void name(const LocalTensor<T> &to, const LocalTensor<T> &from,             \
                                 int64_t n) {                                                      \
    kopt_model::compute(kopt_model::first(to, n), kopt_model::first(from, n));                     \
    KOPT_SOURCE(from, n);                                                                          \
  }                                                                                                \
  KOPT_TEMPLATE inline void name(const LocalTensor<T> &to, const LocalTensor<T> &from,             \
                                 const LocalTensor<uint8_t> &scratch, int64_t n) {                 \
    kopt_model::computeWith(kopt_model::scratchOf(scratch), kopt_model::first(to, n),              \
                            kopt_model::first(from, n));                                           \
    KOPT_SOURCE(from, n);                                                                          \
  }                                                                                                \
  KOPT_TEMPLATE inline void name(const LocalTensor<T> &to, const LocalTensor<T> &from) {           \
    name<T, isReuseSource>(to, from, from.GetSize());                                              \
  }                                                                                                \
  KOPT_TEMPLATE inline void name(const LocalTensor<T> &to, const LocalTensor<T> &from,             \
                                 const LocalTensor<uint8_t> &scratch) {                            \
    name<T, isReuseSource>(to, from, scratch, from.GetSize());                                     \
  }
KOPT_ELEMENTWISE(Acos)
KOPT_ELEMENTWISE(Acosh)
KOPT_ELEMENTWISE(Asin)
KOPT_ELEMENTWISE(Asinh)
KOPT_ELEMENTWISE(Atan)
KOPT_ELEMENTWISE(Atanh)
KOPT_ELEMENTWISE(Ceil)
KOPT_ELEMENTWISE(Cos)
KOPT_ELEMENTWISE(Cosh)
KOPT_ELEMENTWISE(Digamma)
KOPT_ELEMENTWISE(Erf)
KOPT_ELEMENTWISE(Erfc)
KOPT_ELEMENTWISE(FasterGelu)
KOPT_ELEMENTWISE(FasterGeluV2)
KOPT_ELEMENTWISE(Floor)
KOPT_ELEMENTWISE(Frac)
KOPT_ELEMENTWISE(Gelu)
KOPT_ELEMENTWISE(Lgamma)
KOPT_ELEMENTWISE(Log)
KOPT_ELEMENTWISE(Log10)
KOPT_ELEMENTWISE(Log2)
KOPT_ELEMENTWISE(Round)
KOPT_ELEMENTWISE(Sigmoid)
KOPT_ELEMENTWISE(Sign)
KOPT_ELEMENTWISE(Silu)
KOPT_ELEMENTWISE(Sin)
KOPT_ELEMENTWISE(Sinh)
KOPT_ELEMENTWISE(Tan)
KOPT_ELEMENTWISE(Tanh)
KOPT_ELEMENTWISE(Trunc)

template <typename T, bool isReuseSource = false>
inline void Swish(const LocalTensor<T> &to, const LocalTensor<T> &from, int64_t n, T) {
  Silu<T, isReuseSource>(to, from, n);
}
template <typename T, typename U = T, typename V = T>
inline void ArithProgression(const LocalTensor<T> &to, U, V, int64_t n) {
  kopt_model::compute(kopt_model::first(to, n));
}

#define KOPT_BROADCAST(name)                                                                       \
  template <typename T, int32_t rank, int32_t axis, bool isReuseSource = false,                    \
            typename... Scratch>                                                                   \
  inline void name(const LocalTensor<T> &to, const LocalTensor<T> &from, const uint32_t *toShape,  \
                   const uint32_t *fromShape, const Scratch &...scratch) {                         \
    kopt_model::compute(kopt_model::first(to, kopt_model::elementsOf<rank>(toShape)),              \
                        kopt_model::first(from, kopt_model::elementsOf<rank>(fromShape)));         \
    if (kopt_model::runs(false))                                                                   \
      (kopt_model::touchScratch(scratch), ...);                                                    \
    KOPT_SOURCE(from, kopt_model::elementsOf<rank>(fromShape));                                    \
  }
KOPT_BROADCAST(Broadcast)
KOPT_BROADCAST(BroadCast)

/// `R` is the axis that is reduced, and `A` the one that stays.
namespace Pattern::Reduce {
struct AR {
  static constexpr int keptAxis = 0;
};
struct RA {
  static constexpr int keptAxis = 1;
};
} // namespace Pattern::Reduce

// A row that is not padded to 32 bytes by the caller is still read as if it were.
#define KOPT_REDUCE_AXIS(name)                                                                     \
  template <typename T, typename Axes, bool isReuseSource = false, int kept = Axes::keptAxis>      \
  inline void name(const LocalTensor<T> &to, const LocalTensor<T> &from, const uint32_t *shape,    \
                   bool) {                                                                         \
    int64_t row = shape[1] * int64_t(sizeof(T)), padded = (row + 31) >> 5 << 5;                    \
    kopt_model::compute(kopt_model::first(to, shape[kept]),                                        \
                        kopt_model::Operand{from.view(), {shape[0] * padded, 1, 0, row}});         \
    KOPT_SOURCE(from, shape[0] * padded / int64_t(sizeof(T)));                                     \
  }                                                                                                \
  template <typename T, typename Axes, bool isReuseSource = false, int kept = Axes::keptAxis>      \
  inline void name(const LocalTensor<T> &to, const LocalTensor<T> &from,                           \
                   const LocalTensor<uint8_t> &scratch, const uint32_t *shape, bool isPadded) {    \
    name<T, Axes, isReuseSource>(to, from, shape, isPadded);                                       \
    if (kopt_model::runs(false))                                                                   \
      kopt_model::touchScratch(scratch);                                                           \
  }
KOPT_REDUCE_AXIS(ReduceAll)
KOPT_REDUCE_AXIS(ReduceAny)
KOPT_REDUCE_AXIS(ReduceMax)
KOPT_REDUCE_AXIS(ReduceMean)
KOPT_REDUCE_AXIS(ReduceMin)
KOPT_REDUCE_AXIS(ReduceProd)
KOPT_REDUCE_AXIS(ReduceSum)

struct SumParams {
  uint32_t outter = 1, inner = 0, n = 0;
};
using MeanParams = SumParams;
struct PadParams {
  uint16_t leftPad = 0, rightPad = 0;
  int32_t padValue = 0;
};
struct UnPadParams {
  uint16_t leftPad = 0, rightPad = 0;
};
struct CumSumInfo {
  uint32_t outter = 0, inner = 0;
};
struct SoftMaxShapeInfo {
  uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
};
struct TopKInfo {
  int32_t outter = 1, inner = 0, n = 0;
};
enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
struct GatherRepeatParams {
  uint16_t dstBlkStride = 1;
  uint8_t dstRepStride = 8;
};
struct MrgSort4Info {
  MrgSort4Info() {}
  MrgSort4Info(const uint16_t *, bool, uint16_t, uint16_t) {}
  uint16_t elementLengths[4] = {}, validBit = 0, repeatTimes = 1;
  bool ifExhaustedSuspension = false;
};
template <typename T>
struct MrgSortSrcList {
  MrgSortSrcList() {}
  MrgSortSrcList(const LocalTensor<T> &a, const LocalTensor<T> &b, const LocalTensor<T> &c = {},
                 const LocalTensor<T> &d = {})
      : src1(a), src2(b), src3(c), src4(d) {}
  LocalTensor<T> src1, src2, src3, src4;
};
/// Sorting keeps a score and an index in 8 bytes.
template <typename T>
constexpr uint32_t GetSortLen(uint32_t count) {
  return count * 8 / sizeof(T);
}
template <typename T>
constexpr uint32_t GetSortOffset(uint32_t offset) {
  return GetSortLen<T>(offset);
}

#define KOPT_ANYWHERE(name)                                                                        \
  template <typename = void, auto... options, typename T, typename... Arguments>                   \
  inline void name(const LocalTensor<T> &to, const Arguments &...arguments) {                      \
    kopt_model::computeAnywhere(to, arguments...);                                                 \
  }
KOPT_ANYWHERE(AscendAntiQuant)
KOPT_ANYWHERE(AscendDequant)
KOPT_ANYWHERE(AscendQuant)
KOPT_ANYWHERE(CastDeq)
KOPT_ANYWHERE(ClampMax)
KOPT_ANYWHERE(ClampMin)
KOPT_ANYWHERE(Concat)
KOPT_ANYWHERE(CumSum)
KOPT_ANYWHERE(DeepNorm)
KOPT_ANYWHERE(Extract)
KOPT_ANYWHERE(Fmod)
KOPT_ANYWHERE(Gatherb)
KOPT_ANYWHERE(GeGLU)
KOPT_ANYWHERE(GroupNorm)
KOPT_ANYWHERE(LayerNorm)
KOPT_ANYWHERE(LogSoftMax)
KOPT_ANYWHERE(Pad)
KOPT_ANYWHERE(Power)
KOPT_ANYWHERE(ProposalConcat)
KOPT_ANYWHERE(ProposalExtract)
KOPT_ANYWHERE(ReGlu)
KOPT_ANYWHERE(RmsNorm)
KOPT_ANYWHERE(Scatter)
KOPT_ANYWHERE(SimpleSoftMax)
KOPT_ANYWHERE(SoftMax)
KOPT_ANYWHERE(SoftmaxFlash)
KOPT_ANYWHERE(SoftmaxFlashV2)
KOPT_ANYWHERE(SoftmaxGrad)
KOPT_ANYWHERE(Sort)
KOPT_ANYWHERE(Sort32)
KOPT_ANYWHERE(SwiGLU)
KOPT_ANYWHERE(TopK)
KOPT_ANYWHERE(UnPad)
KOPT_ANYWHERE(Xor)

// These also take their parameters in braces.
#define KOPT_REDUCE_ROWS(name)                                                                     \
  template <typename = void, typename = void, auto... options, typename T>                         \
  inline void name(const LocalTensor<T> &to, const LocalTensor<T> &from, const SumParams &) {      \
    kopt_model::computeAnywhere(to, from);                                                         \
  }                                                                                                \
  template <typename = void, typename = void, auto... options, typename T>                         \
  inline void name(const LocalTensor<T> &to, const LocalTensor<T> &from,                           \
                   const LocalTensor<uint8_t> &scratch, const SumParams &) {                       \
    kopt_model::computeAnywhere(to, from, scratch);                                                \
  }
KOPT_REDUCE_ROWS(Mean)
KOPT_REDUCE_ROWS(Sum)

template <typename T, bool isExhaustedSuspension = false, typename... Rest>
inline void MrgSort(const LocalTensor<T> &to, const MrgSortSrcList<T> &from, const Rest &...) {
  kopt_model::computeAnywhere(to, from.src1, from.src2, from.src3, from.src4);
}

template <typename T>
inline void MrgSort(const LocalTensor<T> &to, const MrgSortSrcList<T> &from, const MrgSort4Info &) {
  MrgSort(to, from);
}

struct GatherMaskParams {
  uint16_t src0BlockStride = 1, repeatTimes = 0, src0RepeatStride = 8, src1RepeatStride = 8;
};
/// How many elements it keeps depends on the data, so the count is read back from its result.
template <typename T, typename Pattern>
inline void GatherMask(const LocalTensor<T> &to, const LocalTensor<T> &from, const Pattern &pattern,
                       bool, uint32_t, const GatherMaskParams &, uint64_t &kept) {
  if constexpr (std::is_class_v<Pattern>)
    kopt_model::compute(kopt_model::anyOf(to), kopt_model::anyOf(from), kopt_model::anyOf(pattern));
  else
    kopt_model::compute(kopt_model::anyOf(to), kopt_model::anyOf(from));
  kept = kopt_model::touch(kopt_model::Reads, PIPE_S, to.address, {8, 0, 0, 0});
}

/// `U` is only there for a caller that names the type of the pattern's elements.
template <typename T, typename U, typename = std::enable_if_t<std::is_integral_v<U>>>
inline void GatherMask(const LocalTensor<T> &to, const LocalTensor<T> &from,
                       const LocalTensor<U> &pattern, bool isCounted, uint32_t mask,
                       const GatherMaskParams &p, uint64_t &kept) {
  GatherMask<T, LocalTensor<U>>(to, from, pattern, isCounted, mask, p, kept);
}
/// What the last `MrgSort` took from each list is not modelled.
void GetMrgSortResult(uint16_t &, uint16_t &, uint16_t &, uint16_t &);

// These take lists of addresses, which are not followed.
struct TransDataTo5HDParams {
  bool dstHighHalf = false, srcHighHalf = false;
  uint8_t repeatTimes = 1;
  uint16_t dstRepStride = 0, srcRepStride = 0;
};
template <typename T = void, typename To, typename From>
void TransDataTo5HD(const To &, const From &, const TransDataTo5HDParams &);
template <typename T, TPosition>
bool PopStackBuffer(LocalTensor<T> &);

template <int value>
inline int64_t ScalarGetCountOfValue(uint64_t bits) {
  return __builtin_popcountll(value ? bits : ~bits);
}
inline int64_t ScalarCountLeadingZero(uint64_t bits) { return __builtin_clzg(bits, 64); }
template <int value>
inline int64_t ScalarGetSFFValue(uint64_t bits) {
  return __builtin_ctzg(value ? bits : ~bits, -1);
}
template <typename From, typename To, RoundMode>
inline To ScalarCast(From value) {
  return To(__builtin_nearbyintf(value));
}

#undef KOPT_TEMPLATE
#undef KOPT_SOURCE
#undef KOPT_ELEMENTWISE
#undef KOPT_BROADCAST
#undef KOPT_REDUCE_AXIS
#undef KOPT_ANYWHERE
#undef KOPT_REDUCE_ROWS

} // namespace AscendC
