# What the two views share. Like them, it sees only the SDK's headers.
add_library(lpl_render STATIC
    annotations.cpp assets.cpp camera.cpp facts.cpp image.cpp mesh.cpp obj.cpp painter.cpp scene_graph.cpp
    settings.cpp stage.cpp stills.cpp texture.cpp view.cpp wardrobe.cpp)
target_link_libraries(lpl_render PUBLIC lpl_kit PRIVATE PkgConfig::stb PkgConfig::tinyobjloader)
lpl_plugin_part(lpl_render)
