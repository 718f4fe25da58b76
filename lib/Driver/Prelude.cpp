#include "Driver/Prelude.h"

#include "Support/Digest.h"
#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Support/System.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <set>

namespace kopt {

namespace fs = llvm::sys::fs;

/// Whether the flag may put the user's code before the source, where the plugin
/// must see it read, or other flags on the command line.
static bool addsCode(StringRef flag) {
  return llvm::any_of(std::array{"-include", "--include", "-imacros",
                                 "--imacros", "-fmodule", "-fplugin", "-Xclang",
                                 "-Wp,", "-Xpreprocessor", "--config"},
                      [&](StringRef start) { return flag.starts_with(start); });
}

static StringRef withoutIncludeFlag(StringRef word) {
  for (StringRef flag :
       {"-I", "-isystem", "-iquote", "-idirafter", "--sysroot="})
    if (word.consume_front(flag))
      break;
  return word;
}

/// Whether the word may be, or end with, a relative path.
static bool mayBeRelative(StringRef word) {
  word = withoutIncludeFlag(word);
  return !word.empty() && !word.starts_with("-") && !word.starts_with("/");
}

/// The entries of the user's include folders that may hide a system header.
/// Clang checks the headers that it has read, and not those that have appeared
/// since.
static std::string findShadows(const Session &session, const Command &command) {
  std::optional<Toolkit> toolkit =
      llvm::expectedToOptional(session.toolkitFor(command));
  std::set<std::string> found;
  for (StringRef word : command.flags) {
    std::error_code error;
    for (fs::directory_iterator entry(
             resolvePath(withoutIncludeFlag(word), command.directory), error),
         end;
         entry != end && !error; entry.increment(error))
      // The C++ library's headers have no extension.
      if (StringRef name = llvm::sys::path::filename(entry->path());
          (!name.contains('.') && !fs::can_execute(entry->path()) &&
           !fs::is_directory(entry->path())) ||
          llvm::is_contained({"bits", "cuda", "ext"}, name) ||
          fs::exists(joinPath("/usr/include", name)) ||
          (toolkit && fs::exists(joinPath(toolkit->includeFolder(), name))))
        found.insert(entry->path());
  }
  return llvm::join(found, "\n");
}

static std::string nameOf(const Session &session, const AnalysisJob &job,
                          ArrayRef<std::string> command) {
  std::string text = llvm::join(command, StringRef("\0", 1)) +
                     findShadows(session, *job.command);
  for (StringRef variable : {"CPATH", "CPLUS_INCLUDE_PATH"})
    text += "\n" + llvm::sys::Process::GetEnv(variable).value_or("");
  llvm::SmallString<128> current;
  if (llvm::any_of(job.command->flags, mayBeRelative))
    std::ignore = fs::current_path(current);
  // The prefix is the one that llvm::pruneCache looks for.
  return "llvmcache-" + digestOf(text + "\n" + std::string(current)) + ".pch";
}

/// Each takes about 10 MB.
static void prune(StringRef folder) {
  llvm::CachePruningPolicy policy;
  policy.Interval = std::chrono::seconds(0);
  policy.MaxSizeBytes = 256 * mebibyte;
  policy.MaxSizePercentageOfAvailableSpace = 0;
  llvm::pruneCache(folder, policy);
}

std::string findPrelude(const Session &session, const AnalysisJob &job,
                        ArrayRef<std::string> command) {
  constexpr unsigned timeoutSeconds = 120;
  llvm::SmallString<128> folder;
  if (session.options.cache == noFile ||
      llvm::any_of(job.command->flags, addsCode) ||
      !llvm::is_contained(command, "--cuda-device-only") ||
      !llvm::sys::path::cache_directory(folder))
    return "";
  llvm::sys::path::append(folder, "kernel-opt", "headers");
  std::string path = joinPath(folder, nameOf(session, job, command));
  if (fs::is_regular_file(path))
    return path;
  std::optional<ScratchFolder> scratch =
      llvm::expectedToOptional(ScratchFolder::create());
  if (!scratch || fs::create_directories(folder) || !fs::can_write(folder))
    return "";
  std::string made = scratch->path("prelude.pch");
  Strings own = command.vec();
  own.insert(
      own.end(),
      {"-fsyntax-only", "-Xclang", "-emit-pch", "-Xclang", "-o", "-Xclang",
       made, "-Xclang", "-fpch-instantiate-templates",
       joinPath(session.prefix, "share/kernel-opt/include/kopt_prelude.h")});
  std::optional<ProcessResult> run =
      llvm::expectedToOptional(runCaptured(own, timeoutSeconds));
  std::optional<std::string> bytes = llvm::expectedToOptional(readFile(made));
  if (!run || run->status != 0 || !bytes)
    return "";
  prune(folder);
  return llvm::errorToBool(writeFile(path, *bytes)) ? "" : path;
}

Strings preludeFlags(StringRef prelude) {
  return {"-Xclang",     "-include-pch", "-Xclang",
          prelude.str(), "-Xclang",      "-fmodules-validate-system-headers"};
}

bool isPreludeRefused(StringRef output, StringRef prelude) {
  return output.contains(prelude) || output.contains("precompiled");
}

} // namespace kopt
