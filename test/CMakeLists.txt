configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
configure_file(Unit/lit.site.cfg.py.in Unit/lit.site.cfg.py @ONLY)

find_package(GTest QUIET)
if(GTest_FOUND)
  kopt_add_program(kopt-unit-tests NO_INSTALL
    SOURCES Unit/CommandTest.cpp Unit/ExprTest.cpp Unit/FuzzTest.cpp
            Unit/MemoryCostTest.cpp
            Unit/OccupancyTest.cpp Unit/PtxTest.cpp Unit/ReportTest.cpp
            Unit/TermTest.cpp
    LINKS KernelOpt::Driver GTest::gtest_main)
  set_target_properties(kopt-unit-tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/Unit/bin)
  target_precompile_headers(kopt-unit-tests PRIVATE <gtest/gtest.h>)
else()
  message(STATUS "GoogleTest is missing, so the unit tests are left out")
endif()
