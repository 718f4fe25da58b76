// Finds a module's kernels, and reads their launch bounds from the `nvvm.*`
// attributes into which clang turns `__launch_bounds__` and its relatives.
#include "kernel-opt/Model/Kernel.h"

#include "Model/HostValues.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"

namespace kopt {

ExprDim3 toExprs(const Dim3 &dim) { return {dim[0], dim[1], dim[2]}; }

std::optional<Dim3> toConstants(const ExprDim3 &dim) {
  if (!llvm::all_of(dim, [](const Expr &extent) { return extent.constant(); }))
    return std::nullopt;
  return Dim3(*dim[0].constant(), *dim[1].constant(), *dim[2].constant());
}

std::string describe(const ExprDim3 &dim) {
  if (llvm::none_of(dim, [](const Expr &extent) { return extent.isKnown(); }))
    return "";
  if (dim[1] == 1 && dim[2] == 1)
    return dim[0].str();
  return "(" + dim[0].str() + ", " + dim[1].str() +
         (dim[2] == 1 ? "" : ", " + dim[2].str()) + ")";
}

void Launch::transform(llvm::function_ref<Expr(const Expr &)> change) {
  for (ExprDim3 *dim : {&block, &grid, cluster ? &*cluster : nullptr})
    if (dim)
      llvm::transform(*dim, dim->begin(), change);
  dynamicSharedBytes = change(dynamicSharedBytes);
  for (LaunchArgument &argument : arguments)
    argument.value = change(argument.value);
  if (hostValues)
    hostValues = std::make_shared<HostValues>(transformed(*hostValues, change));
}

std::optional<int64_t> LaunchBounds::mostThreads() const {
  const std::optional<Dim3> &block = requiredBlock ? requiredBlock : maxBlock;
  return block ? std::optional(block->count()) : std::nullopt;
}

void LaunchBounds::complete(const LaunchBounds &other) {
  auto take = [](auto &mine, const auto &theirs) {
    if (!mine)
      mine = theirs;
  };
  take(maxBlock, other.maxBlock);
  take(requiredBlock, other.requiredBlock);
  take(knownGrid, other.knownGrid);
  take(cluster, other.cluster);
  take(minBlocks, other.minBlocks);
  take(maxRegisters, other.maxRegisters);
  take(maxClusterRank, other.maxClusterRank);
}

/// Reads an attribute such as "16,16". Returns nothing if it is absent or
/// malformed, or if an extent is not positive.
static std::optional<Dim3> readExtents(const llvm::Function &function,
                                       StringRef name) {
  SmallVector<StringRef, 3> parts;
  function.getFnAttribute(name).getValueAsString().split(parts, ',');
  Dim3 dim;
  for (auto [part, extent] : llvm::zip(parts, dim.extents))
    if (part.trim().getAsInteger(10, extent) || extent <= 0)
      return std::nullopt;
  return dim;
}

LaunchBounds readBounds(const llvm::Function &function) {
  auto readCount = [&](StringRef name) {
    std::optional<Dim3> dim = readExtents(function, name);
    return dim ? std::optional(dim->count()) : std::nullopt;
  };
  LaunchBounds bounds;
  bounds.maxBlock = readExtents(function, "nvvm.maxntid");
  bounds.requiredBlock = readExtents(function, "nvvm.reqntid");
  bounds.cluster = readExtents(function, "nvvm.cluster_dim");
  bounds.minBlocks = readCount("nvvm.minctasm");
  bounds.maxRegisters = readCount("nvvm.maxnreg");
  bounds.maxClusterRank = readCount("nvvm.maxclusterrank");
  return bounds;
}

std::vector<Kernel> findKernels(const llvm::Module &module) {
  std::vector<Kernel> kernels;
  for (const llvm::Function &function : module) {
    if (function.isDeclaration() ||
        function.getCallingConv() != llvm::CallingConv::PTX_Kernel)
      continue;
    Kernel &kernel = kernels.emplace_back();
    kernel.symbol = function.getName().str();
    kernel.name = displayName(kernel.symbol);
    kernel.location = locationOf(function);
    kernel.bounds = readBounds(function);
  }
  return kernels;
}

} // namespace kopt
