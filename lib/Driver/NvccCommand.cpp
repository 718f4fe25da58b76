// Translates nvcc's flags, as `nvcc --help` lists them, into clang's.
#include "kernel-opt/Driver/Command.h"

#include "Driver/NvccTargets.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

namespace kopt {
namespace {

struct Spelling {
  StringRef shortName, longName;
};

/// The flags that take a value. Those that translateValue ignores are listed so
/// that their value is not mistaken for an input file.
constexpr Spelling valueFlags[] = {
    {"I", "include-path"},
    {"D", "define-macro"},
    {"U", "undefine-macro"},
    {"L", "library-path"},
    {"l", "library"},
    {"O", "optimize"},
    {"o", "output-file"},
    {"x", "x"},
    {"isystem", "system-include"},
    {"include", "pre-include"},
    {"std", "std"},
    {"gencode", "generate-code"},
    {"arch", "gpu-architecture"},
    {"code", "gpu-code"},
    {"Xcompiler", "compiler-options"},
    {"Xptxas", "ptxas-options"},
    {"optf", "options-file"},
    {"maxrregcount", "maxrregcount"},
    {"ftz", "ftz"},
    {"fmad", "fmad"},
    {"prec-div", "prec-div"},
    {"prec-sqrt", "prec-sqrt"},
    {"rdc", "relocatable-device-code"},
    {"default-stream", "default-stream"},
    {"ccbin", "compiler-bindir"},
    {"Xlinker", "linker-options"},
    {"Xnvlink", "nvlink-options"},
    {"Xfatbin", "fatbin-options"},
    {"Xarchive", "archive-options"},
    {"Xcudafe", "Xcudafe"},
    {"Xcicc", "Xcicc"},
    {"MF", "dependency-output"},
    {"MT", "dependency-target-name"},
    {"odir", "output-directory"},
    {"keep-dir", "keep-dir"},
    {"t", "threads"},
    {"Werror", "Werror"},
    {"diag-suppress", "diag-suppress"},
    {"diag-warn", "diag-warn"},
    {"diag-error", "diag-error"},
    {"cudart", "cudart"},
    {"cudadevrt", "cudadevrt"},
    {"m", "machine"},
    {"time", "time"},
    {"split-compile", "split-compile"},
    {"dopt", "dopt"},
    {"compress-mode", "compress-mode"},
    {"target-dir", "target-directory"},
    {"ldir", "libdevice-directory"},
    {"e", "entries"},
    {"ftemplate-depth", "ftemplate-depth"},
    {"frandom-seed", "frandom-seed"},
    {"static-global-template-stub", "static-global-template-stub"}};

class Translator {
public:
  explicit Translator(StringRef directory) : command{directory.str()} {
    command.isNvcc = true;
    // nvcc optimises device code whatever -O says.
    command.flags = {"-O3"};
  }

  Error translate(ArrayRef<std::string> arguments, unsigned depth = 0) {
    while (!arguments.empty()) {
      StringRef argument = arguments.consume_front();
      if (!argument.starts_with("-")) {
        inputs.push_back(argument.str());
        continue;
      }
      auto [name, value] = argument.ltrim('-').split('=');
      const Spelling *flag =
          llvm::find_if(valueFlags, [&, name = name](const Spelling &each) {
            return name == each.shortName || name == each.longName;
          });
      if (flag != std::end(valueFlags)) {
        if (!argument.contains('=') && arguments.empty())
          return makeError("'" + argument + "' needs a value");
        if (Error error = translateValue(
                flag->shortName,
                argument.contains('=') ? value
                                       : StringRef(arguments.consume_front()),
                depth))
          return error;
      } else if (argument.starts_with("-I") || argument.starts_with("-D") ||
                 argument.starts_with("-U")) {
        addEach(argument.take_front(2), argument.drop_front(2));
        command.nvccFlags.push_back(argument.str());
      } else if (argument.starts_with("-isystem")) {
        addEach("-isystem", argument.drop_front(strlen("-isystem")));
        keepForNvcc("isystem", argument.drop_front(strlen("-isystem")));
      } else {
        translateSwitch(name);
      }
    }
    return Error::success();
  }

