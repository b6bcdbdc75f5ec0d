cmake_minimum_required(VERSION 3.25)

# PROGRAM may need no library but the C library.
execute_process(COMMAND ${READELF} --dynamic ${PROGRAM} OUTPUT_VARIABLE dynamic COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "Shared library: .[a-zA-Z0-9+_.-]+" needed "${dynamic}")
string(REPLACE "Shared library: [" "" needed "${needed}")
if(NOT "libc.so.6" IN_LIST needed)
    message(FATAL_ERROR "cannot read the libraries of ${PROGRAM}:\n${dynamic}")
endif()
list(FILTER needed EXCLUDE REGEX "^(libc|libm|ld-linux[-a-z0-9]*)\\.so")
if(needed)
    message(FATAL_ERROR "${PROGRAM} needs ${needed}")
endif()
