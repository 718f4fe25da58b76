// `kernel-opt --serve`, through which the Python package pays for start-up only
// once. Being a process of its own keeps our LLVM apart from Triton's.
//
// Each line of standard input is a request, and is answered by one line:
//
//   {"name": "a.ptx", "text": "...", "options": ["arch=sm_90", "checks=sync"]}
//   {"report": "<the JSON report>", "text": "<what kernel-opt would print>"}
//
// Without "text", the name is a path. A failure is {"error": "..."}.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace kopt {

/// Returns at the end of standard input.
ExitStatus serve(const mlir::DialectRegistry &registry);

} // namespace kopt
