#include "CachedAnalysis.h"

#include "kernel-opt/Support/System.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt {

static constexpr unsigned scanTimeoutSeconds = 300;

/// The prerequisites in a make rule, as clang escapes them.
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

/// Empty if the preprocessor fails.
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

/// With these, the compile reads more than the preprocessor lists.
static bool hidesInputs(StringRef flag) {
  return flag == "-remap-file" || flag == "-include-pch" ||
         flag.starts_with("-fmodule") || flag.starts_with("-fplugin=");
}

CachedAnalysis::CachedAnalysis(const Session &session, const AnalysisJob &job,
                               ArrayRef<std::string> command,
                               ArrayRef<std::string> options, Strings outputs)
    : session(session), job(job), arguments(command),
      outputs(std::move(outputs)) {
  if (!session.options.usesCache() || !session.options.emitIR.empty() ||
      llvm::any_of(command, hidesInputs))
    return;
  for (const std::string &option : options)
    arguments.push_back("-fplugin-arg-kopt-" + option);
  inputs = listInputs(command, job);
  key = inputs.empty() ? "" : computeKey();
}

std::string CachedAnalysis::computeKey() const {
  const std::string &directory = job.command->directory;
  CacheKey parts(session.options, resolvePath(job.source, directory));
  parts.addFile(session.pluginPath());
  parts.addProgram(arguments.front());
  if (std::optional<Toolkit> toolkit =
          llvm::expectedToOptional(session.toolkitFor(*job.command)))
    parts.addProgram(toolkit->ptxas());
  parts.add(job.source);
  parts.add(std::to_string(outputs.size()));
  for (const std::string &argument : arguments)
    parts.addArgument(argument);
  for (const std::string &input : inputs) {
    parts.add(input);
    if (!parts.addFile(resolvePath(input, directory)))
      return "";
  }
  return parts.str();
}

// The outputs are JSON, which has no NUL, so that byte can separate them.

bool CachedAnalysis::restore() const {
  std::optional<std::string> entry =
      key.empty() ? std::nullopt : Cache(session.options.cache).load(key);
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
  if (key.empty() || computeKey() != key)
    return;
  std::string entry;
  for (const std::string &output : outputs)
    entry += llvm::expectedToOptional(readFile(output)).value_or("") + '\0';
  Cache(session.options.cache).store(key, entry);
}

} // namespace kopt
