configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
configure_file(Unit/lit.site.cfg.py.in Unit/lit.site.cfg.py @ONLY)

find_package(GTest QUIET)
if(GTest_FOUND)
  file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS Unit/*.cpp)
  kopt_add_program(kopt-unit-tests NO_INSTALL SOURCES ${unit_tests}
    LINKS KernelOpt::Driver KernelOpt::Frontend KernelOpt::PTX GTest::gtest_main)
  set_target_properties(kopt-unit-tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/Unit/bin)
  target_precompile_headers(kopt-unit-tests PRIVATE <gtest/gtest.h>)
else()
  message(STATUS "GoogleTest is missing, so the unit tests are left out")
endif()
