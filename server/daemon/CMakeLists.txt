find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)
# Its CMake package would also ask for the development files of curl, zlib and civetweb.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-pull)

lpl_add_module(daemon
    SOURCES command_line.cpp credentials.cpp log.cpp metrics_endpoint.cpp setting_type.cpp stop_signals.cpp
            tick_pacer.cpp
    USES lpl_client lpl_session PkgConfig::prometheus
    PRIVATE_USES CLI11::CLI11 PkgConfig::SODIUM spdlog::spdlog)
target_compile_definitions(lpl_daemon PRIVATE LPL_VERSION="${PROJECT_VERSION}")
set_source_files_properties(metrics_endpoint.cpp PROPERTIES COMPILE_OPTIONS -fexceptions)
# This runs once, and optimising its library's templates would take longer than the rest of the module.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fexceptions;-frtti")
