lpl_add_module(sim
    SOURCES players.cpp scene.cpp simulation.cpp wander.cpp
    USES lpl_physics)
