#include "kernel-opt/Pipeline/Cache.h"

#include "kernel-opt/Performance/Compiled.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Support/System.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"

namespace kopt {

namespace fs = llvm::sys::fs;

static std::string digestOf(StringRef bytes) {
  llvm::XXH128_hash_t hash =
      llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
  return llvm::utohexstr(hash.high64, /*LowerCase=*/true, 16) +
         llvm::utohexstr(hash.low64, /*LowerCase=*/true, 16);
}

/// nvcc's objects differ from build to build, though their counts do not.
static std::string describeCubins(StringRef path) {
  std::string bytes = llvm::expectedToOptional(readFile(path)).value_or("");
  std::string text;
  for (unsigned capability : cubinCapabilities(bytes))
    for (const auto &[symbol, kernel] : readCubins(bytes, capability))
      text += llvm::formatv("{0} {1} {2} {3} {4} {5} {6} {7}\n", capability,
                            symbol, kernel.registers, kernel.sharedBytes,
                            kernel.localBytes, kernel.spillBytes,
                            kernel.barriers, kernel.isRelocatable);
  return text;
}

CacheKey::CacheKey(const Options &options, StringRef source) {
  add(version());
  if (std::optional<Toolkit> toolkit =
          llvm::expectedToOptional(findToolkit(options.cudaPath))) {
    addProgram(toolkit->ptxas());
    addProgram(toolkit->libdevice());
  }
  addFile(findConfiguration(options, source.str()));
  for (const std::string &file : options.gpuFiles)
    addFile(file);
}

void CacheKey::add(StringRef text) { parts += digestOf(text); }

void CacheKey::addArgument(StringRef argument) {
  StringRef option = argument;
  if (!option.consume_front("-fplugin-arg-kopt-"))
    return add(argument);
  auto [name, value] = option.split('=');
  if (name == "cubin") {
    add(name);
    add(describeCubins(value));
  } else if (name == "host-facts-in") {
    add(name);
    addFile(value);
  } else if (llvm::is_contained(
                 {"report", "report-dir", "host-facts-out", "cache", "werror"},
                 name)) {
    return;
  } else {
    add(argument);
  }
}

bool CacheKey::addFile(StringRef path) {
  auto buffer = fs::is_regular_file(path)
                    ? llvm::MemoryBuffer::getFile(path)
                    : std::make_error_code(std::errc::invalid_argument);
  add(buffer ? (*buffer)->getBuffer() : "");
  return static_cast<bool>(buffer);
}

void CacheKey::addProgram(StringRef path) {
  fs::file_status status;
  std::ignore = fs::status(path, status);
  add(std::to_string(status.getSize()));
  add(std::to_string(
      status.getLastModificationTime().time_since_epoch().count()));
}

std::string CacheKey::str() const { return digestOf(parts); }

std::string Cache::pathOf(StringRef key) const {
  return joinPath(folder, key + ".entry");
}

/// An entry's first line, which ties its content to its key.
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
  return content.str();
}

void Cache::store(StringRef key, StringRef content) const {
  if (!fs::create_directories(folder))
    llvm::consumeError(writeFile(pathOf(key), checksumOf(key, content) + "\n" +
                                                  content.str()));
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
