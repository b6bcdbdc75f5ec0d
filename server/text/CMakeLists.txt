# The daemon and the adapters both link it, so it uses nothing else of the project.
pkg_check_modules(rapidjson REQUIRED IMPORTED_TARGET GLOBAL RapidJSON)
lpl_add_module(text SOURCES json_extent.cpp printable.cpp unicode.cpp PRIVATE_USES PkgConfig::rapidjson)
lpl_plugin_part(lpl_text)
