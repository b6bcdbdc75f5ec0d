find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
# Its CMake package would also ask for the development files of curl and zlib.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(libsystemd REQUIRED IMPORTED_TARGET libsystemd)

# These use JSON. They come first, so that they share a unit and its templates.
set(json_sources
    ctl/admin.cpp admin/bans.cpp ctl/entities.cpp ctl/loop.cpp ctl/players.cpp ctl/saved_players.cpp
    cli/commands.cpp cli/ctl.cpp output/json_output.cpp cli/replay_commands.cpp output/report.cpp
    cli/serve.cpp)

lpl_add_module(daemon
    SOURCES ${json_sources}
            ctl/help.cpp admin/socket.cpp admin/task_queue.cpp
            cli/command_line.cpp cli/join.cpp cli/level_command.cpp output/console.cpp cli/plugin_commands.cpp
            cli/progress_line.cpp cli/render_command.cpp
            config/credentials.cpp run/reloader.cpp config/secret_file.cpp config/setting_table.cpp
            config/setting_type.cpp config/settings_reader.cpp
            run/engine.cpp run/governor.cpp run/plugin_runtime.cpp run/tick_loop.cpp run/tick_pacer.cpp
            run/preflight/address_space.cpp run/preflight/mesh_preflight.cpp run/preflight/preflight.cpp
            run/process/crash_report.cpp run/process/placement.cpp run/process/service_manager.cpp
            run/process/signals.cpp run/process/watchdog.cpp
            run/sources/history.cpp run/sources/live_world.cpp run/sources/mesh_world.cpp run/sources/playback.cpp
            run/sources/saved_schema.cpp run/sources/scene_level.cpp
            telemetry/direct_log.cpp telemetry/log.cpp telemetry/metrics.cpp telemetry/metrics_endpoint.cpp
            telemetry/plugin_log.cpp telemetry/reporter.cpp telemetry/setup_log.cpp telemetry/tick_history.cpp
            telemetry/trace.cpp
            config/cpu_placement.cpp output/fraction_line.cpp
    USES lpl_client lpl_http lpl_mesh lpl_replication lpl_scene_file lpl_store lpl_tick lpl_transport
         PkgConfig::prometheus
    PRIVATE_USES CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::libsystemd PkgConfig::SODIUM
                 spdlog::spdlog)
target_compile_definitions(lpl_daemon PRIVATE LPL_VERSION="${PROJECT_VERSION}")
# CLI11 throws, and optimising it would take longer than all the rest.
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fexceptions;-frtti")

add_executable(lplserverd main.cpp)
target_link_libraries(lplserverd PRIVATE lpl_daemon)
lpl_product_flags(lplserverd)
add_dependencies(lplserverd plugin_arena)
