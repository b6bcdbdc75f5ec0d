lpl_add_module(level
    SOURCES builder.cpp cast.cpp cooked.cpp generate.cpp level.cpp
    USES lpl_core)
