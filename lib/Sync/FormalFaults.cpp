#include "Sync/FormalFaults.h"

#include "Model/Assumptions.h"
#include "Sync/Prover/AccessFamilies.h"
#include "Sync/Prover/Conflicts.h"
#include "kernel-opt/Model/SourceInfo.h"

namespace kopt {

namespace {

struct Entry {
  Assumption assumption;
  /// At the fault's site, and at its other instruction.
  const char *message, *note;
};

} // namespace

static Entry entryOf(FormalFault::Kind kind) {
  switch (kind) {
  case FormalFault::Kind::UnfencedCopy:
    return {Assumption::CopyNeedsNoProxyFence,
            "this wgmma reads what a 'cp.async' wrote, with no proxy fence",
            "PTX asks for 'fence.proxy.async' after the wait for this copy"};
  case FormalFault::Kind::NarrowMbarrierScope:
    return {Assumption::MbarrierScopeIsCluster,
            "this mbarrier operation orders two blocks, but lacks the scope "
            "'.cluster'",
            "another block arrives here"};
  case FormalFault::Kind::SplitRegisterChange:
    return {Assumption::RegisterChangesMayDiffer,
            "the warps of a warpgroup run different 'setmaxnreg' instructions",
            "the others set the same count here"};
  case FormalFault::Kind::RepeatedRegisterChange:
    return {Assumption::UnchangedRegistersNeedNoBarrier,
            "no barrier separates two 'setmaxnreg', one of which changes "
            "nothing",
            "the earlier one is here"};
  case FormalFault::Kind::OverwrittenReadOnly:
    return {Assumption::NonCoherentReadIsOver,
            "this non-coherent read is of data that the kernel later writes",
            "the write is here"};
  }
  llvm_unreachable("every kind of formal fault is handled");
}

/// Whether some thread's access of `reads` may touch a byte of one of `writes`.
static Solver::Answer mayOverlap(Prover &prover, Family reads, Family writes) {
  const SymbolicThread &other = prover.otherBlockThread;
  Term constraint = prover.pool.number(1);
  Event read = summarize(reads, constraint),
        write = summarize(writes, constraint);
  Term difference = read.offset - other(write.offset);
  return prover.canHold(constraint & read.guard & other(write.guard) &
                            less(difference, other(write.bytes())) &
                            less(difference * -1, read.bytes()),
                        difference, /*isQuick=*/true);
}

std::optional<FormalFault> findOverwrittenReadOnly(Prover &prover) {
  for (const auto &[object, accesses] : groupByObject(prover.model)) {
    if (!object->isWritten || llvm::none_of(accesses, [](const Event *event) {
          return event->has(IsNonCoherent);
        }))
      continue;
    auto families =
        groupIntoFamilies(accesses, [](const Event &) { return 0; });
    for (Family reads : families)
      for (Family writes : families)
        if (reads[0]->has(IsNonCoherent) && writes[0]->has(Writes) &&
            mayOverlap(prover, reads, writes) != Solver::Answer::No)
          return FormalFault{FormalFault::Kind::OverwrittenReadOnly,
                             reads[0]->instruction, writes[0]->instruction};
  }
  return std::nullopt;
}

void reportFormalFault(const FormalFault &fault, SyncModel &model,
                       const VerifyOptions &options, LaunchVerdict &verdict) {
  Entry entry = entryOf(fault.kind);
  relyOn(model, entry.assumption);
  Diagnostic finding{"formal-fault",
                     options.isPedantic ? Severity::Error : Severity::Remark,
                     entry.message,
                     /*kernel=*/"",
                     locationOf(*fault.site),
                     callersOf(*fault.site)};
  if (fault.other)
    finding.related.push_back({entry.note, locationOf(*fault.other)});
  (options.isPedantic ? verdict.faults : verdict.formalFaults)
      .push_back(std::move(finding));
}

std::string keyOf(const FormalFault &fault) {
  return entryOf(fault.kind).message +
         std::to_string(locationOf(*fault.site).line);
}

} // namespace kopt
