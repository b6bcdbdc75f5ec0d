cmake_minimum_required(VERSION 3.25)
project(lplserverd VERSION 0.1.0 LANGUAGES C CXX)

option(LPL_BUILD_TESTS "Build the tests" ON)
set(LPL_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Toolchain)
include(Cuda)
include(Targets)

# A sanitizer's runtime takes the default linker seconds for each program.
find_program(LPL_LLD ld.lld-19)
if(LPL_SANITIZE AND LPL_LLD AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    add_link_options(--ld-path=${LPL_LLD})
endif()

add_subdirectory(proto)
add_subdirectory(bpf)
add_subdirectory(sdk)
include(Unity)
add_subdirectory(server)
add_subdirectory(bench/link)
add_subdirectory(bench/mesh)
if(TARGET plugin_bci)
    add_subdirectory(bench/cyton)
endif()
# Times mean nothing under a sanitizer, and the benchmarks are a fifth of the build.
if(NOT LPL_SANITIZE)
    add_subdirectory(bench)
endif()

include(Packaging)

if(LPL_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

set(LPL_CLANG_HEADERS "" CACHE PATH "Those of clang-tidy's version, to build the lint's plugin with")
if(LPL_CLANG_HEADERS)
    add_library(lpl_tidy_scope MODULE cmake/tidy_scope.cpp)
    set_target_properties(lpl_tidy_scope PROPERTIES CXX_STANDARD 17)
    target_compile_options(lpl_tidy_scope PRIVATE -O0)
    target_include_directories(lpl_tidy_scope SYSTEM PRIVATE ${LPL_CLANG_HEADERS})
endif()

include(Precompile)
