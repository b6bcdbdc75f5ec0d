find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
add_compile_definitions(LPL_TOWN="${PROJECT_SOURCE_DIR}/config/hill_town.toml")

# Apart, since the server's names for vectors and results clash with the views'.
add_library(lpl_landscape STATIC landscape.cpp)
target_link_libraries(lpl_landscape PRIVATE lpl_kit lpl_plugin_host lpl_test_support)

add_library(lpl_views_support STATIC exhibit.cpp)
target_link_libraries(lpl_views_support PUBLIC lpl_software_renderers lpl_core lpl_landscape lpl_test_support)

lpl_add_test(views SOURCES render_test.cpp software_test.cpp USES lpl_views_support hwy::hwy LABELS views threads)
lpl_add_test(views_level SOURCES level_test.cpp USES lpl_views_support LABELS views level threads)

lpl_add_test(views_served SOURCES page_test.cpp render_command_test.cpp
             USES lpl_views_support lpl_e2e_support nlohmann_json::nlohmann_json LABELS views level threads)
add_dependencies(test_views_served plugin_spectator)

if(TARGET plugin_vulkan)
    lpl_add_test(views_vulkan SOURCES parity_test.cpp window_test.cpp
                 USES lpl_views_support lpl_vulkan_renderer lpl_e2e_support nlohmann_json::nlohmann_json
                 LABELS views level)
    add_dependencies(test_views_vulkan plugin_spectator plugin_vulkan)
endif()
if(NOT LPL_SANITIZE)
    lpl_add_test(views_browser SOURCES browser.cpp browser_test.cpp USES lpl_e2e_support nlohmann_json::nlohmann_json
                 LABELS views)
    lpl_add_plugin(namer SOURCES namer.c FOLDER ${CMAKE_CURRENT_BINARY_DIR})
    target_compile_definitions(test_views_browser PRIVATE LPL_NAMER="$<TARGET_FILE:plugin_namer>")
    add_dependencies(test_views_browser plugin_namer plugin_spectator)
endif()
