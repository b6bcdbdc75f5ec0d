lpl_add_module(sim
    SOURCES events.cpp platforms.cpp players.cpp scene.cpp scene_file.cpp scene_file_entry.cpp
            scene_file_fields.cpp scene_file_layout.cpp scene_file_relations.cpp simulation.cpp wander.cpp
    USES lpl_physics)
