// Vector operations. Each has a form with a count, and most have one with a mask and repeats.
#pragma once

#include "tensors.h"

namespace AscendC {

enum class RoundMode {
  CAST_NONE,
  CAST_RINT,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_ROUND,
  CAST_TRUNC,
  CAST_ODD
};
enum class CMPMODE { LT, GT, EQ, LE, GE, NE };
enum class SELMODE { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class ReduceOrder { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

enum class MaskMode { NORMAL, COUNTER };

// Strides are in blocks of 32 bytes.
struct UnaryRepeatParams {
  UnaryRepeatParams(uint16_t dstBlkStride = 1, uint16_t srcBlkStride = 1, uint8_t dstRepStride = 8,
                    uint8_t srcRepStride = 8)
      : dstBlkStride(dstBlkStride), srcBlkStride(srcBlkStride), dstRepStride(dstRepStride),
        srcRepStride(srcRepStride) {}
  uint16_t dstBlkStride, srcBlkStride;
  uint8_t dstRepStride, srcRepStride;
};
using CopyRepeatParams = UnaryRepeatParams;
struct BinaryRepeatParams {
  BinaryRepeatParams(uint8_t dstBlkStride = 1, uint8_t src0BlkStride = 1, uint8_t src1BlkStride = 1,
                     uint8_t dstRepStride = 8, uint8_t src0RepStride = 8, uint8_t src1RepStride = 8)
      : dstBlkStride(dstBlkStride), src0BlkStride(src0BlkStride), src1BlkStride(src1BlkStride),
        dstRepStride(dstRepStride), src0RepStride(src0RepStride), src1RepStride(src1RepStride) {}
  uint8_t dstBlkStride, src0BlkStride, src1BlkStride, dstRepStride, src0RepStride, src1RepStride;
};
struct BrcbRepeatParams {
  uint16_t dstBlkStride = 1, dstRepStride = 8;
};

// The counter mode changes what a mask means, and is not modelled.
void SetMaskCount();
inline void SetMaskNorm() {}
inline void ResetMask() {}
/// An operation that leaves its mask to this call may touch any element of a repeat.
template <typename T, MaskMode = MaskMode::NORMAL, typename... Masks>
inline void SetVectorMask(Masks...) {}
template <typename... Values>
inline void SetDeqScale(Values...) {}
constexpr uint64_t MASK_PLACEHOLDER = 0, MASK_PLACEHOLDER_LIST[2] = {0, 0};

} // namespace AscendC

namespace kopt_model {

/// The elements of a repeat that take part: the first few, or any by their bits. A mask of 0
/// leaves them to a register.
struct Mask {
  template <typename Count, typename = std::enable_if_t<std::is_integral_v<Count>>>
  Mask(Count count) : count(count) {}
  Mask(const uint64_t *) : count(0) {}
  Mask unless(bool isInRegister) const { return isInRegister ? 0 : count; }
  int64_t count;
};

struct Operand {
  View view;
  Span span;
};

template <typename T>
inline Operand first(const AscendC::LocalTensor<T> &tensor, int64_t count) {
  return {tensor.view(), {count * int64_t(sizeof(T))}};
}
template <typename T>
inline Operand anyOf(const AscendC::LocalTensor<T> &tensor) {
  return {tensor.view(), tensor.anyPart()};
}
template <typename T>
inline Operand scratchOf(const AscendC::LocalTensor<T> &tensor) {
  return {tensor.view(), {tensor.bytes, 1, 0, 0, IsScratch}};
}
template <typename T>
inline Operand repeated(const AscendC::LocalTensor<T> &tensor, const Mask &mask, int64_t repeats,
                        int64_t blockStride, int64_t repeatStride) {
  int64_t sure = mask.count * int64_t(sizeof(T)), bytes = sure == 0 ? 256 : sure;
  return {tensor.view(),
          {blockStride == 1 ? bytes : ((bytes - 1) >> 5) * 32 * blockStride + 32, repeats,
           32 * repeatStride, blockStride == 1 || sure < 32 ? sure : 32}};
}
/// `count` results of each repeat, which start `stride` elements apart.
template <typename T>
inline Operand results(const AscendC::LocalTensor<T> &tensor, int64_t count, int64_t repeats,
                       int64_t stride) {
  constexpr int64_t size = sizeof(T);
  return {tensor.view(), {count * size, repeats, stride * size, size}};
}

template <int rules = 0, typename... Sources>
inline void compute(const Operand &result, const Sources &...sources) {
  if (!runs(false))
    return;
  touch<rules>(Writes, PIPE_V, result.view, result.span);
  (touch(Reads | SameInstruction, PIPE_V, sources.view, sources.span), ...);
}

template <int rules = 0, typename... Sources>
inline void computeWith(const Operand &scratch, const Operand &result, const Sources &...sources) {
  compute<rules>(result, sources...);
  if (runs(false))
    touch(Writes | SameInstruction, PIPE_V, scratch.view, scratch.span);
}

} // namespace kopt_model

namespace AscendC {

#define KOPT_TEMPLATE template <typename T, bool isSetMask = true, typename U = T>
#define KOPT_REPEATED(tensor, name)                                                                \
  kopt_model::repeated(tensor, mask.unless(!isSetMask), repeats, p.name##BlkStride,                \
                       p.name##RepStride)

// `...` is what stands between the tensors and the count.
#define KOPT_ONE_SOURCE(head, name, ...)                                                           \
  head inline void name(const LocalTensor<T> &to, const LocalTensor<U> &from,                      \
                        __VA_ARGS__ int64_t n) {                                                   \
    kopt_model::compute(kopt_model::first(to, n), kopt_model::first(from, n));                     \
  }                                                                                                \
  head inline void name(const LocalTensor<T> &to, const LocalTensor<U> &from,                      \
                        __VA_ARGS__ const kopt_model::Mask &mask, uint8_t repeats,                 \
                        const UnaryRepeatParams &p) {                                              \
    kopt_model::compute(KOPT_REPEATED(to, dst), KOPT_REPEATED(from, src));                         \
  }
#define KOPT_ONE_TYPE                                                                              \
  template <typename T, bool isSetMask = true, typename U = T, typename Scalar = T>
#define KOPT_TWO_TYPES                                                                             \
  template <typename T, typename U = T, bool isSetMask = true, typename Scalar = T>
#define KOPT_UNARY(name) KOPT_ONE_SOURCE(KOPT_ONE_TYPE, name, )
#define KOPT_WITH_SCALAR(name) KOPT_ONE_SOURCE(KOPT_ONE_TYPE, name, Scalar, )
#define KOPT_BINARY(name)                                                                          \
  KOPT_TEMPLATE inline void name(const LocalTensor<T> &to, const LocalTensor<U> &a,                \
                                 const LocalTensor<U> &b, int64_t n) {                             \
    kopt_model::compute(kopt_model::first(to, n), kopt_model::first(a, n),                         \
                        kopt_model::first(b, n));                                                  \
  }                                                                                                \
  KOPT_TEMPLATE inline void name(const LocalTensor<T> &to, const LocalTensor<U> &a,                \
                                 const LocalTensor<U> &b, const kopt_model::Mask &mask,            \
                                 uint8_t repeats, const BinaryRepeatParams &p) {                   \
    kopt_model::compute(KOPT_REPEATED(to, dst), KOPT_REPEATED(a, src0), KOPT_REPEATED(b, src1));   \
  }

KOPT_UNARY(Abs)
KOPT_UNARY(Copy)
KOPT_UNARY(Exp)
KOPT_UNARY(Ln)
KOPT_UNARY(Not)
KOPT_UNARY(Reciprocal)
KOPT_UNARY(Relu)
KOPT_UNARY(Rsqrt)
KOPT_UNARY(Sqrt)
KOPT_WITH_SCALAR(Adds)
KOPT_ONE_SOURCE(KOPT_TWO_TYPES, Axpy, Scalar, )
KOPT_WITH_SCALAR(LeakyRelu)
KOPT_WITH_SCALAR(Maxs)
KOPT_WITH_SCALAR(Mins)
KOPT_WITH_SCALAR(Muls)
KOPT_WITH_SCALAR(ShiftLeft)
KOPT_WITH_SCALAR(ShiftRight)
KOPT_ONE_SOURCE(KOPT_TWO_TYPES, Cast, RoundMode, )
KOPT_BINARY(Add)
KOPT_BINARY(AddDeqRelu)
KOPT_BINARY(AddRelu)
KOPT_BINARY(AddReluCast)
KOPT_BINARY(And)
KOPT_BINARY(Div)
KOPT_BINARY(FusedMulAdd)
KOPT_BINARY(FusedMulAddRelu)
KOPT_BINARY(Max)
KOPT_BINARY(Min)
KOPT_BINARY(Mul)
KOPT_BINARY(MulAddDst)
KOPT_BINARY(MulCast)
KOPT_BINARY(Or)
KOPT_BINARY(Sub)
KOPT_BINARY(SubRelu)
KOPT_BINARY(SubReluCast)

KOPT_TEMPLATE inline void Duplicate(const LocalTensor<T> &to, U, int64_t n) {
  kopt_model::compute(kopt_model::first(to, n));
}
KOPT_TEMPLATE inline void Duplicate(const LocalTensor<T> &to, U, const kopt_model::Mask &mask,
                                    uint8_t repeats, uint16_t blockStride, uint8_t repeatStride) {
  kopt_model::compute(
      kopt_model::repeated(to, mask.unless(!isSetMask), repeats, blockStride, repeatStride));
}
KOPT_TEMPLATE inline void CreateVecIndex(const LocalTensor<T> &to, U, int64_t n) {
  kopt_model::compute(kopt_model::first(to, n));
}
KOPT_TEMPLATE inline void CreateVecIndex(const LocalTensor<T> &to, U value,
                                         const kopt_model::Mask &mask, uint8_t repeats,
                                         uint16_t blockStride, uint8_t repeatStride) {
  Duplicate<T, isSetMask>(to, value, mask, repeats, blockStride, repeatStride);
}
template <typename T>
inline void Brcb(const LocalTensor<T> &to, const LocalTensor<T> &from, uint8_t repeats,
                 const BrcbRepeatParams &p) {
  constexpr bool isSetMask = true;
  kopt_model::Mask mask(256 / sizeof(T));
  kopt_model::compute(KOPT_REPEATED(to, dst), kopt_model::first(from, 8 * repeats));
}
template <typename T>
inline void Gather(const LocalTensor<T> &to, const LocalTensor<T> &from,
                   const LocalTensor<uint32_t> &offsets, uint32_t, int64_t n) {
  kopt_model::compute(kopt_model::first(to, n), kopt_model::anyOf(from),
                      kopt_model::first(offsets, n));
}
template <typename T>
inline void Gather(const LocalTensor<T> &to, const LocalTensor<T> &from,
                   const LocalTensor<uint32_t> &offsets, uint32_t, const kopt_model::Mask &mask,
                   uint8_t repeats, uint16_t repeatStride) {
  kopt_model::compute(kopt_model::repeated(to, mask, repeats, 1, repeatStride),
                      kopt_model::anyOf(from), kopt_model::anyOf(offsets));
}
template <typename T>
inline void Transpose(const LocalTensor<T> &to, const LocalTensor<T> &from) {
  kopt_model::compute(kopt_model::first(to, 256), kopt_model::first(from, 256));
}

// A comparison gives one bit for each element.
template <typename T, typename U>
inline void Compare(const LocalTensor<U> &to, const LocalTensor<T> &a, const LocalTensor<T> &b,
                    CMPMODE, int64_t n) {
  kopt_model::compute({to.view(), {(n + 7) >> 3}}, kopt_model::first(a, n),
                      kopt_model::first(b, n));
}
template <typename T, typename U, typename Scalar>
inline void CompareScalar(const LocalTensor<U> &to, const LocalTensor<T> &a, Scalar, CMPMODE,
                          int64_t n) {
  kopt_model::compute({to.view(), {(n + 7) >> 3}}, kopt_model::first(a, n));
}
template <typename T, typename U, typename Scalar>
inline void Compares(const LocalTensor<U> &to, const LocalTensor<T> &a, Scalar b, CMPMODE mode,
                     int64_t n) {
  CompareScalar(to, a, b, mode, n);
}
template <typename T, typename U, bool isSetMask = true>
inline void Compare(const LocalTensor<U> &to, const LocalTensor<T> &a, const LocalTensor<T> &b,
                    CMPMODE, const kopt_model::Mask &mask, uint8_t repeats,
                    const BinaryRepeatParams &p) {
  kopt_model::compute({to.view(), {repeats * int64_t(32 / sizeof(T)), 1, 0, 0}},
                      KOPT_REPEATED(a, src0), KOPT_REPEATED(b, src1));
}
template <typename T, typename U, bool isSetMask = true, typename Scalar>
inline void CompareScalar(const LocalTensor<U> &to, const LocalTensor<T> &a, Scalar, CMPMODE,
                          const kopt_model::Mask &mask, uint8_t repeats,
                          const UnaryRepeatParams &p) {
  kopt_model::compute({to.view(), {repeats * int64_t(32 / sizeof(T)), 1, 0, 0}},
                      KOPT_REPEATED(a, src));
}
template <typename T, typename U, bool isSetMask = true, typename Other>
inline void Select(const LocalTensor<T> &to, const LocalTensor<U> &bits, const LocalTensor<T> &a,
                   const Other &b, SELMODE, const kopt_model::Mask &mask, uint8_t repeats,
                   const BinaryRepeatParams &p) {
  if constexpr (std::is_class_v<Other>)
    kopt_model::compute(KOPT_REPEATED(to, dst), kopt_model::anyOf(bits), KOPT_REPEATED(a, src0),
                        KOPT_REPEATED(b, src1));
  else
    kopt_model::compute(KOPT_REPEATED(to, dst), kopt_model::anyOf(bits), KOPT_REPEATED(a, src0));
}
template <typename T, typename U, typename Other>
inline void Select(const LocalTensor<T> &to, const LocalTensor<U> &bits, const LocalTensor<T> &a,
                   const Other &b, SELMODE, int64_t n) {
  kopt_model::Operand choice{bits.view(), {(n + 7) >> 3, 1, 0, 1}};
  if constexpr (std::is_class_v<Other>)
    kopt_model::compute(kopt_model::first(to, n), choice, kopt_model::first(a, n),
                        kopt_model::first(b, n));
  else
    kopt_model::compute(kopt_model::first(to, n), choice, kopt_model::first(a, n));
}

// `count` is the most results that one repeat gives.
#define KOPT_REDUCE_REPEATS(name, count, unit)                                                     \
  KOPT_TEMPLATE inline void name(const LocalTensor<T> &to, const LocalTensor<T> &from,             \
                                 int32_t repeats, const kopt_model::Mask &mask, int32_t toStride,  \
                                 int32_t blockStride, int32_t repeatStride) {                      \
    kopt_model::compute<kopt_model::MayBeUnaligned>(                                               \
        kopt_model::results(to, count, repeats, toStride * (unit)),                                \
        kopt_model::repeated(from, mask.unless(!isSetMask), repeats, blockStride, repeatStride));  \
  }
KOPT_REDUCE_REPEATS(BlockReduceSum, 8, 8)
KOPT_REDUCE_REPEATS(BlockReduceMax, 8, 8)
KOPT_REDUCE_REPEATS(BlockReduceMin, 8, 8)
KOPT_REDUCE_REPEATS(PairReduceSum, 128 / sizeof(T), 128 / sizeof(T))

#define KOPT_REDUCE_WHOLE(name, most)                                                              \
  KOPT_TEMPLATE inline void name(const LocalTensor<T> &to, const LocalTensor<T> &from,             \
                                 const kopt_model::Mask &mask, int32_t repeats, int32_t toStride,  \
                                 int32_t blockStride, int32_t repeatStride,                        \
                                 ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {             \
    int64_t count = order == ReduceOrder::ORDER_ONLY_INDEX   ? 4 / sizeof(T)                       \
                    : order == ReduceOrder::ORDER_ONLY_VALUE ? 1                                   \
                                                             : most;                               \
    kopt_model::compute<kopt_model::MayBeUnaligned>(                                               \
        kopt_model::results(to, count, repeats, toStride * count),                                 \
        kopt_model::repeated(from, mask.unless(!isSetMask), repeats, blockStride, repeatStride));  \
  }
KOPT_REDUCE_WHOLE(WholeReduceSum, 1)
KOPT_REDUCE_WHOLE(WholeReduceMax, 2)
KOPT_REDUCE_WHOLE(WholeReduceMin, 2)
KOPT_TEMPLATE inline void RepeatReduceSum(const LocalTensor<T> &to, const LocalTensor<T> &from,
                                          int32_t repeats, int32_t mask, int32_t,
                                          int32_t blockStride, int32_t toStride,
                                          int32_t repeatStride) {
  WholeReduceSum<T, isSetMask>(to, from, mask, repeats, toStride, blockStride, repeatStride);
}

#define KOPT_REDUCE(name)                                                                          \
  KOPT_TEMPLATE inline void name(const LocalTensor<T> &to, const LocalTensor<T> &from,             \
                                 const LocalTensor<T> &scratch, int64_t n,                         \
                                 bool withIndex = false) {                                         \
    kopt_model::computeWith<kopt_model::MayBeUnaligned>(kopt_model::scratchOf(scratch),            \
                                                        kopt_model::first(to, 1 + withIndex),      \
                                                        kopt_model::first(from, n));               \
  }                                                                                                \
  KOPT_TEMPLATE inline void name(const LocalTensor<T> &to, const LocalTensor<T> &from,             \
                                 const LocalTensor<T> &scratch, const kopt_model::Mask &mask,      \
                                 int32_t repeats, int32_t repeatStride, bool withIndex = false) {  \
    kopt_model::computeWith<kopt_model::MayBeUnaligned>(                                           \
        kopt_model::scratchOf(scratch), kopt_model::first(to, 1 + withIndex),                      \
        kopt_model::repeated(from, mask.unless(!isSetMask), repeats, 1, repeatStride));            \
  }
KOPT_REDUCE(ReduceSum)
KOPT_REDUCE(ReduceMax)
KOPT_REDUCE(ReduceMin)

inline float ToFloat(bfloat16_t value) { return value; }
inline bfloat16_t ToBfloat16(float value) { return value; }

#undef KOPT_TEMPLATE
#undef KOPT_REPEATED
#undef KOPT_ONE_SOURCE
#undef KOPT_ONE_TYPE
#undef KOPT_TWO_TYPES
#undef KOPT_UNARY
#undef KOPT_WITH_SCALAR
#undef KOPT_BINARY
#undef KOPT_REDUCE_REPEATS
#undef KOPT_REDUCE_WHOLE
#undef KOPT_REDUCE

} // namespace AscendC
