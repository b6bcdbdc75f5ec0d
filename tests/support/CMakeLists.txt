find_package(Catch2 2 REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(lpl_test_support STATIC main.cpp)
target_include_directories(lpl_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(lpl_test_support PUBLIC CATCH_CONFIG_FAST_COMPILE)
target_compile_options(lpl_test_support PRIVATE -O0)
target_link_libraries(lpl_test_support PUBLIC Catch2::Catch2 rapidcheck Threads::Threads)

# It replaces operator new, so only the programs that count allocations link it.
add_library(lpl_allocation_count OBJECT allocation_count.cpp)
target_include_directories(lpl_allocation_count PUBLIC ${PROJECT_SOURCE_DIR}/tests)
if(LPL_SANITIZE STREQUAL "thread")
    # The static runtime has an operator new that cannot be replaced.
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.tsan-${CMAKE_SYSTEM_PROCESSOR}.so
                    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    cmake_path(GET runtime PARENT_PATH folder)
    target_link_options(lpl_allocation_count INTERFACE -shared-libsan LINKER:-rpath,${folder})
endif()
