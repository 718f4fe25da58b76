// Leaves no child process and no temporary folder behind when work is cut
// short. Children are found through /proc.
#pragma once

#include "kernel-opt/Support/Basics.h"

#include <mutex>
#include <set>

namespace kopt {

/// From now on, a signal that ends this process first ends all that it has
/// started, and removes its ScratchFolders. For programs, and not for plugins.
void cleanUpOnSignals();

/// Kills every process that this one has started, and those that they have.
/// Nothing can be started afterwards.
void cancelChildren();

/// Kills `process` and what it has started.
void killTree(int process);

/// What there is to clean up. It is locked while a child or a folder is made.
struct Leftovers {
  std::set<std::string> folders;
  bool isCancelled = false;
};

/// Runs `work` under the lock. After a signal it never returns, so that no
/// thread reports the children's end as a failure of theirs.
void withLeftovers(llvm::function_ref<void(Leftovers &)> work);

} // namespace kopt
