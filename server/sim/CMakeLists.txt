lpl_add_module(sim
    SOURCES body_placement.cpp events.cpp falls.cpp frame_codec.cpp simulation.cpp surfacing.cpp
            game/effects.cpp game/schema.cpp game/sorted_keys.cpp game/tables.cpp game/timers.cpp
            lag_compensation/history.cpp lag_compensation/index.cpp lag_compensation/movers.cpp
            lag_compensation/rewind.cpp
            paging/pages.cpp paging/paging.cpp
            players/avatars.cpp players/offline_players.cpp players/players.cpp players/saved_avatar.cpp
            players/spawn_places.cpp players/steering.cpp
            scene_edits/diff.cpp scene_edits/edit.cpp scene_edits/editor.cpp scene_edits/fixtures.cpp
            scene_edits/level_history.cpp
            state/difference.cpp state/ring.cpp state/state.cpp state/table.cpp
            tiers/background.cpp tiers/chunks.cpp tiers/flight.cpp tiers/map.cpp tiers/observers.cpp
            tiers/placement.cpp tiers/tiers.cpp tiers/walk.cpp
    USES lpl_physics lpl_scene)

# Sources that call each other in a step share a unit, so that the compiler can inline those calls.
set_target_properties(lpl_sim PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources lpl_sim SOURCES)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP sim_parts)
list(FILTER sources INCLUDE REGEX "^tiers/")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP sim_tiers)
set_source_files_properties(
    body_placement.cpp simulation.cpp paging/paging.cpp players/avatars.cpp scene_edits/editor.cpp state/state.cpp
    state/table.cpp
    PROPERTIES UNITY_GROUP sim_simulation)
