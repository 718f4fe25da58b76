// The cube's operations, and the Matmul library.
#pragma once

#include "copies.h"
#include "queues.h"

struct TCubeTiling {
  int32_t usedCoreNum, M, N, Ka, Kb, singleCoreM, singleCoreN, singleCoreK, baseM, baseN, baseK,
      depthA1, depthB1, stepM, stepN, isBias, transLength, iterateOrder;
};
enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR };

namespace AscendC {

using ::CubeFormat;
using ::TCubeTiling;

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

template <typename T, template <typename> class From>
inline void LoadData(const LocalTensor<T> &to, const From<T> &from, const LoadData2DParams &p) {
  kopt_model::copy(to, {512, p.repeatTimes, 512 * (1 + p.dstGap)},
                   from[p.startIndex * (512 / sizeof(T))], {512, p.repeatTimes, 512 * p.srcStride});
}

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
  touch(Reads, PIPE_M, a.address, {m * depthBytes});
  touch(Reads | SameInstruction, PIPE_M, b.address, {n * depthBytes});
  if (Span product{m * n * int64_t(sizeof(C))}; p.cmatrixInitVal)
    touch(Writes | SameInstruction, PIPE_M, c.address, product);
  else
    touch(Writes | Accumulates | SameInstruction, PIPE_M, c.address, product);
}

/// Row by row, as the default configuration stores a matrix.
template <typename T, typename U, FixpipeConfig = CFG_ROW_MAJOR, template <typename> class To>
inline void Fixpipe(const To<T> &to, const LocalTensor<U> &from, const FixpipeParamsV220 &p) {
  if (p.unitFlag != 0)
    unitFlag();
  constexpr int64_t size = sizeof(T), row = 16 * sizeof(U);
  int64_t more = p.ndNum - 1;
  kopt_model::move(
      true, PIPE_FIX, to.address,
      {(more * p.dstNdStride + p.nSize) * size, p.mSize, p.dstStride * size, p.nSize * size},
      from.address,
      {p.mSize * row + more * p.srcNdStride * 1024, Ceil(int64_t(p.nSize), 16), p.srcStride * row,
       p.mSize * row});
}

template <TPosition position, CubeFormat format, typename Type, bool isTransposable = false>
struct MatmulType {
  using T = Type;
  static constexpr bool isRowMajor = format == CubeFormat::ND;
};

/// Its work runs on a pipe of its own, which starts after what the scalar unit has waited for.
template <typename A, typename B, typename C, typename Bias = C>
class Matmul {
public:
  void Init(const TCubeTiling *tiling, TPipe * = nullptr) {
    SetOrgShape(tiling->M, tiling->N, tiling->Ka, tiling->Kb);
    SetSingleShape(tiling->singleCoreM, tiling->singleCoreN, tiling->singleCoreK);
    baseElements = int64_t(tiling->baseM) * tiling->baseN;
  }
  void SetOrgShape(int m, int n, int ka, int kb = 0, int kc = 0) {
    wholeM = m, wholeN = n, wholeKa = ka, wholeKb = kb ? kb : ka, pitchC = kc ? kc : n;
  }
  void SetSingleShape(int m, int n, int k) { ownM = m, ownN = n, ownK = k; }
  void SetTail(int m = -1, int n = -1, int k = -1) {
    SetSingleShape(m < 0 ? ownM : m, n < 0 ? ownN : n, k < 0 ? ownK : k);
  }
  template <typename Tensor>
  void SetTensorA(const Tensor &tensor, bool isTransposed = false) {
    a = tensor.address, isATransposed = isTransposed;
  }
  template <typename Tensor>
  void SetTensorB(const Tensor &tensor, bool isTransposed = false) {
    b = tensor.address, isBTransposed = isTransposed;
  }
  template <typename Tensor>
  void SetBias(const Tensor &tensor) {
    bias = tensor.address, hasBias = true;
  }
  void DisableBias() { hasBias = false; }

