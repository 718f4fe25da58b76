// Diagnostics for the tools that have no compiler's engine at hand.
#include "kernel-opt/Report/Formats.h"

#include "Report/Grouping.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SourceMgr.h"

#include <set>

namespace kopt {
namespace {

using llvm::SourceMgr;

class Printer {
public:
  explicit Printer(llvm::raw_ostream &out) : out(out) {}

  void print(const Location &location, SourceMgr::DiagKind kind,
             StringRef message) {
    // A finding quotes each place once.
    if (kind != SourceMgr::DK_Note)
      quoted.clear();
    bool isRepeat = !quoted.insert(location).second;
    if (llvm::SMLoc place = find(location); place.isValid() && !isRepeat)
      sources.PrintMessage(out, place, kind, printable(message));
    else
      llvm::SMDiagnostic(location ? printable(location.str()) : "kernel-opt",
                         kind, printable(message))
          .print(nullptr, out);
  }

private:
  llvm::SMLoc find(const Location &location) {
    if (location.line <= 0)
      return {};
    auto [entry, isNew] = buffers.try_emplace(location.file, 0);
    if (isNew && llvm::sys::fs::is_regular_file(location.file))
      if (auto buffer = llvm::MemoryBuffer::getFile(location.file))
        entry->second = sources.AddNewSourceBuffer(std::move(*buffer), {});
    if (entry->second == 0)
      return {};
    return sources.FindLocForLineAndColumn(
        entry->second, location.line, std::max<int64_t>(location.column, 1));
  }

  llvm::raw_ostream &out;
  std::set<Location> quoted;
  SourceMgr sources;
  llvm::StringMap<unsigned> buffers;
};

} // namespace

void printDiagnostics(ArrayRef<Diagnostic> diagnostics, llvm::raw_ostream &out,
                      bool faultsAsWarnings) {
  Printer printer(out);
  for (const Diagnostic &diagnostic : groupFindings(diagnostics)) {
    if (diagnostic.isAccepted())
      continue;
    SourceMgr::DiagKind kind = SourceMgr::DK_Warning;
    if (diagnostic.severity == Severity::Remark)
      kind = SourceMgr::DK_Remark;
    else if (diagnostic.severity == Severity::Error && !faultsAsWarnings)
      kind = SourceMgr::DK_Error;
    printer.print(diagnostic.location, kind,
                  diagnostic.message + " [" + diagnostic.id + "]");
    for (const Note &note : diagnostic.related)
      printer.print(note.location ? note.location : diagnostic.location,
                    SourceMgr::DK_Note, note.message);
  }
}

} // namespace kopt
