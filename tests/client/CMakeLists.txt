lpl_add_test(client
    SOURCES faulty_link_test.cpp bots/imitation_test.cpp bots/random_walker_test.cpp USES lpl_client)
