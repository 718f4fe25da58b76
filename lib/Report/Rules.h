// What each kind of finding means, for reports that are read without the
// manual.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

/// One diagnostic id, which SARIF calls a rule.
struct Rule {
  StringRef id;
  /// The highest severity with which it is reported.
  Severity severity;
  StringRef meaning;
  StringRef remedy;
};

ArrayRef<Rule> allRules();

/// Null for an id from a later release.
const Rule *findRule(StringRef id);

} // namespace kopt
