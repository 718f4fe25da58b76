// Runs a list of jobs on all cores.
#include "Driver/Analysis.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ThreadPool.h"

#include <mutex>

namespace kopt {

void forEachWithProgress(StringRef title, size_t count, const Options &options,
                         llvm::function_ref<void(size_t)> work) {
  constexpr size_t barWidth = 30;
  bool shows = count > 0 && llvm::errs().is_displayed();
  std::mutex mutex;
  size_t done = 0;
  auto draw = [&] {
    if (shows)
      llvm::errs() << llvm::formatv("\r\x1b[K{0} [{1,-30}] {2}/{3}", title,
                                    std::string(barWidth * done / count, '='),
                                    done, count);
  };
  draw();
  llvm::DefaultThreadPool pool(
      llvm::hardware_concurrency(options.jobs.value_or(0)));
  for (size_t index = 0; index < count; ++index)
    pool.async([&, index] {
      work(index);
      std::scoped_lock lock(mutex);
      ++done;
      draw();
    });
  pool.wait();
  if (shows)
    llvm::errs() << "\r\x1b[K";
}

} // namespace kopt
