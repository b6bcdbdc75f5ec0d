add_library(lpl_simulated_mesh STATIC simulated_mesh.cpp)
target_link_libraries(lpl_simulated_mesh PUBLIC lpl_memory_mesh lpl_script lpl_virtual_client)
target_compile_options(lpl_simulated_mesh PRIVATE -O0)

lpl_add_test(mesh
    SOURCES game_test.cpp parts_test.cpp sight_test.cpp tables_test.cpp world_test.cpp
    USES lpl_scene_file lpl_simulated_mesh
    LABELS mesh)
target_compile_definitions(test_mesh PRIVATE
    LPL_ARENA="$<TARGET_FILE:plugin_arena>" LPL_TOWN="${PROJECT_SOURCE_DIR}/config/hill_town.toml")
set_tests_properties(mesh PROPERTIES COST 100)
lpl_add_test(level_mesh SOURCES level_test.cpp USES lpl_simulated_mesh LABELS level mesh)

find_package(nlohmann_json REQUIRED)
# Real daemons, etcd and PostgreSQL, in network namespaces that the test makes.
lpl_add_test(mesh_daemons
    SOURCES cluster.cpp daemons_test.cpp
    USES lpl_e2e_support lpl_mesh lpl_private_link nlohmann_json::nlohmann_json
    LABELS mesh threads
    LAUNCHER ${PROJECT_SOURCE_DIR}/tests/xdp/as_root.sh)
target_compile_definitions(test_mesh_daemons PRIVATE LPL_SERVICE="${CMAKE_CURRENT_SOURCE_DIR}/service.sh")
