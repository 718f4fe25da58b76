kopt_add_library(Passes
  SOURCES
    Passes.cpp
    PipeEdits.cpp
    SyncEdits.cpp
    SyncSites.cpp
  LINKS KernelOpt::Import KernelOpt::Pipeline)
target_precompile_headers(KernelOptPasses REUSE_FROM KernelOptImport)
