# A C program also needs MLIR's own C API. Only that archive is linked, since
# its target would bring a second, static copy of what libMLIR has.
kopt_add_library(CAPI SOURCES KernelOpt.cpp
  LINKS $<TARGET_FILE:MLIRCAPIIR> KernelOpt::Passes)
