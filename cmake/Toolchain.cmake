# Language levels, warnings, sanitizers and output folders for the whole tree.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(LPL_PLUGIN_DIRECTORY ${PROJECT_BINARY_DIR}/lib/lplserverd)

find_program(LPL_CCACHE ccache)
if(LPL_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # Relative paths let checkouts share the objects that hold no path of their own.
    cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH checkout)
    # The depend mode spares a miss the run of the preprocessor, and the sloppiness admits precompiled headers.
    # Huge pages make a compiler a tenth faster.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${checkout} CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
        CCACHE_SLOPPINESS=pch_defines,time_macros GLIBC_TUNABLES=glibc.malloc.hugetlb=1 ${LPL_CCACHE})
    set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Werror>")

# GCC takes a source that a unit includes for a header, and warns of its unnamed namespace.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>")

# It collects its garbage only above this many KiB.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=524288>")

if(LPL_SANITIZE)
    # The vptr check needs RTTI, which the product is built without.
    add_compile_options(-fsanitize=${LPL_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${LPL_SANITIZE})
    # Clang has no macro of its own for them.
    set(name ASAN)
    if(LPL_SANITIZE STREQUAL "thread")
        set(name TSAN)
    endif()
    add_compile_definitions(LPL_${name})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
