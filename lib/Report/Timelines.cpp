#include "Timelines.h"

namespace kopt {

static bool isCall(const Note &note) {
  return StringRef(note.message).ends_with("called here");
}

/// The words before the verb of a note that says who does what, or "".
static StringRef actorOf(StringRef message) {
  size_t verb = StringRef::npos;
  for (StringRef word : {" reads", " writes", " atomically ", " starts ",
                         " waits ", " arrives ", " uses ", " overwrites "})
    verb = std::min(verb, message.find(word));
  return verb == StringRef::npos ? "" : message.take_front(verb);
}

std::optional<Timelines> findTimelines(const Diagnostic &finding) {
  if (finding.severity != Severity::Error)
    return std::nullopt;
  std::vector<Timeline> sides;
  std::vector<Note> rest;
  bool followsAccess = false;
  for (const Note &note : finding.related) {
    if (followsAccess && isCall(note)) {
      sides.back().steps.insert(sides.back().steps.begin(), note);
      continue;
    }
    StringRef actor = actorOf(note.message);
    followsAccess = !actor.empty() && sides.size() < 2;
    if (followsAccess)
      sides.push_back({actor.str(), {note}});
    else
      rest.push_back(note);
  }
  if (sides.size() < 2)
    return std::nullopt;
  if (sides[0].steps.back().location == finding.location)
    std::swap(sides[0], sides[1]);
  return Timelines{sides[0], sides[1], rest};
}

} // namespace kopt
