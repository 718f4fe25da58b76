// The passes for `mlir-opt --load-pass-plugin`, and the `pipe` dialect for
// `--load-dialect-plugin`.
#include "kernel-opt/Dialect/Pipe.h"
#include "kernel-opt/Passes/Passes.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

extern "C" LLVM_ATTRIBUTE_WEAK mlir::PassPluginLibraryInfo
mlirGetPassPluginInfo() {
  static const std::string version = kopt::version().str();
  return {MLIR_PLUGIN_API_VERSION, "KernelOpt", version.c_str(),
          [] { kopt::registerPasses(); }};
}

extern "C" LLVM_ATTRIBUTE_WEAK mlir::DialectPluginLibraryInfo
mlirGetDialectPluginInfo() {
  static const std::string version = kopt::version().str();
  return {MLIR_PLUGIN_API_VERSION, "KernelOpt", version.c_str(),
          [](mlir::DialectRegistry *registry) {
            registry->insert<kopt::pipe::PipeDialect>();
          }};
}
