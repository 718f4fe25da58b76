// Finds, from the call graph, the functions of a file that lead to a launch, so
// that the host interpreter can leave the rest alone.
#pragma once

#include "Frontend/Host/GlobalUses.h"
#include "Frontend/Host/KernelFlow.h"
#include "kernel-opt/Frontend/HostLaunches.h"
#include "clang/AST/Decl.h"
#include "llvm/ADT/DenseSet.h"

namespace kopt::host {

/// The CUDA runtime functions that the interpreter models.
enum class RuntimeCall {
  None,
  Launch,
  CooperativeLaunch,
  /// cudaLaunchKernelEx and cudaLaunchKernelExC.
  ConfiguredLaunch,
  /// cuLaunchKernel and cuLaunchCooperativeKernel.
  DriverLaunch,
  /// A call that adds a kernel node to a graph, or sets its parameters.
  GraphNode,
  /// A call that gives the driver's handle for a kernel.
  KernelHandle,
  SetAttribute,
  /// A call that returns a property of the GPU or of a compiled kernel.
  DeviceQuery
};

RuntimeCall classifyRuntimeCall(const clang::FunctionDecl &function);

/// Whether only the device can run it.
bool isDeviceOnly(const clang::FunctionDecl &function);
/// Whether other files can link against it.
bool isExported(const clang::FunctionDecl &function);
/// Whether a header declares it for other files to use.
bool isDeclaredInHeader(const clang::NamedDecl &definition);

class HostIndex {
public:
  HostIndex(clang::ASTContext &context, const SymbolNamer &symbolOf,
            const HostFacts *foreign);

  /// Whether `function` launches a kernel, configures one or queries the
  /// device, itself or through direct calls.
  bool isRelevant(const clang::FunctionDecl &function) const {
    return relevant.contains(function.getCanonicalDecl());
  }
  bool isRelevant(const clang::Stmt &statement) const;
  /// Whether another file defines it and it launches kernels.
  bool isForeignLauncher(const clang::FunctionDecl &function) const;
  /// Whether this file calls it by name, and never takes its address.
  bool isOnlyCalledDirectly(const clang::FunctionDecl &function) const;
  /// Whether a function that clang cannot read may call it.
  bool isLeaked(const clang::FunctionDecl &function) const;
  /// Whether the file has such a function.
  bool hasBrokenCode() const { return isBroken; }
  bool isAddressTaken(const clang::FunctionDecl &function) const {
    return addressTaken.contains(function.getCanonicalDecl());
  }
  /// Whether the element's value is taken, and its address is not.
  bool isOnlyRead(const clang::ArraySubscriptExpr &element) const {
    return element.getType().isConstQualified() || reads.contains(&element);
  }
  const KernelFlow &kernelFlow() const { return flow; }
  const GlobalUses &globalUses() const { return globals; }
  /// Whether the initialiser of a global runs some of the program's own code.
  bool runsCodeBeforeMain() const { return hasStartupCode; }
  /// Whether this file hands it to code that calls it by its address.
  bool isCalledIndirectly(const clang::FunctionDecl &function) const;

  /// The kernels' definitions, in source order.
  const std::vector<const clang::FunctionDecl *> &kernels() const {
    return kernelDefinitions;
  }
  /// The definitions of the relevant functions, in source order.
  ArrayRef<const clang::FunctionDecl *> relevantFunctions() const {
    return relevantDefinitions;
  }
  /// The variables outside functions whose initialisers are relevant.
  ArrayRef<const clang::VarDecl *> relevantGlobals() const {
    return relevantVariables;
  }
  /// The `__constant__` variables that keep their initial values, since no host
  /// code can name them.
  ArrayRef<const clang::VarDecl *> fixedConstants() const { return constants; }
  /// The source ranges of the functions that only the device can run.
  const std::vector<clang::SourceRange> &deviceCode() const {
    return deviceRanges;
  }
  bool hasMain() const { return definesMain; }
  /// The text of the `__host__ __device__` functions that no host code uses.
  ArrayRef<clang::SourceRange> unusedByHost() const { return unusedRanges; }

private:
  class Collector;
  using Functions = llvm::DenseSet<const clang::FunctionDecl *>;

  const SymbolNamer &symbolOf;
  /// The symbols that other files export, by their unmangled identifier.
  llvm::StringMap<Strings> foreignSymbols;
  Functions relevant, called, addressTaken, leaked;
  llvm::DenseSet<const clang::Expr *> reads;
  KernelFlow flow;
  GlobalUses globals;
  std::vector<const clang::FunctionDecl *> kernelDefinitions,
      relevantDefinitions;
  std::vector<const clang::VarDecl *> relevantVariables, constants;
  std::vector<clang::SourceRange> deviceRanges, unusedRanges;
  bool definesMain = false, hasStartupCode = false, isBroken = false;
};

/// `analyzeHostCode`, for a caller that has the index.
HostAnalysis interpretHostCode(clang::ASTContext &context,
                               const HostIndex &index,
                               const SymbolNamer &symbolOf,
                               const HostFacts *foreign);

} // namespace kopt::host
