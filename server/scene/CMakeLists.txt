lpl_add_module(scene SOURCES platforms.cpp scene.cpp wander.cpp USES lpl_world)