  Command finish() {
    for (const std::string &input : inputs) {
      StringRef extension = llvm::sys::path::extension(input);
      bool isCxx = llvm::is_contained({".cpp", ".cc", ".cxx", ".c"}, extension);
      (language == "cu" || (language.empty() && extension == ".cu")
           ? command.cudaSources
       : isCxx ? command.otherSources
               : command.otherInputs)
          .push_back(input);
    }
    targets.applyTo(command);
    if (isRelocatable) {
      add("-fgpu-rdc");
      define("__CUDACC_RDC__");
      keepForNvcc("rdc", "true");
    }
    if (hasDebugInfo && !optimizesDebugCode)
      define("__CUDACC_DEBUG__");
    return std::move(command);
  }

private:
  void add(const Twine &flag) { command.flags.push_back(flag.str()); }
  void define(StringRef macro) {
    command.nvccFeatureMacros.push_back(macro.str());
  }

  void keepForNvcc(StringRef flag, const Twine &value) {
    command.nvccFlags.insert(command.nvccFlags.end(),
                             {("-" + flag).str(), value.str()});
  }

  /// nvcc splits lists at commas that no backslash protects.
  static Strings splitList(StringRef list) {
    Strings items(1);
    bool isQuoted = false;
    for (size_t at = 0; at < list.size(); ++at) {
      isQuoted ^= list[at] == '"';
      if (list.substr(at).starts_with("\\,"))
        items.back() += list[++at];
      else if (list[at] == ',' && !isQuoted)
        items.emplace_back();
      else
        items.back() += list[at];
    }
    return items;
  }

  void addEach(StringRef flag, StringRef list) {
    for (const std::string &item : splitList(list))
      if (!item.empty())
        add(flag + item);
  }

  /// The words of a value that nvcc hands to another tool.
  static Strings forwardedWords(StringRef value) {
    SmallVector<StringRef> words;
    llvm::SplitString(value.trim('"'), words, ", ");
    return {words.begin(), words.end()};
  }

  void addHostFlags(StringRef value) {
    Strings words = forwardedWords(value);
    for (size_t at = 0; at < words.size(); ++at) {
      StringRef word = words[at];
      if (llvm::is_contained({"-I", "-D", "-isystem", "-include"}, word) &&
          at + 1 < words.size())
        translateHostFlag((word + words[++at]).str());
      else if (llvm::any_of(
                   std::array{"-I", "-D", "-U", "-std=", "-funsigned-char",
                              "-march=", "-mavx", "-msse", "-mfma", "-mf16c",
                              "-fopenmp"},
                   [&](StringRef start) { return word.starts_with(start); }))
        translateHostFlag(word);
    }
  }

  /// Only the macro of -fopenmp matters; host pragmas are ignored.
  void translateHostFlag(StringRef flag) {
    add(flag.starts_with("-fopenmp") ? "-D_OPENMP=201511" : flag);
    keepForNvcc("Xcompiler", flag);
  }

