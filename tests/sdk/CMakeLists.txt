lpl_add_test(sdk SOURCES client_test.cpp udp_test.cpp USES lpl_session lpl_virtual_client)
lpl_add_test(sdk_level SOURCES level_test.cpp USES lpl_session lpl_virtual_client LABELS level)
lpl_add_test(sdk_movement_play
    SOURCES movement/examples_test.cpp movement/overlap_check.cpp movement/random_play_test.cpp
    USES lpl_example_movement lpl_script lpl_tick lpl_virtual_client
    LABELS level)
target_compile_definitions(test_sdk_movement_play PRIVATE
    LPL_CART="$<TARGET_FILE:lpl_example_cart>" LPL_DASH="$<TARGET_FILE:lpl_example_dash>")
add_dependencies(test_sdk_movement_play lpl_example_cart lpl_example_dash)

add_test(NAME sdk_exports
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:lpl_sdk_shared>
            -DHEADERS=${PROJECT_SOURCE_DIR}/sdk/include/lpl -P ${CMAKE_CURRENT_SOURCE_DIR}/exports_test.cmake)
