#include "Passes/NestedRuns.h"

namespace kopt {

using mlir::Operation;

static SmallVector<Operation *> pathTo(Operation *op) {
  SmallVector<Operation *> path;
  for (; op; op = op->getParentOp())
    path.insert(path.begin(), op);
  return path;
}

size_t countPeers(Operation *op) {
  SmallVector<Operation *> path = pathTo(op), level{path.front()};
  for (Operation *step : llvm::drop_begin(path))
    for (Operation *parent : std::exchange(level, {}))
      for (mlir::Region &region : parent->getRegions())
        for (Operation &child : region.getOps())
          if (child.getName() == step->getName())
            level.push_back(&child);
  return level.size();
}

void sortBySource(Report &report) {
  llvm::stable_sort(report.kernels,
                    [](const KernelReport &a, const KernelReport &b) {
                      return std::tie(a.location, a.module, a.symbol) <
                             std::tie(b.location, b.module, b.symbol);
                    });
  llvm::stable_sort(
      report.diagnostics, [](const Diagnostic &a, const Diagnostic &b) {
        return std::tie(a.location, a.kernel) < std::tie(b.location, b.kernel);
      });
}

std::vector<Diagnostic> NestedRuns::add(Operation *op, const Report &report) {
  if (Operation *own = pathTo(op).front();
      isComplete() || own != top || done.contains(op)) {
    print();
    done.clear();
    gathered = {};
    top = own;
    expected = countPeers(op);
  }
  done.insert(op);
  std::vector<Diagnostic> added = gathered.merge(report);
  if (expected > 1)
    sortBySource(gathered);
  return added;
}

void NestedRuns::printAtEnd(std::string text) {
  pendingText = std::move(text);
  if (isComplete())
    print();
}

void NestedRuns::print() { llvm::errs() << std::exchange(pendingText, {}); }

} // namespace kopt
