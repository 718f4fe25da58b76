// The parts of a project that several machines analyse.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

/// Gives a report the one order that a project and a merge of its shards share.
void sortByLocation(Report &report);

/// An error unless `shards`, each "K/N", are all the parts of one project. A
/// merge without one of them would pass for the whole.
Error checkShards(ArrayRef<std::string> shards);

} // namespace kopt
