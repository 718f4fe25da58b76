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
target_precompile_headers(KernelOptPasses REUSE_FROM KernelOptImport)

# The layout of a pass statistic depends on NDEBUG, and must be that of libMLIR.
set_source_files_properties(Passes.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS $<IF:$<BOOL:${LLVM_ENABLE_ASSERTIONS}>,-UNDEBUG,-DNDEBUG>)
