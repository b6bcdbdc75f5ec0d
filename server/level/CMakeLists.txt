lpl_add_module(level
    SOURCES builder.cpp cast.cpp cooked.cpp level.cpp
    USES lpl_core)
