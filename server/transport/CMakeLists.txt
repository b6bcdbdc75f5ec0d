pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing>=2.3)
pkg_check_modules(libxdp REQUIRED IMPORTED_TARGET GLOBAL libxdp>=1.3)

lpl_add_module(transport
    SOURCES io_uring_transport.cpp kmod_transport.cpp open.cpp ring_transport.cpp simulated_network.cpp
            socket_sender.cpp socket_transport.cpp udp_socket.cpp
            threaded/sender_thread.cpp threaded/threaded_transport.cpp
            xdp/frame.cpp xdp/interface.cpp xdp/program.cpp xdp/queue.cpp xdp/xdp_transport.cpp
    USES lpl_core
    PRIVATE_USES lpl_bpf PkgConfig::liburing PkgConfig::libxdp Threads::Threads)
