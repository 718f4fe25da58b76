// The cube's operations.
#pragma once

#include "copies.h"
#include "queues.h"

namespace AscendC {

// In fractals of 512 bytes.
struct LoadData2DParams {
  LoadData2DParams(uint16_t startIndex = 0, uint8_t repeatTimes = 0, uint16_t srcStride = 0,
                   uint8_t sid = 0, uint16_t dstGap = 0, bool ifTranspose = false,
                   uint8_t addrMode = 0)
      : startIndex(startIndex), srcStride(srcStride), dstGap(dstGap), repeatTimes(repeatTimes),
        sid(sid), addrMode(addrMode), ifTranspose(ifTranspose) {}
  uint16_t startIndex, srcStride, dstGap;
  uint8_t repeatTimes, sid, addrMode;
  bool ifTranspose;
};
using LoadData2dParams = LoadData2DParams;

struct MmadParams {
  MmadParams(uint16_t m = 0, uint16_t n = 0, uint16_t k = 0, uint8_t unitFlag = 0,
             bool cmatrixSource = false, bool cmatrixInitVal = true)
      : m(m), n(n), k(k), unitFlag(unitFlag), cmatrixSource(cmatrixSource),
        cmatrixInitVal(cmatrixInitVal) {}
  uint16_t m, n, k;
  uint8_t unitFlag;
  bool cmatrixSource, cmatrixInitVal;
};

enum QuantMode_t { NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, REQ8, VREQ8 };
struct FixpipeParamsV220 {
  FixpipeParamsV220(uint16_t nSize = 0, uint16_t mSize = 0, uint16_t srcStride = 0,
                    uint32_t dstStride = 0, bool reluEn = false)
      : nSize(nSize), mSize(mSize), srcStride(srcStride), dstStride(dstStride), reluEn(reluEn) {}
  uint16_t nSize, mSize, srcStride;
  uint32_t dstStride;
  bool reluEn;
  QuantMode_t quantPre = NoQuant;
  uint64_t deqScalar = 0;
  uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0;
  uint8_t unitFlag = 0;
};
enum FixpipeConfig { CFG_ROW_MAJOR };

void descendingLoad();

template <typename T, template <typename> class From>
inline void LoadData(const LocalTensor<T> &to, const From<T> &from, const LoadData2DParams &p) {
  if (p.addrMode != 0)
    descendingLoad();
  kopt_model::copy(to, {512, p.repeatTimes, 512 * (1 + p.dstGap)},
                   from[p.startIndex * (512 / sizeof(T))], {512, p.repeatTimes, 512 * p.srcStride});
}

// These gather fractals in ways that are not followed, so they may touch any part of a tensor.
struct LoadData2dTransposeParams {
  uint16_t startIndex = 0, repeatTimes = 0, srcStride = 0, dstGap = 0, dstFracGap = 0, addrMode = 0;
};
template <typename T>
inline void LoadDataWithTranspose(const LocalTensor<T> &to, const LocalTensor<T> &from,
                                  const LoadData2dTransposeParams &) {
  kopt_model::copy(to, to.anyPart(512), from, from.anyPart());
}
template <typename T>
struct LoadData3DParamsV2 {
  uint8_t padList[4] = {};
  uint16_t l1H = 0, l1W = 0, channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0,
           mStartPt = 0;
  uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1,
          dilationFilterH = 1;
  bool enTranspose = false, enSmallK = false;
  T padValue = 0;
  bool filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
};
template <typename T, typename U = T>
inline void LoadData(const LocalTensor<T> &to, const LocalTensor<T> &from,
                     const LoadData3DParamsV2<U> &) {
  kopt_model::copy(to, to.anyPart(512), from, from.anyPart());
}
inline void SetHF32Mode(bool) {}
inline void SetHF32TransMode(bool) {}
inline void SetMMLayoutTransform(bool) {}

/// With a unit flag, the hardware orders M and FIX by itself, which is not modelled.
void unitFlag();

template <typename C, typename A, typename B>
inline void Mmad(const LocalTensor<C> &c, const LocalTensor<A> &a, const LocalTensor<B> &b,
                 const MmadParams &p) {
  using namespace kopt_model;
  if (!runs(true))
    return;
  if (p.unitFlag != 0)
    unitFlag();
  int64_t m = AlignUp(int64_t(p.m), 16), n = AlignUp(int64_t(p.n), 16),
          depthBytes = AlignUp(p.k * int64_t(sizeof(A)), 32);
  // A single row is not padded to a fractal of 16.
  touch(Reads, PIPE_M, a.view(), {p.m == 1 ? AlignUp(depthBytes, 512) : m * depthBytes});
  touch(Reads | SameInstruction, PIPE_M, b.view(), {n * depthBytes});
  if (Span product{m * n * int64_t(sizeof(C)), 1, 0, (p.m == 1 ? 1 : m) * n * int64_t(sizeof(C))};
      p.cmatrixInitVal)
    touch(Writes | SameInstruction, PIPE_M, c.view(), product);
  else
    touch(Writes | Accumulates | SameInstruction, PIPE_M, c.view(), product);
}

/// With a bias, which the cube core reads as it starts the product.
template <typename C, typename A, typename B, typename Bias>
inline void Mmad(const LocalTensor<C> &c, const LocalTensor<A> &a, const LocalTensor<B> &b,
                 const LocalTensor<Bias> &bias, const MmadParams &p) {
  using namespace kopt_model;
  Mmad(c, a, b, p);
  if (runs(true))
    touch(Reads | SameInstruction, PIPE_M, bias.view(), {p.n * int64_t(sizeof(Bias))});
}

/// Row by row, as the default configuration stores a matrix.
template <typename T, typename U, FixpipeConfig = CFG_ROW_MAJOR, template <typename> class To>
inline void Fixpipe(const To<T> &to, const LocalTensor<U> &from, const FixpipeParamsV220 &p) {
  if (p.unitFlag != 0)
    unitFlag();
  constexpr int64_t size = sizeof(T), row = 16 * sizeof(U);
  int64_t more = p.ndNum - 1;
  kopt_model::move(
      true, PIPE_FIX, to.view(),
      {(more * p.dstNdStride + p.nSize) * size, p.mSize, p.dstStride * size, p.nSize * size},
      from.view(),
      {p.mSize * row + more * p.srcNdStride * 1024, Ceil(int64_t(p.nSize), 16), p.srcStride * row,
       p.mSize * row});
}

} // namespace AscendC
