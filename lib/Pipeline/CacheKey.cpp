// Hashes all that the analysis of a compile depends on. A key that misses an
// input would bring back a stale verdict, so whatever is not known to be
// irrelevant goes in. docs/teams.md lists the parts.
#include "kernel-opt/Pipeline/Cache.h"

#include "Pipeline/CompileInputs.h"
#include "Support/Digest.h"
#include "kernel-opt/Performance/Compiled.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Support/System.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"

namespace kopt {

namespace fs = llvm::sys::fs;

static constexpr StringRef pluginOptionPrefix = "-fplugin-arg-kopt-";

/// The resource counts in an object's cubins. They are hashed in place of its
/// bytes, which nvcc makes different in every build.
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
  // In a build that looks only for faults, `werror` raises the verifier's
  // budget, and so can turn `unknown` into a verdict.
  if (options.werror && !options.checks && !options.only)
    add("werror");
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
  if (!option.consume_front(pluginOptionPrefix))
    return add(argument);
  auto [name, value] = option.split('=');
  if (name == "cubin") {
    add(name);
    add(describeCubins(value));
  } else if (name == "host-facts-in") {
    add(name);
    addFile(value);
  } else if (name == "nvcc-ptx") {
    // kernel-cc makes the file only after a miss, and hashes nvcc's flags.
    add(name);
  } else if (llvm::is_contained({"report", "report-dir", "host-facts-out",
                                 "cache", "cache-size", "werror", "work-folder",
                                 "deadline"},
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

std::string cacheKeyOf(const CompileInputs &inputs, const Options &options) {
  CacheKey key(options, inputs.source);
  if (!key.addFile(inputs.plugin))
    return "";
  for (const std::string &program : inputs.programs)
    key.addProgram(program);
  for (const std::string &flag : inputs.flags)
    key.addArgument(flag);
  for (const std::string &option : inputs.pluginOptions)
    key.addArgument((pluginOptionPrefix + option).str());
  for (const std::string &extra : inputs.extras)
    key.add(extra);
  for (const CompileInputs::File &file : inputs.files) {
    key.add(file.name);
    if (file.text)
      key.add(*file.text);
    else if (!key.addFile(file.path))
      return "";
  }
  return key.str();
}

} // namespace kopt
