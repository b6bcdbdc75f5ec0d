set(hashes ${CMAKE_CURRENT_SOURCE_DIR}/hashes.txt)

add_executable(golden_hashes golden_hashes.cpp)
target_include_directories(golden_hashes PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(golden_hashes PRIVATE lpl_sim)
set_target_properties(golden_hashes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_test(NAME golden COMMAND golden_hashes ${hashes})
set_tests_properties(golden PROPERTIES TIMEOUT 300)
add_custom_target(update_golden_hashes COMMAND golden_hashes > ${hashes})

# The other toolchains have flags of their own, so one preset is enough to run them from.
if(LPL_SANITIZE OR NOT CMAKE_BUILD_TYPE STREQUAL "Release")
    return()
endif()

set(source_list ${CMAKE_CURRENT_BINARY_DIR}/sources.cmake)
lpl_export_modules(${source_list} core jobs level world physics scene sim)

# lpl_add_golden_build(NAME TYPE CC CXX [EMULATOR PROGRAM] [OPTIONS ...]) makes the test golden_NAME, which
# builds toolchain/ and runs it. The test is disabled where one of its programs is missing.
function(lpl_add_golden_build name type cc cxx)
    cmake_parse_arguments(ARG "" "EMULATOR" "OPTIONS" ${ARGN})
    set(build ${CMAKE_CURRENT_BINARY_DIR}/${name})
    add_test(NAME golden_${name} COMMAND ${CMAKE_CTEST_COMMAND}
        --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/toolchain ${build}
        --build-generator ${CMAKE_GENERATOR} --build-noclean
        --build-options -DCMAKE_BUILD_TYPE=${type} -DCMAKE_C_COMPILER=${cc} -DCMAKE_CXX_COMPILER=${cxx}
                        -DLPL_SOURCE_LIST=${source_list} ${ARG_OPTIONS}
        --test-command ${ARG_EMULATOR} ${build}/bin/golden_hashes ${hashes})
    # Each build uses every core, so they take turns.
    set_tests_properties(golden_${name} PROPERTIES LABELS toolchains RESOURCE_LOCK compilers TIMEOUT 1200)
    foreach(program ${cc} ${cxx} ${ARG_EMULATOR})
        unset(found)
        find_program(found ${program} NO_CACHE)
        if(NOT found)
            set_tests_properties(golden_${name} PROPERTIES DISABLED ON)
        endif()
    endforeach()
endfunction()

lpl_add_golden_build(gcc_debug Debug gcc g++)
lpl_add_golden_build(clang_debug Debug clang-19 clang++-19)
lpl_add_golden_build(clang_release Release clang-19 clang++-19)
lpl_add_golden_build(aarch64 Release aarch64-linux-gnu-gcc aarch64-linux-gnu-g++
    EMULATOR qemu-aarch64 OPTIONS -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64)
# Highway's portable code would give the same hashes, and show nothing about NEON.
set_tests_properties(golden_aarch64 PROPERTIES
    LABELS "toolchains;cross" PASS_REGULAR_EXPRESSION "the golden hashes hold on (Neon|NEON)")
