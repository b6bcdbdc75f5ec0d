include(sources.cmake)

# Included as "proto/NAME.h". Hidden symbols keep the shared SDK's exports to its public functions.
add_library(lpl_proto STATIC ${lpl_proto_sources})
target_include_directories(lpl_proto PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(lpl_proto PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

# The connect token and the wire protocol.
pkg_check_modules(SODIUM REQUIRED IMPORTED_TARGET GLOBAL libsodium)
target_link_libraries(lpl_proto PRIVATE PkgConfig::SODIUM)
