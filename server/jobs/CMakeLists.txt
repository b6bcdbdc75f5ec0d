lpl_add_module(jobs
    SOURCES scheduler.cpp worker_pool.cpp
    USES lpl_core Threads::Threads)
