# The installed tree and its packages. Every path in it is relative to the
# prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)
set(config_folder lib/cmake/KernelOpt)

install(DIRECTORY include/kernel-opt include/kernel-opt-c DESTINATION include)
install(DIRECTORY share/kernel-opt DESTINATION share)
install(DIRECTORY docs examples DESTINATION share/doc/kernel-opt)
install(FILES README.md DESTINATION share/doc/kernel-opt)
install(EXPORT KernelOptTools NAMESPACE KernelOpt:: DESTINATION ${config_folder})
install(EXPORT KernelOptLibraries NAMESPACE KernelOpt:: DESTINATION ${config_folder})

# Any later release serves a program written against an earlier one.
write_basic_package_version_file(
  ${PROJECT_BINARY_DIR}/KernelOptConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/KernelOptConfig.cmake cmake/KernelOptDependencies.cmake
              ${PROJECT_BINARY_DIR}/KernelOptConfigVersion.cmake
        DESTINATION ${config_folder})

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME kernel-opt)
set(CPACK_PACKAGE_CONTACT "The kernel-opt developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
# clang-tools-22 has clang-linker-wrapper, through which clang links CUDA programs.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "clang-22, clang-tools-22, llvm-22, libmlir-22, libclang-cpp22, liblz4-1, libz3-4")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "mlir-22-tools, libmlir-22-dev, libclang-22-dev, libclang-cpp22-dev")
include(CPack)
