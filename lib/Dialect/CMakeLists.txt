# The dialect's classes and its reference page, from its TableGen file.
find_program(KOPT_MLIR_TBLGEN mlir-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
set(definition ${PROJECT_SOURCE_DIR}/include/kernel-opt/Dialect/PipeOps.td)
set(folder ${PROJECT_BINARY_DIR}/include/kernel-opt/Dialect)
file(MAKE_DIRECTORY ${folder})
list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)

set(generated)
foreach(entry PipeDialect.h.inc:dialect-decls PipeDialect.cpp.inc:dialect-defs
              PipeEnums.h.inc:enum-decls PipeEnums.cpp.inc:enum-defs
              PipeOps.h.inc:op-decls PipeOps.cpp.inc:op-defs
              pipe-dialect.md:dialect-doc)
  string(REPLACE ":" ";" entry ${entry})
  list(GET entry 0 name)
  list(GET entry 1 kind)
  add_custom_command(OUTPUT ${folder}/${name} DEPENDS ${definition}
    COMMAND ${KOPT_MLIR_TBLGEN} -gen-${kind} ${includes} ${definition} -o ${folder}/${name})
  list(APPEND generated ${folder}/${name})
endforeach()

kopt_add_library(Dialect
  SOURCES Pipe.cpp PipeCalls.cpp ${generated}
  LINKS KernelOpt::Semantics MLIR)
target_include_directories(KernelOptDialect SYSTEM PUBLIC
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
install(DIRECTORY ${folder} DESTINATION include/kernel-opt
  FILES_MATCHING PATTERN "*.h.inc")
