lpl_add_module(sim
    SOURCES events.cpp platforms.cpp players.cpp scene.cpp simulation.cpp wander.cpp
    USES lpl_physics)
