// Finds launches that the CUDA runtime would refuse:
//
//   kernel<<<1, dim3(64, 32)>>>();   // 2,048 threads in a block
//
// Each limit of the target and of the kernel's own attributes is checked
// against the smallest value that the launch can have, so an extent that only a
// run knows counts as 1. A `launch-invalid` error thus needs constants and
// exact counts, and some invalid launches are missed. Where the evidence is a
// register estimate, or the host compiler may see other code, the finding is a
// `launch-at-risk` warning instead.
#include "kernel-opt/Performance/LaunchCheck.h"

#include "kernel-opt/Support/Text.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt {
namespace {

using llvm::formatv;

/// The smallest extents that `dim` can have in a valid launch.
Dim3 atLeast(const ExprDim3 &dim) {
  return {dim[0].constant().value_or(1), dim[1].constant().value_or(1),
          dim[2].constant().value_or(1)};
}

void lowerToRisk(Diagnostic &fault) {
  fault.id = "launch-at-risk";
  fault.severity = Severity::Warning;
}

struct LaunchChecker {
  void checkAll() {
    if (!launch.checksShape) {
      // A block of the wrong shape makes every other figure meaningless.
      if (checkBlock())
        checkRegisters();
      checkExtents("grid", launch.grid, arch.largestGrid());
    }
    checkShared();
    checkCluster();
    if (found.empty())
      checkCooperative();
    for (Diagnostic &diagnostic : found) {
      if (!launch.differsOnHost || launch.source != LaunchSource::Host ||
          diagnostic.severity != Severity::Error)
        continue;
      lowerToRisk(diagnostic);
      diagnostic.message.replace(diagnostic.message.find("' fails: "),
                                 strlen("' fails"), "' may fail");
      diagnostic.related.push_back(
          {"the host compile may read other code here than the analysis did",
           launch.differsOnHost});
    }
  }

  Diagnostic &fault(const std::string &cause) {
    return found.emplace_back(Diagnostic{
        "launch-invalid", Severity::Error,
        formatv("launch of '{0}' fails: {1}", kernel.name, cause), kernel.name,
        launch.location ? launch.location : kernel.location, launch.callers});
  }

  /// Like checkBlock, returns false if it reported a fault.
  bool checkExtents(StringRef what, const ExprDim3 &dim, const Dim3 &largest) {
    Dim3 extents = atLeast(dim);
    for (unsigned axis = 0; axis < 3; ++axis) {
      // If the launch is under a condition that could not be read, that may be
      // a test for empty input, so an extent of 0 is not reported.
      if ((extents[axis] >= 1 || launch.dependsOnDevice) &&
          extents[axis] <= largest[axis])
        continue;
      fault(formatv(
          "{0}.{1} is {2}, {3}", what, axisNames[axis], grouped(extents[axis]),
          extents[axis] < 1 ? "and must be at least 1"
                            : "over the limit of " + grouped(largest[axis])));
      return false;
    }
    return true;
  }

  bool checkBlock() {
    Dim3 block = atLeast(launch.block);
    std::string size =
        block.count() == INT64_MAX
            ? block.str() + " threads"
            : counted(block.count(), "thread") +
                  (block.count() == block[0] ? "" : " (" + block.str() + ")");
    if (block.count() > arch.threadsPerBlock()) {
      fault(formatv("a block of {0} is over the limit of {1}", size,
                    grouped(arch.threadsPerBlock())));
      return false;
    }
    if (!checkExtents("block", launch.block, arch.largestBlock()))
      return false;
    const LaunchBounds &bounds = kernel.bounds;
    if (bounds.requiredBlock && toConstants(launch.block) &&
        block != *bounds.requiredBlock)
      fault(formatv("the block is {0}, but the kernel requires {1}",
                    block.str(), bounds.requiredBlock->str()));
    else if (block.count() > bounds.mostThreads().value_or(INT64_MAX))
      fault(formatv("a block of {0} is over the kernel's launch bounds of {1}",
                    size, grouped(*bounds.mostThreads())));
    else
      return true;
    found.back().related.push_back(
        {"the kernel declares its bounds here", kernel.location});
    return false;
  }

  void checkRegisters() {
    int64_t threads = atLeast(launch.block).count();
    int64_t most = mostRegistersFor(arch, threads, /*blocks=*/1);
    if (resources.registers <= most || launch.dependsOnDevice ||
        resources.registersAreRough)
      return;
    if (resources.registers > arch.registersPerThread) {
      fault(formatv(
          "it takes {0} registers per thread, over the limit of {1} on {2}",
          resources.registers, arch.registersPerThread, arch.name()));
      return;
    }
    Diagnostic &diagnostic = fault(formatv(
        "it takes {0} registers per thread on {1}, and a block of {2} allows "
        "{3}",
        resources.registers, arch.name(), counted(threads, "thread"), most));
    diagnostic.related.push_back(
        {formatv("'__launch_bounds__({0})' makes the compiler fit the block",
                 threads),
         kernel.location});
    if (resources.registerSource != RegisterSource::Estimate)
      return;
    lowerToRisk(diagnostic);
    diagnostic.message = formatv(
        "launch of '{0}' may fail: it takes an estimated {1} registers per "
        "thread, and a block of {2} allows {3}",
        kernel.name, resources.registers, counted(threads, "thread"), most);
  }

