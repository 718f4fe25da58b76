// The plugin's work on an Ascend C file, which clang parses as plain C++
// against the headers in share/kernel-opt/ascend.
#include "kernel-opt/Frontend/AscendConsumer.h"

#include "Frontend/ClangDiagnostics.h"
#include "Frontend/DeviceCodeGen.h"
#include "Frontend/HostTiling.h"
#include "Frontend/Repair/SourceRepair.h"
#include "Pipeline/PluginOutput.h"
#include "Support/CrashOwner.h"
#include "kernel-opt/Frontend/Consumer.h"
#include "kernel-opt/Pipeline/Analyze.h"
#include "kernel-opt/Pipeline/AscendInput.h"
#include "kernel-opt/Support/System.h"
#include "clang/Lex/Lexer.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt {

namespace {

/// Turns the user's files into plain C++ that holds the code of both the cube
/// and the vector cores. It only overwrites text with spaces, so that locations
/// and the offsets of repairs stay valid.
class SourceAdapter : public clang::PPCallbacks {
public:
  explicit SourceAdapter(clang::SourceManager &sources) : sources(sources) {}

  void InclusionDirective(clang::SourceLocation, const clang::Token &,
                          StringRef, bool, clang::CharSourceRange,
                          clang::OptionalFileEntryRef file, StringRef,
                          StringRef, const clang::Module *, bool,
                          clang::SrcMgr::CharacteristicKind kind) override {
    // Our own first header is given by its path, so it is no system header yet.
    if (file && !clang::SrcMgr::isSystem(kind) &&
        !file->getName().ends_with("kopt/language.h"))
      adapt(*file);
  }

  void adapt(clang::FileEntryRef file) {
    std::optional<llvm::MemoryBufferRef> buffer =
        sources.getMemoryBufferForFileOrNone(file);
    if (!buffer)
      return;
    std::string text = buffer->getBuffer().str();
    SmallVector<StringRef> blanks = scan(text);
    for (StringRef blank : blanks) {
      auto begin = text.begin() + (blank.data() - text.data());
      std::replace_if(
          begin, begin + blank.size(),
          [](char letter) { return !StringRef("\r\n\\").contains(letter); },
          ' ');
    }
    if (!blanks.empty())
      sources.overrideFileContents(file,
                                   llvm::MemoryBuffer::getMemBufferCopy(
                                       text, buffer->getBufferIdentifier()));
  }

  /// A macro that the source names, and that the vendor's compiler defines for
  /// one kind of core.
  std::string coreMacro;
  bool readsTiling = false, registersTiling = false;
  /// Macros such as `DTYPE_X`, which the vendor's build defines.
  std::set<std::string> typeMacros;

private:
  /// The text to blank: each `<<<...>>>`, which leaves a plain call, and the
  /// `constexpr` of each `if` that tests `g_coreType`, which keeps both
  /// branches.
  SmallVector<StringRef> scan(const std::string &text) {
    clang::LangOptions language;
    language.CPlusPlus = language.LineComment = language.CUDA = true;
    clang::Lexer lexer({}, language, text.data(), text.data(),
                       text.data() + text.size());
    SmallVector<StringRef> blanks;
    const char *launch = nullptr;
    StringRef previous, keyword;
    int depth = 0;
    clang::Token token;
    for (bool isLast = false; !isLast;) {
      isLast = lexer.LexFromRawLexer(token);
      StringRef word(lexer.getBufferLocation() - token.getLength(),
                     token.getLength());
      if (word == "<<<")
        launch = word.begin();
      else if (launch && word == ">>>")
        blanks.emplace_back(launch, word.end() - launch);
      if (word == ";" || word == ">>>")
        launch = nullptr;

      if (previous == "if" && word == "constexpr")
        std::tie(keyword, depth) = std::pair(word, 0);
      else if (word == "g_coreType" && !keyword.empty())
        blanks.push_back(keyword);
      else if (word == "(")
        ++depth;
      else if (word == ")" && --depth == 0)
        keyword = "";

      if (word.starts_with("__DAV_") &&
          (word.contains("CUBE") || word.contains("VEC")))
        coreMacro = word;
      readsTiling |= word.starts_with("GET_TILING_DATA");
      registersTiling |= word == "REGISTER_TILING_DEFAULT";
      if (word.starts_with("DTYPE_"))
        typeMacros.insert(word.str());
      previous = word;
    }
    return blanks;
  }

