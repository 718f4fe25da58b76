# A compiler's project that uses an installed kernel-opt.
cmake_minimum_required(VERSION 3.22)
project(Downstream C CXX CUDA)
set(CMAKE_CXX_STANDARD 17)
find_package(KernelOpt REQUIRED)

add_executable(downstream-opt downstream-opt.cpp)
target_link_libraries(downstream-opt PRIVATE KernelOpt::Passes)

add_executable(c-client c-client.c)
target_link_libraries(c-client PRIVATE KernelOpt::CAPI)

add_library(kernels STATIC kernels.cu)
kernel_opt_check(kernels checks=occupancy werror)

add_custom_target(check
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit -v ${PROJECT_SOURCE_DIR}/test
          -Dbuild=${PROJECT_BINARY_DIR} -Dllvm=${LLVM_TOOLS_BINARY_DIR}
  DEPENDS downstream-opt c-client)
