lpl_add_test(core SOURCES address_test.cpp containers_test.cpp maths_test.cpp text_test.cpp USES lpl_core)
