// What each kind of finding means, for reports that are read without the
// manual.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

struct Rule {
  StringRef id;
  /// The highest that it has.
  Severity severity;
  StringRef meaning;
  StringRef remedy;
};

ArrayRef<Rule> allRules();

/// Null for an id from a later release.
const Rule *findRule(StringRef id);

} // namespace kopt
