# A library of its own, so that a program which reads no scene file links no model library.
lpl_add_module(scene_file
    SOURCES components.cpp entry.cpp fields.cpp layout.cpp level_keys.cpp relations.cpp scene_file.cpp site.cpp
            spawns.cpp
    USES lpl_import lpl_sim)
