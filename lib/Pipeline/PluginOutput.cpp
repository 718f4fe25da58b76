// Writes and reads the file that carries the plugin's results to kernel-cc.
#include "Pipeline/PluginOutput.h"

#include "Pipeline/RequiredProofs.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/JSONFile.h"
#include "kernel-opt/Support/System.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt {

namespace json = llvm::json;

static constexpr llvm::StringLiteral unselectedKey = "unselected_kernels";

Strings findUnselectedKernels(ArrayRef<Kernel> kernels,
                              const Options &options) {
  Strings names;
  for (const Kernel &kernel : kernels)
    if (!options.selects(kernel.name, kernel.symbol))
      names.push_back(kernel.name);
  return names;
}

bool isPrintedByBuild(const Diagnostic &finding, const Options &options) {
  return options.checks || finding.severity == Severity::Error ||
         llvm::is_contained(
             {"not-analysed", "not-compared", "proof-regression"}, finding.id);
}

void printInspection(const Report &report, const Options &options) {
  if ((options.printsModel || options.stats) && options.report.empty() &&
      options.reportFolder.empty())
    llvm::errs() << renderText(report);
}

Error writePluginOutput(PluginOutput output, const Options &options) {
  requireProofs(output.report, options);
  if (output.unselectedKernels.empty() || options.report.empty() ||
      options.formatOfReport() != ReportFormat::JSON)
    return writeReport(output.report, options, /*toStandardOutput=*/false);

  Expected<json::Value> document = json::parse(renderJSON(output.report));
  if (!document)
    return document.takeError();
  json::Array names;
  for (const std::string &name : output.unselectedKernels)
    names.push_back(json::isUTF8(name) ? name : json::fixUTF8(name));
  (*document->getAsObject())[unselectedKey] = std::move(names);
  return writeFile(options.report, llvm::formatv("{0}\n", *document).str());
}

Expected<PluginOutput> readPluginOutput(StringRef path) {
  PluginOutput output;
  if (Error error = readReport(path).moveInto(output.report))
    return error;
  Expected<json::Value> document = readJSONFile(path);
  if (!document)
    return document.takeError();
  const json::Object *members = document->getAsObject();
  if (const json::Array *names =
          members ? members->getArray(unselectedKey) : nullptr)
    for (const json::Value &name : *names)
      output.unselectedKernels.emplace_back(name.getAsString().value_or(""));
  return output;
}

} // namespace kopt
