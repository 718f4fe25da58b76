kopt_add_program(kernel-opt
  SOURCES kernel-opt/Input.cpp kernel-opt/Server.cpp kernel-opt/kernel-opt.cpp
  LINKS KernelOpt::Passes KernelOpt::PTX)
kopt_add_plugin(MLIR SOURCES mlir-plugin/Plugin.cpp LINKS KernelOpt::Passes)
kopt_add_plugin(Clang SOURCES clang-plugin/Plugin.cpp LINKS KernelOpt::Frontend)

kopt_add_program(kernel-cc SOURCES kernel-cc/kernel-cc.cpp
  LINKS KernelOpt::Driver)
add_dependencies(kernel-cc KernelOptClang)

# kernel-cc finds these beside itself, in the build tree as in an installed one.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/share/*.h)
foreach(header ${headers})
  configure_file(${PROJECT_SOURCE_DIR}/${header} ${PROJECT_BINARY_DIR}/${header}
    COPYONLY)
endforeach()
