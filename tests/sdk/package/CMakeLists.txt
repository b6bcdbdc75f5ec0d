# The tests below build this with other compilers and flags. Here it gets the tree's warnings and lint.
add_library(lpl_sdk_consumer OBJECT consumer/consumer.c pilot.c runner.c)
lpl_compile_alone(consumer/consumer.c pilot.c runner.c)
target_link_libraries(lpl_sdk_consumer PRIVATE lpl_sdk)

add_executable(sdk_socket_check socket_check.c)
target_link_libraries(sdk_socket_check PRIVATE lpl_sdk)
set_target_properties(sdk_socket_check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_test(NAME sdk_socket COMMAND sdk_socket_check)

# The user namespace lets anyone make the network namespaces that this case of ../udp_test.cpp needs.
add_test(NAME sdk_roaming COMMAND sh -c [[
    unshare --map-root-user --net true || exit 77
    PATH=$PATH:/usr/sbin:/sbin exec unshare --map-root-user --net "$0" "[roaming]" --warn NoTests
    ]] $<TARGET_FILE:test_sdk>)
set_tests_properties(sdk_socket sdk_roaming PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)

# The rest build the SDK anew with flags of their own, so one preset is enough to run them from.
if(LPL_SANITIZE OR NOT CMAKE_BUILD_TYPE STREQUAL "Release")
    return()
endif()

# lpl_add_package_test(STEP [ARGUMENTS ...] [PROPERTIES ...]) runs one step of package_test.sh as sdk_STEP.
function(lpl_add_package_test step)
    cmake_parse_arguments(ARG "" "" "ARGUMENTS;PROPERTIES" ${ARGN})
    add_test(NAME sdk_${step} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh
        ${CMAKE_CURRENT_BINARY_DIR}/scratch ${step} ${ARG_ARGUMENTS})
    set_tests_properties(sdk_${step} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ${ARG_PROPERTIES})
endfunction()

lpl_add_package_test(install PROPERTIES FIXTURES_SETUP sdk_installed)
lpl_add_package_test(find_package PROPERTIES FIXTURES_REQUIRED sdk_installed)
lpl_add_package_test(pkg_config PROPERTIES FIXTURES_REQUIRED sdk_installed)
lpl_add_package_test(plugin ARGUMENTS $<TARGET_FILE:lplserverd> PROPERTIES FIXTURES_REQUIRED sdk_installed)
lpl_add_package_test(movement ARGUMENTS $<TARGET_FILE:lplserverd> PROPERTIES FIXTURES_REQUIRED sdk_installed)
lpl_add_package_test(embedded)

set(LPL_WINDOWS_SODIUM "" CACHE PATH "The prefix of a static libsodium for MinGW, for the Windows test")
lpl_add_package_test(windows ARGUMENTS $<TARGET_FILE:lplserverd> ${LPL_WINDOWS_SODIUM})
set_tests_properties(sdk_windows PROPERTIES LABELS "toolchains;cross")
