lpl_add_module(client
    SOURCES client_scene_extractor.cpp connection.cpp faulty_link.cpp guest.cpp level_copier.cpp
            bots/avoidance.cpp bots/bot.cpp bots/bots.cpp bots/imitation.cpp bots/level_probe.cpp
            bots/movement_check.cpp bots/polled_socket.cpp bots/random_walker.cpp
    USES lpl_plugin_host lpl_sdk)
