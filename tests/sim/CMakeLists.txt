find_package(hwy REQUIRED)

lpl_add_test(determinism SOURCES determinism_test.cpp USES lpl_sim hwy::hwy LABELS threads)
lpl_add_test(sim SOURCES events_test.cpp platforms_test.cpp players_test.cpp relations_test.cpp USES lpl_sim)
lpl_add_test(allocation SOURCES allocation_test.cpp USES lpl_sim lpl_allocation_count)
lpl_add_test(scene_file SOURCES scene_file_test.cpp town_test.cpp USES lpl_sim)
target_compile_definitions(test_scene_file PRIVATE LPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_test(NAME town_files COMMAND python3 -B ${PROJECT_SOURCE_DIR}/config/make_hill_town.py --check)
set_tests_properties(town_files PROPERTIES LABELS level)
lpl_add_test(tiers
    SOURCES tier_map_test.cpp tier_placement_test.cpp tier_rules_test.cpp tiers_test.cpp
    USES lpl_sim lpl_allocation_count)
lpl_add_test(tier_determinism SOURCES tier_determinism_test.cpp USES lpl_sim LABELS threads)
lpl_add_test(state SOURCES state_test.cpp USES lpl_sim LABELS threads)
lpl_add_test(level_change SOURCES level_change_test.cpp USES lpl_sim LABELS level threads)
lpl_add_test(rewind SOURCES rewind_cost_test.cpp rewind_test.cpp USES lpl_sim lpl_allocation_count)
lpl_add_test(rewind_seeded SOURCES rewind_seeded_test.cpp USES lpl_sim LABELS threads)
