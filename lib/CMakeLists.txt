# Each library links only to those before it. docs/architecture.md says why.

kopt_add_library(Support
  SOURCES Support/JSONFile.cpp Support/Limits.cpp Support/Nesting.cpp
          Support/System.cpp Support/Text.cpp
  LINKS LLVM)
target_compile_definitions(KernelOptSupport PRIVATE
  KOPT_VERSION="${PROJECT_VERSION}"
  KOPT_LLVM_TOOLS_DIR="${LLVM_TOOLS_BINARY_DIR}")

kopt_add_library(Target
  SOURCES Target/Arch.cpp Target/Ascend.cpp Target/Card.cpp Target/CoResidency.cpp
          Target/MemoryCost.cpp Target/Occupancy.cpp Target/Timing.cpp
          Target/Toolkit.cpp
  LINKS KernelOpt::Support)

kopt_add_library(Report
  SOURCES Report/Baseline.cpp Report/DiagnosticPrinter.cpp
          Report/Fingerprints.cpp Report/HTMLFigures.cpp Report/HTMLFindings.cpp
          Report/HTMLPage.cpp Report/HTMLReport.cpp Report/JSONReport.cpp
          Report/Marking.cpp Report/Markup.cpp Report/Report.cpp Report/Rules.cpp
          Report/SARIFReport.cpp Report/SourceFiles.cpp Report/Suppressions.cpp
          Report/TextReport.cpp Report/Timelines.cpp
  LINKS KernelOpt::Target
  PRECOMPILE <llvm/ADT/StringExtras.h> <llvm/Support/FormatVariadic.h>
             <llvm/Support/JSON.h>)

kopt_add_library(Symbolic
  SOURCES Symbolic/BitSolver.cpp
          Symbolic/Bounds.cpp Symbolic/Expr.cpp Symbolic/ExprParser.cpp
          Symbolic/Polynomial.cpp Symbolic/Relaxation.cpp Symbolic/Solver.cpp
          Symbolic/Term.cpp Symbolic/TermArithmetic.cpp Symbolic/TermLogic.cpp
          Symbolic/TermRewriting.cpp
  LINKS KernelOpt::Support ${KOPT_Z3_LIBRARY})
target_include_directories(KernelOptSymbolic SYSTEM PRIVATE ${KOPT_Z3_INCLUDE_DIR})

kopt_add_library(Semantics
  SOURCES Semantics/ArithmeticRows.cpp Semantics/AsyncRows.cpp
          Semantics/Expand.cpp Semantics/ExpandPtx.cpp Semantics/InlinePtx.cpp
          Semantics/MemoryRows.cpp Semantics/Operation.cpp
          Semantics/PipeRows.cpp
          Semantics/Primitive.cpp Semantics/SyncRows.cpp
  LINKS KernelOpt::Target
  PRECOMPILE <llvm/Analysis/LoopInfo.h> <llvm/IR/IRBuilder.h>
             <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h>)

kopt_add_library(Model
  SOURCES Model/Access.cpp Model/HostFacts.cpp Model/Kernel.cpp
          Model/LaneTrace.cpp Model/LaneValues.cpp Model/Layout.cpp
          Model/LiftControl.cpp Model/LiftEffects.cpp Model/LiftLaunch.cpp
          Model/LiftMemory.cpp Model/LiftValues.cpp Model/MachineLiveness.cpp
          Model/LiftPipes.cpp Model/NormalizeAscend.cpp
          Model/Normalize.cpp Model/Prepare.cpp Model/Recurrences.cpp
          Model/Schedule.cpp Model/SelectArithmetic.cpp Model/SelectBlocks.cpp
          Model/SelectMemory.cpp Model/Selector.cpp Model/SourceInfo.cpp
          Model/SyncModel.cpp Model/Uniformity.cpp Model/Waits.cpp
  LINKS KernelOpt::Report KernelOpt::Semantics KernelOpt::Symbolic)
target_precompile_headers(KernelOptModel REUSE_FROM KernelOptSemantics)

kopt_add_library(Performance
  SOURCES Performance/Advice.cpp Performance/Cubin.cpp Performance/HotPaths.cpp
          Performance/IndexReader.cpp Performance/Latency.cpp
          Performance/LaunchCheck.cpp Performance/LinePressure.cpp
          Performance/LocalMemory.cpp
          Performance/MemoryFindings.cpp Performance/MemoryProfile.cpp
          Performance/Ptxas.cpp Performance/RegisterModels.cpp
          Performance/Registers.cpp Performance/SharedMemory.cpp
          Performance/ThreadIndex.cpp Performance/WarpSimulation.cpp
  LINKS KernelOpt::Model)
target_precompile_headers(KernelOptPerformance REUSE_FROM KernelOptSemantics)

