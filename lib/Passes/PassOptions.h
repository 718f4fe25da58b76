// Joins the options that Passes.td declares to the table that parses them.
//
// Each function takes any one option of a pass, and finds the rest through it.
#pragma once

#include "kernel-opt/Support/Basics.h"
#include "mlir/Support/LLVM.h"
#include "llvm/Support/CommandLine.h"

namespace kopt {

/// Sets a pass's options from the text between its braces. In release 0.1 every
/// pass took every option, so one that belongs to another pass is still
/// accepted, and goes to `others` as `name=value`.
mlir::LogicalResult
assignOptions(StringRef text, const llvm::cl::Option &anyOption,
              Strings &others,
              llvm::function_ref<mlir::LogicalResult(const Twine &)> fail);

/// The options that are set, as `name=value`, or as `name` for a switch.
Strings readOptions(const llvm::cl::Option &anyOption);

} // namespace kopt
