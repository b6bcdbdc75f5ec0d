# Builds alone, inside a game's project, or inside the main tree. It needs ../proto and nothing else here.
cmake_minimum_required(VERSION 3.25)
project(lpl VERSION 0.1.0 LANGUAGES C)

set(own_build ${PROJECT_IS_TOP_LEVEL})
if(DEFINED lplserverd_VERSION)
    set(own_build ON)
    if(NOT lplserverd_VERSION VERSION_EQUAL PROJECT_VERSION)
        message(FATAL_ERROR "The SDK's version must be the server's: set it to ${lplserverd_VERSION} above.")
    endif()
endif()
string(REPLACE "." ", " version_parts ${PROJECT_VERSION})
file(STRINGS include/lpl/common.h header_version REGEX "^#define LPL_HEADER_VERSION .*[(]${version_parts}[)]$")
if(NOT header_version)
    message(FATAL_ERROR "Set LPL_HEADER_VERSION in include/lpl/common.h to ${PROJECT_VERSION}.")
endif()
option(LPL_SDK_EXAMPLES "Build the SDK's examples" ${own_build})
option(LPL_SDK_INSTALL "Install the SDK" ${own_build})

if(PROJECT_IS_TOP_LEVEL)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
    endif()
    if(NOT MSVC)
        add_compile_options(-Wall -Wextra -Wshadow)
    endif()
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)

if(NOT TARGET lpl_proto_objects)
    add_subdirectory(../proto proto)
endif()
include(src/sources.cmake)

if(WIN32)
    set(system_libraries ws2_32)
else()
    set(system_libraries m)
endif()

function(lpl_add_sdk_library name kind)
    add_library(lpl_${name} ${kind} ${lpl_sdk_sources} $<TARGET_OBJECTS:lpl_proto_objects>)
    add_library(lpl::${name} ALIAS lpl_${name})
    target_include_directories(lpl_${name}
        PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
        PRIVATE $<TARGET_PROPERTY:lpl_proto_objects,INTERFACE_INCLUDE_DIRECTORIES>)
    target_link_libraries(lpl_${name} PRIVATE lpl::sodium ${system_libraries})
    set_target_properties(lpl_${name} PROPERTIES
        OUTPUT_NAME lpl EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endfunction()

lpl_add_sdk_library(sdk STATIC)
if(MSVC)
    # lpl.lib is the DLL's import library.
    set_target_properties(lpl_sdk PROPERTIES OUTPUT_NAME lpl_static)
endif()

# Only what the headers mark LPL_API is exported.
lpl_add_sdk_library(sdk_shared SHARED)
# Programs ask for the library by its soname, so that stays the same whatever the version becomes.
set_target_properties(lpl_sdk_shared PROPERTIES
    DEFINE_SYMBOL LPL_BUILDING_SHARED VERSION ${PROJECT_VERSION} SOVERSION 0)
if(WIN32)
    set_target_properties(lpl_sdk_shared PROPERTIES PREFIX "")
elseif(NOT APPLE)
    # A static libsodium would otherwise add its symbols to ours.
    target_link_options(lpl_sdk_shared PRIVATE LINKER:--exclude-libs,ALL)
endif()

# A plugin needs the headers, and links nothing.
add_library(lpl_plugin INTERFACE)
add_library(lpl::plugin ALIAS lpl_plugin)
target_include_directories(lpl_plugin INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(lpl_plugin PROPERTIES EXPORT_NAME plugin)

if(LPL_SDK_EXAMPLES)
    add_executable(lpl-walk examples/walk.c)
    target_link_libraries(lpl-walk PRIVATE lpl::sdk)

    # A movement function is compiled into both the client and the plugin.
    add_library(lpl_example_movement STATIC examples/movement/cart.c examples/movement/dash.c)
    target_include_directories(lpl_example_movement INTERFACE examples)
    target_link_libraries(lpl_example_movement PUBLIC lpl::plugin)
    add_executable(lpl-move examples/movement/move.c)
    target_link_libraries(lpl-move PRIVATE lpl_example_movement lpl::sdk)
    # The server runs only on Linux.
    if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
        foreach(name cart dash)
            add_library(lpl_example_${name} MODULE examples/movement/${name}_plugin.c examples/movement/${name}.c)
            target_link_libraries(lpl_example_${name} PRIVATE lpl::plugin)
            set_target_properties(lpl_example_${name} PROPERTIES
                OUTPUT_NAME ${name} PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/examples
                C_VISIBILITY_PRESET hidden)
        endforeach()
    endif()
endif()

if(LPL_SDK_INSTALL)
    include(cmake/install.cmake)
endif()
