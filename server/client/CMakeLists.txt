lpl_add_module(client
    SOURCES bots.cpp client_painter.cpp connection.cpp faulty_link.cpp guest.cpp stroller.cpp
    USES lpl_plugin_host lpl_sdk)
