cmake_minimum_required(VERSION 3.25)

# Runs the test program PROGRAM on the CPU and on the host's stand-in for a GPU. Its tests must pass on both,
# and every stage in them must go through the same hashes. See support/stage.hpp.
foreach(backend cpu cuda-host)
    execute_process(COMMAND ${CMAKE_COMMAND} -E env LPL_TRACE_BACKEND=${backend} ${PROGRAM}
                    OUTPUT_VARIABLE output RESULT_VARIABLE result)
    if(NOT result EQUAL 0)
        message(FATAL_ERROR "${PROGRAM} fails on ${backend}:\n${output}")
    endif()
    string(REGEX MATCHALL "stage ran on ${backend}: [0-9a-f]+" digests "${output}")
    string(REPLACE "stage ran on ${backend}: " "" digests_${backend} "${digests}")
endforeach()

if(NOT digests_cpu OR NOT digests_cpu STREQUAL digests_cuda-host)
    message(FATAL_ERROR "the stages differ:\ncpu       ${digests_cpu}\ncuda-host ${digests_cuda-host}")
endif()
