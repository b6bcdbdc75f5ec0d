find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
# Its CMake package would also ask for the development files of curl and zlib.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(libsystemd REQUIRED IMPORTED_TARGET libsystemd)
find_library(LPL_CIVETWEB civetweb REQUIRED)

# These run when a person asks, and optimising their templates would take longer than the rest of the module.
set(unoptimised
    admin.cpp admin_entities.cpp admin_loop.cpp admin_players.cpp bans.cpp ctl_command.cpp engine.cpp json_output.cpp
    live_world.cpp mesh_preflight.cpp mesh_world.cpp past.cpp reloader.cpp render_command.cpp replay_commands.cpp
    report.cpp setup_log.cpp)
lpl_add_module(daemon
    SOURCES ${unoptimised} admin_socket.cpp command_line.cpp commands.cpp credentials.cpp errands.cpp governor.cpp
            join.cpp log.cpp metrics.cpp metrics_endpoint.cpp output.cpp pause_signals.cpp placement.cpp playback.cpp
            plugin_commands.cpp plugin_runtime.cpp preflight.cpp progress_line.cpp reporter.cpp serve.cpp
            service_manager.cpp setting_type.cpp settings.cpp settings_reader.cpp stop_signals.cpp tick_history.cpp
            tick_loop.cpp tick_pacer.cpp trace.cpp
    USES lpl_client lpl_mesh lpl_replication lpl_store lpl_transport PkgConfig::prometheus
    PRIVATE_USES CLI11::CLI11 ${LPL_CIVETWEB} nlohmann_json::nlohmann_json PkgConfig::libsystemd PkgConfig::SODIUM
                 spdlog::spdlog)
target_compile_definitions(lpl_daemon PRIVATE LPL_VERSION="${PROJECT_VERSION}")
set_source_files_properties(${unoptimised} PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fexceptions;-frtti")

add_executable(lplserverd main.cpp)
target_link_libraries(lplserverd PRIVATE lpl_daemon)
lpl_product_flags(lplserverd)
add_dependencies(lplserverd plugin_arena)
