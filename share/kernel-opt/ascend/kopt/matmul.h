// The Matmul library.
#pragma once

#include "../kernel_tiling/kernel_tiling.h"
#include "cube.h"

enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR };
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };

/// A configuration changes how the library tiles its work, and not what it touches.
struct MatmulConfig {};
constexpr MatmulConfig CFG_NORM, CFG_MDL, CFG_IBSHARE_NORM, MM_CFG_BB;
template <typename... Options>
constexpr MatmulConfig GetNormalConfig(Options...) {
  return {};
}
template <typename... Options>
constexpr MatmulConfig GetMDLConfig(Options...) {
  return {};
}
template <typename... Options>
constexpr MatmulConfig GetIBShareNormConfig(Options...) {
  return {};
}
template <typename... Options>
constexpr MatmulConfig GetBasicConfig(Options...) {
  return {};
}

namespace AscendC {

using ::CubeFormat;
using ::LayoutMode;
using ::TCubeTiling;

template <TPosition position, CubeFormat format, typename Type, bool isTransposable = false,
          LayoutMode layout = LayoutMode::NONE, bool isShared = false>
struct MatmulType {
  using T = Type;
  static constexpr bool isRowMajor = format == CubeFormat::ND;
};

/// Its work runs on a pipe of its own, which starts after what the scalar unit has waited for.
template <typename A, typename B, typename C, typename Bias = C,
          const auto &configuration = CFG_NORM>
class Matmul {
public:
  void Init(const TCubeTiling *tiling, TPipe * = nullptr) {
    SetOrgShape(tiling->M, tiling->N, tiling->Ka, tiling->Kb);
    SetSingleShape(tiling->singleCoreM, tiling->singleCoreN, tiling->singleCoreK);
    baseM = tiling->baseM, baseN = tiling->baseN;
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
  void ClearBias() { hasBias = false; }
  void SetQuantScalar(uint64_t) {}
  void SetHF32(bool = false, int32_t = 0) {}
  void SetSubBlockIdx(uint8_t) {}
  // What these add to the library's accesses is not modelled.
  template <typename Tensor>
  void SetQuantVector(const Tensor &);
  template <typename... Arguments>
  void SetWorkspace(const Arguments &...);
  template <bool isSynchronous = true, bool waits = false, typename... Arguments>
  void IterateBatch(const Arguments &...);
  void WaitIterateBatch();

  template <bool isSynchronous = true, typename Tensor>
  void IterateAll(const Tensor &c, uint8_t atomic = 0, bool = false, bool = false) {
    run(isSynchronous, c.address, matrix<C>(ownM, ownN, pitchC), atomic);
  }
  void WaitIterateAll() { kopt_model::sync(kopt_model::Finish, pipe); }
  /// Whether there is another tile. The work on it starts here, and ends in `GetTensorC`.
  template <bool isSynchronous = true>
  bool Iterate(bool = false) {
    if (tilesDone++ >= Ceil(ownM, baseM) * Ceil(ownN, baseN))
      return false;
    if (!isOnCube || kopt_model::runs(true))
      readInputs();
    return true;
  }
  template <bool isSynchronous = true, typename T>
  void GetTensorC(const LocalTensor<T> &c, uint8_t atomic = 0, bool = false) {
    run(isSynchronous, c.address, {baseM * baseN * int64_t(sizeof(T)), 1, 0, sizeof(T)}, atomic,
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

  void readInputs() {
    using namespace kopt_model;
    touch(Reads, pipe, a,
          isATransposed ? matrix<A>(ownK, ownM, wholeM) : matrix<A>(ownM, ownK, wholeKa));
    touch(Reads | SameInstruction, pipe, b,
          isBTransposed ? matrix<B>(ownN, ownK, wholeKb) : matrix<B>(ownK, ownN, wholeN));
    if (hasBias)
      touch(Reads | SameInstruction, pipe, bias, {ownN * int64_t(sizeof(typename Bias::T))});
  }

  /// A result that goes to a queue's buffer waits for that buffer, as its `producer` would.
  void run(bool isSynchronous, const void *c, const kopt_model::Span &result, uint8_t atomic,
           pipe_t producer = PIPE_ALL) {
    using namespace kopt_model;
    if (isOnCube && !runs(true))
      return;
    if (atomic != 0)
      atomicResult();
    readInputs();
    if (producer != PIPE_ALL)
      sync(Finish, producer);
    touch(Writes | SameInstruction, pipe, c, result);
    if (isSynchronous)
      WaitIterateAll();
  }

  const void *a = nullptr, *b = nullptr, *bias = nullptr;
  bool isATransposed = false, isBTransposed = false, hasBias = false;
  int64_t wholeM = 0, wholeN = 0, wholeKa = 0, wholeKb = 0, pitchC = 0, ownM = 0, ownN = 0,
          ownK = 0, baseM = 1, baseN = 1, tilesDone = 0;
};

/// The form that a cube core calls itself.
template <typename A, typename B, typename C, typename Bias = C,
          const auto &configuration = CFG_NORM>
struct MatmulImpl : Matmul<A, B, C, Bias, configuration> {
  MatmulImpl() { this->isOnCube = true; }
};

} // namespace AscendC

namespace matmul {
using AscendC::Matmul;
using AscendC::MatmulImpl;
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
