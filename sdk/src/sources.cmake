set(lpl_sdk_sources
    bot_access.c client.c clock.c entities.c events.c inputs.c reconnect.c replicas.c text.c token.c traffic.c udp.c
    data/budget.c data/byte_values.c data/fields.c data/held_tables.c data/receiver.c data/tables.c data/values.c
    level/access.c level/downloads.c level/tile_store.c
    prediction/movement.c prediction/platforms.c prediction/predictor.c prediction/queries.c prediction/scenery.c
    prediction/trail.c)
list(TRANSFORM lpl_sdk_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
