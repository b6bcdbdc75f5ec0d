lpl_add_test(daemon
    SOURCES credentials_test.cpp log_test.cpp tick_pacer_test.cpp
    USES lpl_daemon
    LABELS threads)
