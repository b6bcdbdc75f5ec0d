lpl_add_test(sdk SOURCES client_test.cpp udp_test.cpp USES lpl_session lpl_virtual_client)
lpl_add_test(sdk_level SOURCES level_test.cpp USES lpl_session lpl_virtual_client LABELS level)

add_test(NAME sdk_exports
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:lpl_sdk_shared>
            -DHEADERS=${PROJECT_SOURCE_DIR}/sdk/include/lpl -P ${CMAKE_CURRENT_SOURCE_DIR}/exports_test.cmake)
