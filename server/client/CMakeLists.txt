lpl_add_module(client
    SOURCES avoidance.cpp bots.cpp client_painter.cpp connection.cpp faulty_link.cpp guest.cpp level_copier.cpp level_probe.cpp
            movement_check.cpp stroller.cpp
    USES lpl_plugin_host lpl_sdk)
