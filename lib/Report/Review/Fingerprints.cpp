// A fingerprint matches a finding with the same one in a baseline after the
// code around it has changed. Stored baselines hold these hashes, so what goes
// into them must not change.
#include "Report/Review/Fingerprints.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

namespace kopt {

static std::string hashOf(const Diagnostic &finding, const std::string &text) {
  return llvm::utohexstr(llvm::xxh3_64bits(asUTF8(
                             finding.id + "\n" + finding.kernel + "\n" + text)),
                         /*LowerCase=*/true, /*Width=*/16);
}

std::string withoutNumbers(StringRef message) {
  std::string text;
  llvm::copy_if(message, std::back_inserter(text), [](char letter) {
    return !llvm::isDigit(letter) && letter != ',' && letter != '.';
  });
  return text;
}

/// MLIR and LLVM renumber `%12`, `#loc3` and `!7` when code is added above.
static std::string withoutSerialNumbers(StringRef code) {
  std::string text;
  for (char letter : code)
    if (!llvm::isDigit(letter) ||
        !(text.ends_with('%') || text.ends_with('!') || text.ends_with("#loc")))
      text += letter;
  return text;
}

std::string fingerprintOfMessage(const Diagnostic &finding) {
  return hashOf(finding, withoutNumbers(finding.message));
}

std::string fingerprintOf(const Diagnostic &finding, SourceFiles &sources) {
  const SourceLine *line = sources.lineAt(finding.location);
  // A budget is about the whole kernel, whatever its first line says.
  if (!line || finding.id == "budget-exceeded")
    return fingerprintOfMessage(finding);
  StringRef file = finding.location.file;
  bool isIR = file.ends_with_insensitive(".mlir") ||
              file.ends_with_insensitive(".ll") || file == "<stdin>";
  std::string code = isIR ? withoutSerialNumbers(line->code) : line->code;
  // One launch can be wrong in several ways.
  if (finding.id == "launch-invalid")
    code += withoutNumbers(finding.message);
  return hashOf(finding, code);
}

} // namespace kopt
