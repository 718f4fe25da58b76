kopt_add_library(Safety
  SOURCES
    Buffers.cpp
    Extents.cpp
    Initialization.cpp
    LaunchSafety.cpp
    OpenValues.cpp
    Requirements.cpp
    VerifySafety.cpp
    Witnesses.cpp
    Ascend/PipeSafety.cpp
    Replay/Accesses.cpp
    Replay/Describe.cpp
    Replay/OverflowTracker.cpp
    Replay/UnwrittenTracker.cpp
  LINKS KernelOpt::Sync)
target_precompile_headers(KernelOptSafety REUSE_FROM KernelOptSemantics)
