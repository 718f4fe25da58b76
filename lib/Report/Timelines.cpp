// Recovers the two sides of a fault from its notes, for SARIF's code flows and
// the HTML report's figure. A stored report has only the notes' text, so this
// reads their wording:
//
//   thread (0,0,0) reads shared bytes 252-255 of 'tile'
//   thread (63,0,0) of the same block writes those bytes
//
// The words before the verb name the actor. A note with a verb that is not
// listed here starts no timeline, and the finding is then shown as plain notes.
#include "Report/Timelines.h"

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

/// Rewords phrases such as "of the same block", which refer to the earlier
/// note, since the later note may be drawn first.
static void removeBackReferences(Timeline &later, const Timeline &earlier) {
  if (StringRef own = later.actor; own.consume_back(" of the same block"))
    later.actor =
        (own + StringRef(earlier.actor).substr(earlier.actor.find(" of block")))
            .str();
  else if (own == "the same thread")
    later.actor = earlier.actor;
  if (size_t at = later.action.find("those bytes"); at != std::string::npos)
    later.action.replace(at, strlen("those"), "the same");
}

/// The other side of a task race is not in the kernel, so no note describes it.
static Timelines drawTasks(const Diagnostic &finding) {
  StringRef message = finding.message;
  auto [access, other] = message.split(" races with ");
  Timeline outside{other.str(), {{"may be running"}}, "may be running"},
      own{"this task", {{access.str(), finding.location}}, access.str()};
  return other.contains("next") ? Timelines{own, outside, finding.related}
                                : Timelines{outside, own, finding.related};
}

std::optional<Timelines> findTimelines(const Diagnostic &finding) {
  if (finding.severity != Severity::Error)
    return std::nullopt;
  if (finding.id == "task-race")
    return drawTasks(finding);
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
      sides.push_back(
          {actor.str(), {note}, note.message.substr(actor.size() + 1)});
    else
      rest.push_back(note);
  }
  if (sides.size() < 2)
    return std::nullopt;
  removeBackReferences(sides[1], sides[0]);
  if (sides[0].steps.back().location == finding.location)
    std::swap(sides[0], sides[1]);
  return Timelines{sides[0], sides[1], rest};
}

} // namespace kopt
