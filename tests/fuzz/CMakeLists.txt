# Each fuzzer, and the runs that it gets in a test: a few seconds' worth.
set(fuzzers admission channel client import mesh sections sessions store tile toml)
set(runs 50000 1500 8000 10000 30000 100000 2000 3000 30000 400)

# toolchain/ builds these with clang. This target is only for the lint to find them.
list(TRANSFORM fuzzers APPEND _fuzz.cpp OUTPUT_VARIABLE targets)
add_library(lpl_fuzzers OBJECT EXCLUDE_FROM_ALL fuzz.cpp samples.cpp ${targets})
set_target_properties(lpl_fuzzers PROPERTIES UNITY_BUILD OFF)
target_link_libraries(lpl_fuzzers PRIVATE lpl_sdk lpl_session PkgConfig::SODIUM)
target_include_directories(lpl_fuzzers PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(lpl_fuzzers PRIVATE LPL_CONFIG_FOLDER="${PROJECT_SOURCE_DIR}/config")

# The fuzzers have flags of their own, so one preset is enough to run them from.
if(LPL_SANITIZE OR NOT CMAKE_BUILD_TYPE STREQUAL "Release")
    return()
endif()

set(source_list ${CMAKE_CURRENT_BINARY_DIR}/sources.cmake)
lpl_export_modules(${source_list} text core jobs level import world physics scene sim scene_file store session)

list(JOIN fuzzers " " joined)
set(build ${CMAKE_CURRENT_BINARY_DIR}/clang)
add_test(NAME fuzz_build COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/toolchain ${build}
    --build-generator ${CMAKE_GENERATOR} --build-noclean
    --build-options -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19
                    -DLPL_SOURCE_LIST=${source_list} "-DLPL_FUZZERS=${joined}")
set_tests_properties(fuzz_build PROPERTIES FIXTURES_SETUP fuzzers RESOURCE_LOCK compilers)
set(tests fuzz_build)

# A run adds to its corpus, so each starts from a new one to be the same as the last.
foreach(name count IN ZIP_LISTS fuzzers runs)
    add_test(NAME fuzz_${name} COMMAND sh -c [[rm -rf "$1" && mkdir -p "$1" && exec "$0" "$@"]]
        ${build}/bin/fuzz_${name} corpus/${name}
        -seed=1 -runs=${count} -reload=0 -timeout=60 -verbosity=0 -print_funcs=0 -artifact_prefix=${name}-)
    set_tests_properties(fuzz_${name} PROPERTIES FIXTURES_REQUIRED fuzzers)
    list(APPEND tests fuzz_${name})
endforeach()
set_tests_properties(${tests} PROPERTIES LABELS toolchains TIMEOUT 1200)

find_program(clang clang++-19 NO_CACHE)
if(clang)
    execute_process(COMMAND ${clang} -print-resource-dir OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE)
    file(GLOB_RECURSE runtime ${folder}/lib/libclang_rt.fuzzer*)
endif()
if(NOT runtime)
    set_tests_properties(${tests} PROPERTIES DISABLED ON)
endif()
