# What the two views share. Like them, it sees only the SDK's headers.
add_library(lpl_render STATIC
    annotations.cpp framing.cpp painter.cpp settings.cpp stage.cpp stills.cpp view.cpp
    assets/assets.cpp assets/image.cpp assets/mesh.cpp assets/obj.cpp assets/style_table.cpp assets/texture.cpp
    scene/camera.cpp scene/entity_details.cpp scene/scene_graph.cpp scene/shadow_map.cpp scene/tile_cache.cpp
    scene/tile_mesh.cpp)
target_link_libraries(lpl_render PUBLIC lpl_kit PRIVATE PkgConfig::stb PkgConfig::tinyobjloader)
lpl_plugin_part(lpl_render)
