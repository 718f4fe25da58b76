#include "Import/PTX/TritonMetadata.h"

#include "kernel-opt/Support/JSONFile.h"
#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace kopt {

std::string withExtension(StringRef path, StringRef extension) {
  llvm::SmallString<128> sibling(path);
  llvm::sys::path::replace_extension(sibling, extension);
  return sibling.str().str();
}

/// Reads `tt.func public @add(%x: !tt.ptr<f32>, %n: i32 {tt.divisibility =
/// 16 : i32})`. Triton runs this binary only for arguments that are so
/// divisible. A tensor descriptor becomes several parameters, so the positions
/// are known only up to the first.
static void readSignature(StringRef text, const llvm::Function &function,
                          Kernel &kernel, Launch &launch) {
  StringRef signature = text.split("tt.func public @" + kernel.symbol + "(")
                            .second.split('\n')
                            .first;
  for (StringRef entry : llvm::drop_begin(llvm::split(signature, '%'))) {
    auto [name, rest] = entry.split(": ");
    if (rest.starts_with("!tt.tensordesc") ||
        kernel.parameterNames.size() == function.arg_size())
      return;
    bool isPlain = llvm::all_of(name, [](char letter) {
      return llvm::isAlnum(letter) || letter == '_';
    });
    kernel.parameterNames.push_back(name.str());
    if (int64_t factor = 0; isPlain && rest.starts_with("i") &&
                            !StringRef(rest.split("tt.divisibility = ").second)
                                 .consumeInteger(10, factor) &&
                            factor > 1)
      launch.facts.push_back(Expr::binary(
          Expr::Op::Equal,
          Expr::binary(Expr::Op::Remainder, Expr::symbol(name), factor), 0));
  }
}

Error readTritonMetadata(StringRef path, DeviceModule &device) {
  std::string jsonPath = withExtension(path, "json");
  if (!llvm::sys::fs::is_regular_file(jsonPath))
    return Error::success();
  std::optional<llvm::json::Value> document =
      llvm::expectedToOptional(readJSONFile(jsonPath));
  const llvm::json::Object *metadata =
      document ? document->getAsObject() : nullptr;
  if (!metadata || !metadata->get("num_warps"))
    return Error::success();
  int64_t warps = metadata->getInteger("num_warps").value_or(0),
          sharedBytes = metadata->getInteger("shared").value_or(-1);
  if (warps < 1 || warps > warpSize || !llvm::isUInt<31>(sharedBytes))
    return makeError("in '" + jsonPath +
                     "': 'num_warps' or 'shared' is missing or out of range");
  std::string ttir =
      llvm::expectedToOptional(
          readFileWithin(withExtension(path, "ttir"), mostInputBytes))
          .value_or("");
  for (Kernel &kernel : device.kernels) {
    // Warp specialisation adds warps, which only the PTX counts.
    if (!kernel.bounds.requiredBlock)
      kernel.bounds.requiredBlock =
          kernel.bounds.maxBlock.value_or(Dim3(warps * warpSize));
    Launch &launch = kernel.launches.emplace_back();
    launch.source = LaunchSource::Suggested;
    launch.dynamicSharedBytes = sharedBytes;
    launch.optsIn = true;
    launch.cooperative =
        metadata->getBoolean("launch_cooperative_grid").value_or(false);
    readSignature(ttir, *device.module->getFunction(kernel.symbol), kernel,
                  launch);
  }
  return Error::success();
}

} // namespace kopt
