// The table of diagnostic ids. A new id needs an entry here, and a page under
// docs/diagnostics.
#include "Report/Rules.h"

namespace kopt {

ArrayRef<Rule> allRules() {
  constexpr Severity error = Severity::Error, warning = Severity::Warning,
                     remark = Severity::Remark;
  static constexpr Rule rules[] = {
      {"shared-race", error,
       "Two threads touch the same shared bytes, one writes, and nothing "
       "orders them.",
       "Put a barrier between the accesses, give each thread its own element, "
       "or use atomics."},
      {"global-race", error,
       "Two threads touch the same global bytes, one writes, and nothing "
       "orders them.",
       "Within a block, add a barrier. Between blocks, use atomics, write to "
       "a separate array, or split the kernel."},
      {"barrier-divergence", error,
       "Threads wait at different barriers, or some miss one that needs them "
       "all.",
       "Move the barrier out of the branch or loop whose condition differs "
       "between threads."},
      {"warp-mask", error,
       "A warp operation's mask disagrees with the lanes that run it or that "
       "it reads.",
       "Compute the mask with a ballot before the branch, or let every lane "
       "run the operation."},
      {"missing-fence", error,
       "Data is published without the fence that makes it visible.",
       "Put a fence of the right scope or proxy between the data and what "
       "publishes it."},
      {"async-race", error,
       "Data is touched while an asynchronous operation on it may be in "
       "flight.",
       "Wait for the operation first, and add a barrier if another thread "
       "started it."},
      {"barrier-deadlock", error,
       "A named barrier, an mbarrier or a spin loop never completes.",
       "Make its count, expected bytes and phase agree with what arrives."},
      {"cluster-exit", error,
       "A block's shared memory is used before it starts or after it exits.",
       "Synchronise the cluster before the first access to another block, and "
       "before returning."},
      {"grid-dependency", error,
       "A dependent launch touches its predecessor's data before it waits.",
       "Call cudaGridDependencySynchronize() before the access."},
      {"out-of-bounds", error, "An access leaves its array.",
       "Guard the access, or make the array as large as its indices need."},
      {"misaligned-access", error,
       "An address is no multiple of the size that its instruction needs.",
       "Pad the rows or the parts of the buffer, or use narrower accesses."},
      {"uninitialized-read", error,
       "A shared or local value that nothing wrote reaches a store, a branch "
       "or an address.",
       "Write the value on every path, or do not use it where it is "
       "unwritten."},
      {"index-overflow", error,
       "Arithmetic that feeds an address or its guard wraps or is truncated.",
       "Cast an operand to 64 bits, and keep the result in 64 bits."},
      {"launch-invalid", error, "The launch cannot succeed on this target.",
       "Bring its block, grid, cluster and shared memory within the target's "
       "limits and the kernel's bounds."},
      {"internal-error", error,
       "A check of a proof found a fault in the kernel that was proved.",
       "Treat the kernel as faulty, and report this as a bug in kernel-opt."},
      {"pipe-race", error,
       "Two pipes of one core touch the same bytes, one writes, and nothing "
       "orders them.",
       "Set a flag on the first pipe and wait for it on the second, or add a "
       "pipe barrier."},
      {"core-race", error,
       "Two cores touch the same bytes, one writes, and nothing orders them.",
       "Synchronise the cores between the accesses, or give each its own "
       "range."},
      {"task-race", error,
       "Two sub-kernels touch the same bytes, one writes, and nothing orders "
       "them.",
       "Make the later sub-kernel wait for the earlier one before the access."},
      {"flag-unpaired", error, "A flag or lock is left over, or is set twice.",
       "Give every set exactly one wait, on every path."},
      {"sync-deadlock", error, "A wait is never satisfied.",
       "Set the flag that it waits for on every path that reaches it."},
      {"sync-invalid", error,
       "A synchronisation names an illegal pipe, id or combination.",
       "Use a pipe and an id that the target has."},
      {"flag-clash", warning,
       "A cross-core id may clash with those that Matmul uses inside.",
       "Use SyncAll, or an id that the library leaves free."},
      {"budget-exceeded", error, "A kernel breaks a budget that you set.",
       "Reduce what the kernel takes, or raise its budget."},
      {"proof-required", error,
       "A kernel or file is not proved, and a proof is required.",
       "Remove the fault, or give the verifier the facts that its note asks "
       "for."},
      {"proof-regression", error,
       "A kernel was proved in the baseline, and no longer is.",
       "Restore the synchronisation or the facts that the proof needs, or "
       "record a new baseline."},
      {"occupancy-regression", error,
       "A launch keeps fewer warps resident than in the baseline.",
       "Reduce the resource that limits it, or record a new baseline."},
      {"register-regression", error,
       "A kernel takes more registers than in the baseline.",
       "Shorten the lives of the values at the peak, or record a new "
       "baseline."},
      {"spill-regression", error,
       "A kernel spills more, or takes more local memory, than in the "
       "baseline.",
       "Index arrays by constants, raise the register cap, or record a new "
       "baseline."},
      {"not-compared", warning,
       "The baseline has other register sources, targets or template "
       "arguments.",
       "Record the baseline again, with the options and toolkit of this run."},
      {"launch-at-risk", warning,
       "The launch may fail, by a figure that is not certain.",
       "Give the exact figure, with ptxas or an option."},
      {"exposed-latency", warning,
       "The resident warps do not hide the kernel's latency.",
       "Raise the occupancy, or give each warp more independent work."},
      {"bank-conflict", warning,
       "Lanes of a warp queue for one shared memory bank.",
       "Pad or swizzle the array."},
      {"uncoalesced-access", warning,
       "A global request fetches many bytes that no lane uses.",
       "Let neighbouring lanes touch neighbouring addresses."},
      {"reloaded-data", warning,
       "A block loads the same global data many times.",
       "Compute several results in each thread, or stage a tile in shared "
       "memory."},
      {"register-spill", warning, "Registers are spilled to local memory.",
       "Raise the register cap, or keep fewer values live."},
      {"index-collision", warning, "An index gives two threads one element.",
       "Scale each id by the extent of its own dimension."},
      {"ignored-dimension", warning,
       "The launch uses a dimension that the kernel never reads.",
       "Read that dimension's id, or launch with an extent of 1."},
      {"possible-race", warning,
       "Two threads race for some arguments, block sizes or contents of "
       "memory.",
       "Rule those out in the host code or with --assume, or order the "
       "accesses."},
      {"possible-out-of-bounds", warning,
       "An access leaves its array for some arguments, block sizes or contents "
       "of memory.",
       "Rule those out in the host code or with --assume, or guard the "
       "access."},
      {"possible-misalignment", warning,
       "An address is misaligned for some arguments or contents of memory.",
       "Rule those out in the host code or with --assume, or use narrower "
       "accesses."},
      {"possible-overflow", warning,
       "An index overflows from some size of the input.",
       "Cast an operand to 64 bits, or state the largest size with "
       "--max-buffer or --assume."},
      {"safety-unknown", remark,
       "The verifier can neither prove the kernel's accesses safe nor show a "
       "fault.",
       "Give the launch or the assumption that its note asks for."},
      {"sync-unknown", remark,
       "The verifier can neither prove the kernel nor show a fault.",
       "Give the launch or the assumption that its note asks for."},
      {"formal-fault", remark,
       "PTX forbids this by the letter, though NVIDIA's libraries or Triton "
       "rely on it.",
       "Add the fence, scope or barrier that the message names, or accept the "
       "assumption."},
      {"single-buffer", remark,
       "Two pipes of an Ascend core take turns because they share one buffer.",
       "Use two buffers, so that a copy overlaps the work on the other."},
      {"broad-barrier", remark,
       "A barrier drains every pipe of an Ascend core where a flag would do.",
       "Replace it by the flag that the message names."},
      {"redundant-sync", remark,
       "A barrier is not needed, or a warp barrier would do.",
       "Remove or weaken it."},
      {"sync-inserted", remark, "A repair added synchronisation here.",
       "Review the change."},
      {"not-repaired", remark,
       "Nothing that a repair can add cures the kernel's fault.",
       "Change the accesses that the fault names."},
      {"default-target", remark, "Nothing names a target, so sm_80 is used.",
       "Name one with the arch or gpu option."},
      {"analysed-from-ptx", remark,
       "Clang cannot parse a file, so nvcc's PTX for it is analysed, without "
       "the host's launches.",
       "Give the launch with the block and grid options, or change what clang "
       "refuses."},
      {"not-analysed", remark, "A file or kernel was left out.",
       "Remove the cause that the message gives."},
      {"unused-kernel", remark,
       "A header's static kernel is never used, so it needs no proof.",
       "Analyse a file that launches it."},
      {"host-not-read", remark,
       "Clang cannot read a host function, so its launches are open.",
       "Mend the error that the message gives, or give the block's size."},
  };
  return rules;
}

const Rule *findRule(StringRef id) {
  const Rule *rule = llvm::find_if(
      allRules(), [&](const Rule &each) { return each.id == id; });
  return rule == allRules().end() ? nullptr : rule;
}

} // namespace kopt
