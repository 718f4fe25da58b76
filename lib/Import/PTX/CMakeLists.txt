# A library of its own, since the clang plugin needs it and has no MLIR.
kopt_add_library(PTX
  SOURCES
    LaunchFile.cpp
    Lift.cpp
    LiftArithmetic.cpp
    LiftControl.cpp
    LiftMemory.cpp
    NvccCode.cpp
    Operands.cpp
    PTXInput.cpp
    Parser.cpp
    RecoverArithmetic.cpp
    RecoverPointers.cpp
    SourceLines.cpp
    Syntax.cpp
    TritonMetadata.cpp
  LINKS KernelOpt::Options KernelOpt::Performance)
target_precompile_headers(KernelOptPTX REUSE_FROM KernelOptSemantics)
