kopt_add_library(CAPI SOURCES KernelOpt.cpp LINKS KernelOpt::Passes)
