add_subdirectory(arena)

# A headless server needs none of what follows. Each plugin is built where its libraries are found.
find_package(fmt REQUIRED)
find_package(glm QUIET)
pkg_check_modules(stb QUIET IMPORTED_TARGET GLOBAL stb)
pkg_check_modules(tinyobjloader QUIET IMPORTED_TARGET GLOBAL tinyobjloader)
if(glm_FOUND AND stb_FOUND AND tinyobjloader_FOUND)
    add_subdirectory(render)
    add_subdirectory(spectator)
    # Nearly all that it runs is the driver's, which no sanitizer can see into.
    if(NOT LPL_SANITIZE)
        add_subdirectory(vulkan)
    endif()
else()
    message(STATUS "Without glm, stb and tinyobjloader, the views are not built")
endif()
