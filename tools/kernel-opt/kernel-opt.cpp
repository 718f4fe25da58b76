// An opt tool with upstream's dialects and passes, and the kernel analyses.
#include "Input.h"
#include "Server.h"
#include "Support/CrashOwner.h"
#include "kernel-opt/Import/MLIRInput.h"
#include "kernel-opt/Passes/Passes.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/WithColor.h"

using namespace kopt;
namespace cl = llvm::cl;

namespace {

/// The shared option table as command-line flags.
class Flags {
public:
  Flags() {
    // LLVM has a `--stats` too, which prints nothing in a release build.
    if (cl::Option *upstream = cl::getRegisteredOptions().lookup("stats"))
      upstream->removeArgument();
    for (const OptionInfo &option : optionTable())
      if (option.scope & InOpt)
        lists.push_back(std::make_unique<cl::list<std::string>>(
            option.name, cl::desc(option.help),
            cl::value_desc(option.valueName), cl::cat(category),
            option.valueName.empty() ? cl::ValueOptional : cl::ValueRequired));
  }

  Error applyTo(Options &options, const std::string &input) const {
    for (const auto &list : lists)
      for (const std::string &value : *list)
        if (Error error = applyOption(
                options, (list->ArgStr + "=" + value).str(), InOpt, "--"))
          return error;
    return configure(options, input);
  }

private:
  cl::OptionCategory category{"Kernel analysis options"};
  std::vector<std::unique_ptr<cl::list<std::string>>> lists;
};

/// The passes that the command line asks for.
struct Plan {
  bool isEmpty = false;
  bool onlyAnalyses = false;
  std::vector<Options> analyses;
  bool runsVerifier = false;
  /// One of our passes runs beside passes that change the IR.
  bool isMixed = false;
};

} // namespace

static Expected<Plan> readPlan(const mlir::MlirOptMainConfig &config) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  mlir::ScopedDiagnosticHandler quiet(&context, [](mlir::Diagnostic &) {});
  mlir::PassManager passes(&context, mlir::ModuleOp::getOperationName(),
                           mlir::PassManager::Nesting::Implicit);
  // MlirOptMain reports a pipeline that does not parse.
  if (mlir::failed(mlir::MlirOptMainConfig(config)
                       .dumpPassPipeline(false)
                       .setupPassPipeline(passes)))
    return Plan();
  Plan plan{passes.empty(), hasOnlyAnalysisPasses(passes)};
  if (Error error = optionsOfPasses(passes).moveInto(plan.analyses))
    return error;
  // Nested pass managers show their passes only in the textual form.
  std::string text;
  llvm::raw_string_ostream stream(text);
  passes.printAsTextualPipeline(stream);
  for (StringRef name :
       {"verify-sync", "verify-safety", "insert-sync", "remove-redundant-sync"})
    plan.runsVerifier |= StringRef(text).contains(name);
  plan.isMixed = !plan.onlyAnalyses &&
                 (plan.runsVerifier || StringRef(text).contains("analyze-"));
  return plan;
}

/// The first option on the command line that describes the verifier, or "". A
/// configuration file's are meant only for the runs that verify.
static StringRef findVerifierOption(const Options &options) {
  for (auto [name, isOn] :
       {std::pair("print-model", options.printsModel),
        {"stats", options.stats},
        {"require-proof", options.requiresProof},
        {"require-shared-proof", options.requiresSharedProof},
        {"check-proofs", options.checksProofs},
        {"pedantic", options.pedantic}})
    if (isOn && llvm::is_contained(options.given, name))
      return name;
  return "";
}

