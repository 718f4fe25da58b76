// A finding in the HTML report. A race is two timelines, with time going down.
#include "Report/HTML/HTMLParts.h"

#include "Report/Rules.h"
#include "Report/Timelines.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt {

static Markup drawSteps(const Timeline &side, SourceFiles &sources) {
  Markup steps;
  for (const Note &step : side.steps) {
    bool isAccess = &step == &side.steps.back();
    steps.add(R"(<div class="step {}">{}{}<p>{}</p></div>)",
              {StringRef(isAccess ? "access" : "call"),
               showPlace(step.location), quoteLine(step.location, sources),
               isAccess ? side.action : step.message});
  }
  return steps;
}

static Markup drawTimelines(const Timelines &timelines, StringRef id,
                            SourceFiles &sources) {
  StringRef gap = id == "missing-fence"   ? "no fence"
                  : id.ends_with("-race") ? "not ordered"
                                          : "never meet";
  return Markup::of(R"(<figure class="timelines">)"
                    R"(<div class="lane first"><h5>{}</h5>{}</div>)"
                    R"(<div class="gap"><span>{}</span></div>)"
                    R"(<div class="lane second"><h5>{}</h5>{}</div></figure>)",
                    {timelines.first.actor, drawSteps(timelines.first, sources),
                     gap, timelines.second.actor,
                     drawSteps(timelines.second, sources)});
}

static std::string onOneLine(StringRef code) {
  SmallVector<StringRef> words;
  llvm::SplitString(code, words);
  return llvm::join(words, " ");
}

static Markup listNotes(ArrayRef<Note> notes, const Diagnostic &finding,
                        SourceFiles &sources) {
  Markup items;
  for (const Note &note : notes)
    if (note.location && (note.location.file != finding.location.file ||
                          note.location.line != finding.location.line))
      items.add("<li>{} {}{}</li>", {note.message, showPlace(note.location),
                                     quoteLine(note.location, sources)});
    else
      items.add("<li>{}</li>", {note.message});
  for (const Edit &edit : finding.fixes)
    items.add(R"(<li class="fix">repair: insert <kbd>{}</kbd> at {}</li>)",
              {onOneLine(edit.text), showPlace(edit.location)});
  if (finding.suppressed)
    items.add(
        "<li>suppressed at {} {}</li>",
        {showPlace(finding.suppressed->location), finding.suppressed->reason});
  return items.empty() ? items : Markup::of("<ul>{}</ul>", {items});
}

Markup drawFinding(const Diagnostic &finding, SourceFiles &sources) {
  const Rule *rule = findRule(finding.id);
  Markup reviewBadge;
  if (finding.suppressed)
    reviewBadge.add(R"( <span class="badge">suppressed</span>)");
  else if (finding.baselineState)
    reviewBadge.add(
        R"( <span class="badge">{}</span>)",
        {StringRef(finding.isAccepted() ? "in the baseline" : "new")});
  std::optional<Timelines> timelines = findTimelines(finding);
  return Markup::of(
      R"(<article class="finding {}"><header>)"
      R"(<span class="badge {}" title="{}">{}</span>{} <b>{}</b> {}</header>)"
      "{}{}</article>",
      {finding.isAccepted() ? "accepted" : spell(finding.severity),
       spell(finding.severity), rule ? rule->meaning : "", finding.id,
       reviewBadge, finding.message, showPlace(finding.location),
       timelines ? drawTimelines(*timelines, finding.id, sources)
                 : quoteLine(finding.location, sources),
       listNotes(timelines ? timelines->rest : finding.related, finding,
                 sources)});
}

} // namespace kopt
