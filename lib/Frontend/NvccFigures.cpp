#include "Frontend/NvccFigures.h"

#include "Import/PTX/NvccCode.h"
#include "kernel-opt/Pipeline/Analyze.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Frontend/CompilerInstance.h"

namespace kopt {

/// nvcc makes every path absolute, where clang keeps the user's spelling.
static std::string spellAsClang(StringRef path,
                                clang::CompilerInstance &compiler) {
  const clang::SourceManager &sources = compiler.getSourceManager();
  clang::OptionalFileEntryRef file =
      compiler.getFileManager().getOptionalFileRef(path);
  clang::FileID id = file ? sources.translateFile(*file) : clang::FileID();
  StringRef name =
      id.isValid() ? sources.getFilename(sources.getLocForStartOfFile(id)) : "";
  return (name.empty() ? path : name).str();
}

Expected<Report> analyzeWithNvccCode(DeviceModule &device,
                                     const Options &options,
                                     clang::CompilerInstance &compiler) {
  std::vector<Kernel> all = device.kernels;
  // If nvcc has failed, there is no file, and all figures are clang's.
  std::optional<DeviceModule> nvccs = llvm::expectedToOptional(takeNvccKernels(
      device, options.nvccPtx, options.verifiesNvccCode,
      [&](StringRef path) { return spellAsClang(path, compiler); }));
  Report whole;
  for (DeviceModule *part : {nvccs ? &*nvccs : nullptr, &device}) {
    Expected<Report> report = part ? analyze(*part, options) : Report();
    if (!report)
      return report;
    for (KernelReport &kernel : report->kernels) {
      kernel.figuresFrom = part == &device ? "clang" : "nvcc";
      if (kernel.sync || kernel.safety)
        kernel.verdictsFrom =
            options.verifiesNvccCode ? kernel.figuresFrom : "clang";
    }
    whole.merge(std::move(*report));
  }
  device.kernels = std::move(all);
  return whole;
}

} // namespace kopt
