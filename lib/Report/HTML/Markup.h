// HTML in which only string literals can hold tags: all else is escaped.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace kopt {

class Markup {
public:
  Markup() = default;
  /// Text, safe in an element and in a quoted attribute.
  Markup(StringRef text);
  Markup(const std::string &text) : Markup(StringRef(text)) {}
  template <size_t size>
  Markup(const char (&text)[size]) : Markup(StringRef(text)) {}
  Markup(int64_t number) : html(std::to_string(number)) {}

  /// `pattern` with each "{}" replaced by the next of `parts`.
  static Markup of(llvm::StringLiteral pattern,
                   std::initializer_list<Markup> parts = {});

  void add(llvm::StringLiteral pattern,
           std::initializer_list<Markup> parts = {}) {
    html += of(pattern, parts).html;
  }
  void operator+=(const Markup &other) { html += other.html; }

  bool empty() const { return html.empty(); }
  const std::string &str() const { return html; }

private:
  std::string html;
};

} // namespace kopt
