#include "kernel-opt/Frontend/AscendConsumer.h"

#include "ClangDiagnostics.h"
#include "DeviceCodeGen.h"
#include "SourceRepair.h"
#include "kernel-opt/Pipeline/AscendInput.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Support/System.h"
#include "clang/Lex/Lexer.h"
#include "clang/Lex/Preprocessor.h"

namespace kopt {

/// C++ has no `<<<...>>>`, so each becomes spaces and its launch a plain call.
static void blankLaunches(clang::FileEntryRef file,
                          clang::SourceManager &sources) {
  std::optional<llvm::MemoryBufferRef> buffer =
      sources.getMemoryBufferForFileOrNone(file);
  if (!buffer || !buffer->getBuffer().contains("<<<"))
    return;
  std::string text = buffer->getBuffer().str();
  clang::LangOptions language;
  language.CPlusPlus = language.LineComment = language.CUDA = true;
  clang::Lexer lexer({}, language, text.data(), text.data(),
                     text.data() + text.size());
  std::optional<size_t> start;
  std::vector<std::pair<size_t, size_t>> launches;
  clang::Token token;
  for (bool isLast = false; !isLast;) {
    isLast = lexer.LexFromRawLexer(token);
    size_t end = lexer.getBufferLocation() - text.data();
    if (token.is(clang::tok::lesslessless))
      start = end - token.getLength();
    else if (start && token.is(clang::tok::greatergreatergreater))
      launches.emplace_back(*std::exchange(start, std::nullopt), end);
    else if (token.is(clang::tok::semi))
      start.reset();
  }
  for (auto [begin, end] : launches)
    std::replace_if(
        text.begin() + begin, text.begin() + end,
        [](char letter) { return !StringRef("\r\n\\").contains(letter); }, ' ');
  if (!launches.empty())
    sources.overrideFileContents(file,
                                 llvm::MemoryBuffer::getMemBufferCopy(
                                     text, buffer->getBufferIdentifier()));
}

namespace {

class LaunchBlanker : public clang::PPCallbacks {
public:
  explicit LaunchBlanker(clang::SourceManager &sources) : sources(sources) {}

  void InclusionDirective(clang::SourceLocation, const clang::Token &,
                          StringRef, bool, clang::CharSourceRange,
                          clang::OptionalFileEntryRef file, StringRef,
                          StringRef, const clang::Module *, bool,
                          clang::SrcMgr::CharacteristicKind kind) override {
    if (file && !clang::SrcMgr::isSystem(kind))
      blankLaunches(*file, sources);
  }

private:
  clang::SourceManager &sources;
};

class AscendConsumer : public RecordingConsumer {
public:
  AscendConsumer(clang::CompilerInstance &compiler, Options options)
      : compiler(compiler), options(std::move(options)) {
    clang::SourceManager &sources = compiler.getSourceManager();
    if (clang::OptionalFileEntryRef file =
            sources.getFileEntryRefForID(sources.getMainFileID()))
      blankLaunches(*file, sources);
    compiler.getPreprocessor().addPPCallbacks(
        std::make_unique<LaunchBlanker>(sources));
  }

  void HandleTranslationUnit(clang::ASTContext &context) override {
    if (compiler.getDiagnostics().hasErrorOccurred())
      return;
    if (Error error = run(context))
      emitDiagnostic({"not-analysed", Severity::Error,
                      "kernel-opt cannot analyse this file: " +
                          toString(std::move(error))},
                     compiler, /*faultsAreErrors=*/true);
  }

private:
  Error run(clang::ASTContext &context) {
    if (!options.quiet)
      return makeError("Ascend C needs 'kernel-cc --kopt-only'");
    DeviceCodeGen generator(compiler, /*namesVariables=*/true);
    Expected<DeviceModule> device = generator.generateAscend(*this);
    if (!device)
      return device.takeError();
    device->arch = options.arch;
    if (!options.emitIR.empty())
      if (Error error = writeFile(options.emitIR, printAscendKernels(*device)))
        return error;
    Expected<Report> report = analyze(*device, options);
    if (!report)
      return report.takeError();
    if (options.repairs || (options.fixes && report->hasFault()))
      addPipeRepairs(*report, *device, options, context);
    for (const Kernel &kernel : device->kernels)
      if (!options.selects(kernel.name, kernel.symbol))
        report->diagnostics.push_back(
            {unselectedKernelId.str(), Severity::Remark, "", kernel.name});
    return writeReport(*report, options, /*toStandardOutput=*/false);
  }

  clang::CompilerInstance &compiler;
  Options options;
};

} // namespace

std::unique_ptr<clang::ASTConsumer>
createAscendConsumer(clang::CompilerInstance &compiler, Options options) {
  return std::make_unique<AscendConsumer>(compiler, std::move(options));
}

} // namespace kopt
