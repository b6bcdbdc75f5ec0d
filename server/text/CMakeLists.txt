# The daemon and the adapters both link it, so it uses nothing else of the project.
lpl_add_module(text SOURCES json_extent.cpp printable.cpp)
lpl_plugin_part(lpl_text)
