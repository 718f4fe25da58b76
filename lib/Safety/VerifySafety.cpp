// One verdict for a kernel. The choice of launches and block sizes is that of
// the synchronisation verifier, which calls LaunchSafety.h for each.
#include "kernel-opt/Safety/VerifySafety.h"

#include "Model/Assumptions.h"
#include "Model/HostValues.h"
#include "Model/IndexUses.h"
#include "Safety/LaunchSafety.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Function.h"

namespace kopt {

Verdict asSafetyVerdict(Verdict verdict) {
  for (Diagnostic &remark : verdict.diagnostics)
    if (remark.id == "sync-unknown") {
      remark.id = "safety-unknown";
      remark.message.insert(StringRef("cannot verify ").size(),
                            "the accesses of ");
    }
  return verdict;
}

/// Whether a parameter goes into an address or its guard, as a seed does not.
static bool isIndex(const llvm::Function &function, unsigned parameter) {
  llvm::DominatorTree dominators(const_cast<llvm::Function &>(function));
  IndexUses uses(function, dominators);
  return parameter < function.arg_size() &&
         llvm::any_of(
             function.getArg(parameter)->users(),
             [&](const llvm::User *user) {
               const auto &step = *llvm::cast<llvm::Instruction>(user);
               return uses.roleOf(step) >= IndexUses::Role::Guard &&
                      !uses.isHash(step) && !reducesOperands(step);
             });
}

/// Such a launch may not even start, so no replay could show it.
static std::optional<Diagnostic>
findHostOverflow(const llvm::Function &function, const Kernel &kernel) {
  for (const Launch &whole : kernel.launches)
    for (const Launch &launch : splitIntoUnmergedCases(whole)) {
      const ArgumentCase *own = soleCaseOf(launch);
      if (!own || launch.isUnread || launch.differsOnHost)
        continue;
      for (const auto &[parameter, note] : own->overflows)
        if (parameter < 0 || isIndex(function, parameter))
          return Diagnostic{
              "index-overflow",
              Severity::Error,
              (parameter < 0 ? "the size of a launch"
                             : "the argument '" +
                                   kernel.parameterNames[parameter] + "'") +
                  " of '" + kernel.name + "' overflows: " + note.message,
              kernel.name,
              note.location,
              {{"launched here", launch.location},
               {"cast an operand to 'size_t', and keep the result in 64 bits",
                note.location}}};
    }
  return std::nullopt;
}

Verdict verifySafety(const llvm::Function &function, const Kernel &kernel,
                     const VerifyOptions &options, int64_t mostBufferBytes) {
  if (std::optional<Diagnostic> fault = findHostOverflow(function, kernel))
    return {SyncReport::of(VerdictKind::Fault), {std::move(*fault)}};
  SafetyChecker checker(mostBufferBytes);
  VerifyOptions own = options;
  own.checker = &checker;
  own.checksProofs = false;
  return asSafetyVerdict(verifyKernel(function, kernel, own));
}

static void replaceAssumptions(Strings &assumptions,
                               ArrayRef<Assumption> proved,
                               const Strings &others) {
  std::set<std::string> all(assumptions.begin(), assumptions.end());
  size_t dropped = 0;
  for (Assumption each : proved)
    dropped += all.erase(spell(each));
  if (dropped == 0)
    return;
  all.insert(others.begin(), others.end());
  // The first race or unsafe access of a run would have neither before it, so
  // the two proofs may rest on each other.
  all.erase(spell(Assumption::NoRace));
  assumptions = {all.begin(), all.end()};
}

void reconcileVerdicts(KernelReport &kernel,
                       std::vector<Diagnostic> &diagnostics) {
  if (!kernel.sync || !kernel.safety)
    return;
  SyncReport &sync = *kernel.sync, &safety = *kernel.safety;
  if (sync.isProved() && safety.isProved()) {
    replaceAssumptions(sync.assumptions,
                       {Assumption::InBounds, Assumption::NoOverflow,
                        Assumption::AccessesAreAligned,
                        Assumption::LocalsAreInitialized},
                       safety.assumptions);
    replaceAssumptions(safety.assumptions, Assumption::NoRace,
                       sync.assumptions);
    return;
  }
  const std::pair<StringRef, Assumption> refutations[] = {
      {"out-of-bounds", Assumption::InBounds},
      {"index-overflow", Assumption::NoOverflow},
      {"misaligned-access", Assumption::AccessesAreAligned},
      {"uninitialized-read", Assumption::LocalsAreInitialized},
      {"shared-race", Assumption::NoRace},
      {"async-race", Assumption::NoRace}};
  for (auto [id, assumption] : refutations) {
    auto fault = llvm::find_if(diagnostics, [&](const Diagnostic &finding) {
      return finding.id == id && finding.kernel == kernel.name &&
             finding.severity == Severity::Error;
    });
    SyncReport &proof = assumption == Assumption::NoRace ? safety : sync;
    if (fault == diagnostics.end())
      continue;
    if (llvm::is_contained(proof.sharedAssumptions, spell(assumption))) {
      proof.isSharedProved = false;
      proof.sharedAssumptions.clear();
    }
    if (!llvm::is_contained(proof.assumptions, spell(assumption)))
      continue;
    Verdict lost = toVerdict(
        Kernel{kernel.symbol, kernel.name, kernel.module, kernel.location},
        {"its proof assumes that " + spell(assumption) + ", and there is " +
             withArticle(id.str()) + " here",
         "", fault->location});
    if (&proof == &safety)
      lost = asSafetyVerdict(std::move(lost));
    lost.diagnostics.front().archs = fault->archs;
    diagnostics.push_back(std::move(lost.diagnostics.front()));
    proof.verdict = lost.report.verdict;
    proof.reason = lost.report.reason;
    proof.location = lost.report.location;
    proof.assumptions.clear();
  }
}

} // namespace kopt
