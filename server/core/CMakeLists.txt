find_package(fmt REQUIRED)
# Only its headers are used: see toml.cpp.
find_package(tomlplusplus REQUIRED)

lpl_add_module(core
    SOURCES address.cpp check.cpp clock.cpp descriptors.cpp page_arena.cpp reservation.cpp spelling.cpp
            text_file.cpp toml.cpp toml_limits.cpp
    USES lpl_proto lpl_text fmt::fmt)
lpl_compile_alone(toml.cpp)
# What the worker pool needs, which a plugin links.
lpl_plugin_part(lpl_core)
lpl_compile_alone(check.cpp clock.cpp)
