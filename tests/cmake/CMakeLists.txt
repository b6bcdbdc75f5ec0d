add_test(NAME tidy_script COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/tidy_test.py)
