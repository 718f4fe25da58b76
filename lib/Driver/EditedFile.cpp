// Edits only insert text, so each old line becomes one or more new lines. The
// diff follows from that mapping, with no search for common subsequences.
#include "Driver/EditedFile.h"

#include "clang/Tooling/Core/Replacement.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

namespace kopt {

namespace tooling = clang::tooling;

/// The lines of `text`, each with its line feed.
static std::vector<StringRef> linesOf(StringRef text) {
  std::vector<StringRef> lines;
  for (; !text.empty(); text = text.drop_front(lines.back().size()))
    lines.push_back(
        text.take_front(std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

static tooling::Replacements toReplacements(StringRef path, StringRef original,
                                            ArrayRef<Edit> edits) {
  // Replacements refuses two insertions at one offset, as their order would be
  // ambiguous, so they are joined first.
  auto limit =
      static_cast<int64_t>(original.size()) + !original.ends_with("\n");
  std::map<unsigned, std::string> insertions;
  for (const Edit &edit : edits)
    if (!original.empty() && edit.offsetBytes >= 0 && edit.offsetBytes < limit)
      insertions[edit.offsetBytes] += edit.text;
  tooling::Replacements replacements;
  for (const auto &[offset, text] : insertions)
    llvm::cantFail(replacements.add({path, offset, /*Length=*/0, text}),
                   "insertions at different offsets cannot conflict");
  return replacements;
}

/// `changed[i]` is the text that `lines[i]` becomes.
static std::string unifiedDiff(StringRef path, ArrayRef<StringRef> lines,
                               ArrayRef<StringRef> changed) {
  assert(lines.size() == changed.size() && "each line has its new text");
  constexpr size_t context = 3;
  // A tab tells `patch` where a name with spaces ends.
  std::string diff = llvm::formatv("--- {0}\t\n+++ {0}\t\n", path);
  int64_t growth = 0;
  for (size_t first = 0; first < lines.size(); ++first) {
    if (lines[first] == changed[first])
      continue;
    // Changes whose context would overlap share a hunk.
    size_t last = first;
    for (size_t next = first; next < lines.size() && next <= last + 2 * context;
         ++next)
      last = lines[next] == changed[next] ? last : next;
    // If the first line only gains lines after it, it is printed unchanged and
    // so counts as context.
    bool isFirstKept = changed[first].starts_with(lines[first]) &&
                       lines[first].ends_with("\n");
    size_t begin = first - std::min(first, context - isFirstKept),
           end = std::min(last + context + 1, lines.size()), count = 0;
    std::string hunk;
    auto add = [&](char mark, StringRef line) {
      hunk += mark + line.str() +
              (line.ends_with("\n") ? "" : "\n\\ No newline at end of file\n");
      count += mark != '-';
    };
    for (size_t index = begin; index < end; ++index) {
      std::vector<StringRef> parts = linesOf(changed[index]);
      bool isKept = parts.front() == lines[index];
      add(isKept ? ' ' : '-', lines[index]);
      for (StringRef part : llvm::drop_begin(parts, isKept))
        add('+', part);
    }
    diff += llvm::formatv("@@ -{0},{1} +{2},{3} @@\n{4}", begin + 1,
                          end - begin, begin + 1 + growth, count, hunk);
    growth += count - (end - begin);
    first = last;
  }
  return diff;
}

Expected<EditedFile> applyEdits(StringRef path, StringRef original,
                                ArrayRef<Edit> edits) {
  tooling::Replacements replacements = toReplacements(path, original, edits);
  Expected<std::string> text =
      tooling::applyAllReplacements(original, replacements);
  if (!text)
    return text.takeError();

  // The new text of a line ends where its line feed has moved to.
  std::vector<StringRef> lines = linesOf(original), changed;
  size_t begin = 0;
  for (StringRef line : lines) {
    size_t end = line.ends_with("\n") ? replacements.getShiftedCodePosition(
                                            line.end() - original.begin() - 1) +
                                            1
                                      : text->size();
    changed.push_back(StringRef(*text).slice(begin, end));
    begin = end;
  }
  return EditedFile{*text, unifiedDiff(path, lines, changed)};
}

} // namespace kopt
