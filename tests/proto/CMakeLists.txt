lpl_add_test(wire SOURCES codec_test.cpp packet_test.cpp token_test.cpp USES lpl_core PkgConfig::SODIUM)
