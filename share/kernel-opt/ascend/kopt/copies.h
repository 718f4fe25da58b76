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

} // namespace AscendC

namespace kopt_model {

inline void move(bool isForCube, int pipe, const void *to, const Span &written, const void *from,
                 const Span &read) {
  if (!runs(isForCube))
    return;
  touch(Reads, pipe, from, read);
  touch(Writes | SameInstruction, pipe, to, written);
}

template <typename T, typename U>
inline void copy(const AscendC::LocalTensor<T> &to, const Span &written,
                 const AscendC::GlobalTensor<U> &from, const Span &read) {
  move(to.isOnCube(), PIPE_MTE2, to.address, written, from.address, read);
}
template <typename T, typename U>
inline void copy(const AscendC::GlobalTensor<T> &to, const Span &written,
                 const AscendC::LocalTensor<U> &from, const Span &read) {
  if (from.store == L0C)
    move(true, PIPE_FIX, to.address, written, from.address, read);
  else
    move(from.isOnCube(), PIPE_MTE3, to.address, written, from.address, read);
}
template <typename T, typename U>
inline void copy(const AscendC::LocalTensor<T> &to, const Span &written,
                 const AscendC::LocalTensor<U> &from, const Span &read) {
  if (from.store == L0C)
    move(true, PIPE_FIX, to.address, written, from.address, read);
  else if (from.store == L1)
    move(true, PIPE_MTE1, to.address, written, from.address, read);
  else if (to.store == L1)
    move(false, PIPE_MTE3, to.address, written, from.address, read);
  else
    move(false, PIPE_V, to.address, written, from.address, read);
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
  kopt_model::copy(to, span, from, span);
}
template <template <typename> class To, template <typename> class From, typename T>
inline void DataCopy(const To<T> &to, const From<T> &from, const DataCopyParams &p) {
  kopt_model::copy(to, kopt_model::bursts(p.blockCount, 32 * p.blockLen, 32 * p.dstStride), from,
                   kopt_model::bursts(p.blockCount, 32 * p.blockLen, 32 * p.srcStride));
}
// The forms with an explicit element type, as in `DataCopy<half>(...)`.
#define KOPT_TYPED_COPY(To, From)                                                                  \
  template <typename T, typename Size>                                                             \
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

template <typename T>
void InitOutput(GlobalTensor<T>, uint32_t, T = 0);
template <typename T>
void InitGlobalMemory(GlobalTensor<T> &, uint64_t, T);

} // namespace AscendC
