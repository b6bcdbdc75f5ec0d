include(src/sources.cmake)

# lpl_sdk is liblpl.a and lpl_sdk_shared is liblpl.so. Only what the headers mark LPL_API is exported.
foreach(kind STATIC SHARED)
    set(target lpl_sdk)
    if(kind STREQUAL SHARED)
        set(target lpl_sdk_shared)
    endif()
    add_library(${target} ${kind} ${lpl_sdk_sources})
    target_include_directories(${target} PUBLIC include)
    target_link_libraries(${target} PRIVATE lpl_proto $<$<PLATFORM_ID:Windows>:ws2_32>)
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME lpl POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endforeach()
target_compile_definitions(lpl_sdk_shared PRIVATE LPL_BUILDING_SHARED)
set_target_properties(lpl_sdk_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

add_executable(lpl-walk examples/walk.c)
target_link_libraries(lpl-walk PRIVATE lpl_sdk)
