# The dialect's classes and its reference page, from its TableGen file.
kopt_tablegen(generated Dialect/PipeOps.td
  PipeDialect.h.inc:dialect-decls PipeDialect.cpp.inc:dialect-defs
  PipeEnums.h.inc:enum-decls PipeEnums.cpp.inc:enum-defs
  PipeOps.h.inc:op-decls PipeOps.cpp.inc:op-defs
  pipe-dialect.md:dialect-doc)

kopt_add_library(Dialect
  SOURCES Pipe.cpp PipeCalls.cpp ${generated}
  LINKS KernelOpt::Semantics MLIR)
target_include_directories(KernelOptDialect SYSTEM PUBLIC
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/kernel-opt/Dialect DESTINATION include/kernel-opt
  FILES_MATCHING PATTERN "*.h.inc")
