// The two compilers mangle lambdas, unnamed types and some template arguments
// differently. So a kernel is not unseen just because its name differs: nvcc
// must also have more kernels of that identifier than clang has.
#include "Driver/UnseenKernels.h"

#include "kernel-opt/Performance/Compiled.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"

namespace kopt {

/// "scan" for "lib::scan<int>".
static std::string identifierOf(StringRef name) {
  StringRef qualified = name.split('<').first;
  return qualified.substr(qualified.rfind(':') + 1).str();
}

static unsigned capabilityOf(StringRef arch) {
  unsigned capability = 0;
  arch.split('_').second.consumeInteger(10, capability);
  return capability;
}

/// The kernels that nvcc has built for the job's source and target.
static CompiledKernels readBuiltKernels(const AnalysisJob &job) {
  const Command &command = *job.command;
  unsigned capability = capabilityOf(job.arch);
  // A cubin does not tell sm_90 from sm_90a.
  auto isAlike = [&](StringRef arch) {
    return capabilityOf(arch) == capability;
  };
  if (llvm::count_if(command.archs, isAlike) > 1 ||
      (command.links &&
       (command.cudaSources.size() > 1 || !command.otherInputs.empty())))
    return {};
  auto read = [](StringRef path) {
    return llvm::expectedToOptional(readFile(path)).value_or("");
  };
  CompiledKernels kernels;
  for (StringRef option : job.options)
    if (option.consume_front("cubin="))
      kernels = readCubins(read(option), capability);
  // A program also has the kernels of the static libraries that it links.
  if (command.links) {
    std::string text = read(resolvePath(job.source, command.directory));
    std::erase_if(kernels, [&](const auto &entry) {
      return !StringRef(text).contains(identifierOf(displayName(entry.first)));
    });
  }
  return kernels;
}

std::vector<Diagnostic> findUnseenKernels(const AnalysisJob &job,
                                          const AnalysisResult &result) {
  Strings seen = result.unselected;
  for (const KernelReport &kernel : result.report.kernels)
    seen.push_back(kernel.name);
  std::map<std::string, int64_t> surplus;
  for (const std::string &name : seen)
    --surplus[identifierOf(name)];

  Strings unmatched;
  for (const auto &entry : readBuiltKernels(job)) {
    std::string name = displayName(entry.first);
    ++surplus[identifierOf(name)];
    if (auto match = llvm::find(seen, name); match != seen.end())
      seen.erase(match);
    else
      unmatched.push_back(std::move(name));
  }

  std::vector<Diagnostic> remarks;
  for (const std::string &name : unmatched)
    if (surplus[identifierOf(name)] > 0)
      remarks.push_back({"not-analysed",
                         Severity::Remark,
                         "not analysed: nvcc builds '" + name +
                             "', but clang does not see it",
                         name,
                         {resolvePath(job.source, job.command->directory)},
                         {},
                         {job.arch}});
  return remarks;
}

} // namespace kopt
