lpl_add_test(core
    SOURCES containers/containers_test.cpp maths/maths_test.cpp net/address_test.cpp parsing/text_test.cpp
    USES lpl_core)
