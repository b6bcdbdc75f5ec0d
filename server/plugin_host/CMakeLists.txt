lpl_add_module(plugin_host
    SOURCES adapter.cpp adapter_api.cpp adapters.cpp batch.cpp call.cpp command_api.cpp daemon_adapters.cpp
            declarations.cpp dependencies.cpp effect_buffer.cpp field.cpp game.cpp handlers.cpp host_table.cpp library.cpp
            mail.cpp options.cpp orders.cpp picture_level.cpp plugins.cpp read_api.cpp setup_api.cpp system_plan.cpp
            system_runner.cpp world_painter.cpp call_tracking.cpp migrations.cpp admission.cpp
    USES lpl_sim lpl_plugin
    PRIVATE_USES ${CMAKE_DL_LIBS})

file(RELATIVE_PATH plugins_from_bin ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${LPL_PLUGIN_DIRECTORY})
target_compile_definitions(lpl_plugin_host PRIVATE LPL_PLUGINS_FROM_BIN="${plugins_from_bin}")
# At -O2 GCC 12 turns no loop of unknown length into SIMD.
set_source_files_properties(system_runner.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