kopt_add_library(Sync
  SOURCES Sync/Accumulators.cpp Sync/Aliases.cpp Sync/Arguments.cpp
          Sync/BlockSizes.cpp Sync/Clock.cpp Sync/Convergence.cpp
          Sync/Describe.cpp Sync/GridDependency.cpp Sync/Induction.cpp
          Sync/Interpreter.cpp Sync/InterpreterEffects.cpp
          Sync/LaunchVerifier.cpp Sync/Machine.cpp Sync/MachineAsync.cpp
          Sync/MachineBarriers.cpp Sync/MachineMemory.cpp Sync/ModelRun.cpp
          Sync/Ordering.cpp Sync/Periods.cpp Sync/Pitches.cpp Sync/Prover.cpp
          Sync/Races.cpp Sync/Repair.cpp Sync/ReplayArithmetic.cpp
          Sync/ReplayMemory.cpp Sync/Rewrites.cpp
          Sync/Signals.cpp Sync/Trial.cpp Sync/Verify.cpp
          Sync/Witness.cpp
          Sync/Pipes/Confirm.cpp Sync/Pipes/CoreState.cpp Sync/Pipes/Cores.cpp
          Sync/Pipes/Counts.cpp Sync/Pipes/Cuts.cpp Sync/Pipes/Findings.cpp
          Sync/Pipes/Flow.cpp Sync/Pipes/FlowTree.cpp Sync/Pipes/PathFacts.cpp
          Sync/Pipes/Pins.cpp Sync/Pipes/Program.cpp
          Sync/Pipes/RedundantPipes.cpp Sync/Pipes/RepairPipes.cpp
          Sync/Pipes/Cures.cpp Sync/Pipes/Sites.cpp
          Sync/Pipes/Survey.cpp Sync/Pipes/Trace.cpp Sync/Pipes/VerifyPipes.cpp
  LINKS KernelOpt::Model)
target_precompile_headers(KernelOptSync REUSE_FROM KernelOptSemantics)

kopt_add_library(Pipeline
  SOURCES Pipeline/Analyze.cpp Pipeline/AscendInput.cpp Pipeline/Behaviour.cpp Pipeline/Budgets.cpp
          Pipeline/Cache.cpp Pipeline/Configuration.cpp
          Pipeline/ConfigurationParser.cpp
          Pipeline/Launches.cpp Pipeline/Options.cpp Pipeline/Output.cpp
          Pipeline/Synchronization.cpp
  LINKS KernelOpt::Performance KernelOpt::Sync)
target_precompile_headers(KernelOptPipeline REUSE_FROM KernelOptSemantics)

add_subdirectory(Dialect)

kopt_add_library(Import
  SOURCES Import/LLVMInput.cpp Import/MLIRFacts.cpp Import/MLIRInput.cpp
          Import/MLIRLowering.cpp Import/MLIRResources.cpp
  LINKS KernelOpt::Pipeline KernelOpt::Dialect MLIR
  PRECOMPILE <mlir/Dialect/GPU/IR/GPUDialect.h>
             <mlir/Dialect/LLVMIR/NVVMDialect.h>
             <mlir/Dialect/MemRef/IR/MemRef.h>
             <mlir/Dialect/NVGPU/IR/NVGPUDialect.h>)

kopt_add_library(Passes
  SOURCES Passes/Passes.cpp Passes/PipeEdits.cpp Passes/SyncEdits.cpp Passes/SyncSites.cpp
  LINKS KernelOpt::Import)
target_precompile_headers(KernelOptPasses REUSE_FROM KernelOptImport)

kopt_add_library(Frontend
  SOURCES Frontend/AscendConsumer.cpp
          Frontend/ClangDiagnostics.cpp Frontend/Consumer.cpp
          Frontend/CompileKey.cpp
          Frontend/DeviceCodeGen.cpp Frontend/DriverCommand.cpp
          Frontend/HostCalls.cpp Frontend/HostExpressions.cpp
          Frontend/HostIndex.cpp Frontend/HostLaunches.cpp
          Frontend/HostPlaces.cpp Frontend/HostRuntime.cpp
          Frontend/HostState.cpp Frontend/HostStatements.cpp
          Frontend/HostViewWatcher.cpp Frontend/SharedVariables.cpp
          Frontend/SourceRepair.cpp Frontend/SourceSites.cpp
  LINKS KernelOpt::Pipeline clang-cpp
  PRECOMPILE <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/ExprCXX.h>
             <clang/Frontend/CompilerInstance.h>)

kopt_add_library(Driver
  SOURCES Driver/Analysis.cpp Driver/Build.cpp Driver/CachedAnalysis.cpp
          Driver/ClangCommand.cpp
          Driver/Driver.cpp Driver/NvccCommand.cpp Driver/Patch.cpp
          Driver/Project.cpp
  LINKS KernelOpt::Pipeline clang-cpp)
target_precompile_headers(KernelOptDriver REUSE_FROM KernelOptSemantics)
