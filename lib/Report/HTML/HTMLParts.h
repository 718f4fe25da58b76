// The pieces of the HTML report.
#pragma once

#include "Report/HTML/Markup.h"
#include "Report/SourceFiles.h"

namespace kopt {

/// A whole page, with its style and script, that may load nothing else.
std::string wrapInPage(const Markup &body);

/// Warps per SM against block size, registers and shared memory. `launch` has a
/// sweep.
Markup drawOccupancyCurves(const KernelReport &kernel,
                           const LaunchReport &launch);

/// The time, each resource's share of it, and the launch under the roofline.
Markup drawTime(const TimeReport &time);

/// The kernel's source, with the registers that are live at each line.
Markup drawPressure(const Resources &resources, SourceFiles &sources);

/// Each region's longest waits, from producer to consumer.
Markup drawChains(const Latency &latency, SourceFiles &sources);

/// How full each on-chip buffer of an Ascend kernel is.
Markup drawBuffers(const Resources &resources);
Markup drawPipeLoops(ArrayRef<PipeLoop> loops);

/// A finding with its notes, and its timelines if it has two sides.
Markup drawFinding(const Diagnostic &finding, SourceFiles &sources);

/// A bar that is `part / whole` full.
Markup drawBar(double part, double whole);

/// "a.cu:12", with the whole path as its tooltip.
Markup showPlace(const Location &location);

/// The line of source, or nothing if it cannot be read.
Markup quoteLine(const Location &location, SourceFiles &sources);

} // namespace kopt
