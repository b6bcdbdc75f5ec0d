# Holds today's build to what each release promised. docs/compatibility.md says how to pin one.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_custom_target(tests_compat)

function(lpl_add_compat_test name)
    add_test(NAME compat_${name} COMMAND ${ARGN})
    set_tests_properties(compat_${name} PROPERTIES
        LABELS compat SKIP_RETURN_CODE 77 TIMEOUT 300 ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
endfunction()

# They use the project as it is shipped, so one preset is enough to run them from.
if(LPL_SANITIZE OR NOT CMAKE_BUILD_TYPE STREQUAL "Release")
    return()
endif()

file(GLOB releases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} [0-9]*)
set(python ${Python3_EXECUTABLE})
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(daemon $<TARGET_FILE:lplserverd>)
get_property(adapters GLOBAL PROPERTY LPL_PLUGINS_OF_adapters)
get_property(built_in GLOBAL PROPERTY LPL_PLUGINS_OF_daemon)
add_dependencies(tests_compat lplserverd lpl_sdk_shared ${adapters} ${built_in})

lpl_add_compat_test(checker ${python} ${here}/checker_test.py)

foreach(release IN LISTS releases)
    set(pins ${here}/${release})
    lpl_add_compat_test(${release}_headers ${python} ${here}/headers_test.py ${pins} $<TARGET_FILE:lpl_sdk_shared>)
    foreach(list commands settings json metrics routes mesh)
        lpl_add_compat_test(${release}_${list} ${python} ${here}/lists_test.py ${daemon} ${pins}/${list}.txt)
    endforeach()

    # These two see only that release's headers.
    string(MAKE_C_IDENTIFIER compat_${release} old)
    add_executable(${old}_client ${pins}/client.c)
    target_link_libraries(${old}_client PRIVATE $<TARGET_LINKER_FILE:lpl_sdk_shared>)
    add_dependencies(${old}_client lpl_sdk_shared)
    add_library(${old}_plugin MODULE ${pins}/plugin.c)
    set_target_properties(${old}_client ${old}_plugin PROPERTIES
        INCLUDE_DIRECTORIES ${pins}/include BUILD_RPATH $<TARGET_FILE_DIR:lpl_sdk_shared>
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${release})
    set_target_properties(${old}_plugin PROPERTIES OUTPUT_NAME keepsake PREFIX "")
    lpl_add_compat_test(${release}_programs
        ${python} ${here}/programs_test.py ${daemon} $<TARGET_FILE:${old}_client> $<TARGET_FILE:${old}_plugin>)

    # Their source must also compile with today's.
    add_library(${old}_source OBJECT ${pins}/client.c ${pins}/plugin.c)
    target_link_libraries(${old}_source PRIVATE lpl::plugin)
    set_target_properties(${old}_source PROPERTIES UNITY_BUILD OFF)
    add_dependencies(tests_compat ${old}_client ${old}_plugin ${old}_source)
endforeach()
