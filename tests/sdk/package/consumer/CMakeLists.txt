# A game's project, which takes the SDK from an installed package or, given LPL_SOURCE, from its sources.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C)

set(KINDS sdk sdk_shared CACHE STRING "The libraries to link")
option(WITH_CXX "Build each program as C++ too" ON)

if(LPL_SOURCE)
    include(FetchContent)
    FetchContent_Declare(lpl SOURCE_DIR ${LPL_SOURCE} SOURCE_SUBDIR sdk)
    FetchContent_MakeAvailable(lpl)
else()
    find_package(lpl ${WANTED} REQUIRED)
    # As a second part of the same game would.
    find_package(lpl REQUIRED)
endif()

set(languages c)
if(WITH_CXX)
    enable_language(CXX)
    list(APPEND languages cpp)
endif()
foreach(language IN LISTS languages)
    configure_file(consumer.c consumer.${language} COPYONLY)
    foreach(kind IN LISTS KINDS)
        add_executable(${kind}_${language} ${PROJECT_BINARY_DIR}/consumer.${language})
        target_link_libraries(${kind}_${language} PRIVATE lpl::${kind})
    endforeach()
endforeach()
