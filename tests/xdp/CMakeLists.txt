# XDP is attached only to veth pairs between network namespaces that the tests make, which takes root.
lpl_add_test(xdp
    SOURCES play_test.cpp setup_test.cpp steering_test.cpp
    USES lpl_datagram_support lpl_e2e_support
    LABELS xdp
    LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/as_root.sh)

add_test(NAME conformance_xdp COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/as_root.sh $<TARGET_FILE:test_conformance>)
set_tests_properties(conformance_xdp PROPERTIES
    ENVIRONMENT LPL_TRANSPORTS=xdp LABELS xdp SKIP_RETURN_CODE 77 TIMEOUT 900)
add_dependencies(tests_xdp test_conformance)
