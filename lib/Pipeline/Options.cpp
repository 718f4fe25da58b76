// The table of options, and the parsers of their values.
#include "kernel-opt/Pipeline/Options.h"

#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Support/Text.h"
#include "kernel-opt/Target/Ascend.h"
#include "kernel-opt/Target/CoResidency.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Regex.h"

#include <cmath>

namespace kopt {

static Error parseNumber(StringRef text, int64_t least, int64_t most,
                         std::optional<int64_t> &result) {
  int64_t number = 0;
  if (text.trim().getAsInteger(10, number) || number < least || number > most)
    return makeError("expected a whole number from " + grouped(least) + " to " +
                     grouped(most));
  result = number;
  return Error::success();
}

static Error parseBytes(StringRef text, std::optional<int64_t> &result,
                        int64_t limitGibibytes = 2) {
  constexpr double gibibyte = 1024 * mebibyte;
  double scale = 1, number = 0;
  text = text.trim();
  if (!text.consume_back_insensitive("ib"))
    text.consume_back_insensitive("b");
  if (text.consume_back_insensitive("k"))
    scale = 1024;
  else if (text.consume_back_insensitive("m"))
    scale = mebibyte;
  else if (text.consume_back_insensitive("g"))
    scale = gibibyte;
  if (text.rtrim().getAsDouble(number) ||
      !(number >= 0 &&
        number * scale < static_cast<double>(limitGibibytes) * gibibyte) ||
      number * scale != std::floor(number * scale))
    return makeError("expected a size in bytes below " +
                     grouped(limitGibibytes) + " GiB, such as 4096 or 48K");
  result = static_cast<int64_t>(number * scale);
  return Error::success();
}

static Error parseExtents(StringRef text, std::optional<Dim3> &result) {
  std::string commas = text.lower();
  llvm::replace(commas, 'x', ',');
  SmallVector<StringRef, 3> parts;
  StringRef(commas).split(parts, ',');
  Dim3 dim;
  bool isValid = parts.size() <= 3;
  for (auto [part, extent] : llvm::zip(parts, dim.extents))
    isValid &= !part.trim().getAsInteger(10, extent) && extent >= 1 &&
               extent <= UINT32_MAX;
  if (!isValid)
    return makeError("expected one to three extents from 1 to " +
                     grouped(UINT32_MAX) + ", such as 256 or 16x16");
  result = dim;
  return Error::success();
}

/// "50%", "50" and "0.5" are the same share.
static Error parseShare(StringRef text, std::optional<double> &result) {
  double number = 0;
  bool isPercent = text.consume_back("%");
  if (text.trim().getAsDouble(number) || !(number >= 0 && number <= 100))
    return makeError("expected a share such as 50% or 0.5");
  result = isPercent || number > 1 ? number / 100 : number;
  return Error::success();
}

static Expected<size_t> parseChoice(StringRef text, const Strings &choices) {
  auto found = llvm::find(choices, text.trim());
  if (found == choices.end())
    return makeError("expected " + listed(choices, "or") +
                     suggestion(text, choices));
  return found - choices.begin();
}

template <typename Enum, typename Field>
static Error parseEnum(StringRef text,
                       ArrayRef<std::pair<const char *, Enum>> choices,
                       Field &result) {
  auto names = llvm::make_first_range(choices);
  Expected<size_t> choice = parseChoice(text, {names.begin(), names.end()});
  if (!choice)
    return choice.takeError();
  result = choices[*choice].second;
  return Error::success();
}

static Error parseChecks(Options &options, StringRef text) {
  Checks checks;
  for (StringRef name : llvm::split(text, ',')) {
    Expected<size_t> choice =
        parseChoice(name, {"occupancy", "latency", "memory", "sync", "safety",
                           "all", "none"});
    if (!choice)
      return choice.takeError();
    std::array flags{&checks.occupancy, &checks.latency, &checks.memory,
                     &checks.sync, &checks.safety};
    if (*choice < flags.size())
      *flags[*choice] = true;
    else
      checks = name.trim() == "all" ? Checks::all() : Checks();
  }
  options.checks = checks;
  return Error::success();
}

static Error parseArch(Options &options, StringRef text) {
  if (const AscendArch *ascend = findAscendArch(text)) {
    options.arch = ascend->name;
    return Error::success();
  }
  if (text.trim().starts_with_insensitive("ascend"))
    return makeError("expected ascend910b, ascend910_93 or ascend950");
  options.arch = canonicalArchName(text);
  return findArch(text).takeError();
}

static Error parseNvccCode(Options &options, StringRef text) {
  Expected<size_t> choice = parseChoice(text, {"none", "figures", "all"});
  if (!choice)
    return choice.takeError();
  options.readsNvccCode = *choice > 0;
  options.verifiesNvccCode = *choice > 1;
  return Error::success();
}

static Error parseAssumption(Options &options, StringRef text) {
  Expected<Expr> fact = Expr::parse(text);
  if (!fact)
    return fact.takeError();
  if (fact->constant() == 0)
    return makeError("it is never true");
  options.assumptions.push_back(*fact);
  return Error::success();
}

/// LLVM compiles `x{n}` to n copies of x, so nested counts multiply. This takes
/// them all to be nested.
static bool repeatsTooOften(StringRef pattern) {
  constexpr uint64_t mostCopies = 4096;
  uint64_t copies = 1;
  for (StringRef rest : llvm::drop_begin(llvm::split(pattern, '{'))) {
    uint64_t count = 2;
    for (StringRef bound : llvm::split(rest.split('}').first, ','))
      if (uint64_t value = 0; !bound.getAsInteger(10, value))
        count = std::max(count, value);
    copies = llvm::SaturatingMultiply(copies, count);
  }
  return copies > mostCopies;
}

static Error parsePattern(Options &options, StringRef text) {
  if (repeatsTooOften(text))
    return makeError("its repeat counts multiply to more than 4,096");
  options.kernelPattern = text.str();
  std::string problem;
  return llvm::Regex(text).isValid(problem) ? Error::success()
                                            : makeError(problem);
}

static Error parseCoResident(Options &options, StringRef text) {
  options.coResident = splitTopLevel(text);
  if (options.coResident.size() < 2 ||
      options.coResident.size() > mostCoResidentKernels ||
      llvm::is_contained(options.coResident, ""))
    return makeError("expected 2 to " + Twine(mostCoResidentKernels) +
                     " kernel names, separated by commas");
  return Error::success();
}

static Error parseExclude(Options &options, StringRef text) {
  options.excludes.push_back(text.str());
  return llvm::GlobPattern::create(text).takeError();
}

static Error parseShard(Options &options, StringRef text) {
  auto [number, count] = text.split('/');
  Shard &shard = options.shard;
  if (number.trim().getAsInteger(10, shard.number) ||
      count.trim().getAsInteger(10, shard.count) || shard.number < 1 ||
      shard.number > shard.count)
    return makeError("expected a shard and their number, from 1/N to N/N");
  return Error::success();
}

template <std::string Options::*field>
static Error setText(Options &options, StringRef text) {
  options.*field = text.str();
  return Error::success();
}

template <Strings Options::*field>
static Error addText(Options &options, StringRef text) {
  (options.*field).push_back(text.str());
  return Error::success();
}

template <bool Options::*field>
static Error setSwitch(Options &options, StringRef text) {
  options.*field = text != "false" && text != "0";
  return llvm::is_contained({"", "true", "false", "1", "0"}, text)
             ? Error::success()
             : makeError("expected no value");
}

ArrayRef<OptionInfo> optionTable() {
  using O = Options;
  static const OptionInfo table[] = {
      {"arch", "sm_NN", "The target (default: the input's, or else sm_80)",
       Everywhere, parseArch},
      {"gpu", "NAME", "A named card, such as H100", Everywhere,
       setText<&O::gpu>},
      {"gpu-file", "FILE", "A JSON file of further cards", Everywhere,
       addText<&O::gpuFiles>},
      {"list-gpus", "", "Print the known architectures and cards",
       InOpt | InDriver, setSwitch<&O::listGpus>},
      {"block", "X[,Y[,Z]]", "Threads per block", Everywhere,
       [](O &o, StringRef v) { return parseExtents(v, o.block); }},
      {"grid", "X[,Y[,Z]]", "Blocks in the grid", Everywhere,
       [](O &o, StringRef v) { return parseExtents(v, o.grid); }},
      {"cluster", "X[,Y[,Z]]", "Blocks per cluster", Everywhere,
       [](O &o, StringRef v) { return parseExtents(v, o.cluster); }},
      {"cores", "N", "Ascend: the number of blocks, as GetBlockNum() gives it",
       Everywhere,
       [](O &o, StringRef v) { return parseNumber(v, 1, 65535, o.cores); }},
      {"auto-sync", "on|off",
       "Ascend: the vendor's automatic synchronisation (default: on)",
       Everywhere,
       [](O &o, StringRef v) {
         return parseEnum<bool>(v, {{"off", false}, {"on", true}}, o.autoSync);
       }},
      {"emit-ir", "FILE", "Ascend C: write the kernels as IR for kernel-opt",
       InCompilers, setText<&O::emitIR>},
      {"dynamic-smem", "BYTES", "Dynamic shared memory per block", Everywhere,
       [](O &o, StringRef v) { return parseBytes(v, o.dynamicSharedBytes); }},
      {"carve-out", "PERCENT", "The preferred shared memory carve-out",
       Everywhere,
       [](O &o, StringRef v) {
         return parseNumber(v.rtrim('%'), 0, 100, o.carveOutPercent);
       }},
      {"assume", "EXPR",
       "A fact about the arguments or the launch, such as 'n == 4096'",
       Everywhere, parseAssumption},
      {"launches", "FILE",
       "PTX and LLVM IR: a JSON file of launches, with their arguments", InOpt,
       setText<&O::launchFile>},
      {"nvcc-code", "none|figures|all",
       "With nvcc's flags and no build: the results that describe nvcc's code, "
       "and not clang's (default: figures)",
       InCompilers, parseNvccCode},
      {"nvcc-ptx", "FILE", "Measure this PTX, which nvcc made of the source",
       InPlugin, setText<&O::nvccPtx>},
      {"sync-budget", "N",
       "Give the verifier N times its usual work for each kernel", Everywhere,
       [](O &o, StringRef v) { return parseNumber(v, 1, 1000, o.syncBudget); }},
      {"max-buffer", "BYTES",
       "The largest buffer for which an index may not overflow (default: the "
       "card's memory)",
       Everywhere,
       [](O &o, StringRef v) {
         return parseBytes(v, o.maxBufferBytes, /*limitGibibytes=*/1024);
       }},
      {"file-budget", "N",
       "Give a build's search for faults N times its usual work for each file",
       InCompilers,
       [](O &o, StringRef v) { return parseNumber(v, 1, 1000, o.fileBudget); }},
      {"timing", "",
       "Put the verifier's time for each kernel in the JSON report", Everywhere,
       setSwitch<&O::timing>},
      {"check-proofs", "",
       "Test each proof with replays, and with the prover that it did not use",
       Everywhere, setSwitch<&O::checksProofs>},
      {"print-model", "",
       "Show the events, guards and loops that the verifier lifts a kernel to",
       Everywhere, setSwitch<&O::printsModel>},
      {"stats", "",
       "Show what each of the verifier's engines settled, and its steps",
       Everywhere, setSwitch<&O::stats>},
      {"trust-assumptions", "",
       "Call a barrier redundant even if that rests on a standing assumption",
       Everywhere, setSwitch<&O::trustsAssumptions>},
      {"pedantic", "", "A formal-fault is an error", Everywhere,
       setSwitch<&O::pedantic>},
      {"patch", "FILE", "Write the repairs of the source as a unified diff",
       InDriver, setText<&O::patch>},
      {"repairs", "", "Plan repairs for kernels that are unknown too", InPlugin,
       setSwitch<&O::repairs>},
      {"fixes", "", "Plan repairs for faults, though quiet", InPlugin,
       setSwitch<&O::fixes>},
      {"registers", "N", "Use this register count", Everywhere,
       [](O &o, StringRef v) { return parseNumber(v, 1, 255, o.registers); }},
      {"register-source", "auto|estimate|ptxas",
       "Where register counts come from", Everywhere,
       [](O &o, StringRef v) {
         return parseEnum<RegisterChoice>(
             v,
             {{"auto", RegisterChoice::Auto},
              {"estimate", RegisterChoice::Estimate},
              {"ptxas", RegisterChoice::Ptxas}},
             o.registerChoice);
       }},
      {"maxrregcount", "N", "Cap registers, as the compiler flag does",
       Everywhere,
       [](O &o, StringRef v) {
         return parseNumber(v, 1, 1024, o.maxRegisterCount);
       }},
      {"ptxas-flag", "FLAG", "Pass a flag to ptxas", Everywhere,
       addText<&O::ptxasFlags>},
      {"cubin", "FILE", "Take exact counts from this cubin, object or program",
       Everywhere, setText<&O::cubin>},
      {"cuda-path", "FOLDER", "The CUDA toolkit", Everywhere,
       setText<&O::cudaPath>},
      {"kernel", "REGEX", "Only the kernels whose name or symbol matches",
       Everywhere, parsePattern},
      {"exclude", "GLOB", "Leave out the kernels and findings in these paths",
       Everywhere, parseExclude},
      {"libraries", "",
       "Do not leave out CUB's and Thrust's kernels, or hide performance "
       "findings in system headers",
       InCompilers, setSwitch<&O::includesLibraries>},
      {"sweep", "",
       "Tabulate occupancy against block size, registers and shared memory",
       Everywhere, setSwitch<&O::sweep>},
      {"compare", "",
       "The text report is a table of the launches, by their predicted time",
       InOpt | InDriver, setSwitch<&O::compares>},
      {"co-resident", "A,B",
       "List the mixes of these kernels' blocks that fit on one SM", Everywhere,
       parseCoResident},
      {"min-occupancy", "SHARE", "Budget: the lowest occupancy", Everywhere,
       [](O &o, StringRef v) { return parseShare(v, o.budgets.minOccupancy); }},
      {"max-registers", "N", "Budget: the most registers per thread",
       Everywhere,
       [](O &o, StringRef v) {
         return parseNumber(v, 1, 1024, o.budgets.maxRegisters);
       }},
      {"max-shared", "BYTES", "Budget: the most shared memory per block",
       Everywhere,
       [](O &o, StringRef v) {
         return parseBytes(v, o.budgets.maxSharedBytes);
       }},
      {"max-local", "BYTES", "Budget: the most local memory per thread",
       Everywhere,
       [](O &o, StringRef v) {
         return parseBytes(v, o.budgets.maxLocalBytes);
       }},
      {"report", "FILE", "Write the report here", Everywhere,
       setText<&O::report>},
      {"report-format", "text|json|sarif|html",
       "Default: by the extension of the report's name, else text", Everywhere,
       [](O &o, StringRef v) {
         return parseEnum<ReportFormat>(v,
                                        {{"text", ReportFormat::Text},
                                         {"json", ReportFormat::JSON},
                                         {"sarif", ReportFormat::SARIF},
                                         {"html", ReportFormat::HTML}},
                                        o.reportFormat);
       }},
      {"baseline", "FILE",
       "Fail only on what is new or worse than in this JSON report", Everywhere,
       setText<&O::baseline>},
      {"write-baseline", "FILE", "Write a compact baseline here",
       InOpt | InDriver, setText<&O::newBaseline>},
      {"require-proof", "", "A kernel or file that is not proved is a fault",
       Everywhere, setSwitch<&O::requiresProof>},
      {"require-shared-proof", "",
       "The same, but races in global memory may stay unknown", Everywhere,
       setSwitch<&O::requiresSharedProof>},
      {"register-tolerance", "N",
       "Registers that a kernel may gain on the baseline (default: 0)",
       Everywhere,
       [](O &o, StringRef v) {
         return parseNumber(v, 0, 255, o.registerTolerance);
       }},
      {"config", "FILE",
       "The configuration (default: the nearest .kernel-opt.yaml), or none",
       Everywhere, setText<&O::config>},
      {"cache", "FOLDER",
       "Keep results here, and reuse those of unchanged files", InCompilers,
       setText<&O::cache>},
      {"cache-size", "BYTES", "The most that the cache keeps (default: 1G)",
       InCompilers,
       [](O &o, StringRef v) {
         return parseBytes(v, o.cacheBytes, /*limitGibibytes=*/1024);
       }},
      {"annotate", "",
       "Leave the figures and the verdict on each kernel as attributes",
       InPass | InOpt, setSwitch<&O::annotate>},
      {"lowering-pipeline", "PASSES",
       "Run these MLIR passes on the copy of the input that is analysed",
       InPass | InOpt, setText<&O::loweringPipeline>},
      {"checks", "LIST",
       "Any of occupancy, latency, memory, sync and safety; or all; or none",
       InCompilers, parseChecks},
      {"werror", "", "A fault fails the build", InCompilers,
       setSwitch<&O::werror>},
      {"report-dir", "FOLDER",
       "Write each compile's JSON report into this folder", InCompilers,
       setText<&O::reportFolder>},
      {"only", "", "Only analyse; write no object", InDriver,
       setSwitch<&O::only>},
      {"compile-commands", "PATH",
       "Analyse every kernel source of a compilation database", InDriver,
       setText<&O::compileCommands>},
      {"merge", "FOLDER", "Merge the reports in a folder into one", InDriver,
       setText<&O::merge>},
      {"jobs", "N", "Files to analyse at once (default: all cores)", InDriver,
       [](O &o, StringRef v) { return parseNumber(v, 1, 1024, o.jobs); }},
      {"shard", "K/N", "Analyse the K-th of N parts of a compilation database",
       InDriver, parseShard},
      {"time-limit", "SECONDS", "Stop after this long, and report what is done",
       InDriver,
       [](O &o, StringRef v) {
         return parseNumber(v, 1, 1'000'000, o.timeLimitSeconds);
       }},
      {"deadline", "SECONDS", "Start no kernel after this time since 1970",
       InPlugin,
       [](O &o, StringRef v) {
         return parseNumber(v, 0, INT64_MAX, o.deadline);
       }},
      {"work-folder", "FOLDER",
       "Where kernel-cc and its analyses of a source meet", InPlugin,
       setText<&O::workFolder>},
      {"quiet", "", "Only write the report", InPlugin, setSwitch<&O::quiet>},
      {"faults-only", "", "Measure no more than faults need", InPlugin,
       setSwitch<&O::faultsOnly>},
      {"host-facts-out", "FILE",
       "Write what this file's host code does to other files' kernels",
       InPlugin, setText<&O::hostFactsOut>},
      {"host-facts-in", "FILE", "Take such facts from other files", InPlugin,
       setText<&O::hostFactsIn>},
  };
  return table;
}

bool isRepeatable(StringRef name) {
  return llvm::is_contained({"assume", "exclude", "gpu-file", "ptxas-flag"},
                            name);
}

Error applyOption(Options &options, StringRef text, OptionScope scope,
                  StringRef prefix) {
  auto [name, value] = text.split('=');
  std::string spelling = (prefix + name).str();
  Strings names;
  for (const OptionInfo &option : optionTable()) {
    if (!(option.scope & scope))
      continue;
    if (option.name != name) {
      names.push_back(option.name.str());
      continue;
    }
    if (value.empty() && !option.valueName.empty())
      return makeError(Twine("'") + spelling + "' needs a value, as in " +
                       spelling + "=" + option.valueName);
    if (value.size() > mostExpressionBytes)
      return makeError("the value of '" + spelling +
                       "' is longer than the limit of " +
                       grouped(mostExpressionBytes) + " bytes");
    options.given.push_back(name.str());
    if (Error error = option.apply(options, value))
      return makeError("bad value in '" + printable((prefix + text).str()) +
                       "': " + toString(std::move(error)));
    return Error::success();
  }
  return makeError("unknown option '" + printable(spelling) + "'" +
                   suggestion(name, names));
}

Expected<CardCatalog> Options::loadCards() const {
  CardCatalog catalog;
  for (const std::string &file : gpuFiles)
    if (Error error = catalog.load(file))
      return error;
  return catalog;
}

ReportFormat Options::formatOfReport() const {
  auto endsWith = [&](StringRef end) {
    return StringRef(report).ends_with_insensitive(end);
  };
  if (reportFormat)
    return *reportFormat;
  if (endsWith(".sarif") || endsWith(".sarif.json"))
    return ReportFormat::SARIF;
  if (endsWith(".html") || endsWith(".htm"))
    return ReportFormat::HTML;
  return endsWith(".json") ? ReportFormat::JSON : ReportFormat::Text;
}

Error Options::resolve() {
  sweep |= formatOfReport() == ReportFormat::HTML;
  Expected<CardCatalog> catalog = loadCards();
  if (!catalog)
    return catalog.takeError();
  if (gpu.empty())
    return Error::success();
  if (Error error = catalog->find(gpu).moveInto(card))
    return error;
  if (arch.empty())
    return Error::success();
  if (findAscendArch(arch))
    return makeError("the gpu option names an NVIDIA card, but the arch option "
                     "says " +
                     arch);
  Expected<const Arch *> named = findArch(arch);
  if (!named)
    return named.takeError();
  if (*named != card->arch)
    return makeError("the " + printable(card->name) + " is " +
                     card->arch->name() + ", but the arch option says " + arch);
  return Error::success();
}

std::string Options::targetFor(StringRef inputArch) const {
  if (!arch.empty())
    return arch;
  // An H100 runs sm_90a code, so the input's suffix stays.
  if (card && llvm::expectedToOptional(findArch(inputArch)) != card->arch)
    return card->arch->name();
  return inputArch.str();
}

bool Options::selects(StringRef name, StringRef symbol) const {
  if (kernelPattern.empty() || kernelPattern == name)
    return true;
  llvm::Regex pattern(kernelPattern);
  return pattern.match(name) || pattern.match(symbol);
}

} // namespace kopt
