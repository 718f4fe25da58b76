// Finds a benchmark's inputs and compiles the CUDA ones to bitcode.
#include "Corpus.h"

#include "kernel-opt/Driver/Command.h"
#include "kernel-opt/Support/System.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

namespace kopt::bench {

namespace fs = llvm::sys::fs;

Error findInputs(StringRef path, const CorpusOptions &options,
                 ArrayRef<StringRef> extensions, std::vector<Input> &inputs) {
  if (!fs::exists(path))
    return makeError("'" + path + "' does not exist");
  if (path.ends_with(".json")) {
    Strings problems;
    Expected<std::vector<Command>> commands = readDatabase(path, problems);
    if (!commands)
      return commands.takeError();
    for (Command &command : *commands) {
      command.flags.push_back("-working-directory=" + command.directory);
      for (const std::string &source : command.cudaSources)
        inputs.push_back({llvm::sys::path::is_absolute(source)
                              ? source
                              : joinPath(command.directory, source),
                          command.flags});
    }
    return Error::success();
  }
  Strings files{path.str()};
  std::error_code error;
  if (fs::is_directory(path))
    for (fs::recursive_directory_iterator entry(path, error), end;
         entry != end && !error; entry.increment(error))
      files.push_back(entry->path());
  llvm::sort(files);
  for (const std::string &file : files)
    if (llvm::is_contained(extensions, llvm::sys::path::extension(file)))
      inputs.push_back({file, options.clangFlags});
  return Error::success();
}

/// The input's bitcode, or "" if it has no kernel or does not compile.
static std::string compile(const Input &input, const CorpusOptions &options) {
  if (llvm::is_contained({".bc", ".ll", ".ptx"},
                         llvm::sys::path::extension(input.path)))
    return input.path;
  std::string source =
      llvm::expectedToOptional(readFile(input.path)).value_or("");
  std::string key = input.path + llvm::join(input.flags, " ") + source;
  std::string output = joinPath(
      options.cacheFolder, llvm::sys::path::stem(input.path) + "-" +
                               llvm::utohexstr(llvm::xxh3_64bits(key)) + ".bc");
  if (fs::exists(output))
    return output;
  Strings command{options.kernelCC, "--kopt-checks=none", "-std=c++17"};
  llvm::append_range(command, input.flags);
  command.insert(command.end(),
                 {"-w", "-O3", "--cuda-gpu-arch=sm_80", "--cuda-device-only",
                  "-c", "-emit-llvm", "-xcuda", input.path, "-o", output});
  std::optional<ProcessResult> result =
      llvm::expectedToOptional(runCaptured(command));
  return result && result->status == 0 ? output : "";
}

Expected<Strings> gatherModules(ArrayRef<std::string> paths,
                                const CorpusOptions &options) {
  if (std::error_code error = fs::create_directories(options.cacheFolder))
    return makeError("cannot create '" + options.cacheFolder +
                     "': " + error.message());
  std::vector<Input> inputs;
  for (const std::string &path : paths)
    if (Error error =
            findInputs(path, options, {".bc", ".ll", ".ptx", ".cu"}, inputs))
      return error;
  Strings modules(inputs.size());
  llvm::parallelFor(0, inputs.size(), [&](size_t index) {
    modules[index] = compile(inputs[index], options);
  });
  if (size_t failed = std::erase(modules, ""))
    llvm::errs() << failed << " of " << inputs.size()
                 << " inputs do not compile and are left out\n";
  return modules;
}

} // namespace kopt::bench
