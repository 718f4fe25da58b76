// The spellings of a report's enumerations, and the merging of the reports of
// several files, targets or passes into one.
#include "kernel-opt/Report/Report.h"

#include <map>

namespace kopt {

StringRef spell(VerdictKind kind) {
  switch (kind) {
  case VerdictKind::Proved:
    return "proved";
  case VerdictKind::Fault:
    return "fault";
  case VerdictKind::Unknown:
    return "unknown";
  }
  llvm_unreachable("every verdict is handled");
}

VerdictKind SyncReport::kind() const {
  for (VerdictKind known : {VerdictKind::Proved, VerdictKind::Fault})
    if (verdict == spell(known))
      return known;
  return VerdictKind::Unknown;
}

std::string Location::str() const {
  std::string text = file;
  if (line > 0)
    text += ":" + std::to_string(line);
  if (line > 0 && column > 0)
    text += ":" + std::to_string(column);
  return text;
}

StringRef spell(Severity severity) {
  switch (severity) {
  case Severity::Remark:
    return "remark";
  case Severity::Warning:
    return "warning";
  case Severity::Error:
    return "error";
  }
  llvm_unreachable("every severity is handled");
}

StringRef spell(RegisterSource source) {
  switch (source) {
  case RegisterSource::Estimate:
    return "estimate";
  case RegisterSource::Ptxas:
    return "ptxas";
  case RegisterSource::Option:
    return "option";
  }
  llvm_unreachable("every source is handled");
}

StringRef spell(LaunchSource source) {
  switch (source) {
  case LaunchSource::Host:
    return "host";
  case LaunchSource::Attribute:
    return "attribute";
  case LaunchSource::Option:
    return "option";
  case LaunchSource::Suggested:
    return "suggested";
  }
  llvm_unreachable("every source is handled");
}

StringRef spell(Limiter limiter) {
  switch (limiter) {
  case Limiter::Warps:
    return "warps";
  case Limiter::Blocks:
    return "blocks";
  case Limiter::Registers:
    return "registers";
  case Limiter::Shared:
    return "shared";
  case Limiter::Barriers:
    return "barriers";
  case Limiter::TensorMemory:
    return "tensor";
  }
  llvm_unreachable("every limiter is handled");
}

StringRef spell(BaselineState state) {
  switch (state) {
  case BaselineState::New:
    return "new";
  case BaselineState::Unchanged:
    return "unchanged";
  }
  llvm_unreachable("every state is handled");
}

bool Report::hasFault() const {
  return llvm::any_of(diagnostics, [](const Diagnostic &diagnostic) {
    return diagnostic.severity == Severity::Error && !diagnostic.isAccepted();
  });
}

static bool isSameLaunch(const LaunchReport &a, const LaunchReport &b) {
  auto same = [](const NamedExpression &x, const NamedExpression &y) {
    return x.name == y.name && x.value == y.value;
  };
  return a.block == b.block && a.grid == b.grid && a.source == b.source &&
         a.location == b.location && a.cluster == b.cluster &&
         a.dynamicSharedBytes == b.dynamicSharedBytes &&
         llvm::equal(a.expressions, b.expressions, same) &&
         llvm::equal(a.arguments, b.arguments, same);
}

/// Whether `launch` was made up because the file never launches the kernel, as
/// happens to a kernel in a header. A real launch from another file replaces
/// it. A launch that could not be read has a location, and is no placeholder.
static bool isPlaceholder(const LaunchReport &launch) {
  return launch.source == LaunchSource::Suggested && !launch.location;
}

/// Each file has a verdict for its own launches, and the worst one stands. A
/// file that never launches the kernel yields to one that does, unless it has
/// found a fault. Two proofs make one that needs the assumptions of both.
static void mergeVerdict(std::optional<SyncReport> &into, bool isIntoUnlaunched,
                         std::optional<SyncReport> from,
                         bool isFromUnlaunched) {
  if (!into || !from) {
    if (!into)
      into = std::move(from);
    return;
  }
  auto rank = [](const SyncReport &report) {
    return report.isProved()       ? 0
           : report.isFault()      ? 3
           : report.isSharedProved ? 1
                                   : 2;
  };
  if (isIntoUnlaunched != isFromUnlaunched && !into->isFault() &&
      !from->isFault())
    into = isIntoUnlaunched ? from : into;
  else if (rank(*from) > rank(*into))
    into = std::move(from);
  else if (from->isProved() && into->isProved())
    for (const std::string &assumption : from->assumptions)
      if (!llvm::is_contained(into->assumptions, assumption))
        into->assumptions.push_back(assumption);
}

static void mergeKernel(KernelReport &into, KernelReport from) {
  bool isIntoUnlaunched = llvm::all_of(into.launches, isPlaceholder),
       isFromUnlaunched = llvm::all_of(from.launches, isPlaceholder);
  for (LaunchReport &launch : from.launches) {
    auto known = llvm::find_if(into.launches, [&](const LaunchReport &old) {
      return isSameLaunch(old, launch);
    });
    if (known == into.launches.end()) {
      into.launches.push_back(std::move(launch));
      continue;
    }
    if (!known->latency)
      known->latency = std::move(launch.latency);
    if (!known->time)
      known->time = std::move(launch.time);
    if (!known->memory)
      known->memory = std::move(launch.memory);
    if (!known->sweep)
      known->sweep = std::move(launch.sweep);
  }

  if (!llvm::all_of(into.launches, isPlaceholder))
    llvm::erase_if(into.launches, isPlaceholder);
  into.resources.dynamicSharedBytes = std::max(
      into.resources.dynamicSharedBytes, from.resources.dynamicSharedBytes);
  if (into.pipeLoops.empty())
    into.pipeLoops = std::move(from.pipeLoops);
  if (into.verdictsFrom.empty())
    into.verdictsFrom = from.verdictsFrom;
  if (into.resources.linePressure.empty())
    into.resources.linePressure = std::move(from.resources.linePressure);
  for (const VerdictField &field : verdictFields)
    mergeVerdict(into.*field.member, isIntoUnlaunched,
                 std::move(from.*field.member), isFromUnlaunched);
}

/// Moves each item of `from` to `into`, or combines it with the item there that
/// has its key.
template <typename Item, typename Key, typename Combine>
static void mergeBy(std::vector<Item> &into, std::vector<Item> &from, Key keyOf,
                    Combine combine) {
  if (from.empty())
    return;
  // Growing by steps would take up to three times the memory.
  if (into.empty())
    into.reserve(from.size());
  std::map<std::invoke_result_t<Key, const Item &>, size_t> positions;
  for (auto [position, item] : llvm::enumerate(into))
    positions.emplace(keyOf(item), position);
  for (Item &item : from) {
    auto [known, isNew] = positions.emplace(keyOf(item), into.size());
    if (isNew)
      into.push_back(std::move(item));
    else
      combine(into[known->second], std::move(item));
  }
}

std::vector<Diagnostic> Report::merge(Report other) {
  // One source compiled with different macros gives different kernels.
  auto kernelKey = [](const KernelReport &kernel) {
    return std::tuple(kernel.symbol, kernel.arch, kernel.gpu, kernel.location,
                      kernel.module, kernel.resources.registers,
                      kernel.resources.staticSharedBytes);
  };
  mergeBy(kernels, other.kernels, kernelKey, mergeKernel);

  size_t known = diagnostics.size();
  auto diagnosticKey = [](const Diagnostic &diagnostic) {
    return std::tuple(diagnostic.id, diagnostic.kernel, diagnostic.location,
                      diagnostic.message);
  };
  mergeBy(diagnostics, other.diagnostics, diagnosticKey,
          [](Diagnostic &into, const Diagnostic &from) {
            for (const std::string &arch : from.archs)
              if (!llvm::is_contained(into.archs, arch))
                into.archs.push_back(arch);
          });

  auto mixKey = [](const CoResidency &entry) {
    return std::tuple(entry.arch, entry.kernels, entry.threads);
  };
  mergeBy(coResidency, other.coResidency, mixKey,
          [](CoResidency &, const CoResidency &) {});
  return ArrayRef(diagnostics).drop_front(known).vec();
}

} // namespace kopt
