// The HTML report's picture of a launch's predicted time.
#include "Report/HTML/HTMLParts.h"

#include "Report/Times.h"

#include <cmath>

namespace kopt {

/// Operations per second against operations per byte, both logarithmic. The
/// roof's ridge is in the middle.
static Markup drawRoofline(const Roofline &roofline, double microseconds) {
  constexpr int64_t left = 40, top = 12, width = 260, height = 120;
  constexpr double decades = 3;
  if (!(roofline.flops > 0 && roofline.bytes > 0 && microseconds > 0 &&
        roofline.peakTeraflops > 0 && roofline.peakGBps > 0))
    return {};
  double ridge = 1e3 * roofline.peakTeraflops / roofline.peakGBps,
         intensity = roofline.flops / roofline.bytes,
         shareOfPeak =
             roofline.flops / microseconds / 1e6 / roofline.peakTeraflops;
  auto x = [&](double ratio) -> int64_t {
    return left +
           std::llround(std::clamp(std::log10(ratio) / decades + 1, 0.0, 2.0) *
                        width / 2);
  };
  auto y = [&](double share) -> int64_t {
    return top +
           std::llround(std::clamp(-std::log10(share) / decades, 0.0, 1.0) *
                        height);
  };
  Markup svg;
  for (auto [share, label] : {std::pair<double, StringRef>(1, "100%"),
                              {0.1, "10%"},
                              {0.01, "1%"},
                              {0.001, "0.1%"}})
    svg.add(R"(<path class="grid" d="M{} {}h{}"/>)"
            R"(<text x="{}" y="{}" text-anchor="end">{}</text>)",
            {left, y(share), width, left - 6, y(share) + 4, label});
  svg.add(R"(<path class="line" d="M{} {}L{} {}H{}"/>)"
          R"(<text x="{}" y="{}" text-anchor="middle">{} FLOP per byte</text>)"
          R"(<circle cx="{}" cy="{}" r="4.5"/>)",
          {left, top + height, x(1), top, left + width, x(1), top + height + 16,
           static_cast<int64_t>(std::llround(ridge)), x(intensity / ridge),
           y(shareOfPeak)});
  return Markup::of(
      R"(<div class="curves"><figure class="curve">)"
      R"(<svg viewBox="0 0 320 156" role="img" aria-label="Roofline">{}</svg>)"
      "<figcaption>share of {} TFLOP/s, against arithmetic "
      "intensity</figcaption>"
      "</figure></div>",
      {svg, static_cast<int64_t>(std::llround(roofline.peakTeraflops))});
}

Markup drawTime(const TimeReport &time) {
  double whole = microsecondsOf(time);
  Markup lines, demands;
  for (const std::string &line : describeTime(time))
    lines.add("<li>{}</li>", {line});
  for (const TimeGain &gain : time.gains)
    lines.add("<li>{} {}</li>",
              {describeGain(time, gain), showPlace(gain.location)});
  for (const ResourceTime &demand : time.demands)
    demands.add("<dt>{}</dt><dd>{} {}</dd>",
                {describeResource(demand.resource),
                 drawBar(demand.microseconds, whole),
                 describeDuration(demand.microseconds)});
  return Markup::of(
      "<h4>Predicted time</h4><ul>{}</ul><dl>{}</dl>{}",
      {lines, demands,
       time.roofline ? drawRoofline(*time.roofline, whole) : Markup()});
}

} // namespace kopt
