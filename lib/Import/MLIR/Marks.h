// What the steps of the import tell each other about operations of the copy.
// Each mark is an attribute, so it stays with its operation through upstream's
// passes.
#pragma once

#include "Model/Assumptions.h"
#include "kernel-opt/Report/Report.h"
#include "mlir/IR/Operation.h"

namespace kopt {

/// The position of an operation's original in the input, or `outsideInput`.
inline constexpr StringRef originMark = "kopt.origin";
/// The operation was copied only as context, and its kernels are not analysed.
inline constexpr int64_t outsideInput = -1;

/// Records that a proof of `kernel` must list `assumption`.
void markAssumption(mlir::Operation *kernel, Assumption assumption);
Strings assumptionsOf(mlir::Operation *kernel);

/// Records that no kernel with `op` in it can be lowered, and why.
void markObstacle(mlir::Operation *op, const Twine &reason);
/// The first such operation under `root`, as an Obstacle.
Error findMarkedObstacle(mlir::Operation *root);

/// Gives `to` the origin and the assumptions of `from`.
void inheritMarks(mlir::Operation *to, mlir::DictionaryAttr from);

/// Why a kernel cannot be lowered, at the operation that is the cause.
class Obstacle : public llvm::ErrorInfo<Obstacle> {
public:
  static char ID; // NOLINT(readability-identifier-naming): LLVM's name.

  explicit Obstacle(Note note) : note(std::move(note)) {}
  void log(llvm::raw_ostream &stream) const override { stream << note.message; }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }

  Note note;
};

Error obstacleAt(mlir::Operation *op, const Twine &reason);
/// An error that is no Obstacle has no location.
Note toNote(Error error);

/// Runs `work`, and turns its first error diagnostic, or a crash, into an
/// Obstacle.
Error guarded(mlir::MLIRContext *context,
              llvm::function_ref<mlir::LogicalResult()> work);

} // namespace kopt
