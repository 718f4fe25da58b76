// The two sides of a fault's witness, read back from its notes.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

struct Timeline {
  /// Such as "thread (3,0,0)" or "pipe MTE2".
  std::string actor;
  /// The calls that lead to the access, outermost first, and then the access.
  std::vector<Note> steps;
  /// What the actor does at the last step, such as "writes the same bytes".
  std::string action;
};

struct Timelines {
  /// `second` is the side that should have waited.
  Timeline first, second;
  /// The notes that belong to neither.
  std::vector<Note> rest;
};

/// Absent unless `finding` is a fault between two threads, pipes or cores.
std::optional<Timelines> findTimelines(const Diagnostic &finding);

} // namespace kopt
