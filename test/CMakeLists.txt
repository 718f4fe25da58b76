configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
configure_file(Unit/lit.site.cfg.py.in Unit/lit.site.cfg.py @ONLY)

find_package(GTest QUIET)
if(GTest_FOUND)
  file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS Unit/*.cpp)
  kopt_add_program(kopt-unit-tests NO_INSTALL SOURCES ${unit_tests}
    LINKS KernelOpt::Driver KernelOpt::Frontend KernelOpt::PTX GTest::gtest_main)
  set_target_properties(kopt-unit-tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/Unit/bin)
  # Each of their folders has few files.
  set_source_files_properties(${unit_tests} PROPERTIES UNITY_GROUP Unit)
  # These use namespaces whose names clash with the other tests'.
  set_source_files_properties(Unit/Model/Lift/LiftTest.cpp Unit/Sync/Ascend/AscendTest.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
else()
  message(STATUS "GoogleTest is missing, so the unit tests are left out")
endif()
