// Gathers the inputs of an analysis compile before it runs, and moves its
// output files into and out of the cache.
#include "Driver/CachedAnalysis.h"

#include "kernel-opt/Pipeline/Cache.h"
#include "kernel-opt/Support/System.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt {

static constexpr unsigned scanTimeoutSeconds = 300;

/// The prerequisites in a make rule that `clang -M` wrote, with its escapes
/// undone.
static Strings parseRule(StringRef rule) {
  Strings files(1);
  for (StringRef rest = rule.split(": ").second; !rest.empty();
       rest = rest.drop_front()) {
    if (rest.starts_with("\\ ") || rest.starts_with("\\#") ||
        rest.starts_with("$$")) {
      rest = rest.drop_front();
      files.back() += rest.front();
    } else if (rest.starts_with("\\\n") || llvm::isSpace(rest.front())) {
      files.emplace_back();
    } else {
      files.back() += rest.front();
    }
  }
  llvm::erase(files, "");
  return files;
}

/// The source and every file that it includes. Empty if the preprocessor fails.
static Strings listInputs(Strings command, const AnalysisJob &job) {
  std::optional<ScratchFolder> scratch =
      llvm::expectedToOptional(ScratchFolder::create());
  if (!scratch)
    return {};
  std::string rule = scratch->path("inputs.d");
  command.insert(command.end(),
                 {"-M", "-MT", "inputs", "-MF", rule, "--", job.source});
  std::optional<ProcessResult> run =
      llvm::expectedToOptional(runCaptured(command, scanTimeoutSeconds));
  if (!run || run->status != 0)
    return {};
  return parseRule(llvm::expectedToOptional(readFile(rule)).value_or(""));
}

/// Whether `flag` makes the compile read files that `clang -M` does not list.
static bool hidesInputs(StringRef flag) {
  return flag == "-remap-file" || flag == "-include-pch" ||
         flag.starts_with("-fmodule") || flag.starts_with("-fplugin=");
}

/// The flags that clang's driver makes of `command`. They include those of its
/// configuration files, and of `CCC_OVERRIDE_OPTIONS`.
static std::string expandCommand(Strings command, const AnalysisJob &job) {
  command.insert(command.end(), {"-###", "-fsyntax-only", "--", job.source});
  std::optional<ProcessResult> run =
      llvm::expectedToOptional(runCaptured(command, scanTimeoutSeconds));
  return run ? std::move(run->output) : "";
}

CachedAnalysis::CachedAnalysis(const Session &session, const AnalysisJob &job,
                               ArrayRef<std::string> command,
                               ArrayRef<std::string> pluginOptions,
                               Strings outputs)
    : options(session.options), outputs(std::move(outputs)) {
  if (!options.usesCache() || llvm::any_of(command, hidesInputs))
    return;
  const std::string &directory = job.command->directory;
  for (const std::string &name : listInputs(command, job))
    inputs.files.push_back({name, std::nullopt, resolvePath(name, directory)});
  if (inputs.files.empty())
    return;
  inputs.source = resolvePath(job.source, directory);
  inputs.plugin = session.pluginPath();
  inputs.programs = {command.front()};
  if (std::optional<Toolkit> toolkit =
          llvm::expectedToOptional(session.toolkitFor(*job.command)))
    inputs.programs.push_back(toolkit->ptxas());
  inputs.flags = command.vec();
  inputs.pluginOptions = pluginOptions.vec();
  // The key leaves out the options that name outputs, but an entry with host
  // facts differs from one without.
  inputs.extras = {job.source, std::to_string(this->outputs.size()),
                   expandCommand(command, job)};
  llvm::append_range(inputs.extras, job.command->nvccFlags);
  key = cacheKeyOf(inputs, options);
}

// An entry is the output files, each followed by a NUL byte, which JSON never
// contains. A file that was not written is empty.

bool CachedAnalysis::restore() const {
  std::optional<std::string> entry =
      key.empty() ? std::nullopt : Cache(options.cache).load(key);
  if (!entry)
    return false;
  SmallVector<StringRef> texts;
  StringRef(*entry).split(texts, '\0');
  for (auto [output, text] : llvm::zip(outputs, texts))
    if (!text.empty() && llvm::errorToBool(writeFile(output, text)))
      return false;
  return true;
}

void CachedAnalysis::keep() const {
  if (key.empty() || cacheKeyOf(inputs, options) != key)
    return;
  std::string entry;
  for (const std::string &output : outputs)
    entry += llvm::expectedToOptional(readFile(output)).value_or("") + '\0';
  Cache(options.cache, options.cacheBytes).store(key, entry);
}

} // namespace kopt
