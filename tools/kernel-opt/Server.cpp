#include "Server.h"

#include "Input.h"
#include "kernel-opt/Import/MLIRInput.h"
#include "kernel-opt/Pipeline/Analyze.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Report/JSONMapping.h"
#include "kernel-opt/Support/JSONFile.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

#include <iostream>

namespace kopt {
namespace {

struct Request {
  std::string name;
  std::optional<std::string> text;
  Strings options;
  /// The path whose configuration file applies, if not that of the input.
  std::string configuredFor;
  /// There is no input, and the answer only says whether the options are right.
  bool checksOptions = false;
};

template <typename IO>
void mapFields(IO &io, Request &value) {
  io("name", value.name);
  io("text", value.text);
  io("options", value.options);
  io("configured_for", value.configuredFor);
  io("checks_options", value.checksOptions);
}

} // namespace

static Expected<Report> analyzeMLIR(Input input, const Options &options,
                                    const mlir::DialectRegistry &registry) {
  if (!options.launchFile.empty())
    return makeError("'launches' is for the analysis of PTX or LLVM IR");
  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(std::move(input.buffer), {});
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  mlir::SourceMgrDiagnosticHandler handler(*sources, &context, stream);
  mlir::OwningOpRef<mlir::ModuleOp> module =
      mlir::parseSourceFile<mlir::ModuleOp>(sources, &context);
  if (!module)
    return makeError(StringRef(problems).rtrim());
  Expected<MLIRKernels> kernels = loadMLIRInput(*module, options);
  if (!kernels)
    return kernels.takeError();
  Expected<Report> report = analyzeAll(kernels->devices, options);
  if (report)
    report->merge({{}, std::move(kernels->remarks)});
  return report;
}

static Expected<Report> analyzeInput(Input input, const Options &options,
                                     const mlir::DialectRegistry &registry) {
  if (input.kind == Input::Kind::MLIR)
    return analyzeMLIR(std::move(input), options, registry);
  Expected<std::vector<DeviceModule>> devices = input.load(options);
  if (!devices)
    return devices.takeError();
  return analyzeAll(*devices, options);
}

static Expected<Report> answer(StringRef line,
                               const mlir::DialectRegistry &registry) {
  Expected<llvm::json::Value> json = parseJSON(line);
  if (!json)
    return json.takeError();
  Request request;
  if (Error error = JSONReader::read(*json, request))
    return error;
  Options options;
  for (StringRef option : request.options)
    if (Error error = applyOption(
            options, option, option.starts_with("checks=") ? InPlugin : InOpt,
            /*prefix=*/""))
      return error;
  // The streams are those of the requests and the answers.
  if (request.name == "-" || options.report == "-" ||
      options.newBaseline == "-")
    return makeError("'-' names no file here");
  if (Error error = configure(options, request.configuredFor.empty()
                                           ? request.name
                                           : request.configuredFor))
    return error;
  if (request.checksOptions)
    return Report();
  if (!options.checks)
    options.checks = Checks::all();
  Expected<Input> input = request.text
                              ? Input::fromText(*request.text, request.name)
                              : Input::open(request.name);
  if (!input)
    return input.takeError();
  Expected<Report> report = analyzeInput(std::move(*input), options, registry);
  if (!report)
    return report;
  reviewReport(*report, options);
  if (Error error = addCoResidency(*report, options))
    return error;
  if (Error error = writeReport(*report, options, /*toStandardOutput=*/false))
    return error;
  return report;
}

ExitStatus serve(const mlir::DialectRegistry &registry) {
  for (std::string line; std::getline(std::cin, line);) {
    llvm::json::Object reply;
    if (Expected<Report> report = answer(line, registry)) {
      std::string findings;
      llvm::raw_string_ostream stream(findings);
      printDiagnostics(report->diagnostics, stream);
      reply = llvm::json::Object{
          {"report", renderJSON(*report)},
          {"text", llvm::json::fixUTF8(findings + renderText(*report))}};
    } else {
      reply = llvm::json::Object{
          {"error", llvm::json::fixUTF8(toString(report.takeError()))}};
    }
    llvm::outs() << llvm::json::Value(std::move(reply)) << "\n";
    llvm::outs().flush();
  }
  return NoFault;
}

} // namespace kopt
