pkg_check_modules(URCU REQUIRED IMPORTED_TARGET GLOBAL liburcu-bp)

lpl_add_module(session
    SOURCES input_buffer.cpp outbox.cpp session.cpp session_table.cpp sessions.cpp sessions_messages.cpp
            sessions_tick.cpp
            admission/gate.cpp
            handoff/redirect.cpp handoff/session_handoff.cpp
            pacing/delay_detector.cpp pacing/pacer.cpp pacing/send_backlog.cpp
    USES lpl_core lpl_jobs
    PRIVATE_USES PkgConfig::SODIUM PkgConfig::URCU Threads::Threads)
