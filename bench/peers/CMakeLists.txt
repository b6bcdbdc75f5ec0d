# Each peer is optional, and lpl-bench says what to install when asked for one that is missing.
find_package(Jolt CONFIG QUIET)
pkg_check_modules(bullet QUIET IMPORTED_TARGET bullet)
pkg_check_modules(enet QUIET IMPORTED_TARGET libenet)

add_library(lpl_bench_peers STATIC peer.cpp)
target_include_directories(lpl_bench_peers PUBLIC ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(lpl_bench_peers PUBLIC lpl_core)
target_compile_definitions(lpl_bench_peers PUBLIC
    LPL_HAVE_JOLT=$<IF:$<TARGET_EXISTS:lpl_bench_jolt>,true,false>
    LPL_HAVE_BULLET=$<IF:$<TARGET_EXISTS:lpl_bench_bullet>,true,false>
    LPL_HAVE_ENET=$<IF:$<TARGET_EXISTS:lpl_bench_enet>,true,false>)
lpl_product_flags(lpl_bench_peers)

# A library for each, so that a peer's compiler flags reach no other file.
function(lpl_add_peer name library)
    add_library(lpl_bench_${name} STATIC ${name}.cpp)
    target_include_directories(lpl_bench_${name} PRIVATE ${PROJECT_SOURCE_DIR}/bench)
    target_link_libraries(lpl_bench_${name} PRIVATE lpl_core ${library})
    lpl_product_flags(lpl_bench_${name})
    target_link_libraries(lpl_bench_peers PRIVATE lpl_bench_${name})
endfunction()

if(Jolt_FOUND)
    # The library is built in Jolt's Distribution configuration, yet its package picks defines by the name
    # of ours. Drop those, and keep the ones that Distribution has.
    get_target_property(defines Jolt::Jolt INTERFACE_COMPILE_DEFINITIONS)
    list(FILTER defines EXCLUDE REGEX "[<>]")
    set_target_properties(Jolt::Jolt PROPERTIES INTERFACE_COMPILE_DEFINITIONS "${defines};NDEBUG")
    lpl_add_peer(jolt Jolt::Jolt)
endif()
if(bullet_FOUND)
    lpl_add_peer(bullet PkgConfig::bullet)
endif()
if(enet_FOUND)
    lpl_add_peer(enet PkgConfig::enet)
    target_link_libraries(lpl_bench_enet PRIVATE lpl_bench_network)
endif()
