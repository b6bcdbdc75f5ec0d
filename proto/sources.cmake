set(lpl_proto_sources
    address.c character.c handshake.c input_batch.c packed_rotation.c packet.c snapshot.c token.c)
list(TRANSFORM lpl_proto_sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
