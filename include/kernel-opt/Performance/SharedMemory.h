// A kernel's static shared memory, laid out as ptxas does.
#pragma once

#include "kernel-opt/Model/Kernel.h"

namespace kopt {

struct SharedVariable {
  /// ptxas places externally visible variables first, then those of one
  /// function, then the other internal ones, each group in declaration order.
  enum class Scope { Visible, Function, Internal };

  std::string name;
  int64_t bytes = 0;
  int64_t alignmentBytes = 1;
  Scope scope = Scope::Function;
};

/// `dynamicAlignmentBytes` is that of the module's dynamic shared arrays, or 0
/// if it has none. They pad every kernel's static part, used or not.
SharedUsage layOutShared(std::vector<SharedVariable> variables,
                         int64_t dynamicAlignmentBytes);

/// Counts the variables that `kernel` or any function it calls refers to.
SharedUsage measureShared(const llvm::Function &kernel);

/// One more than the highest barrier id; all 16 if an id is not a constant.
int64_t countBarriers(const llvm::Function &kernel);

/// The columns of tensor memory that the kernel allocates. A number that is not
/// a constant counts as the least, 32.
int64_t countTensorColumns(const llvm::Function &kernel);

} // namespace kopt
