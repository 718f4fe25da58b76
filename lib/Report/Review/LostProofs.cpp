// A lost proof is an error only if a change of the code must be its cause.
// Where the analyser or its view of the launches has changed, it is a warning.
#include "Report/Review/LostProofs.h"

#include "Report/Review/Namesakes.h"

#include <set>

namespace kopt {

std::string releaseOf(const Report &stored) {
  return stored.analyzerVersion.empty() ? "0.1.0" : stored.analyzerVersion;
}

static std::vector<Note> explain(const KernelReport &kernel,
                                 const SyncReport &verdict) {
  if (verdict.isFault())
    return {{"it has a fault", kernel.location}};
  Location place = verdict.location ? verdict.location : kernel.location;
  std::vector<Note> notes;
  for (const std::string &text : {verdict.reason, verdict.remedy})
    if (!text.empty())
      notes.push_back({text, place});
  return notes;
}

std::vector<Note> explainMissingProof(const KernelReport &kernel) {
  for (const VerdictField &field : verdictFields)
    if (const std::optional<SyncReport> &own = kernel.*field.member;
        own && !own->isProved())
      return explain(kernel, *own);
  return {{"the verifier has not run on it", kernel.location}};
}

static bool isProved(const KernelReport *kernel) {
  return kernel->sync && kernel->sync->isProved();
}

bool hasSafetyVerdicts(const Report &report) {
  return llvm::any_of(report.kernels, [](const KernelReport &kernel) {
    return kernel.safety.has_value();
  });
}

static bool isLaunched(const KernelReport &kernel) {
  return llvm::any_of(kernel.launches, [](const LaunchReport &launch) {
    return static_cast<bool>(launch.location);
  });
}

bool isUnused(const KernelReport &kernel, const Report &report) {
  return !isLaunched(kernel) &&
         llvm::any_of(report.diagnostics, [&](const Diagnostic &remark) {
           return remark.id == unusedKernelId && remark.kernel == kernel.name &&
                  remark.location == kernel.location;
         });
}

static bool isLaunchedIn(const KernelReport &kernel, StringRef file) {
  return llvm::any_of(kernel.launches, [&](const LaunchReport &launch) {
    return launch.location && isSameFile(launch.location.file, file);
  });
}

/// The files in which `report` has a kernel or a launch.
static std::set<StringRef> filesOf(const Report &report) {
  std::set<StringRef> files;
  for (const KernelReport &kernel : report.kernels) {
    files.insert(kernel.location.file);
    for (const LaunchReport &launch : kernel.launches)
      files.insert(launch.location.file);
  }
  return files;
}

/// Whether the proof of `old` rests on a launch in a file that is not among
/// `analysedFiles`, and `now` has nothing in its place. A project follows
/// launches between files, and a build does not.
static bool missesLaunches(const KernelReport &now, const KernelReport &old,
                           const std::set<StringRef> &analysedFiles) {
  // An unread launch counts where the baseline has a launch. Elsewhere it may
  // be a header's declaration, which stands for the very files that are
  // missing.
  auto counts = [&](const LaunchReport &launch) {
    bool isRead = launch.source == LaunchSource::Host ||
                  !launch.expressions.empty() || !launch.arguments.empty();
    return launch.location &&
           (isRead || isLaunchedIn(old, launch.location.file));
  };
  auto isMissing = [&](const LaunchReport &launch) {
    return launch.location && launch.location.file != old.location.file &&
           llvm::none_of(analysedFiles, [&](StringRef file) {
             return isSameFile(file, launch.location.file);
           });
  };
  return llvm::none_of(now.launches, counts) &&
         llvm::any_of(old.launches, isMissing);
}

/// Whether the `not-analysed` remark takes away the proof of `old`, of which
/// `successors` are left. It does if it is about the kernel, the file that
/// defines it, or a file that launches it.
static bool leavesOut(const Diagnostic &remark, const KernelReport &old,
                      const Namesakes::Kernels &successors) {
  if (!remark.kernel.empty())
    return remark.kernel == old.name && successors.empty();
  StringRef file = remark.location.file;
  if (successors.empty() && isSameFile(file, old.location.file))
    return true;
  // Other files may still prove a header's kernel, but only for their own
  // launches. One that launches it without a proof has a finding of its own.
  return isLaunchedIn(old, file) &&
         llvm::all_of(successors, [&](const KernelReport *kernel) {
           return (isProved(kernel) || !isLaunched(*kernel)) &&
                  !isLaunchedIn(*kernel, file);
         });
}

/// A proved kernel of `baseline` that is gone, and that differs from `kernel`
/// only in its template arguments.
static const KernelReport *findOtherInstance(const KernelReport &kernel,
                                             const Report &baseline,
                                             const Namesakes &now) {
  StringRef stem = StringRef(kernel.name).split('<').first;
  for (const KernelReport &old : baseline.kernels)
    if (isProved(&old) && old.arch == kernel.arch &&
        StringRef(old.name).split('<').first == stem &&
        isSameFile(old.location.file, kernel.location.file) &&
        now.closestTo(old).empty())
      return &old;
  return nullptr;
}

std::vector<Diagnostic> findLostProofs(const Report &report,
                                       const Report &baseline) {
  std::vector<Diagnostic> findings;
  auto add = [&](const KernelReport &kernel, const Location &location,
                 std::vector<Note> notes) -> Diagnostic & {
    Diagnostic &finding = findings.emplace_back(Diagnostic{
        proofRegressionId.str(),
        Severity::Error,
        "'" + kernel.name + "' is no longer proved on " + kernel.arch,
        kernel.name,
        location,
        std::move(notes),
        {kernel.arch}});
    finding.baselineState = BaselineState::New;
    if (releaseOf(baseline) != version()) {
      finding.severity = Severity::Warning;
      finding.related.push_back({"the baseline is from release " +
                                     releaseOf(baseline) +
                                     "; record it again to make this an error",
                                 location});
    }
    return finding;
  };

  Namesakes before(baseline), now(report);
  std::set<StringRef> analysedFiles = filesOf(report);
  for (const KernelReport &kernel : report.kernels) {
    if (!kernel.sync || kernel.sync->isProved() || isUnused(kernel, report))
      continue;
    Namesakes::Kernels earlier = before.partnersOf(kernel, now);
    if (const KernelReport *other =
            earlier.empty() ? findOtherInstance(kernel, baseline, now)
                            : nullptr) {
      Diagnostic &finding = add(kernel, kernel.location, {});
      finding.id = notComparedId;
      finding.severity = Severity::Warning;
      finding.message = "'" + kernel.name + "' is not proved, and the " +
                        "baseline does not have it, but proves '" +
                        other->name + "'";
      finding.related = explainMissingProof(kernel);
    }
    if (earlier.empty() || !llvm::all_of(earlier, isProved))
      continue;
    Diagnostic &finding =
        add(kernel, kernel.location, explainMissingProof(kernel));
    // A proof that only a fault of safety takes away is left to that finding.
    if (kernel.safety && kernel.safety->isFault() &&
        !hasSafetyVerdicts(baseline) &&
        StringRef(kernel.sync->reason).starts_with("its proof assumes"))
      finding.severity = Severity::Warning;
    if (missesLaunches(kernel, *earlier.front(), analysedFiles)) {
      finding.severity = Severity::Warning;
      finding.related.push_back(
          {"the baseline has a launch in a file that this run does not analyse",
           kernel.location});
    }
  }

  for (const KernelReport &kernel : report.kernels) {
    if (!kernel.safety || kernel.safety->isProved() || isUnused(kernel, report))
      continue;
    Namesakes::Kernels earlier = before.partnersOf(kernel, now);
    if (earlier.empty() || !llvm::all_of(earlier, [](const KernelReport *old) {
          return old->safety && old->safety->isProved();
        }))
      continue;
    Diagnostic &finding =
        add(kernel, kernel.location, explain(kernel, *kernel.safety));
    finding.message = "the accesses of '" + kernel.name +
                      "' are no longer proved safe on " + kernel.arch;
    if (missesLaunches(kernel, *earlier.front(), analysedFiles))
      finding.severity = Severity::Warning;
  }

  for (const Diagnostic &remark : report.diagnostics)
    if (remark.id == "not-analysed")
      for (const KernelReport &old : baseline.kernels)
        if (isProved(&old) && leavesOut(remark, old, now.closestTo(old)))
          add(old, remark.location, {{remark.message, remark.location}});
  return findings;
}

} // namespace kopt
