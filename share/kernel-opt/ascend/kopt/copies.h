// Copies between global and on-chip memory.
#pragma once

#include "tensors.h"

namespace AscendC {

template <typename Field>
struct BurstParams {
  BurstParams() {}
  BurstParams(uint16_t blockCount, Field blockLen, Field srcStride, Field dstStride,
              uint32_t rsv = 0)
      : blockCount(blockCount), blockLen(blockLen), srcStride(srcStride), dstStride(dstStride),
        rsv(rsv) {}
  uint16_t blockCount = 1;
  /// The strides are the gaps between bursts.
  Field blockLen = 0, srcStride = 0, dstStride = 0;
  uint32_t rsv = 0;
};
using DataCopyParams = BurstParams<uint16_t>;
using DataCopyExtParams = BurstParams<uint32_t>;

template <typename T>
struct DataCopyPadExtParams {
  DataCopyPadExtParams() {}
  DataCopyPadExtParams(bool isPad, uint8_t leftPadding, uint8_t rightPadding, T paddingValue)
      : isPad(isPad), leftPadding(leftPadding), rightPadding(rightPadding),
        paddingValue(paddingValue) {}
  bool isPad = false;
  uint8_t leftPadding = 0, rightPadding = 0;
  T paddingValue = 0;
};
using DataCopyPadParams = DataCopyPadExtParams<uint64_t>;

struct Nd2NzParams {
  int64_t ndNum = 0, nValue = 0, dValue = 0, srcNdMatrixStride = 0, srcDValue = 0,
          dstNzC0Stride = 0, dstNzNStride = 0, dstNzMatrixStride = 0;
};
struct Nz2NdParamsFull {
  int64_t ndNum = 1, nValue = 0, dValue = 0, srcNdMatrixStride = 1, srcNStride = 0, dstDStride = 0,
          dstNdMatrixStride = 1;
};
enum class BlockMode {
  BLOCK_MODE_NORMAL,
  BLOCK_MODE_MATRIX,
  BLOCK_MODE_VECTOR,
  BLOCK_MODE_SMALL_CHANNEL,
  BLOCK_MODE_DEPTHWISE
};
struct DataCopyEnhancedParams {
  BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
};

} // namespace AscendC

namespace kopt_model {

template <int rules = 0>
inline void move(bool isForCube, int pipe, const View &to, const Span &written, const View &from,
                 const Span &read) {
  if (!runs(isForCube))
    return;
  touch<rules>(Reads, pipe, from, read);
  touch(Writes | SameInstruction, pipe, to, written);
}

template <int rules = 0, typename T, typename U>
inline void copy(const AscendC::LocalTensor<T> &to, const Span &written,
                 const AscendC::GlobalTensor<U> &from, const Span &read) {
  move<rules>(to.isOnCube(), PIPE_MTE2, to.view(), written, from.view(), read);
}
template <int rules = 0, typename T, typename U>
inline void copy(const AscendC::GlobalTensor<T> &to, const Span &written,
                 const AscendC::LocalTensor<U> &from, const Span &read) {
  if (from.store == L0C)
    move<rules>(true, PIPE_FIX, to.view(), written, from.view(), read);
  else
    move<rules>(from.isOnCube(), PIPE_MTE3, to.view(), written, from.view(), read);
}
template <int rules = 0, typename T, typename U>
inline void copy(const AscendC::LocalTensor<T> &to, const Span &written,
                 const AscendC::LocalTensor<U> &from, const Span &read) {
  if (from.store == L0C)
    move<rules>(true, PIPE_FIX, to.view(), written, from.view(), read);
  else if (from.store == L1)
    move<rules>(true, PIPE_MTE1, to.view(), written, from.view(), read);
  else if (to.store == L1)
    move<rules>(false, PIPE_MTE3, to.view(), written, from.view(), read);
  else
    move<rules>(false, PIPE_V, to.view(), written, from.view(), read);
}

inline Span bursts(int64_t count, int64_t bytes, int64_t gap) {
  return {bytes, count, bytes + gap};
}

/// On chip, each burst takes whole blocks of 32 bytes.
inline Span paddedBursts(int64_t count, int64_t bytes, int64_t gapBlocks) {
  int64_t whole = (bytes + 31) >> 5 << 5;
  return {whole, count, whole + 32 * gapBlocks, bytes};
}

template <typename T>
struct Given {
  using Type = T;
};

} // namespace kopt_model

