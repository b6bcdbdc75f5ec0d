# Builds only the simulation and golden_hashes, with whichever compiler it is given. ../CMakeLists.txt runs it.
cmake_minimum_required(VERSION 3.25)
project(golden_hashes LANGUAGES C CXX)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
foreach(language C CXX)
    set(CMAKE_${language}_FLAGS_RELEASE "-O2 -DNDEBUG")
    set(CMAKE_${language}_FLAGS_DEBUG "-O0")
endforeach()
include(${root}/cmake/Toolchain.cmake)
include(${root}/cmake/Targets.cmake)
include(${root}/proto/sources.cmake)
include(${LPL_SOURCE_LIST})

set(simulation_sources ${core_sources} ${jobs_sources} ${level_sources} ${world_sources}
    ${physics_sources} ${scene_sources} ${sim_sources} ${root}/server/text/printable.cpp
    ${root}/server/text/unicode.cpp)
# The readers of files are slow to compile, and no part of a hash.
list(FILTER simulation_sources EXCLUDE REGEX "/(toml|text_file|spelling|address)[^/]*$")
# An archive, so that the linker asks for nothing that only unused files need.
add_library(simulation STATIC ${simulation_sources} ${lpl_proto_geometry_sources})
target_include_directories(simulation PUBLIC ${root} ${root}/server)
target_link_libraries(simulation PUBLIC Threads::Threads)
lpl_product_flags(simulation)
set_target_properties(simulation PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

if(CMAKE_CROSSCOMPILING)
    # Headers suit every architecture, so this needs no library for the target but the compiler's own. With
    # one instruction set to choose from, Highway needs none of its library.
    target_compile_definitions(simulation PUBLIC HWY_COMPILE_ONLY_STATIC)
    # fmt's functions are compiled once, here. FMT_HEADER_ONLY would compile them in each file.
    file(CONFIGURE OUTPUT fmt.cpp CONTENT [[
        #include <fmt/format-inl.h>
        namespace fmt::detail {
        template auto dragonbox::to_decimal(float) noexcept -> dragonbox::decimal_fp<float>;
        template auto dragonbox::to_decimal(double) noexcept -> dragonbox::decimal_fp<double>;
        template auto thousands_sep_impl(locale_ref) -> thousands_sep_result<char>;
        template auto decimal_point_impl(locale_ref) -> char;
        template void vformat_to(buffer<char>&, string_view, format_args, locale_ref);
        }
    ]])
    target_sources(simulation PRIVATE ${PROJECT_BINARY_DIR}/fmt.cpp)
    target_link_options(simulation PUBLIC -static)
else()
    find_package(fmt REQUIRED)
    find_package(hwy REQUIRED)
    target_link_libraries(simulation PUBLIC fmt::fmt hwy::hwy)
endif()

add_executable(golden_hashes ../golden_hashes.cpp)
target_include_directories(golden_hashes PRIVATE ${root}/tests)
target_link_libraries(golden_hashes PRIVATE simulation)
