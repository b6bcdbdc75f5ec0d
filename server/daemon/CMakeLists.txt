find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
# Its CMake package would also ask for the development files of curl, zlib and civetweb.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-pull)

lpl_add_module(daemon
    SOURCES admin.cpp admin_socket.cpp command_line.cpp commands.cpp credentials.cpp engine.cpp join.cpp
            json_output.cpp live_world.cpp log.cpp metrics.cpp metrics_endpoint.cpp output.cpp pause_signals.cpp
            playback.cpp plugin_commands.cpp plugin_runtime.cpp preflight.cpp progress_line.cpp
            replay_commands.cpp report.cpp reporter.cpp serve.cpp setting_type.cpp settings.cpp
            settings_reader.cpp stop_signals.cpp tick_loop.cpp tick_pacer.cpp
    USES lpl_client lpl_replication lpl_store lpl_transport PkgConfig::prometheus
    PRIVATE_USES CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::SODIUM spdlog::spdlog)
target_compile_definitions(lpl_daemon PRIVATE LPL_VERSION="${PROJECT_VERSION}")
set_source_files_properties(metrics_endpoint.cpp PROPERTIES COMPILE_OPTIONS -fexceptions)
# These run once, and optimising their libraries' templates would take longer than the rest of the module.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fexceptions;-frtti")
set_source_files_properties(admin.cpp engine.cpp json_output.cpp live_world.cpp replay_commands.cpp report.cpp
    PROPERTIES COMPILE_OPTIONS -O0)

add_executable(lplserverd main.cpp)
target_link_libraries(lplserverd PRIVATE lpl_daemon)
lpl_product_flags(lplserverd)
add_dependencies(lplserverd plugin_arena)
