// Follows the memrefs and pointers that a launch passes back to their buffers.
//
//   scf.for ... iter_args(%in = %a, %out = %b) {
//     gpu.launch_func @step args(%in, %out)
//     scf.yield %out, %in
//   }
//
// Each of the two arguments may be either buffer, but they are never the same
// one. So all the arguments are followed together, through views, branches,
// loops and calls, and each way of getting to the launch is a case.
#pragma once

#include "Import/MLIR/HostExpressions.h"

namespace kopt {

struct BufferPlace {
  /// The value that stands for the buffer.
  mlir::Value buffer;
  /// From the buffer to the pointer, or to a memref's aligned pointer.
  Expr offsetBytes = 0;
  /// If `buffer` is a struct, the position of the pointer in it.
  ArrayRef<int64_t> field;

  bool isSameBuffer(const BufferPlace &other) const;
};

struct BufferCase {
  /// One for each value that was asked about.
  SmallVector<BufferPlace> places;
  /// It takes a branch that the host may never take.
  bool isDoubtful = false;
};

/// The cases together cover every run.
std::vector<BufferCase> findBuffers(ArrayRef<mlir::Value> pointers,
                                    HostExpressions &host);

} // namespace kopt
