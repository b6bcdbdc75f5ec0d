find_package(fmt REQUIRED)
# Only its headers are used: see parsing/toml.cpp.
find_package(tomlplusplus REQUIRED)

lpl_add_module(core
    SOURCES check.cpp
            containers/page_arena.cpp containers/reservation.cpp
            host/clock.cpp host/descriptors.cpp
            net/address.cpp
            parsing/spelling.cpp parsing/text_file.cpp parsing/toml.cpp parsing/toml_limits.cpp
    USES lpl_proto lpl_text fmt::fmt)
lpl_compile_alone(parsing/toml.cpp)
# What the worker pool needs, which a plugin links.
lpl_plugin_part(lpl_core)
lpl_compile_alone(check.cpp host/clock.cpp)
