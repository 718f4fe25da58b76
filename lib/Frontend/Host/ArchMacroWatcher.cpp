// The preprocessor does not parse the branches that it skips, so conditional
// blocks are judged by their text.
#include "Frontend/Host/ArchMacroWatcher.h"

#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Token.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt {

ArchMacroWatcher::ArchMacroWatcher(const clang::SourceManager &sources,
                                   bool standsInForNvcc)
    : sources(sources), macros{"__CUDA_ARCH__", "__CUDA_ARCH_SPECIFIC__",
                               "__CUDA_ARCH_FAMILY_SPECIFIC__"} {
  if (standsInForNvcc)
    macros.insert_range(
        std::array{"__NVCC__", "__CUDACC_VER_MAJOR__", "__CUDACC_VER_MINOR__"});
}

static bool isNamePart(char letter) {
  return llvm::isAlnum(letter) || letter == '_';
}

/// The tests of the `#if` and of each `#elif` in the text of a conditional
/// block, which starts just after its first `#`.
static std::string testsOf(StringRef block) {
  std::string tests;
  bool isInTest = true;
  for (StringRef line : llvm::split(block, '\n')) {
    line = line.trim();
    isInTest |= line.consume_front("#") && line.ltrim().starts_with("elif");
    if (isInTest)
      tests += line.str() + " ";
    isInTest &= line.ends_with("\\");
  }
  return tests;
}

void ArchMacroWatcher::Endif(clang::SourceLocation end,
                             clang::SourceLocation start) {
  if (sources.isInSystemHeader(start) ||
      !sources.isWrittenInSameFile(start, end))
    return;
  StringRef text(sources.getCharacterData(start),
                 sources.getFileOffset(end) - sources.getFileOffset(start));
  std::string tests = testsOf(text);
  StringRef test = tests, body = text.split('\n').second;
  bool differs = false;
  for (; !test.empty();
       test = test.drop_while(isNamePart).drop_until(isNamePart))
    differs |= macros.contains(test.take_while(isNamePart));
  if (!differs)
    return;

  bool hasCode = false, isContinued = false;
  for (StringRef line : llvm::split(body, '\n')) {
    line = line.trim();
    bool isDirective = std::exchange(isContinued, line.ends_with("\\")) ||
                       line.consume_front("#");
    if (line = line.ltrim(); isDirective && line.consume_front("define"))
      macros.insert(line.ltrim().take_while(isNamePart));
    hasCode |= !isDirective && !line.empty() && !line.starts_with("//") &&
               !line.starts_with("/*") && !line.starts_with("*");
  }
  // A block that only chooses between device functions does not affect the
  // host.
  auto mentions = [&](std::initializer_list<StringRef> words) {
    return llvm::any_of(words,
                        [&](StringRef word) { return body.contains(word); });
  };
  if (hasCode &&
      (mentions({"<<<", "Launch", "__host__", "constexpr", "#else", "#elif"}) ||
       !mentions({"__device__", "__global__"})))
    places.push_back(start);
}

void ArchMacroWatcher::MacroExpands(const clang::Token &name,
                                    const clang::MacroDefinition &,
                                    clang::SourceRange range,
                                    const clang::MacroArgs *) {
  clang::SourceLocation place = sources.getExpansionLoc(range.getBegin());
  if (!macros.contains(name.getIdentifierInfo()->getName()) ||
      sources.isInSystemHeader(place))
    return;
  // A use in a directive's test is judged by Endif.
  StringRef before(sources.getCharacterData(place) -
                       (sources.getSpellingColumnNumber(place) - 1),
                   sources.getSpellingColumnNumber(place) - 1);
  if (!before.ltrim().starts_with("#"))
    places.push_back(place);
}

clang::SourceLocation ArchMacroWatcher::findDifference(
    ArrayRef<clang::SourceRange> deviceCode) const {
  for (clang::SourceLocation place : places)
    if (llvm::none_of(deviceCode, [&](clang::SourceRange range) {
          clang::SourceLocation first =
                                    sources.getExpansionLoc(range.getBegin()),
                                last = sources.getExpansionRange(range.getEnd())
                                           .getEnd();
          return first.isValid() && last.isValid() && !(place < first) &&
                 !(last < place);
        }))
      return place;
  return {};
}

} // namespace kopt