  template <bool isSynchronous = true, typename Tensor>
  void IterateAll(const Tensor &c, uint8_t atomic = 0, bool = false, bool = false) {
    run(isSynchronous, c.address, matrix<C>(ownM, ownN, pitchC), atomic);
  }
  void WaitIterateAll() { kopt_model::sync(kopt_model::Finish, pipe); }
  /// Whether there is another tile.
  template <bool isSynchronous = true>
  bool Iterate(bool = false) {
    return (tilesDone++) * baseElements < ownM * ownN;
  }
  template <bool isSynchronous = true, typename T>
  void GetTensorC(const LocalTensor<T> &c, uint8_t atomic = 0, bool = false) {
    run(isSynchronous, c.address, {baseElements * int64_t(sizeof(T)), 1, 0, sizeof(T)}, atomic,
        c.producer);
  }
  template <bool isSynchronous = true, typename T>
  void GetTensorC(const GlobalTensor<T> &c, uint8_t atomic = 0, bool = false) {
    kopt_model::Span some = matrix<C>(ownM, ownN, pitchC);
    run(isSynchronous, c.address, {some.bytes, some.rows, some.stride, 0}, atomic);
  }
  void End() { tilesDone = 0; }

  int pipe = kopt_model::firstMatmulPipe;
  /// The cube core makes the calls itself, and a vector core skips them.
  bool isOnCube = false;

private:
  template <typename Type>
  static kopt_model::Span matrix(int64_t rows, int64_t columns, int64_t pitch) {
    constexpr int64_t size = sizeof(typename Type::T);
    if (!Type::isRowMajor)
      layoutOtherThanND();
    return {columns * size, rows, pitch * size};
  }
  static void layoutOtherThanND();
  static void atomicResult();

  /// A result that goes to a queue's buffer waits for that buffer, as its `producer` would.
  void run(bool isSynchronous, const void *c, const kopt_model::Span &result, uint8_t atomic,
           pipe_t producer = PIPE_ALL) {
    using namespace kopt_model;
    if (isOnCube && !runs(true))
      return;
    if (atomic != 0)
      atomicResult();
    touch(Reads, pipe, a,
          isATransposed ? matrix<A>(ownK, ownM, wholeM) : matrix<A>(ownM, ownK, wholeKa));
    touch(Reads | SameInstruction, pipe, b,
          isBTransposed ? matrix<B>(ownN, ownK, wholeKb) : matrix<B>(ownK, ownN, wholeN));
    if (hasBias)
      touch(Reads | SameInstruction, pipe, bias, {ownN * int64_t(sizeof(typename Bias::T))});
    if (producer != PIPE_ALL)
      sync(Finish, producer);
    touch(Writes | SameInstruction, pipe, c, result);
    if (isSynchronous)
      WaitIterateAll();
  }

  const void *a = nullptr, *b = nullptr, *bias = nullptr;
  bool isATransposed = false, isBTransposed = false, hasBias = false;
  int64_t wholeM = 0, wholeN = 0, wholeKa = 0, wholeKb = 0, pitchC = 0, ownM = 0, ownN = 0,
          ownK = 0, baseElements = 0, tilesDone = 0;
};

} // namespace AscendC

namespace matmul {
using AscendC::Matmul;
using AscendC::MatmulType;
} // namespace matmul

namespace kopt_model {

inline void registerMatmuls(bool, int) {}
/// Each object may be followed by its tiling.
template <typename Next, typename... Rest>
inline void registerMatmuls(bool isOnCube, int pipe, Next &&next, Rest &&...rest) {
  next.isOnCube = isOnCube;
  next.pipe = pipe;
  if constexpr (sizeof...(Rest) > 0)
    [&](auto &&second, auto &&...others) {
      if constexpr (std::is_pointer_v<std::decay_t<decltype(second)>>) {
        next.Init(second);
        registerMatmuls(isOnCube, pipe + 1, others...);
      } else {
        registerMatmuls(isOnCube, pipe + 1, second, others...);
      }
    }(rest...);
}

} // namespace kopt_model

// In a mixed kernel, the cube core only serves the vector cores' calls, unless lib/matmul_intf.h
// finds ASCENDC_CUBE_ONLY.
#define KOPT_MATMUL_ON_CUBE false
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                                                    \
  if (!KOPT_MATMUL_ON_CUBE && !kopt_model::runs(false))                                            \
    return;                                                                                        \
  kopt_model::registerMatmuls(KOPT_MATMUL_ON_CUBE, kopt_model::firstMatmulPipe, __VA_ARGS__)
