find_package(fmt REQUIRED)

lpl_add_module(core
    SOURCES address.cpp check.cpp clock.cpp
    USES lpl_proto fmt::fmt)
