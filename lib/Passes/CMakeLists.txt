# The passes' base classes and their reference page, from their TableGen file.
kopt_tablegen(generated Passes/Passes.td
  Passes.h.inc:pass-decls pass-reference.md:pass-doc)

kopt_add_library(Passes
  SOURCES
    Analysis.cpp
    NestedRuns.cpp
    PassOptions.cpp
    PassRunner.cpp
    Passes.cpp
    PipeEdits.cpp
    Publish.cpp
    SyncEdits.cpp
    SyncSites.cpp
    ${generated}
  LINKS KernelOpt::Import KernelOpt::Pipeline)

# The layout of a pass statistic depends on NDEBUG, and must be that of libMLIR.
set_source_files_properties(Passes.cpp PROPERTIES
  COMPILE_OPTIONS $<IF:$<BOOL:${LLVM_ENABLE_ASSERTIONS}>,-UNDEBUG,-DNDEBUG>)

# In these `Operation` is MLIR's, and the others include the class of Semantics.
set_source_files_properties(NestedRuns.cpp SyncSites.cpp PROPERTIES UNITY_GROUP MLIR)
