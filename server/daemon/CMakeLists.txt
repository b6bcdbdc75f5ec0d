find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
# Its CMake package would also ask for the development files of curl and zlib.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(libsystemd REQUIRED IMPORTED_TARGET libsystemd)

# Those that use JSON come first, so that they share a unit and its templates.
lpl_add_module(daemon
    SOURCES admin.cpp admin_entities.cpp admin_loop.cpp admin_players.cpp admin_saved_players.cpp bans.cpp commands.cpp ctl_command.cpp
            json_output.cpp replay_commands.cpp report.cpp serve.cpp trace.cpp
            admin_socket.cpp command_line.cpp credentials.cpp engine.cpp errands.cpp governor.cpp join.cpp
            live_world.cpp log.cpp mesh_preflight.cpp mesh_world.cpp metrics.cpp metrics_endpoint.cpp output.cpp
            past.cpp placement.cpp playback.cpp plugin_commands.cpp plugin_log.cpp plugin_runtime.cpp
            preflight.cpp progress_line.cpp reloader.cpp render_command.cpp reporter.cpp secret_file.cpp
            service_manager.cpp setting_type.cpp config/setting_table.cpp settings_reader.cpp setup_log.cpp signals.cpp
            tick_history.cpp tick_loop.cpp tick_pacer.cpp scene_level.cpp level_command.cpp
            address_space.cpp crash_report.cpp direct_log.cpp saved_schema.cpp watchdog.cpp admin/help.cpp
    USES lpl_client lpl_http lpl_mesh lpl_replication lpl_store lpl_tick lpl_transport PkgConfig::prometheus
    PRIVATE_USES CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::libsystemd PkgConfig::SODIUM
                 spdlog::spdlog)
target_compile_definitions(lpl_daemon PRIVATE LPL_VERSION="${PROJECT_VERSION}")
# CLI11 throws, and optimising it would take longer than all the rest.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fexceptions;-frtti")

add_executable(lplserverd main.cpp)
target_link_libraries(lplserverd PRIVATE lpl_daemon)
lpl_product_flags(lplserverd)
add_dependencies(lplserverd plugin_arena)
