# How the project's libraries, programs and plugins are compiled.

find_program(KOPT_CCACHE ccache)
if(KOPT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
      CCACHE_SLOPPINESS=pch_defines,time_macros ${KOPT_CCACHE})
endif()

# libMLIR is off the loader's path, so installed programs keep their RUNPATH.
set(CMAKE_INSTALL_RPATH ${LLVM_LIBRARY_DIR})

# With CMAKE_UNITY_BUILD, each folder's sources are compiled as one. Most of a
# single file's time goes to LLVM's headers, in the compiler and in clang-tidy.
function(kopt_group_sources_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_filename_component(path ${source} ABSOLUTE)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
  endforeach()
endfunction()

function(kopt_set_compile_options target)
  kopt_group_sources_by_folder(${target})
  # Private headers are named by their path under lib/, and are not installed.
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers -fno-exceptions
    $<$<BOOL:${KOPT_WERROR}>:-Werror>
    $<$<BOOL:${KOPT_ASSERTIONS}>:-UNDEBUG>
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>"
    $<$<CXX_COMPILER_ID:Clang>:--warning-suppression-mappings=${PROJECT_SOURCE_DIR}/cmake/suppressed-warnings.txt>)
endfunction()

# kopt_add_library(Name SOURCES ... [LINKS ...] [PRECOMPILE <header>...])
# defines KernelOptName, which other projects see as KernelOpt::Name.
function(kopt_add_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINKS;PRECOMPILE" ${ARGN})
  set(target KernelOpt${name})
  add_library(${target} STATIC ${ARG_SOURCES})
  add_library(KernelOpt::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  kopt_set_compile_options(${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_include_directories(${target} SYSTEM PUBLIC
    "$<BUILD_INTERFACE:${LLVM_INCLUDE_DIRS}>")
  target_link_libraries(${target} PUBLIC ${ARG_LINKS})
  if(ARG_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE ${ARG_PRECOMPILE})
  endif()
  install(TARGETS ${target} EXPORT KernelOptLibraries ARCHIVE DESTINATION lib)
endfunction()

# kopt_tablegen(result Folder/File.td OUTPUT:GENERATOR...) runs mlir-tblgen on a
# file under include/kernel-opt, and sets `result` to the files that it writes.
function(kopt_tablegen result definition)
  find_program(KOPT_MLIR_TBLGEN mlir-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
  get_filename_component(folder ${PROJECT_BINARY_DIR}/include/kernel-opt/${definition} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  set(definition ${PROJECT_SOURCE_DIR}/include/kernel-opt/${definition})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  set(generated)
  foreach(entry ${ARGN})
    string(REPLACE ":" ";" entry ${entry})
    list(GET entry 0 name)
    list(GET entry 1 kind)
    add_custom_command(OUTPUT ${folder}/${name} DEPENDS ${definition}
      COMMAND ${KOPT_MLIR_TBLGEN} -gen-${kind} ${includes} ${definition} -o ${folder}/${name})
    list(APPEND generated ${folder}/${name})
  endforeach()
  set(${result} ${generated} PARENT_SCOPE)
endfunction()

# kopt_add_program(name SOURCES ... LINKS ... [NO_INSTALL])
function(kopt_add_program name)
  cmake_parse_arguments(ARG "NO_INSTALL" "" "SOURCES;LINKS" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  kopt_set_compile_options(${name})
  target_link_libraries(${name} PRIVATE ${ARG_LINKS})
  if(NOT ARG_NO_INSTALL)
    install(TARGETS ${name} EXPORT KernelOptTools RUNTIME DESTINATION bin)
  endif()
endfunction()

# kopt_add_plugin(Name SOURCES ... LINKS ...) makes lib/KernelOptName.so.
function(kopt_add_plugin name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINKS" ${ARGN})
  set(target KernelOpt${name})
  add_library(${target} MODULE ${ARG_SOURCES})
  set_target_properties(${target} PROPERTIES PREFIX "" EXPORT_NAME ${name}Plugin)
  kopt_set_compile_options(${target})
  target_link_libraries(${target} PRIVATE ${ARG_LINKS})
  install(TARGETS ${target} EXPORT KernelOptTools LIBRARY DESTINATION lib)
endfunction()