/// Reads the plan, and adds `--verify-sync` to `config` where the options imply
/// it: if there is no pass, or a report is to show the verifier's work.
static Expected<Plan> completePlan(mlir::MlirOptMainConfig &config,
                                   PassSession &session) {
  Expected<Plan> plan = readPlan(config);
  const Options &options = session.options;
  StringRef option = findVerifierOption(options);
  if (!plan || plan->runsVerifier || option.empty())
    return plan;
  if (!plan->isEmpty &&
      !(plan->onlyAnalyses && (options.printsModel || options.stats))) {
    llvm::WithColor::warning(llvm::errs(), "kernel-opt")
        << "--" << option
        << " has no effect, since no pass runs the verifier; add "
           "--verify-sync\n";
    return plan;
  }
  mlir::MlirOptMainConfig given = config;
  config.setPassPipelineSetupFn([given, &session](mlir::PassManager &passes) {
    mlir::LogicalResult result = given.setupPassPipeline(passes);
    passes.addPass(createVerifySyncPass(&session));
    return result;
  });
  return readPlan(config);
}

/// The lifted IR of each module, for `-o`.
static std::string printSources(ArrayRef<DeviceModule> devices) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  for (const DeviceModule &device : devices)
    stream << *device.source;
  return text;
}

/// Passes that have no options of their own become one analysis, which reads
/// the input once and lets each verifier use the other's proof.
static std::vector<Options> combine(std::vector<Options> analyses,
                                    const Options &common) {
  if (llvm::any_of(analyses, [&](const Options &options) {
        return options.given != common.given;
      }))
    return analyses;
  while (analyses.size() > 1) {
    for (bool Checks::*check :
         {&Checks::occupancy, &Checks::latency, &Checks::memory, &Checks::sync,
          &Checks::safety})
      *analyses.front().checks.*check |= *analyses.back().checks.*check;
    analyses.pop_back();
  }
  return analyses;
}

/// PTX, and LLVM IR that no MLIR pass touches, are analysed as they are. A
/// round trip through MLIR would drop attributes. `lifted` may be null.
static Error analyzeDirectly(const Input &input, const Plan &plan,
                             PassSession &session, std::string *lifted) {
  for (const Options &options : combine(plan.analyses, session.options)) {
    Expected<std::vector<DeviceModule>> devices = input.load(options);
    if (!devices)
      return devices.takeError();
    if (lifted)
      *lifted = printSources(*devices);
    Expected<Report> report = analyzeAll(*devices, options);
    if (!report)
      return report.takeError();
    reviewReport(*report, options);
    printDiagnostics(session.report.merge(std::move(*report)), llvm::errs());
    session.options = options;
  }
  return Error::success();
}

/// A release build of MLIR prints only the heading for --mlir-pass-statistics.
static void printStatistics(const PassSession &session) {
  cl::Option *flag = cl::getRegisteredOptions().lookup("mlir-pass-statistics");
  if (!flag || flag->getNumOccurrences() == 0)
    return;
  for (const auto &[pass, counts] : session.statistics) {
    llvm::errs() << pass << "\n";
    for (const auto &[name, count] : counts)
      llvm::errs() << "  (S) " << count << " " << name << "\n";
  }
}

