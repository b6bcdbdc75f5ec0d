set(lpl_proto_sources
    address.c byte_queue.c channel.c character.c control.c handshake.c input_batch.c meter.c
    packed_rotation.c packet.c snapshot.c token.c welcome.c)
list(TRANSFORM lpl_proto_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
