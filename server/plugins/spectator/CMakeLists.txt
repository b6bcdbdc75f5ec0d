find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(turbojpeg QUIET IMPORTED_TARGET libturbojpeg)
if(NOT turbojpeg_FOUND)
    message(STATUS "Without libturbojpeg, the spectator is not built")
    return()
endif()

add_library(lpl_software_renderers STATIC
    renderers/box_tree.cpp renderers/coverage.cpp renderers/facet.cpp renderers/geometry.cpp renderers/rasteriser.cpp
    renderers/ray_tracer.cpp renderers/shade.cpp)
target_link_libraries(lpl_software_renderers PUBLIC lpl_jobs lpl_render PRIVATE hwy::hwy)
lpl_plugin_part(lpl_software_renderers)
lpl_compile_alone(renderers/coverage.cpp renderers/shade.cpp)
# Without errno, a square root or a rounding is one instruction.
target_compile_options(lpl_software_renderers PRIVATE -fno-math-errno)
# The shading keeps vectors in structs, which those of SVE cannot be in.
target_compile_definitions(lpl_software_renderers PRIVATE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

lpl_add_plugin(spectator COMPONENT adapters
    SOURCES broadcast.cpp gestures.cpp report.cpp spectator.cpp web_server.cpp
    USES lpl_software_renderers lpl_http nlohmann_json::nlohmann_json PkgConfig::SODIUM PkgConfig::turbojpeg)
lpl_embed(plugin_spectator page/index.html page/page.css page/page.js)
