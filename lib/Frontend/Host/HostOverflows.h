// Follows the results of the host's arithmetic that overflows, so that a launch
// whose size is made of one can say so.
//
//   int total = rows * columns;            // overflows; marks `total`
//   fill<<<(total + 255) / 256, 256>>>();  // reads `total`
#pragma once

#include "kernel-opt/Report/Report.h"

#include <map>

namespace kopt::host {

struct HostOverflows {
  /// Runs `work`, and returns an overflow that it causes or reads the result
  /// of.
  template <typename Work>
  std::optional<Note> during(Work work) {
    std::optional<Note> outer = std::exchange(current, std::nullopt);
    work();
    return std::exchange(current, std::move(outer));
  }
  void read(unsigned object) {
    if (auto found = held.find(object); found != held.end() && !current)
      current = found->second;
  }
  /// `object` now has a value that is made of `overflow`, if there is one.
  void store(unsigned object, const std::optional<Note> &overflow) {
    if (object && overflow)
      held[object] = *overflow;
    else
      held.erase(object);
    current = current ? current : overflow;
  }

  /// The first overflow that the expression being evaluated rests on.
  std::optional<Note> current;
  /// By object.
  std::map<unsigned, Note> held;
};

} // namespace kopt::host
