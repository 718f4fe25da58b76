// The wording of predicted times, which the text and the HTML report share.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

/// Three digits and a unit, such as "172 us" or "1.74 ms".
std::string describeDuration(double microseconds);

/// "DRAM bandwidth" for "dram", and so on.
std::string describeResource(StringRef resource);

/// The time and its bound, the busiest resources, the roofline and the
/// baseline.
Strings describeTime(const TimeReport &time);

/// "saves 35%: coalesce this access".
std::string describeGain(const TimeReport &time, const TimeGain &gain);

/// The time of one launch, or of what `per` names.
double microsecondsOf(const TimeReport &time);

/// A table of the launches that have a time, the fastest first.
std::string renderComparison(const Report &report);

} // namespace kopt
