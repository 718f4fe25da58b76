// Repairs of CUDA kernels, as edits of their source.
#pragma once

#include "kernel-opt/Pipeline/Analyze.h"
#include "clang/AST/ASTContext.h"

namespace kopt {

/// Gives each kernel's first finding the edits that repair the kernel, if it
/// has a fault or, with the `repairs` option, is unknown.
void addRepairs(Report &report, const DeviceModule &device,
                const Options &options, clang::ASTContext &context);

/// The same for Ascend C.
void addPipeRepairs(Report &report, const DeviceModule &device,
                    const Options &options, clang::ASTContext &context);

} // namespace kopt
