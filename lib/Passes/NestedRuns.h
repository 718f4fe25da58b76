// Gathers one report from the runs of a pass that is nested under `gpu.module`.
//
// The pass manager runs such a pass once for each module, in no fixed order. A
// compiler may also run it on only one of them, so no run can count on a later
// one: each leaves the report whole, as far as it is known.
#pragma once

#include "kernel-opt/Report/Report.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/DenseSet.h"

namespace kopt {

/// How many operations a nested pipeline runs on, if it runs on `op`.
size_t countPeers(mlir::Operation *op);

/// Sorts the kernels and the findings by their places in the source.
void sortBySource(Report &report);

class NestedRuns {
public:
  NestedRuns() = default;
  NestedRuns(const NestedRuns &) = delete;
  NestedRuns &operator=(const NestedRuns &) = delete;
  ~NestedRuns() { print(); }

  /// Adds the report of the run on `op`, and returns the findings that no
  /// earlier run had.
  std::vector<Diagnostic> add(mlir::Operation *op, const Report &report);
  /// Whether the pass has run on every peer.
  bool isComplete() const { return done.size() >= expected; }

  /// Prints `text` to standard error once no further run can replace it.
  void printAtEnd(std::string text);

  Report gathered;

private:
  void print();

  llvm::DenseSet<mlir::Operation *> done;
  size_t expected = 0;
  mlir::Operation *top = nullptr;
  std::string pendingText;
};

} // namespace kopt
