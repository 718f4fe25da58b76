// Facts about Ascend cores, from the vendor's public Ascend C documentation.
// None of them has been checked on hardware.
#pragma once

#include "kernel-opt/Support/Basics.h"

#include <array>

namespace kopt {

/// The units of a core that run concurrently: scalar, vector, cube (M), the
/// three memory transfer engines, and the fixpipe. `All` names them all in a
/// barrier. Each Matmul object counts as a further pipe, numbered from `Matmul`
/// up. The numbers appear in lowered IR, so they are fixed.
enum class Pipe : uint8_t { S, V, M, MTE1, MTE2, MTE3, All, FIX, Matmul };
inline constexpr unsigned matmulObjects = 4,
                          pipeCount = unsigned(Pipe::Matmul) + matmulObjects;

/// The on-chip memories: the vector unit's unified buffer, the cube unit's L1,
/// and its two operand buffers and accumulator.
enum class Store : uint8_t { UB, L1, L0A, L0B, L0C };
inline constexpr unsigned storeCount = 5;

/// Which cores make up a block.
enum class CoreMix : uint8_t { Vector, Cube, CubeAndVector, CubeAndTwoVectors };

struct AscendArch {
  StringRef name;
  /// By Store.
  std::array<int64_t, storeCount> capacityBytes;
  int64_t lastCrossCoreId;
  /// The value of `__CCE_AICORE__`, and that of `__NPU_ARCH__`.
  unsigned coreVersion, npuVersion;
  bool hasSuperKernels, hasMutexes;
  /// `CrossCoreWaitFlag` holds only the pipe that it names.
  bool waitsOnPipes;
  /// `CrossCoreSetFlag` has mode 4, and may be set on `PIPE_S`.
  bool signalsOneVectorCore = false;

  static constexpr int64_t eventIds = 8, mutexIds = 28, mostSignals = 15;
};

ArrayRef<AscendArch> allAscendArchs();

/// Null if `name` is not an Ascend target. Case and a model's last digit, as in
/// `Ascend910B3`, do not matter.
const AscendArch *findAscendArch(StringRef name);

StringRef spell(Pipe pipe);
StringRef spell(Store store);

} // namespace kopt
