# One target a folder. docs/architecture.md gives the direction in which they may depend.
add_subdirectory(core)
add_subdirectory(transport)
add_subdirectory(session)
add_subdirectory(replication)
add_subdirectory(client)
add_subdirectory(daemon)
