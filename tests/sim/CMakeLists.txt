find_package(hwy REQUIRED)

lpl_add_test(determinism SOURCES determinism_test.cpp USES lpl_sim hwy::hwy LABELS threads)
lpl_add_test(sim
    SOURCES events_test.cpp relations_test.cpp players/movement_test.cpp players/players_test.cpp
            ../scene/platforms_test.cpp
    USES lpl_sim)
lpl_add_test(game_state SOURCES game/schema_test.cpp game/tables_test.cpp USES lpl_sim)
lpl_add_test(scene_edit SOURCES scene_edits/edit_test.cpp USES lpl_sim)
lpl_add_test(allocation SOURCES allocation_test.cpp USES lpl_sim lpl_allocation_count)
lpl_add_test(tiers
    SOURCES tiers/map_test.cpp tiers/placement_test.cpp tiers/rules_test.cpp tiers/tiers_test.cpp
    USES lpl_sim lpl_allocation_count)
lpl_add_test(tier_determinism SOURCES tiers/determinism_test.cpp USES lpl_sim LABELS threads)
lpl_add_test(state SOURCES state/state_test.cpp USES lpl_tick LABELS threads)
lpl_add_test(hash_coverage SOURCES state/hash_coverage_test.cpp USES lpl_sim)
lpl_add_test(level_change SOURCES scene_edits/level_change_test.cpp USES lpl_tick LABELS level threads)
lpl_add_test(rewind
    SOURCES lag_compensation/cost_test.cpp lag_compensation/rewind_test.cpp lag_compensation/shortcuts_test.cpp
    USES lpl_sim lpl_allocation_count)
lpl_add_test(rewind_seeded SOURCES lag_compensation/seeded_test.cpp USES lpl_sim LABELS threads)
