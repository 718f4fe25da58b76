// The one option table of the programs, the passes and the plugins.
#pragma once

#include "kernel-opt/Symbolic/Expr.h"
#include "kernel-opt/Target/Card.h"

#include <functional>

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace kopt {

struct Report;

struct Checks {
  bool occupancy = false;
  bool latency = false;
  bool memory = false;
  bool sync = false;
  bool safety = false;

  static Checks all() { return {true, true, true, true, true}; }
  bool any() const { return occupancy || latency || memory || sync || safety; }
};

enum class RegisterChoice { Auto, Estimate, Ptxas };
enum class ReportFormat { Text, JSON, SARIF, HTML };

/// The value that turns `baseline`, `cache` or `config` off.
inline constexpr StringRef noFile = "none";

/// What a configuration file says about the kernels that match a glob.
struct KernelOptions {
  std::string pattern;
  /// As `name=value`.
  Strings options;
};

struct Budgets {
  std::optional<double> minOccupancy;
  std::optional<int64_t> maxRegisters;
  std::optional<int64_t> maxSharedBytes;
  std::optional<int64_t> maxLocalBytes;

  bool any() const {
    return minOccupancy || maxRegisters || maxSharedBytes || maxLocalBytes;
  }
};

/// The `number`-th of `count` parts of a project, from 1.
struct Shard {
  int64_t number = 1, count = 1;
};

struct Options {
  /// In its `sm_` spelling.
  std::string arch;
  std::string gpu;
  Strings gpuFiles;
  /// Set by `resolve`.
  std::optional<Card> card;

  std::optional<Dim3> block;
  std::optional<Dim3> grid;
  std::optional<Dim3> cluster;
  std::optional<int64_t> dynamicSharedBytes;
  std::optional<int64_t> carveOutPercent;
  std::vector<Expr> assumptions;

  std::optional<int64_t> registers;
  RegisterChoice registerChoice = RegisterChoice::Auto;
  std::optional<int64_t> maxRegisterCount;
  Strings ptxasFlags;
  std::string cubin;
  std::string cudaPath;

  std::string kernelPattern;
  /// Unset, a build looks for faults only.
  std::optional<Checks> checks;
  bool sweep = false;
  Strings coResident;
  Budgets budgets;

  std::string report;
  std::optional<ReportFormat> reportFormat;
  std::string reportFolder;
  bool listGpus = false;
  bool annotate = false;
  bool werror = false;

  bool only = false;
  std::string compileCommands;
  std::string merge;
  std::optional<int64_t> jobs;

  /// For kernel-cc's analysis compile: print nothing, and write only `report`.
  bool quiet = false;
  /// With it, a report holds only what a build needs in order to print faults.
  bool faultsOnly = false;
  /// Host launches to write out, and those of other files to take in.
  std::string hostFactsOut;
  std::string hostFactsIn;

  /// The verifier's budget for a kernel, as a multiple of the default.
  std::optional<int64_t> syncBudget;
  bool timing = false;
  /// Barriers may go on the strength of the standing assumptions.
  bool trustsAssumptions = false;
  std::string patch;
  /// For kernel-cc's patch: plan repairs for `unknown` kernels too.
  bool repairs = false;

  /// Ascend: `GetBlockNum()`, and whether the vendor's automatic sync is on.
  std::optional<int64_t> cores;
  bool autoSync = true;
  /// Where to write an Ascend C file's kernels as LLVM IR.
  std::string emitIR;

  std::string config;
  std::string baseline;
  std::optional<int64_t> registerTolerance;
  std::string cache;
  /// The names of the options that were given, which a configuration file does
  /// not override.
  Strings given;
  /// Set by `configure`.
  std::shared_ptr<const std::vector<KernelOptions>> kernelOptions;
  std::shared_ptr<const Report> baselineReport;
  /// The input, where it came from standard input.
  std::shared_ptr<const std::string> standardInput;
  /// For kernel-cc's reports that show them: repair faults, though `quiet`.
  bool fixes = false;
  /// Put the verifier's model, and what each of its engines did, in the report.
  bool printsModel = false;
  bool stats = false;
  /// Test each proof with replays of the kernel, and with the other prover.
  bool checksProofs = false;
  /// A kernel that is not proved fails the run.
  bool requiresProof = false;
  /// A `formal-fault` is an error.
  bool pedantic = false;
  /// MLIR input: a textual pipeline to run on a copy of the input, before its
  /// kernels are looked for.
  std::string loweringPipeline;
  /// Adds passes that run before those. The pass manager is that of a
  /// `builtin.module`.
  std::function<void(mlir::OpPassManager &)> addLoweringPasses;
  /// As `requiresProof`, but a proof may leave out races in global memory.
  bool requiresSharedProof = false;
  /// Globs for the paths whose kernels and findings are left out.
  Strings excludes;
  /// A build analyses CUB's and Thrust's own kernels too, and reports show
  /// performance findings in system headers.
  bool includesLibraries = false;
  /// The verifier's budget for a whole file in a build that looks only for
  /// faults, as a multiple of the default.
  std::optional<int64_t> fileBudget;
  /// After this long, kernel-cc reports what it has.
  std::optional<int64_t> timeLimitSeconds;
  /// For kernel-cc's analysis compile: when that is, in seconds since the
  /// epoch.
  std::optional<int64_t> deadline;
  Shard shard;
  /// Where to write a compact baseline.
  std::string newBaseline;
  std::optional<int64_t> cacheBytes;
  /// For kernel-cc's analysis compile: where it waits for the build, and keeps
  /// the faults that it finds.
  std::string workFolder;
  /// If it is set, it gets the results of each faulty kernel as they come.
  std::function<void(const Report &)> keepFaults;
  /// The largest buffer for which an index that overflows is reported.
  std::optional<int64_t> maxBufferBytes;
  /// A JSON file of launches, for input that has no host code.
  std::string launchFile;
  /// With nvcc's flags, kernel-cc measures nvcc's code and not clang's.
  bool readsNvccCode = true;
  /// The verifiers read nvcc's code too.
  bool verifiesNvccCode = false;
  /// For kernel-cc's analysis compile: nvcc's PTX for the same source.
  std::string nvccPtx;
  /// The report ranks its launches by their predicted time.
  bool compares = false;

  bool requiresAnyProof() const { return requiresProof || requiresSharedProof; }
  bool hasBaseline() const { return !baseline.empty() && baseline != noFile; }
  /// Side files, and what describes the run itself, cannot come from an earlier
  /// run.
  bool usesCache() const {
    return !cache.empty() && cache != noFile && !timing && !stats &&
           !printsModel && emitIR.empty();
  }
  /// `reportFormat`, or else the one that the name of `report` suggests.
  ReportFormat formatOfReport() const;
  /// With what the configuration file says about one kernel.
  Options forKernel(StringRef name, StringRef symbol) const;

  /// A build that looks only for faults looks for these too.
  bool verifiesSync() const { return !checks || checks->sync; }
  bool verifiesSafety() const { return !checks || checks->safety; }
  bool verifies() const { return verifiesSync() || verifiesSafety(); }

  /// Checks the options against each other and looks the card up.
  Error resolve();
  /// The built-in cards and those of `gpuFiles`.
  Expected<CardCatalog> loadCards() const;
  /// The target for input that names `inputArch`, or "" if nothing names one.
  std::string targetFor(StringRef inputArch) const;
  /// Whether `kernelPattern` selects a kernel.
  bool selects(StringRef name, StringRef symbol) const;
};

/// The places that accept an option, as a bit set.
enum OptionScope : unsigned {
  InPass = 1,
  InPlugin = 2,
  InDriver = 4,
  InOpt = 8,
  InCompilers = InPlugin | InDriver,
  Everywhere = InPass | InPlugin | InDriver | InOpt,
};

struct OptionInfo {
  StringRef name;
  /// Empty for a switch.
  StringRef valueName;
  StringRef help;
  unsigned scope;
  Error (*apply)(Options &, StringRef value);
};

ArrayRef<OptionInfo> optionTable();

/// Whether each use of an option adds to the earlier ones.
bool isRepeatable(StringRef name);

/// Applies `name=value`, or `name` for a switch. Messages spell the option with
/// `prefix`, as the user did.
Error applyOption(Options &options, StringRef text, OptionScope scope,
                  StringRef prefix);

} // namespace kopt
