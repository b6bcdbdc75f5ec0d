find_program(LPL_GLSLANG glslangValidator)
pkg_check_modules(vulkan QUIET IMPORTED_TARGET GLOBAL vulkan)
pkg_check_modules(window QUIET IMPORTED_TARGET glfw3 imgui x11)
if(NOT LPL_GLSLANG OR NOT vulkan_FOUND OR NOT window_FOUND)
    message(STATUS "Without Vulkan, glslang, GLFW, ImGui and Xlib, the Vulkan view is not built")
    return()
endif()
# Vulkan's structs are meant to be mostly zero.
add_compile_options(-Wno-missing-field-initializers)

add_library(lpl_vulkan_renderer STATIC
    renderer/device.cpp renderer/device_assets.cpp renderer/device_tiles.cpp renderer/memory.cpp renderer/offscreen.cpp
    renderer/pipelines.cpp renderer/scene_pass.cpp)
target_link_libraries(lpl_vulkan_renderer PUBLIC lpl_render PkgConfig::vulkan)
lpl_plugin_part(lpl_vulkan_renderer)

set(plugins ${PROJECT_SOURCE_DIR}/server/plugins)
foreach(shader background.frag background.vert body.frag level.vert mesh.vert)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${shader})
    add_custom_command(OUTPUT ${shader}.spv VERBATIM
        COMMAND ${LPL_GLSLANG} -V --quiet -I${plugins} -o ${shader}.spv ${source}
        DEPENDS ${source} shaders/common.glsl ${plugins}/render/scenery.glsl ${plugins}/render/shading.glsl)
    lpl_embed(lpl_vulkan_renderer ${CMAKE_CURRENT_BINARY_DIR}/${shader}.spv)
endforeach()

lpl_add_plugin(vulkan COMPONENT adapters
    SOURCES controls.cpp overlay.cpp panels.cpp swapchain.cpp vulkan.cpp window.cpp
    USES lpl_vulkan_renderer PkgConfig::window)
# GLFW declares its Vulkan functions only if it is first included after Vulkan.
lpl_compile_alone(controls.cpp)
# Debian's ImGui is a static library that was compiled for programs, and so must keep its symbols to itself.
target_link_options(plugin_vulkan PRIVATE LINKER:--exclude-libs,ALL)
