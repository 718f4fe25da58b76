// Opens what kernel-opt is given, and tells which kind of input it is.
#pragma once

#include "kernel-opt/Model/DeviceModule.h"
#include "kernel-opt/Pipeline/Options.h"
#include "llvm/Support/MemoryBuffer.h"

namespace kopt {

struct Input {
  enum class Kind : uint8_t { MLIR, LLVM, PTX, PTXContainer };
  Kind kind = Kind::MLIR;
  /// For a folder or a binary file, it has only the name.
  std::unique_ptr<llvm::MemoryBuffer> buffer =
      llvm::MemoryBuffer::getMemBuffer("");

  /// "-" is standard input.
  static Expected<Input> open(StringRef path);
  static Expected<Input> fromText(StringRef text, StringRef name);

  bool isPTX() const { return kind >= Kind::PTX; }
  /// For any kind but MLIR.
  Expected<std::vector<DeviceModule>> load(const Options &options) const;
};

} // namespace kopt
