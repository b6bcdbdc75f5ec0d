add_library(lpl_datagram_support STATIC datagrams.cpp on_link.cpp)
target_link_libraries(lpl_datagram_support PUBLIC lpl_private_link lpl_test_support lpl_transport)
target_compile_options(lpl_datagram_support PRIVATE -O0)

lpl_add_test(transport
    SOURCES open_test.cpp simulated_network_test.cpp xdp_frame_test.cpp
    USES lpl_datagram_support)
lpl_add_test(threaded_transport SOURCES threaded_test.cpp USES lpl_datagram_support LABELS threads)
# ../xdp and ../kmod run it on their transports too.
lpl_add_test(conformance SOURCES conformance_test.cpp USES lpl_datagram_support)
