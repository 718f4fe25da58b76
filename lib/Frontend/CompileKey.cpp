#include "CompileKey.h"

#include "DriverCommand.h"
#include "kernel-opt/Pipeline/Cache.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Target/Toolkit.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Preprocessor.h"

#include <dlfcn.h>

namespace kopt {
namespace {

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

CompileKey::CompileKey(clang::CompilerInstance &compiler)
    : compiler(compiler), probes(std::make_shared<std::string>()) {
  compiler.getPreprocessor().addPPCallbacks(
      std::make_unique<ProbeRecorder>(probes));
}

/// The flags, without those that name outputs, some of which are temporary.
static void addFlags(CacheKey &key, clang::CompilerInvocation invocation) {
  invocation.getFrontendOpts().OutputFile.clear();
  invocation.getDependencyOutputOpts() = {};
  auto &pluginOptions = invocation.getFrontendOpts().PluginArgs;
  for (const std::string &option : pluginOptions["kopt"])
    key.addArgument("-fplugin-arg-kopt-" + option);
  pluginOptions.erase("kopt");
  // It is a hash of the driver's whole command line.
  if (!invocation.getLangOpts().GPURelocatableDeviceCode)
    invocation.getLangOpts().CUID.clear();
  for (const std::string &flag : invocation.getCC1CommandLine())
    key.add(flag);
}

std::string CompileKey::compute(const Options &options,
                                StringRef source) const {
  const clang::SourceManager &sources = compiler.getSourceManager();
  CacheKey key(options, source);
  // Precompiled headers and modules bring text that is never read.
  if (Dl_info plugin; sources.loaded_sloc_entry_size() > 0 ||
                      !dladdr(reinterpret_cast<void *>(&addFlags), &plugin) ||
                      !key.addFile(plugin.dli_fname))
    return "";
  key.addProgram("/proc/self/exe");
  addFlags(key, compiler.getInvocation());
  const clang::CodeGenOptions &codeGen = compiler.getCodeGenOpts();
  for (const std::string &flag :
       ptxasFlagsOfBuild(codeGen.OptimizationLevel,
                         compiler.getLangOpts().GPURelocatableDeviceCode))
    key.add(flag);
  for (const auto &library : codeGen.LinkBitcodeFiles) {
    StringRef root = StringRef(library.Filename).split("/nvvm/").first;
    key.addProgram(library.Filename);
    key.addProgram(Toolkit{root.str()}.ptxas());
  }
  // These follow from the report's name, which is not in the key.
  Checks checks = options.checks.value_or(Checks());
  key.add(std::string{options.sweep, checks.occupancy, checks.latency,
                      checks.memory, checks.sync});
  key.add(*probes);
  for (unsigned index = 0; index < sources.local_sloc_entry_size(); ++index) {
    const clang::SrcMgr::SLocEntry &entry = sources.getLocalSLocEntry(index);
    if (!entry.isFile() || !entry.getFile().getContentCache().OrigEntry)
      continue;
    key.add(entry.getFile().getName());
    key.add(
        entry.getFile().getContentCache().getBufferDataIfLoaded().value_or(""));
  }
  return key.str();
}

} // namespace kopt
