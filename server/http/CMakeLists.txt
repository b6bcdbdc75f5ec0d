# The daemon and the spectator both link it, so it uses nothing else of the project.
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd)
lpl_add_module(http SOURCES http_server.cpp PRIVATE_USES PkgConfig::microhttpd Threads::Threads)
lpl_plugin_part(lpl_http)
