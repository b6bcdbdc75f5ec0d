# Added by the main tree, or by sdk/ when that is built without it.
include(sources.cmake)

include(${CMAKE_CURRENT_SOURCE_DIR}/../sdk/cmake/lpl-sodium.cmake)
if(NOT TARGET lpl::sodium OR NOT LPL_SODIUM_INCLUDE_DIR)
    message(FATAL_ERROR "libsodium was not found. Install its development package, add its prefix to "
                        "CMAKE_PREFIX_PATH, or set LPL_SODIUM_LIBRARY and LPL_SODIUM_INCLUDE_DIR.")
endif()

# Compiled once for lpl_proto and for the SDK's libraries, which carry these objects inside. Hidden symbols
# keep the shared SDK's exports to its public functions. Headers are included by their path from the root.
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH root)
add_library(lpl_proto_objects OBJECT ${lpl_proto_sources})
target_include_directories(lpl_proto_objects PUBLIC ${root})
target_link_libraries(lpl_proto_objects PUBLIC lpl::sodium)
set_target_properties(lpl_proto_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

if(PROJECT_NAME STREQUAL "lplserverd")
    add_library(lpl_proto STATIC $<TARGET_OBJECTS:lpl_proto_objects>)
    target_include_directories(lpl_proto PUBLIC ${root})
    # The server and its tests link this target too.
    pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET GLOBAL libsodium)
    target_link_libraries(lpl_proto PRIVATE PkgConfig::SODIUM m)
endif()
