# Every installed file finds the others by relative paths, so the prefix can be chosen late, and moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lpl)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME sdk)

install(DIRECTORY include/lpl TYPE INCLUDE FILES_MATCHING PATTERN "*.h")

# Two export sets, because only the static library makes its user find libsodium.
install(TARGETS lpl_sdk EXPORT lpl-static INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS lpl_sdk_shared lpl_plugin EXPORT lpl-shared INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT lpl-static NAMESPACE lpl:: DESTINATION ${package_dir})
install(EXPORT lpl-shared NAMESPACE lpl:: DESTINATION ${package_dir})
write_basic_package_version_file(lpl-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/lpl-config.cmake cmake/lpl-sodium.cmake ${PROJECT_BINARY_DIR}/lpl-config-version.cmake
        DESTINATION ${package_dir})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
    BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE pc_prefix)
file(RELATIVE_PATH pc_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(pc_libraries ${system_libraries})
# pkg-config refuses a package whose requirement has no .pc file, even for a shared link.
if(LPL_SODIUM_PC_FOUND)
    set(pc_requires libsodium)
else()
    set(pc_requires "")
    list(PREPEND pc_libraries sodium)
endif()
list(TRANSFORM pc_libraries PREPEND -l)
list(JOIN pc_libraries " " pc_libraries)
configure_file(cmake/lpl.pc.in lpl.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lpl.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
