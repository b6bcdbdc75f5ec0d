# What the adapters for devices share.
add_library(lpl_senses STATIC library.cpp lsl.cpp sensations.cpp)
target_link_libraries(lpl_senses PUBLIC lpl_kit PRIVATE ${CMAKE_DL_LIBS})
lpl_plugin_part(lpl_senses)
