// Verifying and repairing Ascend kernels. docs/ascend.md gives the model.
#pragma once

#include "kernel-opt/Semantics/Pipes.h"
#include "kernel-opt/Sync/Verify.h"

#include <map>

namespace kopt {

struct PipeOptions {
  const AscendArch &arch;
  /// `GetBlockNum()`, if it is known.
  std::optional<int64_t> cores;
  bool hasAutoSync = true;
  /// The user's.
  ArrayRef<Expr> assumptions;
  int64_t budgetSteps = Budget::defaultSteps;
};

Verdict verifyPipes(const NormalKernel &kernel, const PipeOptions &options);

/// The on-chip memories that the kernel allocates in.
std::vector<BufferUse> measureBuffers(const NormalKernel &kernel,
                                      const PipeOptions &options);

/// A `Set`, `Wait`, `Barrier`, `CrossSet` or `SyncAll` that a repair adds.
struct PipeAction {
  PipeOp operation = PipeOp::Barrier;
  Pipe pipe = Pipe::S;
  /// The second pipe of a flag, a mode, or a SyncAllKind.
  unsigned other = 0;
  int64_t id = 0;

  auto operator<=>(const PipeAction &) const = default;
  /// As Ascend C has it, with `scope` before the names of its namespace.
  std::string spell(StringRef scope = "") const;
};

/// By the number of the site, in order.
using PipePlan = std::map<unsigned, std::vector<PipeAction>>;

struct PipeRepair {
  PipePlan plan;
  /// A remark for each kernel that the plan leaves as it is, though it may have
  /// a fault.
  std::vector<Diagnostic> leftOut;
};

/// Kernels that share a site share what is put there.
PipeRepair planPipeInsertions(ArrayRef<NormalKernel> kernels,
                              const PipeOptions &options);

/// The places of flags and barriers that can all go, since the rest orders as
/// much. It relies neither on automatic synchronisation nor on pointers being
/// distinct. Only what every kernel can spare is listed.
std::vector<Location> findRedundantPipeSync(ArrayRef<NormalKernel> kernels,
                                            const PipeOptions &options);

} // namespace kopt
