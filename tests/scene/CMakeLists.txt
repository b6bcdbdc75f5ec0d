# platforms_test.cpp is a part of the test `sim`.
lpl_add_test(scene_file SOURCES file/scene_file_test.cpp file/town_test.cpp USES lpl_scene_file)
target_compile_definitions(test_scene_file PRIVATE LPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_test(NAME town_files COMMAND python3 -B ${PROJECT_SOURCE_DIR}/config/make_hill_town.py --check)
set_tests_properties(town_files PROPERTIES LABELS level)
