// The host interpreter: a graph that is captured from a stream.
//
//   cudaStreamBeginCapture(stream, mode);
//   step<<<grid, 256, 0, stream>>>(flag);
//   cudaStreamEndCapture(stream, &graph);
//   ...
//   cudaGraphLaunch(instance, stream);
//   cudaGraphLaunch(instance, stream);  // `flag` is still raised.
//
// Captured work runs when the graph is launched, on the flags and constants
// that the device holds then. So it is recorded again at each such launch.
// Handles are not followed, so this is done only for a run's sole graph, and
// only if the same work is captured on every path.
#include "Frontend/Host/HostInterpreter.h"

#include "llvm/Support/SaveAndRestore.h"

namespace kopt::host {

void HostInterpreter::addToCapture(std::function<void()> work) {
  if (!graph.isOpen || graph.isDryRun != isDryRun)
    return;
  graph.isUnderstood &= state.facts == graph.facts &&
                        !state.device.followsChoice && !isLaunchGuessed;
  graph.work.push_back(std::move(work));
}

bool HostInterpreter::callGraph(StringRef name) {
  if (name == "cudaStreamBeginCapture") {
    DeviceState before = state.device;
    // It is not known yet what will come before the captured work.
    deviceLog.append(state.device, {.isUnseen = true});
    state.device.followsChoice = false;
    graph = {.isOpen = true,
             .isUnderstood = true,
             .isDryRun = isDryRun,
             .hasOthers = graph.hasOthers || (graph.exists && !graph.isDryRun),
             .exists = true,
             .facts = state.facts,
             .before = std::move(before)};
    return true;
  }
  if (name == "cudaStreamEndCapture" && graph.isOpen) {
    graph.isOpen = false;
    graph.isUnderstood &= !state.device.followsChoice && !graph.hasOthers;
    if (graph.isUnderstood)
      state.device = graph.before;
    return true;
  }
  graph.hasOthers |= name.starts_with("cudaGraph") &&
                     (name.contains("Node") || name.contains("Update")) &&
                     !name.contains("Get");
  if (name != "cudaGraphLaunch" || graph.isOpen || !graph.isUnderstood ||
      graph.hasOthers || isOverBudget())
    return false;
  // A graph that was captured in a branch may not be the one that is launched.
  llvm::SaveAndRestore guess(isLaunchGuessed);
  llvm::SaveAndRestore facts(state.facts);
  for (const Expr &fact : graph.facts) {
    isLaunchGuessed |= !llvm::is_contained(state.facts, fact);
    state.assume(fact);
  }
  for (const std::function<void()> &work : graph.work) {
    steps += state.memory.size();
    work();
  }
  state.lastLaunch = nullptr;
  return true;
}

} // namespace kopt::host
