// Reads the YAML of a configuration file. LLVM's parser builds a node only when
// it is asked for, and the schema is four levels deep, so no input can nest the
// stack any deeper.
#include "kernel-opt/Pipeline/Configuration.h"

#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/YAMLParser.h"

namespace kopt {

namespace yaml = llvm::yaml;

/// The options that may be set for one kernel, as well as for the project.
static constexpr StringRef kernelKeys[] = {
    "block",         "grid",          "cluster",
    "dynamic-smem",  "carve-out",     "cores",
    "assume",        "sync-budget",   "registers",
    "min-occupancy", "max-registers", "max-shared",
    "max-local",     "require-proof", "require-shared-proof",
    "max-buffer"};

/// The options that may be set only for the whole project. The file is read
/// without being asked for, so none of them names a program to run or a file to
/// overwrite.
static constexpr StringRef projectKeys[] = {"arch",
                                            "gpu",
                                            "gpu-file",
                                            "register-source",
                                            "kernel",
                                            "checks",
                                            "maxrregcount",
                                            "sweep",
                                            "pedantic",
                                            "werror",
                                            "cache",
                                            "trust-assumptions",
                                            "register-tolerance",
                                            "baseline",
                                            "auto-sync",
                                            "exclude",
                                            "libraries",
                                            "file-budget",
                                            "cache-size",
                                            "kernels"};

/// An error message quotes no more of an unknown key than this.
static constexpr size_t longestQuotedKey = 60;

namespace {

class Parser {
public:
  Parser(StringRef text, StringRef path) : path(path), stream(text, sources) {
    sources.setDiagHandler(
        [](const llvm::SMDiagnostic &diagnostic, void *self) {
          static_cast<Parser *>(self)->record(diagnostic);
        },
        this);
  }

  Expected<Configuration> parse() {
    Configuration configuration;
    bool isFirst = true;
    for (yaml::Document &document : stream) {
      if (!std::exchange(isFirst, false))
        fail(document.getRoot(), "expected only one document");
      else
        readOptions(document.getRoot(), configuration.options, &configuration);
      if (hasFailed())
        break;
    }
    if (hasFailed())
      return makeError(problem.empty() ? path.str() + ": it is not YAML"
                                       : problem);
    return configuration;
  }

private:
  void record(const llvm::SMDiagnostic &diagnostic) {
    std::string message = printable(diagnostic.getMessage());
    if (!message.empty())
      message.front() = llvm::toLower(message.front());
    if (problem.empty())
      problem = (path + ":" + Twine(diagnostic.getLineNo()) + ":" +
                 Twine(diagnostic.getColumnNo() + 1) + ": " + message)
                    .str();
  }

  bool hasFailed() { return !problem.empty() || stream.failed(); }

  void fail(const yaml::Node *node, const Twine &message) {
    if (node && node->getSourceRange().Start.isValid())
      sources.PrintMessage(node->getSourceRange().Start,
                           llvm::SourceMgr::DK_Error, message);
    else if (problem.empty())
      problem = (path + ": " + message).str();
  }

  std::optional<std::string> readScalar(yaml::Node *node, const Twine &what) {
    llvm::SmallString<64> storage;
    // YAML would drop the start of `!done && n > 0` and of `&x`.
    if (node && (!node->getRawTag().empty() || !node->getAnchor().empty() ||
                 llvm::isa<yaml::AliasNode>(node)))
      fail(node, "put quotes around a value that starts with '!', '&' or '*'");
    else if (auto *scalar = llvm::dyn_cast_or_null<yaml::ScalarNode>(node))
      return scalar->getValue(storage).trim().str();
    else if (auto *block = llvm::dyn_cast_or_null<yaml::BlockScalarNode>(node))
      return block->getValue().trim().str();
    else
      fail(node, "expected " + what);
    return std::nullopt;
  }

  /// Calls `read` with each key, its node and its value, until one fails.
  void forEachEntry(
      yaml::Node *node,
      llvm::function_ref<void(StringRef, yaml::Node *, yaml::Node *)> read) {
    if (llvm::isa_and_nonnull<yaml::NullNode>(node))
      return;
    auto *mapping = llvm::dyn_cast_or_null<yaml::MappingNode>(node);
    if (!mapping)
      return fail(node, "expected lines of 'name: value'");
    llvm::StringSet<> seen;
    for (yaml::KeyValueNode &entry : *mapping) {
      std::optional<std::string> key = readScalar(entry.getKey(), "a name");
      if (key && !seen.insert(*key).second)
        fail(entry.getKey(), "'" + *key + "' is there twice");
      if (!hasFailed())
        read(*key, entry.getKey(), entry.getValue());
      if (hasFailed())
        return;
    }
  }

