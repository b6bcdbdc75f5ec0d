find_package(nlohmann_json REQUIRED)

lpl_add_test(senses
    SOURCES audio_test.cpp cyton_test.cpp feel_test.cpp recording_test.cpp signal_test.cpp
    USES lpl_audio lpl_bci lpl_core lpl_haptic lpl_simulated_cyton
    LABELS senses)
target_compile_definitions(test_senses PRIVATE LPL_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")

lpl_add_test(senses_samples SOURCES samples_test.cpp USES lpl_bci lpl_e2e_support nlohmann_json::nlohmann_json
             LABELS senses LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/with_samples.sh)

add_library(brainflow_double MODULE brainflow_double.cpp)
target_link_libraries(brainflow_double PRIVATE lpl_kit nlohmann_json::nlohmann_json)
lpl_add_plugin(virtual_pad SOURCES virtual_pad.c USES PkgConfig::sdl2 FOLDER ${CMAKE_CURRENT_BINARY_DIR})
lpl_add_test(senses_served SOURCES bci_command_test.cpp served_test.cpp
             USES lpl_audio lpl_e2e_support lpl_simulated_cyton nlohmann_json::nlohmann_json LABELS senses)
target_compile_definitions(test_senses_served PRIVATE
    LPL_BRAINFLOW_DOUBLE="$<TARGET_FILE:brainflow_double>" LPL_VIRTUAL_PAD="$<TARGET_FILE:plugin_virtual_pad>")

# LSL announces itself on every interface, and so runs only in a network namespace of the test's own.
lpl_add_test(senses_lsl SOURCES lsl_test.cpp
             USES lpl_e2e_support lpl_private_link lpl_senses nlohmann_json::nlohmann_json
             LABELS senses LAUNCHER ${PROJECT_SOURCE_DIR}/tests/xdp/as_root.sh)
target_compile_definitions(test_senses_lsl PRIVATE LPL_LSL_LIBRARY="${LPL_LSL_LIBRARY}")
# A destroyed outlet of liblsl 1.16 can keep itself alive. senses_served looks for the plugins' own leaks.
set_tests_properties(senses_lsl PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
if(NOT EXISTS "${LPL_LSL_LIBRARY}")
    set_tests_properties(senses_lsl PROPERTIES DISABLED ON)
endif()

foreach(test samples served lsl)
    add_dependencies(test_senses_${test} plugin_audio plugin_bci plugin_haptic)
endforeach()
add_dependencies(test_senses_served brainflow_double plugin_virtual_pad)
