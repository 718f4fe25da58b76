// Reads a compile's inputs out of the running clang.
#include "Frontend/InputRecorder.h"

#include "Frontend/DriverCommand.h"
#include "kernel-opt/Target/Toolkit.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Preprocessor.h"

#include <dlfcn.h>

namespace kopt {
namespace {

/// Appends the answer to each `__has_include`. A header that appears later
/// changes the code without changing any file that was read.
class ProbeRecorder : public clang::PPCallbacks {
public:
  explicit ProbeRecorder(std::shared_ptr<std::string> probes)
      : probes(std::move(probes)) {}

  void HasInclude(clang::SourceLocation, StringRef, bool,
                  clang::OptionalFileEntryRef file,
                  clang::SrcMgr::CharacteristicKind) override {
    *probes += file ? '1' : '0';
  }

private:
  std::shared_ptr<std::string> probes;
};

} // namespace

InputRecorder::InputRecorder(clang::CompilerInstance &compiler)
    : compiler(compiler), probes(std::make_shared<std::string>()) {
  compiler.getPreprocessor().addPPCallbacks(
      std::make_unique<ProbeRecorder>(probes));
}

/// Adds the `-cc1` flags. Those that name outputs are left out, since some name
/// a new temporary file in every build.
static void addFlags(CompileInputs &inputs,
                     clang::CompilerInvocation invocation) {
  invocation.getFrontendOpts().OutputFile.clear();
  invocation.getDependencyOutputOpts() = {};
  auto &pluginOptions = invocation.getFrontendOpts().PluginArgs;
  inputs.pluginOptions = pluginOptions["kopt"];
  pluginOptions.erase("kopt");
  // The compilation unit's id is a hash of the driver's whole command line,
  // outputs included. Only relocatable code puts it into symbols.
  if (!invocation.getLangOpts().GPURelocatableDeviceCode)
    invocation.getLangOpts().CUID.clear();
  llvm::append_range(inputs.flags, invocation.getCC1CommandLine());
}

static void addFiles(CompileInputs &inputs,
                     const clang::SourceManager &sources) {
  for (unsigned index = 0; index < sources.local_sloc_entry_size(); ++index) {
    const clang::SrcMgr::SLocEntry &entry = sources.getLocalSLocEntry(index);
    if (!entry.isFile() || !entry.getFile().getContentCache().OrigEntry)
      continue;
    const clang::SrcMgr::FileInfo &file = entry.getFile();
    inputs.files.push_back(
        {file.getName().str(),
         file.getContentCache().getBufferDataIfLoaded().value_or("")});
  }
}

std::optional<CompileInputs> InputRecorder::inputs(const Options &options,
                                                   StringRef source) const {
  const clang::SourceManager &sources = compiler.getSourceManager();
  // Precompiled headers and modules bring in code whose text is never read.
  if (sources.loaded_sloc_entry_size() > 0)
    return std::nullopt;
  Dl_info plugin;
  if (!dladdr(reinterpret_cast<void *>(&addFlags), &plugin))
    return std::nullopt;

  CompileInputs inputs{source.str(), plugin.dli_fname, {"/proc/self/exe"}};
  addFlags(inputs, compiler.getInvocation());
  addFiles(inputs, sources);
  const clang::CodeGenOptions &codeGen = compiler.getCodeGenOpts();
  llvm::append_range(
      inputs.flags,
      ptxasFlagsOfBuild(codeGen.OptimizationLevel,
                        compiler.getLangOpts().GPURelocatableDeviceCode));
  for (const auto &library : codeGen.LinkBitcodeFiles) {
    StringRef root = StringRef(library.Filename).split("/nvvm/").first;
    inputs.programs.push_back(library.Filename);
    inputs.programs.push_back(Toolkit{root.str()}.ptxas());
  }
  // Asking for a report switches these on, and the key leaves out the options
  // that name reports.
  Checks checks = options.checks.value_or(Checks());
  inputs.extras = {std::string{options.sweep, checks.occupancy, checks.latency,
                               checks.memory, checks.sync},
                   *probes};
  return inputs;
}

} // namespace kopt
