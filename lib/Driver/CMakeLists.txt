kopt_add_library(Driver
  SOURCES
    Analysis.cpp
    AscendCommand.cpp
    Build.cpp
    BuildAnalysis.cpp
    CachedAnalysis.cpp
    ClangCommand.cpp
    Driver.cpp
    EditedFile.cpp
    Merge.cpp
    NvccCommand.cpp
    NvccMacros.cpp
    NvccPtx.cpp
    NvccTargets.cpp
    Only.cpp
    Patch.cpp
    Prelude.cpp
    Progress.cpp
    Project.cpp
    Session.cpp
    UnseenKernels.cpp
  LINKS KernelOpt::Pipeline clang-cpp)
target_precompile_headers(KernelOptDriver REUSE_FROM KernelOptSemantics)