  void checkShared() {
    int64_t fixed = resources.staticSharedBytes,
            byDefault = arch.defaultSharedBytesPerBlock();
    int64_t dynamic = launch.dynamicSharedBytes.constant().value_or(0);
    if (fixed > byDefault) {
      fault(formatv("{0} B of static shared memory is over the limit of {1} B",
                    grouped(fixed), grouped(byDefault)));
      return;
    }
    if (dynamic <= byDefault - fixed)
      return;
    std::string asked =
        grouped(dynamic) + " B of dynamic" +
        (fixed > 0 ? " and " + grouped(fixed) + " B of static" : "") +
        " shared memory";
    int64_t room = arch.sharedBytesPerBlock() - fixed;
    const KernelSettings &settings = kernel.settings;
    // Whether this call of cudaFuncSetAttribute may both succeed and allow
    // enough.
    auto mayServe = [&](const SharedOptIn &optIn) {
      std::optional<int64_t> bytes = optIn.bytes.constant();
      return !bytes ||
             (*bytes >= dynamic && (*bytes <= room || optIn.dependsOnDevice ||
                                    launch.dependsOnDevice));
    };
    if (dynamic > room && !launch.dependsOnDevice)
      fault(formatv("{0} is over the limit of {1} B on {2}", asked,
                    grouped(arch.sharedBytesPerBlock()), arch.name()));
    else if (launch.optsIn || settings.incomplete ||
             llvm::any_of(settings.optIns, mayServe))
      return;
    else if (settings.optIns.empty())
      fault(formatv("{0} is over {1} B, and the host never opts in to more",
                    asked, grouped(byDefault)))
          .related.push_back(
              {formatv("first call 'cudaFuncSetAttribute({0}, "
                       "cudaFuncAttributeMaxDynamicSharedMemorySize, {1})'",
                       kernel.name, dynamic),
               launch.location});
    else
      fault(formatv("no opt-in that succeeds on {0} covers {1}", arch.name(),
                    asked));
    for (const SharedOptIn &optIn : settings.optIns)
      if (std::optional<int64_t> bytes = optIn.bytes.constant())
        found.back().related.push_back(
            {formatv("this opts in to {0} B{1}", grouped(*bytes),
                     *bytes > room
                         ? ", and fails: the most is " + grouped(room) + " B"
                         : ""),
             optIn.location});
  }

  void checkCluster() {
    std::optional<Dim3> cluster =
        launch.cluster ? toConstants(*launch.cluster) : kernel.bounds.cluster;
    if (!cluster || cluster->count() <= 1)
      return;
    const KernelSettings &settings = kernel.settings;
    constexpr int64_t portableBlocks = 8, optedInBlocks = 16;
    int64_t largest =
        settings.allowsLargeClusters || settings.incomplete || launch.optsIn
            ? optedInBlocks
            : portableBlocks;
    if (!arch.hasClusters() && !launch.dependsOnDevice)
      fault(arch.name() + " has no clusters");
    else if (kernel.bounds.cluster && *kernel.bounds.cluster != *cluster)
      fault(formatv("the cluster is {0}, but the kernel requires {1}",
                    cluster->str(), kernel.bounds.cluster->str()));
    else if (cluster->count() >
             kernel.bounds.maxClusterRank.value_or(INT64_MAX))
      fault(
          formatv("a cluster of {0} is over the kernel's launch bounds of {1}",
                  counted(cluster->count(), "block"),
                  *kernel.bounds.maxClusterRank))
          .related.push_back(
              {"the kernel declares its bounds here", kernel.location});
    else if (cluster->count() > largest)
      fault(formatv("a cluster of {0} is over the {1}limit of {2}",
                    counted(cluster->count(), "block"),
                    largest == portableBlocks ? "portable " : "", largest));
    for (unsigned axis = 0; axis < 3; ++axis)
      if (std::optional<int64_t> extent = launch.grid[axis].constant();
          extent && *extent % (*cluster)[axis] != 0)
        fault(formatv(
            "grid.{0} is {1}, which the cluster size {2} does not divide",
            axisNames[axis], grouped(*extent), (*cluster)[axis]));
  }

  /// All the blocks of a cooperative launch must be resident at once. An
  /// estimated register count is left out, so that the fault is certain.
  void checkCooperative() {
    if (!launch.cooperative || !card || launch.dependsOnDevice)
      return;
    BlockDemand demand{atLeast(launch.block).count(),
                       resources.registerSource == RegisterSource::Estimate
                           ? 0
                           : resources.registers,
                       resources.staticSharedBytes +
                           launch.dynamicSharedBytes.constant().value_or(0),
                       resources.barriers};
    int64_t resident = computeOccupancy(arch, demand).blocksPerSM * card->sms;
    if (int64_t blocks = atLeast(launch.grid).count(); blocks > resident)
      fault(formatv(
          "a cooperative grid of {0} is over the {1} that {2} holds at once",
          counted(blocks, "block"), grouped(resident), card->name));
  }

  const Kernel &kernel;
  const Launch &launch;
  const Resources &resources;
  const Arch &arch;
  const std::optional<Card> &card;
  std::vector<Diagnostic> found;
};

} // namespace

std::vector<Diagnostic> checkLaunch(const Kernel &kernel, const Launch &launch,
                                    const Resources &resources,
                                    const Arch &arch,
                                    const std::optional<Card> &card) {
  LaunchChecker checker{kernel, launch, resources, arch, card};
  checker.checkAll();
  return std::move(checker.found);
}

} // namespace kopt
