pkg_check_modules(URCU REQUIRED IMPORTED_TARGET GLOBAL liburcu-bp)

lpl_add_module(session
    SOURCES departure.cpp gate.cpp input_buffer.cpp outbox.cpp pacer.cpp send_backlog.cpp session.cpp session_hop.cpp
            session_table.cpp sessions.cpp sessions_messages.cpp
    USES lpl_core
    PRIVATE_USES PkgConfig::SODIUM PkgConfig::URCU Threads::Threads)
