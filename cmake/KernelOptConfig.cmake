# find_package(KernelOpt [COMPONENTS Tools] [COMPONENTS Libraries])
#
# Tools: KernelOpt::kernel-opt, ::kernel-cc, ::ClangPlugin, ::MLIRPlugin and
#   kernel_opt_check(). They need none of LLVM's development files.
# Libraries: KernelOpt::Passes and the libraries under it. With no component
#   named, they are defined if LLVM, MLIR and Clang 22 are found. They ask for
#   C++20, unless KernelOpt_CXX_STANDARD is 17, which the supported headers allow.

include(${CMAKE_CURRENT_LIST_DIR}/KernelOptTools.cmake)
set(KernelOpt_Tools_FOUND TRUE)

if(NOT KernelOpt_FIND_COMPONENTS OR Libraries IN_LIST KernelOpt_FIND_COMPONENTS)
  include(${CMAKE_CURRENT_LIST_DIR}/KernelOptDependencies.cmake)
  set(KernelOpt_Libraries_FOUND ${KOPT_HAVE_LLVM})
  if(KOPT_HAVE_LLVM)
    include(${CMAKE_CURRENT_LIST_DIR}/KernelOptLibraries.cmake)
    set_property(TARGET KernelOpt::Support APPEND PROPERTY
                 INTERFACE_INCLUDE_DIRECTORIES ${LLVM_INCLUDE_DIRS})
    if(KernelOpt_CXX_STANDARD EQUAL 17)
      get_property(kopt_targets DIRECTORY PROPERTY IMPORTED_TARGETS)
      list(FILTER kopt_targets INCLUDE REGEX "^KernelOpt::")
      set_target_properties(${kopt_targets} PROPERTIES
                            INTERFACE_COMPILE_FEATURES cxx_std_17)
    endif()
  elseif(KernelOpt_FIND_REQUIRED_Libraries)
    set(KernelOpt_FOUND FALSE)
    set(KernelOpt_NOT_FOUND_MESSAGE
        "The libraries need the development files of LLVM, MLIR and Clang 22.")
  endif()
endif()

# kernel_opt_check(TARGET [OPTION...]) analyses the target's CUDA sources as
# they are built. Options are kernel-cc's, with or without `--kopt-`.
function(kernel_opt_check target)
  get_target_property(launcher KernelOpt::kernel-cc LOCATION)
  foreach(option IN LISTS ARGN)
    string(REGEX REPLACE "^--kopt-" "" option "${option}")
    list(APPEND launcher "--kopt-${option}")
  endforeach()
  get_target_property(existing ${target} CUDA_COMPILER_LAUNCHER)
  if(existing)
    list(APPEND launcher ${existing})
  endif()
  set_target_properties(${target} PROPERTIES CUDA_COMPILER_LAUNCHER "${launcher}")
endfunction()
