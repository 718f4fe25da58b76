# A project that was written against release 0.1. Add to it, but never edit it
# to follow a change in the headers.
cmake_minimum_required(VERSION 3.22)
project(Client C CXX)
find_package(KernelOpt 0.1 REQUIRED COMPONENTS Libraries)

foreach(library Support Target Report Symbolic Semantics Model Performance Sync
                Pipeline Dialect Import Passes Frontend Driver)
  if(NOT TARGET KernelOpt::${library})
    message(FATAL_ERROR "KernelOpt::${library} is gone")
  endif()
endforeach()

add_executable(client declarations.cpp client.cpp)
# Most of the time goes on parsing MLIR's headers, so that is done once.
set_target_properties(client PROPERTIES UNITY_BUILD ON)
target_link_libraries(client PRIVATE KernelOpt::Passes)
