// The findings in OASIS's Static Analysis Results Interchange Format 2.1.0.
#include "kernel-opt/Report/Formats.h"

#include "Report/Grouping.h"
#include "Report/Review/Fingerprints.h"
#include "Report/Rules.h"
#include "Report/Timelines.h"
#include "kernel-opt/Support/System.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

#include <map>

namespace kopt {

static constexpr StringRef rootId = "SRCROOT";

static std::string escapePath(StringRef path) {
  std::string text;
  for (char letter : path)
    if (llvm::isAlnum(letter) || StringRef("/-._~").contains(letter))
      text += letter;
    else
      text += "%" + llvm::toHex(StringRef(&letter, 1));
  return text;
}

/// Escapes what SARIF would read as markup: braces are placeholders, and
/// `[a](b)` is a link.
static std::string escapeMessage(StringRef message) {
  bool looksLinked = message.contains("](");
  std::string text;
  for (char letter : message) {
    if (letter == '{' || letter == '}')
      text += letter;
    else if (looksLinked && StringRef("[]\\").contains(letter))
      text += '\\';
    text += letter;
  }
  return text;
}

static StringRef levelOf(Severity severity) {
  return severity == Severity::Remark ? "note" : spell(severity);
}

namespace {

class SARIFWriter {
public:
  SARIFWriter(const Report &report, llvm::raw_ostream &stream)
      : report(report), out(stream, 1) {
    std::ignore = llvm::sys::fs::current_path(root);
    if (!root.ends_with("/"))
      root += "/";
  }

  void write() {
    out.object([&] {
      out.attribute("$schema", "https://docs.oasis-open.org/sarif/sarif/v2.1.0/"
                               "errata01/os/schemas/sarif-schema-2.1.0.json");
      out.attribute("version", "2.1.0");
      out.attributeArray("runs", [&] { out.object([&] { writeRun(); }); });
    });
  }

private:
  void text(StringRef key, StringRef value) {
    out.attribute(key, asUTF8(value));
  }
  void message(StringRef key, StringRef value) {
    out.attributeObject(key, [&] { text("text", escapeMessage(value)); });
  }
  template <typename Items, typename Write>
  void objects(StringRef key, const Items &items, Write writeFields) {
    out.attributeArray(key, [&] {
      for (const auto &item : items)
        out.object([&] { writeFields(item); });
    });
  }
  void oneObject(StringRef key, llvm::function_ref<void()> writeFields) {
    out.attributeArray(key, [&] { out.object(writeFields); });
  }

  void writeRun() {
    out.attributeObject("tool", [&] {
      out.attributeObject("driver", [&] {
        text("name", "kernel-opt");
        text("version", version());
        text("semanticVersion", version());
        objects("rules", allRules(),
                [&](const Rule &rule) { writeRule(rule); });
      });
    });
    out.attributeObject("originalUriBaseIds", [&] {
      out.attributeObject(rootId,
                          [&] { text("uri", "file://" + escapePath(root)); });
    });
    text("columnKind", "unicodeCodePoints");
    // GitHub refuses a result with no place in a file, and ignores
    // `suppressions`, so that it would keep such a result open.
    std::vector<Diagnostic> results, suppressed, notices;
    for (Diagnostic &finding : groupFindings(report.diagnostics)) {
      if (!finding.location)
        finding.location = placeOfKernel(finding);
      (finding.suppressed ? suppressed
       : finding.location ? results
                          : notices)
          .push_back(std::move(finding));
    }
    auto write = [&](const Diagnostic &finding) { writeResult(finding); };
    objects("results", results, write);
    if (!suppressed.empty())
      out.attributeObject("properties", [&] {
        objects("suppressedResults", suppressed, write);
      });
    oneObject("invocations", [&] {
      out.attribute("executionSuccessful", true);
      objects(
          "toolExecutionNotifications", notices, [&](const Diagnostic &notice) {
            out.attributeObject("descriptor", [&] { text("id", notice.id); });
            text("level", levelOf(notice.severity));
            message("message", notice.message);
          });
    });
  }

  Location placeOfKernel(const Diagnostic &finding) const {
    for (const KernelReport &kernel : report.kernels)
      if (kernel.name == finding.kernel && kernel.location)
        return kernel.location;
    return {};
  }

  void writeRule(const Rule &rule) {
    text("id", rule.id);
    message("shortDescription", rule.meaning);
    message("fullDescription", (rule.meaning + " " + rule.remedy).str());
    message("help", rule.remedy);
    out.attributeObject("defaultConfiguration",
                        [&] { text("level", levelOf(rule.severity)); });
  }

  void writeArtifact(StringRef file) {
    llvm::SmallString<128> path(
        llvm::sys::path::is_absolute(file) ? file.str() : joinPath(root, file));
    llvm::sys::path::remove_dots(path, /*remove_dot_dot=*/true);
    StringRef inside = path;
    out.attributeObject("artifactLocation", [&] {
      if (!inside.consume_front(root))
        return text("uri", "file://" + escapePath(path));
      text("uri", escapePath(inside));
      text("uriBaseId", rootId);
    });
  }

