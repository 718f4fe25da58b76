#include "Report/HTML/Markup.h"

#include "Report/SourceFiles.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt {

Markup::Markup(StringRef text) {
  llvm::raw_string_ostream out(html);
  llvm::printHTMLEscaped(asUTF8(printable(text)), out);
}

Markup Markup::of(llvm::StringLiteral pattern,
                  std::initializer_list<Markup> parts) {
  Markup result;
  StringRef rest = pattern;
  for (const Markup &part : parts) {
    assert(rest.contains("{}") && "the pattern has a place for each part");
    auto [before, after] = rest.split("{}");
    result.html += before;
    result.html += part.html;
    rest = after;
  }
  result.html += rest;
  return result;
}

} // namespace kopt
