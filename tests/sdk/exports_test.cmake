# The shared library exports the functions that the public headers declare, and nothing else.
file(GLOB headers ${HEADERS}/*.h)
foreach(header IN LISTS headers)
    file(STRINGS ${header} lines REGEX "^LPL_API ")
    string(REGEX MATCHALL "lpl_[a-z_]+\\(" names "${lines}")
    list(APPEND declared ${names})
endforeach()
list(TRANSFORM declared REPLACE "\\(" "")
list(SORT declared)

execute_process(COMMAND ${NM} --dynamic --defined-only --format=just-symbols ${LIBRARY}
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" exported "${symbols}")
list(SORT exported)

if(NOT declared OR NOT exported STREQUAL declared)
    message(FATAL_ERROR "exported: ${exported}\ndeclared: ${declared}")
endif()
