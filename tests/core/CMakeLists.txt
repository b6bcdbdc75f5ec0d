lpl_add_test(core SOURCES address_test.cpp USES lpl_core)
