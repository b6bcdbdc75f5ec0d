set(lpl_sdk_sources
    bot_access.c client.c clock.c entities.c events.c inputs.c reconnect.c replicas.c text.c token.c traffic.c udp.c
    level/access.c level/downloads.c level/tile_store.c
    prediction/movement.c prediction/predictor.c prediction/trail.c)
list(TRANSFORM lpl_sdk_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
