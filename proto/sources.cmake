set(lpl_proto_sources
    address.c byte_queue.c channel.c control.c handshake.c input_batch.c level_stream.c meter.c
    packet.c snapshot.c token.c welcome.c)
set(lpl_proto_geometry_sources
    character.c cooked_level.c level.c packed_rotation.c tile.c tile_codec.c tile_draw.c)
list(TRANSFORM lpl_proto_geometry_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
list(TRANSFORM lpl_proto_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
# What the simulation needs, which is free of libsodium.
list(APPEND lpl_proto_sources ${lpl_proto_geometry_sources})
