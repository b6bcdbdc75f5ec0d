find_package(nlohmann_json REQUIRED)

lpl_add_test(level_import
    SOURCES height_map_test.cpp obj_test.cpp spawn_search_test.cpp gltf/gltf_test.cpp
    USES lpl_import nlohmann_json::nlohmann_json PkgConfig::libpng
    LABELS level)
lpl_add_test(level_scene
    SOURCES command_test.cpp scene_test.cpp
    USES lpl_e2e_support lpl_scene_file nlohmann_json::nlohmann_json LABELS level)
target_compile_definitions(test_level_scene PRIVATE LPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
lpl_add_test(level_samples SOURCES samples_test.cpp USES lpl_scene_file
             LABELS level LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/with_samples.sh)
