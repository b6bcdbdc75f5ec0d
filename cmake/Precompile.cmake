# Half of a unit's time goes to the simulation's headers, Catch2 and the standard ones. So targets share three
# precompiled headers, by their flags and by whether they use the simulation. This comes after all targets. The lint
# runs without them, so no target can lean on their includes.

if(CMAKE_DISABLE_PRECOMPILE_HEADERS)
    return()
endif()

function(lpl_targets_under folder result)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
    foreach(child IN LISTS children)
        lpl_targets_under(${child} more)
        list(APPEND targets ${more})
    endforeach()
    set(${result} ${targets} PARENT_SCOPE)
endfunction()

function(lpl_add_precompiled name)
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
    target_precompile_headers(${name} PRIVATE <algorithm> <cmath> <deque> <expected> <filesystem> <functional> <map>
                              <set> <span> <thread> ${ARGN})
    # With the times of its files in it, ccache could not give it to a new checkout.
    target_compile_options(${name} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()

# A source with flags or macros of its own goes without.
function(lpl_use_precompiled target name)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
        get_property(alone SOURCE ${source} DIRECTORY ${folder} PROPERTY SKIP_UNITY_BUILD_INCLUSION)
        get_property(flags SOURCE ${source} DIRECTORY ${folder} PROPERTY COMPILE_OPTIONS)
        if(alone OR flags)
            set_property(SOURCE ${source} DIRECTORY ${folder} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
        endif()
    endforeach()
    target_precompile_headers(${target} REUSE_FROM ${name})
endfunction()

lpl_targets_under(${PROJECT_SOURCE_DIR} targets)

set(simulation <fmt/format.h> <sim/simulation.hpp> <world/query/query.hpp>)
lpl_add_precompiled(lpl_product_headers ${simulation})
target_link_libraries(lpl_product_headers PRIVATE lpl_physics)
lpl_product_flags(lpl_product_headers)
if(LPL_BUILD_TESTS)
    lpl_add_precompiled(lpl_test_headers <catch2/catch.hpp>)
    lpl_add_precompiled(lpl_simulation_test_headers <catch2/catch.hpp> ${simulation})
    target_link_libraries(lpl_simulation_test_headers PRIVATE lpl_physics)
    foreach(name lpl_test_headers lpl_simulation_test_headers)
        target_compile_options(${name} PRIVATE -O0)
        target_compile_definitions(${name} PRIVATE CATCH_CONFIG_FAST_COMPILE)
    endforeach()
endif()

# These have flags of their own, the adapters' names for what the simulation also names, and Catch2's implementation.
list(REMOVE_ITEM targets lpl_bench_jolt lpl_bench_senses lpl_bench_views lpl_test_support)
foreach(target IN LISTS targets)
    get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
    lpl_visible_libraries(${target} libraries)
    if(-O0 IN_LIST options AND lpl_test_support IN_LIST libraries)
        if(lpl_sim IN_LIST libraries)
            lpl_use_precompiled(${target} lpl_simulation_test_headers)
        else()
            lpl_use_precompiled(${target} lpl_test_headers)
        endif()
    elseif(options MATCHES -fno-exceptions AND lpl_sim IN_LIST libraries)
        lpl_use_precompiled(${target} lpl_product_headers)
    endif()
endforeach()