  Error translateValue(StringRef flag, StringRef value, unsigned depth) {
    constexpr unsigned deepestFiles = 16;
    if (llvm::is_contained({"I", "D", "U", "isystem", "include", "std", "ccbin",
                            "ftz", "fmad", "prec-div", "prec-sqrt",
                            "default-stream", "maxrregcount", "ftemplate-depth",
                            "static-global-template-stub"},
                           flag))
      keepForNvcc(flag, value);
    if (flag == "optf") {
      for (const std::string &file : splitList(value)) {
        Expected<Strings> inner =
            expandResponseFiles({"@" + file}, command.directory);
        if (!inner)
          return inner.takeError();
        if (depth == deepestFiles || *inner == Strings{"@" + file})
          return makeError("cannot read the options file '" + file + "'");
        if (Error error = translate(*inner, depth + 1))
          return error;
      }
    } else if (llvm::is_contained({"I", "D", "U", "isystem", "include"},
                                  flag)) {
      addEach(("-" + flag).str(), value);
    } else if (flag == "std" || flag == "ftemplate-depth") {
      add("-" + flag + "=" + value);
    } else if (flag == "o") {
      command.output = value;
    } else if (flag == "odir") {
      command.outputFolder = value;
    } else if (flag == "x") {
      language = value;
    } else if (llvm::is_contained({"gencode", "arch", "code"}, flag)) {
      targets.add(flag, value);
    } else if (flag == "Xcompiler") {
      addHostFlags(value);
    } else if (flag == "Xptxas" || flag == "maxrregcount") {
      for (const std::string &word :
           flag == "Xptxas" ? forwardedWords(value)
                            : Strings{"-maxrregcount=" + value.str()})
        command.flags.insert(command.flags.end(), {"-Xcuda-ptxas", word});
    } else if (flag == "ftz" && value == "true") {
      add("-fgpu-flush-denormals-to-zero");
    } else if (flag == "fmad" && value == "false") {
      add("-ffp-contract=off");
    } else if (flag == "prec-div" && value == "false") {
      add("-fapprox-func");
    } else if (flag == "rdc") {
      isRelocatable = value == "true";
    } else if (flag == "dopt") {
      optimizesDebugCode = value == "on";
    } else if (flag == "default-stream" && value == "per-thread") {
      add("-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1");
    }
    return Error::success();
  }

  void translateSwitch(StringRef name) {
    auto is = [&](std::initializer_list<StringRef> names) {
      return llvm::is_contained(names, name);
    };
    if (is({"use_fast_math", "extended-lambda", "expt-extended-lambda",
            "expt-relaxed-constexpr", "allow-unsupported-compiler", "restrict",
            "extra-device-vectorization"}))
      command.nvccFlags.push_back(("--" + name).str());
    command.links &= !is({"c", "compile", "dc", "device-c", "dw", "device-w",
                          "cubin", "fatbin", "ptx", "optix-ir", "ltoir"});
    if (is({"cubin", "fatbin", "ptx", "optix-ir", "ltoir"}))
      command.outputExtension = "." + llvm::join(llvm::split(name, '-'), "");
    if (is({"use_fast_math", "use-fast-math"}))
      command.flags.insert(command.flags.end(),
                           {"-fgpu-approx-transcendentals",
                            "-fgpu-flush-denormals-to-zero", "-fapprox-func"});
    else if (is({"dc", "device-c", "dlto", "dlink-time-opt"}))
      isRelocatable = true;
    else if (is({"extended-lambda", "expt-extended-lambda"}))
      define("__CUDACC_EXTENDED_LAMBDA__");
    else if (is({"expt-relaxed-constexpr"}))
      define("__CUDACC_RELAXED_CONSTEXPR__");
    else if (is({"ewp", "extensible-whole-program"}))
      define("__CUDACC_EWP__");
    else if (is({"G", "device-debug"}))
      hasDebugInfo = true;
    else if (is({"fopenmp"}))
      translateHostFlag("-fopenmp");
    else if (is({"E", "preprocess", "M", "generate-dependencies", "MM",
                 "generate-nonsystem-dependencies", "dryrun", "V", "version",
                 "h", "help"}))
      command.compiles = false;
  }

  Command command;
  Strings inputs;
  NvccTargetFlags targets;
  std::string language;
  bool isRelocatable = false, hasDebugInfo = false, optimizesDebugCode = false;
};

} // namespace

Expected<Command> parseNvccCommand(ArrayRef<std::string> arguments,
                                   StringRef directory) {
  Expected<Strings> expanded = expandResponseFiles(arguments, directory);
  if (!expanded)
    return expanded.takeError();
  for (StringRef variable : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    std::string flags = llvm::sys::Process::GetEnv(variable).value_or("");
    SmallVector<StringRef> words;
    llvm::SplitString(flags, words);
    Strings added(words.begin(), words.end());
    expanded->insert(variable.contains("PREPEND") ? expanded->begin()
                                                  : expanded->end(),
                     added.begin(), added.end());
  }
  Translator translator(directory);
  if (Error error = translator.translate(*expanded))
    return error;
  return translator.finish();
}

} // namespace kopt
