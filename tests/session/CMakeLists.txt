# Real SDK clients on the simulated network, for every test that needs a player.
add_library(lpl_virtual_client STATIC virtual_client.cpp)
target_include_directories(lpl_virtual_client PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(lpl_virtual_client PUBLIC lpl_sdk lpl_transport)

lpl_add_test(session
    SOURCES connection_test.cpp input_test.cpp path_test.cpp read_limit_test.cpp admission/admission_test.cpp
            admission/version_test.cpp congestion_test.cpp pairing_test.cpp
    USES lpl_session lpl_virtual_client)
lpl_add_test(session_parallel SOURCES parallel_test.cpp USES lpl_session lpl_virtual_client LABELS threads)
lpl_add_test(session_table SOURCES session_table_test.cpp USES lpl_session PkgConfig::SODIUM LABELS threads)
