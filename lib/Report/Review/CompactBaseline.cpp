// Lines are sorted and have no line numbers, so that an edit of the source
// changes only the entries whose results it changes.
#include "Report/Review/CompactBaseline.h"

#include "Report/Review/Fingerprints.h"
#include "Report/Review/LostProofs.h"
#include "kernel-opt/Report/Formats.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <filesystem>
#include <map>
#include <set>

namespace kopt {

namespace json = llvm::json;

static std::string quote(StringRef text) {
  return llvm::formatv(
      "{0}",
      json::Value(json::isUTF8(text) ? text.str() : json::fixUTF8(text)));
}

namespace {

class BaselineWriter {
public:
  explicit BaselineWriter(StringRef path)
      : folder(wholePath(path).parent_path()) {}

  std::string write(const Report &report) {
    std::set<std::string> kernels, findings;
    for (const KernelReport &kernel : report.kernels)
      kernels.insert(describe(kernel));
    // A fingerprint is accepted at as many places as it has here.
    std::map<std::string, std::map<std::string, std::set<Location>>> places;
    for (const Diagnostic &finding : report.diagnostics)
      if (!StringRef(finding.id).ends_with("-regression") &&
          finding.id != notComparedId)
        places[describe(finding)][finding.location.file].insert(
            finding.location);
    for (const auto &[fields, files] : places)
      for (const auto &[file, own] : files)
        for (auto [copy, location] : llvm::enumerate(own))
          // Any number will do for the line, if the copies' numbers differ.
          findings.insert(llvm::formatv(
              R"(  {{"location": {{"file": {0}, "line": {1}}, {2}})",
              relative(file), location.line > 0 ? copy + 1 : 0, fields));
    return llvm::formatv(
        "{{\"version\": {0}, \"analyzer_version\": {1},\n"
        " \"kernels\": [\n{2}\n ],\n"
        " \"diagnostics\": [\n{3}\n ]}\n",
        reportVersion,
        quote(report.analyzerVersion.empty() ? version()
                                             : report.analyzerVersion),
        llvm::join(kernels, ",\n"), llvm::join(findings, ",\n"));
  }

private:
  static std::filesystem::path wholePath(StringRef path) {
    std::error_code ignored;
    return std::filesystem::absolute(path.str(), ignored).lexically_normal();
  }

  std::string relative(StringRef file) const {
    return quote(file.empty()
                     ? ""
                     : wholePath(file).lexically_relative(folder).string());
  }

  std::string describe(const LaunchReport &launch) const {
    std::string text = llvm::formatv(
        R"({{"block": [{0}, {1}, {2}], "source": "{3}", )"
        R"("occupancy": {{"warps_per_sm": {4}, "fraction": {5:f4}})",
        launch.block[0], launch.block[1], launch.block[2], spell(launch.source),
        launch.occupancy.warpsPerSM, launch.occupancy.fraction);
    if (launch.location)
      text +=
          R"(, "location": {"file": )" + relative(launch.location.file) + "}";
    return text + "}";
  }

  std::string describe(const KernelReport &kernel) const {
    const Resources &resources = kernel.resources;
    std::string text = llvm::formatv(
        R"(  {{"location": {{"file": {0}}, "name": {1}, "arch": {2}, )",
        relative(kernel.location.file), quote(kernel.name), quote(kernel.arch));
    for (const VerdictField &field : verdictFields)
      if (const std::optional<SyncReport> &own = kernel.*field.member)
        text += quote(field.name.str()) + R"(: {"verdict": )" +
                quote(own->verdict) + "}, ";
    text += llvm::formatv(
        R"("resources": {{"registers": {0}, "register_source": "{1}")",
        resources.registers, spell(resources.registerSource));
    if (resources.localBytes > 0 || resources.spillBytes > 0)
      text += llvm::formatv(R"(, "local_bytes": {0}, "spill_bytes": {1})",
                            resources.localBytes, resources.spillBytes);
    if (resources.registersAreRough)
      text += R"(, "registers_are_rough": true)";
    std::set<std::string> launches;
    for (const LaunchReport &launch : kernel.launches)
      launches.insert(describe(launch));
    text += R"(}, "launches": [)" + llvm::join(launches, ", ") + "]";
    if (!kernel.figuresFrom.empty())
      text += R"(, "figures_from": )" + quote(kernel.figuresFrom);
    if (!kernel.module.empty())
      text += R"(, "module": )" + quote(kernel.module);
    return text + R"(, "symbol": )" + quote(kernel.symbol) + "}";
  }

  static std::string describe(const Diagnostic &finding) {
    return llvm::formatv(
        R"("kernel": {0}, "id": {1}, "severity": "{2}", "fingerprint": {3})",
        quote(finding.kernel), quote(finding.id), spell(finding.severity),
        quote(finding.fingerprint.empty() ? fingerprintOfMessage(finding)
                                          : finding.fingerprint));
  }

  std::filesystem::path folder;
};

} // namespace

std::string renderBaseline(const Report &report, StringRef path) {
  return BaselineWriter(path).write(report);
}

} // namespace kopt
