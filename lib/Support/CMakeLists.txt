kopt_add_library(Support
  SOURCES
    Cleanup.cpp
    JSONFile.cpp
    Limits.cpp
    Nesting.cpp
    Process.cpp
    System.cpp
    Text.cpp
  LINKS LLVM)
target_compile_definitions(KernelOptSupport PRIVATE
  KOPT_VERSION="${PROJECT_VERSION}"
  KOPT_LLVM_TOOLS_DIR="${KOPT_LLVM_TOOLS_DIR}")
