// Spells terms as a C programmer would write them.
#pragma once

#include "kernel-opt/Symbolic/Term.h"
#include "llvm/ADT/StringMap.h"

namespace kopt {

/// Terms share their parts, so spelling each one in full could take space that
/// is exponential in their number. A long part therefore gets a name, such as
/// `%1`, and is defined once.
class TermPrinter {
public:
  /// `/` and `%` round down, and nothing wraps.
  std::string print(Term term) { return spell(term).text; }

  /// Spells `symbol` as `name`. It must come before any term that has it.
  void rename(const Symbol &symbol, std::string name) {
    newNames[&symbol] = std::move(name);
  }

  /// The lines `%1 = ...` that are new since the last call, in an order in
  /// which each comes before its uses.
  Strings takeDefinitions() { return std::exchange(definitions, {}); }

private:
  struct Spelling {
    std::string text;
    /// How tightly its outermost operator binds; a higher number is tighter.
    int precedence = 0;
  };

  Spelling spell(Term term);
  Spelling spellNew(Term term);
  /// Different symbols of one name are told apart as `k`, `k.2` and so on.
  std::string nameOf(const Symbol &symbol);
  std::string operand(Term term, int leastPrecedence);
  Spelling join(Term term, StringRef symbol, int precedence);
  Spelling spellSum(const Linear &sum);
  Spelling spellComparison(Term comparison, bool isNegated);

  llvm::DenseMap<Term, Spelling> known;
  llvm::StringMap<SmallVector<const Symbol *, 1>> namesakes;
  llvm::DenseMap<const Symbol *, std::string> newNames;
  Strings definitions;
  unsigned nameCount = 0;
};

} // namespace kopt
