// The parsers, verifiers and printers of MLIR and LLVM IR are recursive, so
// deeply nested input would overflow the stack. This measures the nesting of
// the text first, without recursion, so that such input gets an error.
#include "kernel-opt/Support/Limits.h"

#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace kopt {
namespace {

/// The names that lines such as `!a = tuple<!b>` define and use.
class NameGraph {
public:
  void define(StringRef name, size_t offset) {
    current = numberOf(name);
    names[*current].offset = offset;
  }
  void endDefinition() { current.reset(); }
  /// `depth` is the brackets around the use.
  void use(StringRef name, size_t depth) {
    if (!current)
      return;
    size_t used = numberOf(name);
    names[*current].uses.emplace_back(used, std::max<size_t>(depth, 1));
  }

  /// The offset of a definition that nests deeper than `limit`. A use that
  /// closes a cycle does not count.
  std::optional<size_t> findDeeperThan(size_t limit) {
    std::vector<size_t> path;
    for (size_t root = 0; root < names.size(); ++root)
      for (path = {root}; !path.empty();) {
        Name &name = names[path.back()];
        name.isOpen = !name.uses.empty();
        if (!name.isOpen) {
          path.pop_back();
          continue;
        }
        auto [used, brackets] = name.uses.back();
        if (!names[used].isOpen && !names[used].uses.empty()) {
          path.push_back(used);
          continue;
        }
        if (!names[used].isOpen)
          name.depth = std::max(name.depth, names[used].depth + brackets);
        if (name.depth > limit)
          return name.offset;
        name.uses.pop_back();
      }
    return std::nullopt;
  }

private:
  struct Name {
    /// The uses that `depth` does not count yet: the number of the name used,
    /// and how many brackets surround it.
    std::vector<std::pair<size_t, size_t>> uses;
    size_t offset = 0, depth = 0;
    /// It is on the path of the depth-first search.
    bool isOpen = false;
  };

  size_t numberOf(StringRef name) {
    auto [entry, isNew] = numbers.try_emplace(name, names.size());
    if (isNew)
      names.emplace_back();
    return entry->second;
  }

  llvm::StringMap<size_t> numbers;
  std::vector<Name> names;
  std::optional<size_t> current;
};

class Scanner {
public:
  Scanner(StringRef text, StringRef comment)
      : text(text), rest(text), comment(comment) {}

  Error scan() {
    while (!rest.empty()) {
      take(nextToken());
      if (open.size() + signs > deepestIRNesting)
        return refuse(offset(), "the nesting is deeper", deepestIRNesting);
      if (operators > longestIRChain)
        return refuse(offset(), "the expression has more operators",
                      longestIRChain);
    }
    if (std::optional<size_t> at = graph.findDeeperThan(longestIRChain))
      return refuse(*at, "the nesting through names is deeper", longestIRChain);
    return Error::success();
  }

private:
  size_t offset() const { return text.size() - rest.size(); }

  Error refuse(size_t at, StringRef what, size_t limit) const {
    return makeError(Twine(text.take_front(at).count('\n') + 1) + ": " + what +
                     " than the limit of " + grouped(limit));
  }

  static bool isWordPart(char letter) {
    return llvm::isAlnum(letter) || letter == '_' || letter == '.';
  }

  /// A string, a comment, an arrow, a word with any sigil, or one byte.
  StringRef nextToken() {
    size_t length = rest.starts_with("->") ? 2 : 1;
    if (rest.front() == '"') {
      // Only MLIR escapes a quote with a backslash.
      while (length < rest.size() && rest[length] != '"' &&
             rest[length] != '\n')
        length += comment == "//" && rest[length] == '\\' ? 2 : 1;
      ++length;
    } else if (rest.starts_with(comment)) {
      length = rest.find_first_of("\r\n");
    } else if (isWordPart(rest.front()) || isSigil(rest.front())) {
      length = rest.find_if_not(isWordPart, 1);
    }
    StringRef token = rest.take_front(length);
    rest = rest.drop_front(token.size());
    return token;
  }

  /// In MLIR a `%` names a value, and values do not nest.
  bool isSigil(char letter) const {
    return letter == '!' || letter == (comment == "//" ? '#' : '%');
  }

  void take(StringRef token) {
    char first = token.front();
    if (first == '\n' && open.empty())
      graph.endDefinition();
    if (llvm::isSpace(first) || token.starts_with(comment))
      return;
    // Each sign of `- - x` is a level of an affine expression.
    signs = token == "-" ? signs + 1 : 0;
    if (llvm::is_contained({"+", "-", "*", "mod", "floordiv", "ceildiv"},
                           token))
      ++operators;
    else if (StringRef(",:={}").contains(first))
      operators = 0;
    if (isSigil(first) && open.empty() && rest.ltrim().starts_with("="))
      graph.define(token, offset());
    else if (isSigil(first) && token.size() > 1)
      graph.use(token, open.size());
    else
      takeBracket(first);
  }

  void takeBracket(char letter) {
    if (StringRef("([{<").contains(letter)) {
      open += letter;
    } else if (letter == '>' && open.ends_with('<')) {
      open.pop_back();
    } else if (StringRef(")]}").contains(letter)) {
      // A `<` that is still open here was a comparison.
      open.resize(StringRef(open).rtrim('<').size());
      if (!open.empty())
        open.pop_back();
    }
  }

  StringRef text, rest, comment;
  /// The brackets that are not closed yet, outermost first.
  std::string open;
  size_t signs = 0, operators = 0;
  NameGraph graph;
};

} // namespace

Error checkIRNesting(StringRef text, StringRef comment) {
  return Scanner(text, comment).scan();
}

} // namespace kopt
