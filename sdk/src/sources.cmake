set(lpl_sdk_sources client.c inputs.c replicas.c text.c token.c udp.c)
list(TRANSFORM lpl_sdk_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
