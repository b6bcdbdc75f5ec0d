# The folders here mirror the source tree.
add_subdirectory(support)

add_subdirectory(bench)
add_subdirectory(core)
add_subdirectory(transport)