  /// `project` is null in a kernel's entry.
  void readOptions(yaml::Node *node, Strings &options, Configuration *project) {
    Strings keys(std::begin(kernelKeys), std::end(kernelKeys));
    if (project)
      keys.insert(keys.end(), std::begin(projectKeys), std::end(projectKeys));
    forEachEntry(node, [&](StringRef key, yaml::Node *at, yaml::Node *value) {
      if (!llvm::is_contained(keys, key))
        fail(at, explainUnknown(key, keys));
      else if (key == "kernels")
        readKernels(value, *project);
      else
        readOption(key, at, value, options);
    });
  }

  static std::string explainUnknown(StringRef key, const Strings &keys) {
    std::string quoted = "'" + key.take_front(longestQuotedKey).str() + "'";
    if (llvm::is_contained(projectKeys, key))
      return quoted + " cannot be set for one kernel";
    if (llvm::any_of(optionTable(), [&](const OptionInfo &option) {
          return option.name == key;
        }))
      return quoted + " can be set only on the command line";
    return "unknown option " + quoted +
           suggestion(key.take_front(longestQuotedKey), keys);
  }

  void readKernels(yaml::Node *node, Configuration &project) {
    forEachEntry(node, [&](StringRef key, yaml::Node *at, yaml::Node *value) {
      if (key.size() > mostExpressionBytes)
        return fail(at, "the name is longer than the limit of " +
                            grouped(mostExpressionBytes) + " bytes");
      if (Error error = llvm::GlobPattern::create(key).takeError())
        return fail(at, toString(std::move(error)));
      project.kernels.push_back({key.str()});
      readOptions(value, project.kernels.back().options, /*project=*/nullptr);
    });
  }

  void readOption(StringRef key, yaml::Node *at, yaml::Node *node,
                  Strings &options) {
    if (llvm::isa_and_nonnull<yaml::NullNode>(node))
      return fail(at, "'" + key + "' needs a value");
    auto *list = llvm::dyn_cast_or_null<yaml::SequenceNode>(node);
    if (!list) {
      if (std::optional<std::string> value = readScalar(node, "a value"))
        add(key, *value, node, options);
      return;
    }
    Strings values;
    for (yaml::Node &item : *list) {
      std::optional<std::string> value = readScalar(&item, "a value");
      if (value && isRepeatable(key))
        add(key, *value, &item, options);
      else if (value)
        values.push_back(*value);
      if (hasFailed())
        return;
    }
    if (!isRepeatable(key))
      add(key, llvm::join(values, ","), at, options);
  }

  void add(StringRef key, std::string value, yaml::Node *node,
           Strings &options) {
    if (llvm::is_contained({"baseline", "cache", "gpu-file"}, key) &&
        !value.empty() && value != noFile &&
        !llvm::sys::path::is_absolute(value))
      value = joinPath(llvm::sys::path::parent_path(path), value);
    if (llvm::any_of(optionTable(), [&](const OptionInfo &option) {
          return option.name == key && option.valueName.empty();
        })) {
      std::optional<bool> isOn = yaml::parseBool(value);
      if (!isOn)
        return fail(node, "expected true or false");
      value = *isOn ? "true" : "false";
    }
    Options scratch;
    options.push_back(key.str() + "=" + value);
    if (Error error = applyOption(scratch, options.back(), Everywhere, ""))
      fail(node, toString(std::move(error)));
  }

  StringRef path;
  std::string problem;
  llvm::SourceMgr sources;
  yaml::Stream stream;
};

} // namespace

Expected<Configuration> parseConfiguration(StringRef text, StringRef path) {
  if (Error error = checkNotUTF16(text))
    return makeError(path + ": " + toString(std::move(error)));
  // LLVM's scanner stops at a comment in Latin-1.
  text = withoutByteOrderMark(text);
  std::string valid =
      llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
  // It also takes a tab for one space, which is not what an editor shows.
  int64_t number = 0;
  for (StringRef line : llvm::split(valid, '\n')) {
    ++number;
    if (StringRef content = line.ltrim(); line.ltrim(' ').starts_with("\t") &&
                                          !content.empty() &&
                                          !content.starts_with("#"))
      return makeError(path + ":" + Twine(number) +
                       ": YAML is indented with spaces, not tabs");
  }
  return Parser(valid, path).parse();
}

} // namespace kopt
