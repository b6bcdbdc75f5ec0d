# What all adapters share. Like them, it sees only the SDK's headers.
add_library(lpl_kit STATIC files.cpp)
target_include_directories(lpl_kit PUBLIC ${PROJECT_SOURCE_DIR}/server/plugins)
target_link_libraries(lpl_kit PUBLIC lpl::plugin fmt::fmt glm::glm Threads::Threads)
lpl_plugin_part(lpl_kit)
