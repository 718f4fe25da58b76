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
  /// Whether the kernel is compiled with the vendor's `--cce-auto-sync`.
  bool hasAutoSync = true;
  /// The facts that the user gives with `--assume`.
  ArrayRef<Expr> assumptions;
  int64_t budgetSteps = Budget::defaultSteps;
  /// For `--print-model` and `--stats`; null if neither is given.
  Inspection *inspection = nullptr;
  /// As the option `check-proofs`.
  bool checksProofs = false;
};

/// A proof holds for all inputs and schedules, under the assumptions that it
/// lists. A fault has been seen in a replay. Anything else is `unknown`, with a
/// reason.
Verdict verifyPipes(const NormalKernel &kernel, const PipeOptions &options);

/// The use of each on-chip memory that the kernel allocates in.
std::vector<BufferUse> measureBuffers(const NormalKernel &kernel,
                                      const PipeOptions &options);

struct PipeOverlap {
  std::vector<PipeLoop> loops;
  /// Remarks on what would let more pipes overlap.
  std::vector<Diagnostic> advice;
};

/// Which pipes can work at the same time in each loop. Empty if the kernel has
/// something that is not modelled.
PipeOverlap analyzePipeOverlap(const NormalKernel &kernel,
                               const PipeOptions &options);

/// A `Set`, `Wait`, `Barrier`, `CrossSet` or `SyncAll` that a repair adds.
struct PipeAction {
  PipeOp operation = PipeOp::Barrier;
  Pipe pipe = Pipe::S;
  /// The second pipe of a flag, the mode of a cross-core flag, or a set of
  /// SyncAllKind.
  unsigned other = 0;
  int64_t id = 0;

  auto operator<=>(const PipeAction &) const = default;
  /// The call in Ascend C. `scope`, such as "AscendC::", goes before each name
  /// that is in that namespace.
  std::string spell(StringRef scope = "") const;
};

/// The calls to insert at each site, in order. A site is a place that the
/// caller has marked with a number before normalising the kernel.
using PipePlan = std::map<unsigned, std::vector<PipeAction>>;

struct PipeRepair {
  PipePlan plan;
  /// A remark for each kernel that may have a fault which the plan does not
  /// fix.
  std::vector<Diagnostic> leftOut;
};

/// Makes one plan for all the kernels, since a site may be in a function that
/// several of them call.
PipeRepair planPipeInsertions(ArrayRef<NormalKernel> kernels,
                              const PipeOptions &options);

/// The locations of flags and barriers that can be removed together, because
/// the rest give the same order. This relies neither on automatic
/// synchronisation nor on pointers being distinct. A call that several kernels
/// share is listed only if none of them needs it.
std::vector<Location> findRedundantPipeSync(ArrayRef<NormalKernel> kernels,
                                            const PipeOptions &options);

} // namespace kopt