  /// Converts a compiler's column, in bytes, to SARIF's, in code points. A byte
  /// that is not UTF-8 counts as one.
  int64_t columnOf(const Location &location) {
    const SourceLine *line = sources.lineAt(location);
    if (!line)
      return location.column;
    StringRef before = StringRef(line->text)
                           .take_front(std::max<int64_t>(
                               location.column - 1 - line->markBytes, 0));
    int64_t column = 1;
    for (const auto *at = before.bytes_begin(); at != before.bytes_end();
         ++column)
      at += std::max(llvm::getUTF8SequenceSize(at, before.bytes_end()), 1U);
    return column;
  }

  void writePlace(const Location &location) {
    if (!location)
      return;
    out.attributeObject("physicalLocation", [&] {
      writeArtifact(location.file);
      // GitHub asks for a line even where a finding is about a whole file.
      out.attributeObject("region", [&] {
        out.attribute("startLine", std::max<int64_t>(location.line, 1));
        if (location.line > 0 && location.column > 0)
          out.attribute("startColumn", columnOf(location));
      });
    });
  }

  void writeNote(const Note &note, const Diagnostic &finding) {
    writePlace(note.location ? note.location : finding.location);
    message("message", note.message);
  }

  void writeResult(const Diagnostic &finding) {
    text("ruleId", finding.id);
    if (const Rule *rule = findRule(finding.id))
      out.attribute("ruleIndex", rule - allRules().begin());
    text("level", levelOf(finding.severity));
    message("message", finding.message);
    if (finding.location || !finding.kernel.empty())
      oneObject("locations", [&] {
        writePlace(finding.location);
        if (!finding.kernel.empty())
          oneObject("logicalLocations", [&] {
            text("fullyQualifiedName", finding.kernel);
            text("kind", "function");
          });
      });
    int64_t id = 0;
    if (!finding.related.empty())
      objects("relatedLocations", finding.related, [&](const Note &note) {
        out.attribute("id", id++);
        writeNote(note, finding);
      });
    if (std::optional<Timelines> timelines = findTimelines(finding))
      writeFlows(*timelines, finding);
    if (!finding.fixes.empty())
      writeFix(finding.fixes);
    writeReviewState(finding);
    if (!finding.archs.empty())
      out.attributeObject("properties", [&] {
        out.attributeArray("archs", [&] {
          for (const std::string &arch : finding.archs)
            out.value(asUTF8(arch));
        });
      });
  }

  void writeFlows(const Timelines &timelines, const Diagnostic &finding) {
    oneObject("codeFlows", [&] {
      objects("threadFlows", std::array{timelines.first, timelines.second},
              [&](const Timeline &side) {
                message("message", side.actor);
                objects("locations", side.steps, [&](const Note &step) {
                  out.attributeObject("location",
                                      [&] { writeNote(step, finding); });
                });
              });
    });
  }

  void writeFix(ArrayRef<Edit> edits) {
    std::map<std::string, std::vector<Edit>> byFile;
    for (const Edit &edit : edits)
      byFile[edit.location.file].push_back(edit);
    oneObject("fixes", [&] {
      message("description",
              "Insert the synchronisation that the kernel lacks");
      objects("artifactChanges", byFile, [&](const auto &change) {
        writeArtifact(change.first);
        objects("replacements", change.second,
                [&](const Edit &edit) { writeInsertion(edit); });
      });
    });
  }

  void writeInsertion(const Edit &edit) {
    out.attributeObject("deletedRegion", [&] {
      if (edit.location.line > 0 && edit.location.column > 0) {
        out.attribute("startLine", edit.location.line);
        out.attribute("startColumn", columnOf(edit.location));
        out.attribute("endLine", edit.location.line);
        out.attribute("endColumn", columnOf(edit.location));
      }
      out.attribute("byteOffset", std::max<int64_t>(edit.offsetBytes, 0));
      out.attribute("byteLength", 0);
    });
    out.attributeObject("insertedContent", [&] { text("text", edit.text); });
  }

  /// Writes the fingerprint, suppression and baseline state, by which a viewer
  /// tells a new finding from a known one.
  void writeReviewState(const Diagnostic &finding) {
    std::string fingerprint = finding.fingerprint.empty()
                                  ? fingerprintOfMessage(finding)
                                  : finding.fingerprint;
    out.attributeObject("partialFingerprints", [&] {
      text("kernelOptFinding/v1",
           fingerprint + ":" + std::to_string(++occurrences[fingerprint]));
    });
    // An empty list says that the result is not suppressed.
    out.attributeArray("suppressions", [&] {
      if (finding.suppressed)
        out.object([&] {
          text("kind", "inSource");
          if (!finding.suppressed->reason.empty())
            text("justification", finding.suppressed->reason);
          out.attributeObject(
              "location", [&] { writePlace(finding.suppressed->location); });
        });
    });
    if (finding.baselineState)
      text("baselineState", spell(*finding.baselineState));
  }

  const Report &report;
  llvm::json::OStream out;
  llvm::SmallString<128> root;
  SourceFiles sources;
  llvm::StringMap<int64_t> occurrences;
};

} // namespace

std::string renderSARIF(const Report &report) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  SARIFWriter(report, stream).write();
  return text + "\n";
}

} // namespace kopt
