# The folders here mirror the source tree.
add_subdirectory(support)

add_subdirectory(bench)
add_subdirectory(core)
add_subdirectory(transport)
add_subdirectory(proto)
add_subdirectory(session)
add_subdirectory(sdk)
add_subdirectory(replication)
add_subdirectory(client)
add_subdirectory(daemon)
add_subdirectory(e2e)
