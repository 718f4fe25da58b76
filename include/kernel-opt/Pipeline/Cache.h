// Results kept between runs, under a hash of all that they depend on.
#pragma once

#include "kernel-opt/Pipeline/Options.h"

namespace kopt {

/// Accumulates the inputs of an analysis into a hash.
class CacheKey {
public:
  /// Starts from the release, and from the toolkit, the configuration file and
  /// the other files that `options` lead to for `source`.
  CacheKey(const Options &options, StringRef source);

  void add(StringRef text);
  /// A command-line word. For an option that names a file to read it adds what
  /// matters of the file, and not its path. One that only says where results go
  /// adds nothing.
  void addArgument(StringRef argument);
  /// Adds the file's contents. False if it cannot be read.
  bool addFile(StringRef path);
  /// Adds the size and time of a program that is too large to read each time.
  void addProgram(StringRef path);

  /// 32 hexadecimal digits.
  std::string str() const;

private:
  std::string parts;
};

/// Any number of processes may share the folder. A cache never fails a run: an
/// entry that is damaged is a miss, and one that cannot be written is dropped.
/// Storing an entry also prunes those that have not been used for a week, and
/// the oldest ones beyond `mostBytes`.
class Cache {
public:
  explicit Cache(StringRef folder, std::optional<int64_t> mostBytes = {})
      : folder(folder), mostBytes(mostBytes.value_or(defaultBytes)) {}

  std::optional<std::string> load(StringRef key) const;
  void store(StringRef key, StringRef content) const;

private:
  std::string pathOf(StringRef key) const;

  static constexpr int64_t defaultBytes = int64_t{1} << 30;
  std::string folder;
  int64_t mostBytes;
};

/// Creates the folder of `options.cache`, or says why results cannot be kept.
Error checkCacheFolder(const Options &options);

} // namespace kopt