static Expected<ExitStatus> run(StringRef inputPath, StringRef outputPath,
                                mlir::DialectRegistry &registry,
                                PassSession &session) {
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  Expected<Plan> plan = completePlan(config, session);
  if (!plan)
    return plan.takeError();
  // A nested pass reads the host's functions, which other passes of the same
  // pipeline must not be changing on other threads.
  if (plan->isMixed)
    config.setPassPipelineSetupFn([given = config](mlir::PassManager &passes) {
      passes.getContext()->disableMultithreading();
      return given.setupPassPipeline(passes);
    });
  Input input;
  if (!config.shouldShowDialects() && !config.shouldListPasses())
    if (Error error = Input::open(inputPath).moveInto(input))
      return error;
  if (inputPath == "-")
    session.options.standardInput =
        std::make_shared<std::string>(input.buffer->getBuffer());
  // There is nothing else to do with PTX, so no pass means every analysis.
  if (input.isPTX() && plan->isEmpty) {
    plan->onlyAnalyses = true;
    plan->analyses.emplace_back(session.options).checks = Checks::all();
  }
  if (input.isPTX() && !plan->onlyAnalyses)
    return makeError("PTX can be analysed, but no pass can change it");
  bool writesIR = !plan->onlyAnalyses || !outputPath.empty();
  if (outputPath.empty())
    outputPath = "-";

  std::string text;
  if (input.isPTX() || (input.kind == Input::Kind::LLVM && !writesIR &&
                        !plan->analyses.empty())) {
    if (Error error =
            analyzeDirectly(input, *plan, session, writesIR ? &text : nullptr))
      return error;
  } else {
    if (!session.options.launchFile.empty())
      return makeError("--launches is for the analysis of PTX or LLVM IR");
    if (input.kind == Input::Kind::LLVM) {
      Expected<std::string> bytecode = translateToMLIR(*input.buffer);
      if (!bytecode)
        return bytecode.takeError();
      input.buffer = llvm::MemoryBuffer::getMemBufferCopy(
          *bytecode, input.buffer->getBufferIdentifier());
    }
    llvm::raw_string_ostream stream(text);
    if (mlir::failed(mlir::MlirOptMain(stream, std::move(input.buffer),
                                       registry, config)))
      return config.shouldVerifyDiagnostics() ? FaultFound : CouldNotRun;
  }

  printStatistics(session);
  if (Error error = addCoResidency(session.report, session.options))
    return error;
  if (writesIR)
    if (Error error = writeFile(outputPath, text))
      return error;
  bool hasOwnFiles = !plan->analyses.empty() &&
                     llvm::all_of(plan->analyses, [](const Options &options) {
                       return !options.report.empty();
                     });
  bool ownsOutput = plan->onlyAnalyses && !(writesIR && outputPath == "-");
  if (!ownsOutput && !hasOwnFiles && session.options.report.empty())
    llvm::errs() << renderText(session.report);
  if (!session.report.kernels.empty() || !plan->analyses.empty())
    if (Error error = writeReport(session.report, session.options,
                                  ownsOutput && !hasOwnFiles))
      return error;
  // Under -verify-diagnostics, a fault that was expected is a success.
  return session.report.hasFault() && !config.shouldVerifyDiagnostics()
             ? FaultFound
             : NoFault;
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg(kopt::CrashOwner::message);
  llvm::CrashRecoveryContext::Enable();
  static PassSession session;
  mlir::DialectRegistry registry;
  registerInputDialects(registry);
  mlir::registerAllPasses();
  registerPasses(&session);

  cl::opt<std::string> inputPath(
      cl::Positional, cl::desc("<MLIR, LLVM IR, PTX, binary or Triton cache>"),
      cl::init("-"));
  cl::opt<std::string> outputPath("o", cl::desc("Write the IR here"),
                                  cl::value_desc("FILE"));
  cl::opt<bool> serves(
      "serve",
      cl::desc("Answer the Python package's requests on standard input"));
  Flags flags;
  cl::AddExtraVersionPrinter([](llvm::raw_ostream &out) {
    out << "kernel-opt " << version() << "\n";
  });
  std::string overview = mlir::registerCLIOptions(
      "kernel-opt: analyses accelerator kernels at compile time\n", registry);
  // LLVM's parser would exit with status 1, which here means a fault.
  if (!cl::ParseCommandLineOptions(argc, argv, overview, &llvm::errs()))
    return CouldNotRun;

  if (serves)
    return serve(registry);
  if (Error error = flags.applyTo(session.options, inputPath))
    return reportFailure("kernel-opt", std::move(error));
  if (session.options.listGpus) {
    Error error = listGpus(session.options);
    return error ? reportFailure("kernel-opt", std::move(error)) : NoFault;
  }
  Expected<ExitStatus> status = run(inputPath, outputPath, registry, session);
  return status ? *status : reportFailure("kernel-opt", status.takeError());
}
