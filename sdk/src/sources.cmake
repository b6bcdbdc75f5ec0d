set(lpl_sdk_sources
    client.c clock.c downloads.c entities.c events.c inputs.c level_access.c movement.c predictor.c reconnect.c
    replicas.c text.c tile_store.c token.c traffic.c trail.c udp.c)
list(TRANSFORM lpl_sdk_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
