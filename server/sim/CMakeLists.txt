set(step_sources avatars.cpp body_placement.cpp paging/paging.cpp scene_editor.cpp state/state.cpp state/table.cpp)

lpl_add_module(sim
    SOURCES events.cpp platforms.cpp players.cpp scene.cpp scene_file.cpp scene_file_components.cpp
            scene_file_entry.cpp scene_file_fields.cpp scene_file_layout.cpp scene_file_relations.cpp simulation.cpp
            wander.cpp effects.cpp rewind.cpp rewind_history.cpp rewind_index.cpp tables.cpp timers.cpp
            tier_background.cpp tier_chunks.cpp tier_map.cpp tier_observers.cpp tier_placement.cpp tiers.cpp
            tier_flight.cpp tier_walk.cpp rewind_movers.cpp
            offline_players.cpp saved_avatar.cpp frame_codec.cpp pages.cpp
            state_difference.cpp state_ring.cpp
            falls.cpp level_history.cpp spawn_places.cpp surfacing.cpp
            scene_file_level.cpp scene_file_site.cpp scene_file_spawns.cpp
            game_schema.cpp sorted_keys.cpp
            fixtures.cpp scene_diff.cpp scene_edit.cpp
            ${step_sources}
    USES lpl_import lpl_physics)

# The readers of scene files are a unit of their own, so that a program which reads none links no model library.
set_target_properties(lpl_sim PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources lpl_sim SOURCES)
foreach(source IN LISTS sources)
    string(REGEX MATCH "^(scene_file|simulation|tier)" group ${source})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP sim_${group})
endforeach()
set_source_files_properties(${step_sources} PROPERTIES UNITY_GROUP sim_simulation)
