# Defines lpl::sodium if libsodium's library is found. Both the SDK's build and its installed package read
# this file, so that the package holds no path from the machine that built it.
if(TARGET lpl::sodium)
    return()
endif()

# Only a hint: Windows has no pkg-config, and in a cross build it may describe the wrong system.
if(NOT CMAKE_CROSSCOMPILING)
    find_package(PkgConfig QUIET)
    if(PKG_CONFIG_FOUND)
        pkg_check_modules(LPL_SODIUM_PC QUIET libsodium)
    endif()
endif()
find_library(LPL_SODIUM_LIBRARY NAMES sodium libsodium HINTS ${LPL_SODIUM_PC_LIBDIR})
find_path(LPL_SODIUM_INCLUDE_DIR sodium.h HINTS ${LPL_SODIUM_PC_INCLUDEDIR})
if(NOT LPL_SODIUM_LIBRARY)
    return()
endif()

add_library(lpl::sodium UNKNOWN IMPORTED GLOBAL)
set_target_properties(lpl::sodium PROPERTIES IMPORTED_LOCATION "${LPL_SODIUM_LIBRARY}")
if(LPL_SODIUM_INCLUDE_DIR)
    target_include_directories(lpl::sodium INTERFACE "${LPL_SODIUM_INCLUDE_DIR}")
endif()
if(WIN32)
    # A static library and an import library can have the same name. Calls without dllimport link to either.
    target_compile_definitions(lpl::sodium INTERFACE SODIUM_STATIC)
    target_link_libraries(lpl::sodium INTERFACE advapi32)
endif()
