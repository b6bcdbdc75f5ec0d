pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing>=2.3)

lpl_add_module(transport
    SOURCES io_uring_transport.cpp open.cpp simulated_network.cpp socket_transport.cpp udp_socket.cpp
    USES lpl_core
    PRIVATE_USES PkgConfig::liburing)
