#include "Input.h"

#include "Import/PTX/LaunchFile.h"
#include "kernel-opt/Import/LLVMInput.h"
#include "kernel-opt/Import/PTXInput.h"
#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Support/System.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Support/Process.h"

namespace kopt {

/// Refuses text that the parsers would misread, or overflow the stack on.
static Error checkText(const Input &input) {
  StringRef name = input.buffer->getBufferIdentifier(),
            text = input.buffer->getBuffer();
  if (mlir::isBytecode(*input.buffer) ||
      llvm::identify_magic(text) == llvm::file_magic::bitcode)
    return Error::success();
  if (Error error = checkNotUTF16(text))
    return makeError(name + ": " + toString(std::move(error)));
  if (input.isPTX())
    return Error::success();
  if (Error error =
          checkIRNesting(text, input.kind == Input::Kind::LLVM ? ";" : "//"))
    return makeError(name + ":" + toString(std::move(error)));
  return Error::success();
}

Expected<Input> Input::fromText(StringRef text, StringRef name) {
  Input input{Kind::MLIR, llvm::MemoryBuffer::getMemBufferCopy(
                              withoutByteOrderMark(text), name)};
  input.kind = isPTXText(*input.buffer)     ? Kind::PTX
               : isLLVMInput(*input.buffer) ? Kind::LLVM
                                            : Kind::MLIR;
  if (Error error = checkText(input))
    return error;
  return input;
}

Expected<Input> Input::open(StringRef path) {
  if (path == "-" && llvm::sys::Process::StandardInIsUserInput())
    llvm::errs()
        << "kernel-opt: reading standard input; --help lists the options\n";
  if (isPTXContainer(path))
    return Input{Kind::PTXContainer,
                 llvm::MemoryBuffer::getMemBufferCopy("", path)};
  Expected<std::string> text = readFileWithin(path, mostInputBytes);
  if (!text)
    return text.takeError();
  if (path.ends_with(".cu"))
    return makeError(
        "'" + path +
        "' is CUDA source; analyse it with 'kernel-cc --kopt-only'");
  return fromText(*text, path == "-" ? "<stdin>" : path);
}

Expected<std::vector<DeviceModule>> Input::load(const Options &options) const {
  if (kind == Kind::PTXContainer)
    return loadPTXContainer(buffer->getBufferIdentifier(), options);
  if (kind == Kind::PTX)
    return loadPTXText(*buffer, options);
  Expected<LaunchFile> launches = LaunchFile::read(options.launchFile);
  if (!launches)
    return launches.takeError();
  Expected<std::vector<DeviceModule>> devices = loadLLVMInput(*buffer, options);
  if (Error error = devices ? launches->applyTo(*devices) : Error::success())
    return error;
  return devices;
}

} // namespace kopt
