lpl_add_module(jobs
    SOURCES scheduler.cpp worker_pool.cpp
    USES lpl_core Threads::Threads)
# The spectator links the worker pool, and takes no more than that file's object.
lpl_plugin_part(lpl_jobs)
lpl_compile_alone(worker_pool.cpp)
