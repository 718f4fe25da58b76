// The cache's folder: one file for each entry, which holds a checksum line and
// then the content. Files are replaced atomically, so processes that share the
// folder need no lock.
#include "kernel-opt/Pipeline/Cache.h"

#include "Support/Digest.h"
#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Support/System.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

namespace kopt {

namespace fs = llvm::sys::fs;

/// Entries have a subfolder to themselves. llvm::pruneCache deletes files by
/// the start of their names, and the folder that the user names may hold
/// others, such as a ThinLTO cache.
static std::string entryFolder(StringRef folder) {
  return joinPath(folder, "kopt-entries");
}

std::string Cache::pathOf(StringRef key) const {
  // The prefix is the one that llvm::pruneCache looks for.
  return joinPath(entryFolder(folder), "llvmcache-" + key);
}

/// Pruning goes by access time, which a read does not update on a file system
/// that is mounted with `noatime`.
static void markUsed(StringRef path) {
  int file = -1;
  if (fs::openFileForRead(path, file))
    return;
  std::ignore = fs::setLastAccessAndModificationTime(
      file, std::chrono::system_clock::now());
  std::ignore = llvm::sys::Process::SafelyCloseFileDescriptor(file);
}

/// Removes the entries that have not been used for a week, and then the least
/// recently used ones while the cache is over its size or takes over 75% of the
/// space that is available to it.
static void prune(StringRef folder, int64_t mostBytes) {
  llvm::CachePruningPolicy policy;
  // To LLVM, 0 means no limit.
  policy.MaxSizeBytes = std::max<int64_t>(mostBytes, 1);
  // Pruning looks at every entry, so a larger cache is pruned less often.
  policy.Interval = std::min<std::chrono::seconds>(
      std::chrono::seconds(mostBytes / (16 * mebibyte)), *policy.Interval);
  // LLVM aborts if it cannot measure the space, and a cache must never fail a
  // run. Some network file systems report a size of zero.
  if (llvm::ErrorOr<fs::space_info> space = fs::disk_space(folder);
      !space || space->capacity == 0)
    policy.MaxSizePercentageOfAvailableSpace = 0;
  llvm::pruneCache(folder, policy);
}

/// An entry's first line. It covers the key too, so a file that is truncated,
/// edited or copied over another entry is a miss.
static std::string checksumOf(StringRef key, StringRef content) {
  return digestOf(key.str() + digestOf(content));
}

std::optional<std::string> Cache::load(StringRef key) const {
  if (!fs::is_regular_file(pathOf(key)))
    return std::nullopt;
  std::string text =
      llvm::expectedToOptional(readFileWithin(pathOf(key), mostInputBytes))
          .value_or("");
  auto [checksum, content] = StringRef(text).split('\n');
  if (checksum != checksumOf(key, content))
    return std::nullopt;
  markUsed(pathOf(key));
  return content.str();
}

void Cache::store(StringRef key, StringRef content) const {
  if (fs::create_directories(entryFolder(folder)))
    return;
  llvm::consumeError(
      writeFile(pathOf(key), checksumOf(key, content) + "\n" + content.str()));
  prune(entryFolder(folder), mostBytes);
}

Error checkCacheFolder(const Options &options) {
  if (!options.usesCache())
    return Error::success();
  std::error_code error = fs::create_directories(options.cache);
  if (!error && !fs::is_directory(options.cache))
    error = std::make_error_code(std::errc::not_a_directory);
  return error ? makeError("cannot use '" + options.cache +
                           "' as the cache: " + error.message())
               : Error::success();
}

} // namespace kopt
