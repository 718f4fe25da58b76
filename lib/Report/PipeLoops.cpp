#include "Report/PipeLoops.h"

#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

namespace kopt {

static std::string describeTraffic(const PipeTraffic &traffic) {
  if (traffic.bytes == 0 && traffic.hasRuntimeBytes)
    return traffic.pipe + " a runtime amount";
  return traffic.pipe + " " + grouped(traffic.bytes) + " B" +
         (traffic.hasRuntimeBytes ? " or more" : "");
}

Strings describePipeLoop(const PipeLoop &loop) {
  Strings lines{llvm::formatv(
      "each iteration of the loop at line {0} writes: {1}", loop.location.line,
      llvm::join(llvm::map_range(loop.traffic, describeTraffic), ", "))};
  Strings overlapping;
  for (const PipePair &pair : loop.pairs) {
    std::string both = pair.first + " and " + pair.second;
    if (pair.canOverlap) {
      overlapping.push_back(both);
      continue;
    }
    Strings calls;
    for (const auto &[name, place] : pair.serialisedBy)
      calls.push_back(
          name + " at " +
          (place.file == loop.location.file
               ? "line "
               : llvm::sys::path::filename(place.file).str() + ":") +
          std::to_string(place.line));
    lines.push_back(both + " take turns" +
                    (calls.empty() ? "" : ": " + llvm::join(calls, ", ")));
  }
  if (!overlapping.empty())
    lines.insert(lines.begin() + 1,
                 "can overlap: " + llvm::join(overlapping, "; "));
  return lines;
}

} // namespace kopt