  clang::SourceManager &sources;
};

/// The preprocessor skipped the code under `macro`, so each kernel gets an
/// operation with unknown effects, which prevents a proof.
void markIncomplete(DeviceModule &device, StringRef macro) {
  for (const Kernel &kernel : device.kernels)
    for (llvm::Instruction &first :
         device.module->getFunction(kernel.symbol)->getEntryBlock())
      if (first.getDebugLoc() || first.isTerminator()) {
        llvm::IRBuilder<> builder(&first);
        emitUnknown(builder, "code that '" + macro + "' selects");
        break;
      }
}

class AscendConsumer : public RecordingConsumer {
public:
  AscendConsumer(clang::CompilerInstance &compiler, Options options)
      : compiler(compiler), options(std::move(options)) {
    clang::SourceManager &sources = compiler.getSourceManager();
    auto owned = std::make_unique<SourceAdapter>(sources);
    adapter = owned.get();
    if (clang::OptionalFileEntryRef file =
            sources.getFileEntryRefForID(sources.getMainFileID()))
      adapter->adapt(*file);
    clang::Preprocessor &preprocessor = compiler.getPreprocessor();
    if (adapter->readsTiling && !adapter->registersTiling &&
        !StringRef(preprocessor.getPredefines()).contains("KOPT_TILING_TYPE")) {
      std::string tiling = readHostTiling(sourcePathOf(compiler));
      adapter->registersTiling = !tiling.empty();
      preprocessor.setPredefines(preprocessor.getPredefines() + tiling);
    }
    preprocessor.addPPCallbacks(std::move(owned));
  }

  void HandleTranslationUnit(clang::ASTContext &context) override {
    if (compiler.getDiagnostics().hasErrorOccurred())
      return explainErrors();
    CrashOwner owner;
    if (Error error = run(context))
      emitDiagnostic({"not-analysed", Severity::Error,
                      "kernel-opt cannot analyse this file: " +
                          toString(std::move(error))},
                     compiler, /*faultsAreErrors=*/true);
  }

private:
  /// Names what the vendor's build would have defined.
  void explainErrors() {
    auto explain = [&](const std::string &message) {
      emitDiagnostic({"not-analysed", Severity::Error, message}, compiler,
                     /*faultsAreErrors=*/true);
    };
    if (adapter->readsTiling && !adapter->registersTiling)
      explain("if 'GET_TILING_DATA' lacks its struct, name it with "
              "'REGISTER_TILING_DEFAULT' in the kernel, or keep its "
              "'BEGIN_TILING_DATA_DEF' in a header of '../op_host'");
    for (const std::string &macro : adapter->typeMacros)
      if (!compiler.getPreprocessor().isMacroDefined(macro))
        explain(llvm::formatv("the vendor's build defines '{0}' as an "
                              "argument's type; give it as in '-D{0}=half'",
                              macro));
  }

  Error run(clang::ASTContext &context) {
    if (!options.quiet)
      return makeError("Ascend C needs 'kernel-cc --kopt-only'");
    DeviceCodeGen generator(compiler, /*namesVariables=*/true);
    Expected<DeviceModule> device = generator.generateAscend(*this);
    if (!device)
      return device.takeError();
    device->arch = options.arch;
    if (!adapter->coreMacro.empty() &&
        !StringRef(compiler.getPreprocessor().getPredefines())
             .contains("__DAV_"))
      markIncomplete(*device, adapter->coreMacro);
    // kernel-cc checks a patch by compiling remapped files.
    if (!options.emitIR.empty() &&
        compiler.getPreprocessorOpts().RemappedFiles.empty())
      if (Error error = writeFile(options.emitIR, printAscendKernels(*device)))
        return error;
    Expected<Report> report = analyze(*device, options);
    if (!report)
      return report.takeError();
    if (options.repairs || (options.fixes && report->hasFault()))
      addPipeRepairs(*report, *device, options, context);
    return writePluginOutput(
        {std::move(*report), findUnselectedKernels(device->kernels, options)},
        options);
  }

  clang::CompilerInstance &compiler;
  Options options;
  SourceAdapter *adapter;
};

} // namespace

std::unique_ptr<clang::ASTConsumer>
createAscendConsumer(clang::CompilerInstance &compiler, Options options) {
  return std::make_unique<AscendConsumer>(compiler, std::move(options));
}

} // namespace kopt
