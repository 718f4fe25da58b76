#include "Report/Grouping.h"

#include "Report/Review/Fingerprints.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

namespace kopt {

static std::string replaceAll(StringRef text, StringRef from, StringRef to) {
  return from.empty() ? text.str() : llvm::join(llvm::split(text, from), to);
}

std::string shortenName(StringRef name) {
  constexpr size_t longest = 72;
  if (name.size() <= longest || !name.contains('<') || !name.ends_with(">"))
    return name.str();
  auto [stem, arguments] = name.drop_back().split('<');
  std::string text = stem.str() + "<";
  llvm::ListSeparator comma;
  for (const Strings each = splitTopLevel(arguments);
       StringRef argument : each) {
    StringRef outer = argument.split('<').first;
    std::string part = outer.substr(outer.rfind(':') + 1).str() +
                       (argument.contains('<') ? "<...>" : "");
    text += comma;
    if (text.size() + part.size() > longest)
      return text + "...>";
    text += part;
  }
  return text + ">";
}

/// Whether the message tells of one witness. Another instantiation of the same
/// mistake may have another, even with its two sides swapped.
static bool hasWitness(const Diagnostic &finding) {
  StringRef id = finding.id;
  return id.ends_with("-race") || id.starts_with("barrier-") ||
         id.starts_with("possible-") ||
         llvm::is_contained({"warp-mask", "missing-fence", "cluster-exit",
                             "grid-dependency", "out-of-bounds",
                             "misaligned-access", "uninitialized-read",
                             "index-overflow"},
                            id);
}

/// The message without the kernel's name, and without its numbers unless they
/// are what it is about.
static std::string gistOf(const Diagnostic &finding) {
  std::string text =
      replaceAll(finding.message, "'" + finding.kernel + "'", "");
  if (StringRef id = finding.id;
      !id.ends_with("-regression") &&
      !llvm::is_contained({"occupancy", "budget-exceeded", "not-analysed"}, id))
    return withoutNumbers(text);
  return text;
}

using Line = std::pair<StringRef, int64_t>;

/// The finding's own line, and that of a witness's other side.
static std::array<Line, 2> linesOf(const Diagnostic &finding) {
  Line own(finding.location.file, finding.location.line);
  if (hasWitness(finding))
    for (const Note &note : finding.related)
      if (note.location && !StringRef(note.message).ends_with("called here") &&
          note.location != finding.location)
        return {own, Line(note.location.file, note.location.line)};
  return {own, own};
}

static bool areAlike(const Diagnostic &a, const Diagnostic &b) {
  if (a.id != b.id || a.severity != b.severity ||
      a.isAccepted() != b.isAccepted() ||
      a.suppressed.has_value() != b.suppressed.has_value())
    return false;
  if (!hasWitness(a))
    return a.location == b.location && gistOf(a) == gistOf(b);
  std::array<Line, 2> own = linesOf(a), other = linesOf(b);
  if (std::ranges::is_permutation(own, other))
    return true;
  // The verifier has told apart the causes within one kernel.
  if (a.kernel == b.kernel &&
      (a.archs.empty() || llvm::any_of(a.archs, [&](const std::string &arch) {
         return llvm::is_contained(b.archs, arch);
       })))
    return false;
  // A race's message quotes an element, such as 'tile[3]'.
  auto arrayOf = [](StringRef message) {
    return message.split('\'').second.split('\'').first.split('[').first;
  };
  return StringRef(a.kernel).split('<').first ==
             StringRef(b.kernel).split('<').first &&
         arrayOf(a.message) == arrayOf(b.message);
}

std::vector<FindingGroup> findGroups(ArrayRef<Diagnostic> findings) {
  std::vector<FindingGroup> groups;
  std::map<std::pair<StringRef, Line>, std::vector<size_t>> groupsAt;
  for (auto [position, finding] : llvm::enumerate(findings)) {
    std::array<Line, 2> lines = linesOf(finding);
    std::optional<size_t> home;
    // A group with the same two lines is better than one that shares only one.
    for (Line line : lines)
      for (size_t group : groupsAt[{finding.id, line}])
        if (const Diagnostic &first = findings[groups[group].front()];
            areAlike(first, finding) &&
            (!home || std::ranges::is_permutation(linesOf(first), lines)))
          home = group;
    if (!home) {
      home = groups.size();
      groups.emplace_back();
      for (Line line : lines)
        groupsAt[{finding.id, line}].push_back(*home);
    }
    groups[*home].push_back(position);
  }
  return groups;
}

Diagnostic describeGroup(ArrayRef<Diagnostic> findings,
                         const FindingGroup &group) {
  constexpr size_t mostNamed = 3;
  auto repaired = llvm::find_if(group, [&](size_t position) {
    return !findings[position].fixes.empty();
  });
  Diagnostic lead = findings[repaired == group.end() ? group[0] : *repaired];
  llvm::SetVector<StringRef> others;
  for (size_t position : group) {
    const Diagnostic &member = findings[position];
    if (member.kernel != lead.kernel)
      others.insert(member.kernel);
    for (const std::string &arch : member.archs)
      if (!llvm::is_contained(lead.archs, arch))
        lead.archs.push_back(arch);
  }
  std::string name = shortenName(lead.kernel);
  lead.message = replaceAll(lead.message, lead.kernel, name);
  for (Note &note : lead.related)
    note.message = replaceAll(note.message, lead.kernel, name);
  if (others.empty())
    return lead;
  Strings names{"'" + name + "'"};
  for (StringRef other : others.getArrayRef().take_front(mostNamed - 1))
    names.push_back("'" + shortenName(other) + "'");
  if (others.size() >= mostNamed)
    names.push_back(counted(others.size() + 1 - mostNamed, "more kernel"));
  lead.related.push_back({"found in " + listed(names), lead.location});
  return lead;
}

std::vector<Diagnostic> groupFindings(ArrayRef<Diagnostic> findings) {
  std::vector<Diagnostic> leads;
  for (const FindingGroup &group : findGroups(findings))
    leads.push_back(describeGroup(findings, group));
  return leads;
}

} // namespace kopt