namespace AscendC {

template <template <typename> class To, template <typename> class From, typename T>
inline void DataCopy(const To<T> &to, const From<T> &from, int64_t count) {
  kopt_model::Span span{count * int64_t(sizeof(T))};
  kopt_model::copy<kopt_model::NeedsWholeBlocks>(to, span, from, span);
}
template <template <typename> class To, template <typename> class From, typename T>
inline void DataCopy(const To<T> &to, const From<T> &from, const DataCopyParams &p) {
  kopt_model::copy(to, kopt_model::bursts(p.blockCount, 32 * p.blockLen, 32 * p.dstStride), from,
                   kopt_model::bursts(p.blockCount, 32 * p.blockLen, 32 * p.srcStride));
}
// The forms with an explicit element type, as in `DataCopy<half>(...)`.
#define KOPT_TYPED_COPY(To, From)                                                                  \
  template <typename T, typename Size = DataCopyParams>                                            \
  inline void DataCopy(const typename kopt_model::Given<To<T>>::Type &to,                          \
                       const typename kopt_model::Given<From<T>>::Type &from, const Size &size) {  \
    DataCopy(to, from, size);                                                                      \
  }
KOPT_TYPED_COPY(LocalTensor, GlobalTensor)
KOPT_TYPED_COPY(GlobalTensor, LocalTensor)
KOPT_TYPED_COPY(LocalTensor, LocalTensor)
#undef KOPT_TYPED_COPY

template <typename T, typename Layout, typename = decltype(Layout::dstNzC0Stride)>
inline void DataCopy(const LocalTensor<T> &to, const GlobalTensor<T> &from, const Layout &p) {
  constexpr int64_t size = sizeof(T);
  int64_t matrices = p.ndNum - 1, columns = (p.dValue * size + 31) >> 5;
  int64_t written = matrices * p.dstNzMatrixStride * size +
                    32 * ((columns - 1) * p.dstNzC0Stride + (p.nValue - 1) * p.dstNzNStride + 1);
  kopt_model::copy(to, {written, 1, 0, 32}, from,
                   {(matrices * p.srcNdMatrixStride + p.dValue) * size, p.nValue,
                    p.srcDValue * size, p.dValue * size});
}

template <typename T, typename Layout, typename = decltype(Layout::dstDStride), typename = void>
inline void DataCopy(const GlobalTensor<T> &to, const LocalTensor<T> &from, const Layout &p) {
  constexpr int64_t size = sizeof(T);
  kopt_model::copy(to,
                   {((p.ndNum - 1) * p.dstNdMatrixStride + p.dValue) * size, p.nValue,
                    p.dstDStride * size, p.dValue * size},
                   from, from.anyPart());
}
/// Its units depend on the mode and the types, which is not modelled.
template <typename To, typename From>
void DataCopy(const To &, const From &, const DataCopyParams &, const DataCopyEnhancedParams &);

template <typename T, typename Field = uint32_t, typename Pad = T>
inline void DataCopyPad(const LocalTensor<T> &to, const GlobalTensor<T> &from,
                        const BurstParams<Field> &p, const DataCopyPadExtParams<Pad> &pad) {
  int64_t padded = p.blockLen + (pad.leftPadding + pad.rightPadding) * int64_t(sizeof(T));
  kopt_model::copy(to, kopt_model::paddedBursts(p.blockCount, padded, p.dstStride), from,
                   kopt_model::bursts(p.blockCount, p.blockLen, p.srcStride));
}
template <typename T, typename Field = uint32_t>
inline void DataCopyPad(const GlobalTensor<T> &to, const LocalTensor<T> &from,
                        const BurstParams<Field> &p) {
  kopt_model::copy(to, kopt_model::bursts(p.blockCount, p.blockLen, p.dstStride), from,
                   kopt_model::paddedBursts(p.blockCount, p.blockLen, p.srcStride));
}

/// These fill a scratch buffer of their own, and copy it out.
template <typename T>
inline void InitOutput(const GlobalTensor<T> &to, int64_t count,
                       typename kopt_model::Given<T>::Type = 0) {
  if (kopt_model::runs(false))
    kopt_model::touch(kopt_model::Writes, PIPE_MTE3, to.view(), {count * int64_t(sizeof(T))});
}
template <typename T>
inline void InitGlobalMemory(const GlobalTensor<T> &to, int64_t count,
                             typename kopt_model::Given<T>::Type value) {
  InitOutput(to, count, value);
}

} // namespace AscendC
