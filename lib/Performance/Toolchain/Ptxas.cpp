// Gets exact counts by compiling a module: `llc` makes PTX, and `ptxas -v`
// prints each kernel's registers, shared memory and spills. Both run as child
// processes.
#include "kernel-opt/Performance/Compiled.h"

#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace kopt {

static constexpr unsigned toolTimeoutSeconds = 100;

/// The signature, without the namespace that nvcc puts a static function in
/// where that is a template's argument.
static std::string signatureOf(StringRef symbol) {
  std::string whole = llvm::demangle(plainSymbol(symbol)), text;
  for (StringRef rest = whole; !rest.empty();) {
    auto [before, after] = rest.split("_INTERNAL_");
    text += before;
    rest = after.split("::").second;
  }
  return text;
}

const CompiledKernel *findCompiled(const CompiledKernels &kernels,
                                   StringRef symbol) {
  if (auto exact = kernels.find(symbol.str()); exact != kernels.end())
    return &exact->second;
  std::string wanted = signatureOf(symbol);
  for (const auto &[name, kernel] : kernels)
    if (signatureOf(name) == wanted)
      return &kernel;
  return nullptr;
}

/// The newest PTX version that both the toolkit and LLVM know, as a feature.
static std::string ptxFeature(const Toolkit &toolkit) {
  // CUDA_VERSION, and the PTX version that came with that release.
  constexpr std::pair<int, int> releases[] = {
      {13000, 90}, {12090, 88}, {12080, 87}, {12050, 85},
      {12040, 84}, {12030, 83}, {12020, 82}, {12010, 81},
      {12000, 80}, {11080, 78}, {0, 70}};
  int cudaVersion = 13000;
  if (std::optional<std::string> header = llvm::expectedToOptional(
          readFile(joinPath(toolkit.includeFolder(), "cuda.h")))) {
    StringRef number = StringRef(*header).split("#define CUDA_VERSION ").second;
    number.consumeInteger(10, cudaVersion);
  }
  return "+ptx" + std::to_string(llvm::find_if(releases, [&](auto release) {
                                   return release.first <=
                                          std::max(cudaVersion, 0);
                                 })->second);
}

Expected<std::string> emitPtx(const llvm::Module &module, StringRef archName,
                              const Toolkit &toolkit) {
  Expected<std::string> llc = findLLVMProgram("llc");
  if (!llc)
    return llc.takeError();
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();

  // Debug information would make ptxas assemble a debug build.
  std::unique_ptr<llvm::Module> stripped = llvm::CloneModule(module);
  llvm::StripDebugInfo(*stripped);
  for (llvm::Function &function : *stripped) {
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
  }
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(*stripped, stream);
  std::string input = scratch->path("kernels.bc"),
              output = scratch->path("kernels.ptx");
  if (Error error = writeFile(input, bitcode))
    return error;

  Expected<ProcessResult> result =
      runCaptured({*llc, "-O3", "-mcpu=" + archName.str(),
                   "-mattr=" + ptxFeature(toolkit), input, "-o", output},
                  toolTimeoutSeconds);
  if (!result)
    return result.takeError();
  if (result->status != 0)
    return makeError("LLVM cannot compile it for " + archName + ": " +
                     StringRef(result->cause()).take_front(160));
  return readFile(output);
}

/// The number that stands just before `label`, or 0.
static int64_t numberBefore(StringRef line, StringRef label) {
  size_t end = line.find(label);
  int64_t number = 0;
  if (end != StringRef::npos)
    line.take_front(end).rsplit(' ').second.getAsInteger(10, number);
  return number;
}

CompiledKernels parsePtxasLog(StringRef log) {
  CompiledKernels kernels;
  StringRef entry, described;
  CompiledKernel kernel;
  for (StringRef line : llvm::split(log, '\n')) {
    if (line.contains("Compiling entry function '")) {
      entry = line.split('\'').second.split('\'').first;
      kernel = {};
    } else if (line.contains("Function properties for ")) {
      described = line.split("Function properties for ").second.trim();
    } else if (line.contains(" bytes stack frame") && described == entry) {
      kernel.localBytes = numberBefore(line, " bytes stack frame");
      kernel.spillBytes = numberBefore(line, " bytes spill stores");
    } else if (line.contains("Used ") && !entry.empty()) {
      kernel.registers = numberBefore(line, " registers");
      kernel.barriers = numberBefore(line, " barriers");
      kernel.sharedBytes = numberBefore(line, " bytes smem");
      kernel.localBytes =
          std::max(kernel.localBytes,
                   numberBefore(line, " bytes cumulative stack size"));
      kernels[std::exchange(entry, {}).str()] = kernel;
    }
  }
  return kernels;
}

Expected<CompiledKernels> runPtxas(StringRef ptx, StringRef archName,
                                   ArrayRef<std::string> flags,
                                   const Toolkit &toolkit) {
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  std::string input = scratch->path("kernels.ptx");
  if (Error error = writeFile(input, ptx))
    return error;
  Strings command{toolkit.ptxas(), "-v", "-arch=" + archName.str(),
                  input,           "-o", scratch->path("kernels.cubin")};
  llvm::append_range(command, flags);
  Expected<ProcessResult> result = runCaptured(command, toolTimeoutSeconds);
  if (!result)
    return result.takeError();
  if (result->status == 0)
    return parsePtxasLog(result->output);
  if (StringRef(result->output)
          .contains("is not defined for option 'gpu-name'"))
    return makeError("this toolkit's ptxas has no " + archName);
  // The text before the colon names a temporary file.
  std::string cause = result->cause();
  StringRef message = StringRef(cause).split(" : ").second.trim();
  return makeError("ptxas failed: " +
                   (message.empty() ? StringRef(cause) : message));
}

} // namespace kopt
