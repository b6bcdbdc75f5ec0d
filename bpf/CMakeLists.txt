find_program(LPL_BPF_CLANG NAMES clang-19 clang REQUIRED DOC "Compiles the XDP program")
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET GLOBAL libbpf>=1.1)

# The kernel's headers need the host's asm/ folder. -g gives the BTF that libbpf reads the maps from.
list(TRANSFORM libbpf_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE libbpf_includes)
add_custom_command(OUTPUT steer.bpf.o
    COMMAND ${LPL_BPF_CLANG} --target=bpf -std=gnu11 -O2 -g -Wall -Wextra -Werror
            -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=. -I${PROJECT_SOURCE_DIR}
            ${libbpf_includes} -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/steer.bpf.c -o steer.bpf.o
    DEPENDS steer.bpf.c steer.h ${PROJECT_SOURCE_DIR}/proto/wire.h
    VERBATIM)
add_custom_command(OUTPUT object.c
    COMMAND ${CMAKE_COMMAND} -DOBJECT=steer.bpf.o -DSOURCE=object.c -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/steer.bpf.o embed.cmake
    VERBATIM)
add_library(lpl_bpf STATIC ${CMAKE_CURRENT_BINARY_DIR}/object.c)
target_include_directories(lpl_bpf PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(lpl_bpf PUBLIC PkgConfig::libbpf)

# Never built. It puts the program in compile_commands.json, for clang-tidy and editors.
add_library(lpl_bpf_lint OBJECT EXCLUDE_FROM_ALL steer.bpf.c)
target_link_libraries(lpl_bpf_lint PRIVATE lpl_bpf)
set_target_properties(lpl_bpf_lint PROPERTIES C_EXTENSIONS ON)
