lpl_add_module(plugin_host
    SOURCES call_tracking.cpp dependencies.cpp host_table.cpp library.cpp options.cpp plugins.cpp
            adapter/adapter.cpp adapter/adapters.cpp adapter/api.cpp adapter/daemon_adapters.cpp
            adapter/picture_level.cpp adapter/scene_extractor.cpp
            game/admission.cpp game/batch.cpp game/api/bytes_api.cpp game/edits/bytes_edits.cpp
            game/call.cpp game/api/command_api.cpp game/command_buffer.cpp
            game/effect_buffer.cpp game/forwarded_commands.cpp game/game.cpp game/handlers.cpp game/api/read_api.cpp
            game/api/movement_api.cpp game/edits/movement_edits.cpp game/movement_runner.cpp
            game/api/sight_api.cpp game/edits/sight_edits.cpp game/system_runner.cpp
            setup/api.cpp setup/declarations.cpp setup/field.cpp setup/migrations.cpp setup/system_plan.cpp
    USES lpl_sim lpl_plugin
    PRIVATE_USES ${CMAKE_DL_LIBS})

file(RELATIVE_PATH plugins_from_bin ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${LPL_PLUGIN_DIRECTORY})
target_compile_definitions(lpl_plugin_host PRIVATE LPL_PLUGINS_FROM_BIN="${plugins_from_bin}")
# At -O2 GCC 12 turns no loop of unknown length into SIMD.
set_source_files_properties(game/system_runner.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
