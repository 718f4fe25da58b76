#include "Pipeline/Shards.h"

#include "kernel-opt/Support/Text.h"

namespace kopt {

void sortByLocation(Report &report) {
  llvm::stable_sort(report.kernels,
                    [](const KernelReport &a, const KernelReport &b) {
                      return std::tie(a.location, a.name, a.arch) <
                             std::tie(b.location, b.name, b.arch);
                    });
  for (KernelReport &kernel : report.kernels) {
    llvm::stable_sort(kernel.launches,
                      [](const LaunchReport &a, const LaunchReport &b) {
                        return a.location < b.location;
                      });
    for (const VerdictField &field : verdictFields)
      if (std::optional<SyncReport> &own = kernel.*field.member)
        llvm::sort(own->assumptions);
  }
  llvm::stable_sort(report.diagnostics,
                    [](const Diagnostic &a, const Diagnostic &b) {
                      return std::tie(a.location, a.id, a.kernel, a.message) <
                             std::tie(b.location, b.id, b.kernel, b.message);
                    });
}

Error checkShards(ArrayRef<std::string> shards) {
  for (StringRef shard : shards) {
    StringRef total = shard.split('/').second;
    int64_t count = 0;
    total.getAsInteger(10, count);
    for (int64_t number = 1; number <= count; ++number)
      if (std::string name = (Twine(number) + "/" + total).str();
          !llvm::is_contained(shards, name))
        return makeError("the reports have shard " + printable(shard) +
                         ", but not shard " + printable(name));
  }
  return Error::success();
}

} // namespace kopt
