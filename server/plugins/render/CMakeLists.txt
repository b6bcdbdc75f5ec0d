# What the two views share. Like them, it sees only the SDK's headers.
add_library(lpl_render STATIC
    annotations.cpp assets.cpp camera.cpp facts.cpp framing.cpp image.cpp mesh.cpp obj.cpp painter.cpp scene_graph.cpp
    settings.cpp shadow_map.cpp stage.cpp stills.cpp texture.cpp tile_cache.cpp tile_mesh.cpp view.cpp wardrobe.cpp)
target_link_libraries(lpl_render PUBLIC lpl_kit PRIVATE PkgConfig::stb PkgConfig::tinyobjloader)
lpl_plugin_part(lpl_render)
