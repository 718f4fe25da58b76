kopt_add_library(Import
  SOURCES
    LLVMInput.cpp
    MLIR/Binaries.cpp
    MLIR/Buffers.cpp
    MLIR/Collectives.cpp
    MLIR/DeclaredResources.cpp
    MLIR/FindKernels.cpp
    MLIR/Forall.cpp
    MLIR/HostExpressions.cpp
    MLIR/Launches.cpp
    MLIR/Lowering.cpp
    MLIR/MLIRInput.cpp
    MLIR/Marks.cpp
    MLIR/MemoryOperations.cpp
    MLIR/OpaqueOperations.cpp
    MLIR/SequentialCode.cpp
    MLIR/Signature.cpp
    MLIR/Snapshot.cpp
    MLIR/StandIns.cpp
    MLIR/ThreadIds.cpp
  LINKS KernelOpt::Options KernelOpt::Performance KernelOpt::Dialect MLIR)

# Import neither includes nor links Pipeline.
target_compile_definitions(KernelOptImport PRIVATE KOPT_NO_TRANSITIVE_INCLUDES)

# Another project that links only Import may still call `analyze`, whether it
# uses the installed package or add_subdirectory.
target_link_libraries(KernelOptImport INTERFACE $<INSTALL_INTERFACE:KernelOpt::Pipeline>)
if(NOT PROJECT_IS_TOP_LEVEL)
  target_link_libraries(KernelOptImport INTERFACE $<BUILD_INTERFACE:KernelOpt::Pipeline>)
endif()
