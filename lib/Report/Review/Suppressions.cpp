// Reads NOLINT, NOLINTNEXTLINE and NOLINTBEGIN/END comments. Each may have a
// list of diagnostic ids in brackets, and a reason after that.
#include "Report/Review/Suppressions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/GlobPattern.h"

namespace kopt {

using Directive = Suppressions::Directive;

static constexpr StringRef keyword = "NOLINT";

static bool isWordPart(char letter) {
  return llvm::isAlnum(letter) || letter == '_';
}

/// Reads the list and the reason that follow a directive's word. A list that
/// does not close covers nothing.
static void readTail(StringRef tail, Directive &directive) {
  tail = tail.take_front(std::min(tail.find(keyword), tail.find('\n'))).ltrim();
  if (tail.consume_front("(")) {
    directive.ids = tail.contains(')') ? tail.split(')').first : "";
    tail = tail.split(')').second;
  }
  directive.comment.reason = tail.ltrim(":- \t").rtrim("/ \t");
}

static std::vector<Directive> readDirectives(ArrayRef<SourceLine> lines,
                                             StringRef file) {
  std::vector<Directive> directives, open;
  for (auto [index, line] : llvm::enumerate(lines)) {
    StringRef comments = line.comments;
    int64_t number = index + 1;
    for (size_t at = comments.find(keyword); at != StringRef::npos;
         at = comments.find(keyword, at + 1)) {
      if (at > 0 && isWordPart(comments[at - 1]))
        continue;
      StringRef rest = comments.drop_front(at + keyword.size());
      StringRef kind = rest.take_while(isWordPart);
      int64_t covered = number + (kind == "NEXTLINE");
      Directive directive{covered, covered, {}, {{file.str(), number}}};
      readTail(rest.drop_front(kind.size()), directive);
      if (kind.empty() || kind == "NEXTLINE") {
        directives.push_back(directive);
      } else if (kind == "BEGIN") {
        open.push_back(directive);
      } else if (kind == "END") {
        auto begin = llvm::find_if(llvm::reverse(open), [&](const auto &each) {
          return each.ids == directive.ids;
        });
        if (begin == open.rend())
          continue;
        directives.emplace_back(*begin).lastLine = number;
        open.erase(std::next(begin).base());
      }
    }
  }
  return directives;
}

/// The last glob that matches decides, and one that starts with '-' excludes.
static bool isListed(StringRef id, StringRef list) {
  bool isIncluded = false;
  for (StringRef glob : llvm::split(list, ',')) {
    glob = glob.trim();
    bool excludes = glob.consume_front("-");
    if (auto pattern =
            llvm::expectedToOptional(llvm::GlobPattern::create(glob));
        pattern && !glob.empty() && pattern->match(id))
      isIncluded = !excludes;
  }
  return isIncluded;
}

std::optional<Suppression> Suppressions::findAt(const Location &location,
                                                StringRef id, bool needsList) {
  if (location.line < 1)
    return std::nullopt;
  auto [entry, isNew] = files.try_emplace(location.file);
  if (isNew)
    entry->second =
        readDirectives(sources.linesOf(location.file), location.file);
  for (const Directive &directive : entry->second)
    if (directive.firstLine <= location.line &&
        location.line <= directive.lastLine &&
        (directive.ids ? isListed(id, *directive.ids) : !needsList))
      return directive.comment;
  return std::nullopt;
}

std::optional<Suppression> Suppressions::find(const Diagnostic &finding) {
  std::optional<Suppression> found =
      findAt(finding.location, finding.id, /*needsList=*/false);
  for (const Note &note : finding.related)
    if (!found)
      found = findAt(note.location, finding.id, /*needsList=*/true);
  return found;
}

} // namespace kopt
