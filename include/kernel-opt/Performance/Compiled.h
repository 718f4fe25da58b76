// Exact counts: from running ptxas, or from a cubin that a compiler wrote.
#pragma once

#include "kernel-opt/Model/CompiledKernel.h"
#include "kernel-opt/Target/Toolkit.h"

#include <map>
#include <set>

namespace llvm {
class Module;
} // namespace llvm

namespace kopt {

/// The entry for `symbol`, or for the same function under the name that
/// another compiler gives it when it is static or in an unnamed namespace.
const CompiledKernel *findCompiled(const CompiledKernels &kernels,
                                   StringRef symbol);

/// PTX for `module`. LLVM's code generator aborts on IR that it cannot select,
/// so this runs `llc` as a child.
Expected<std::string> emitPtx(const llvm::Module &module, StringRef archName,
                              const Toolkit &toolkit);

Expected<CompiledKernels> runPtxas(StringRef ptx, StringRef archName,
                                   ArrayRef<std::string> flags,
                                   const Toolkit &toolkit);

/// Reads the output of `ptxas -v`.
CompiledKernels parsePtxasLog(StringRef log);

/// The kernels for one compute capability in every cubin that `bytes` holds,
/// such as a cubin, a fat binary, an object file or a program.
CompiledKernels readCubins(StringRef bytes, unsigned capability);

/// The compute capabilities for which `bytes` holds cubins, ascending.
std::set<unsigned> cubinCapabilities(StringRef bytes);

} // namespace kopt
