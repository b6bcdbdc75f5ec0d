# The kinds of target in this tree: a module under server/, a plugin, and a test program.

# Marks a target as product code. A file that wraps a throwing library opts back in with
# set_source_files_properties(FILE PROPERTIES COMPILE_OPTIONS -fexceptions).
function(lpl_product_flags target)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
endfunction()

# lpl_add_module(NAME SOURCES ... [USES ...] [PRIVATE_USES ...]) makes the static library lpl_NAME.
function(lpl_add_module name)
    cmake_parse_arguments(ARG "" "" "SOURCES;USES;PRIVATE_USES" ${ARGN})
    add_library(lpl_${name} STATIC ${ARG_SOURCES})
    target_include_directories(lpl_${name} PUBLIC ${PROJECT_SOURCE_DIR}/server)
    target_link_libraries(lpl_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE_USES})
    lpl_product_flags(lpl_${name})
endfunction()

# lpl_add_plugin(NAME SOURCES ... [USES ...] [FOLDER ...] [COMPONENT ...]) makes plugin_NAME, which sees only the public headers. The daemon
# finds it by name unless it has a FOLDER of its own. It is installed with COMPONENT: daemon or adapters.
function(lpl_add_plugin name)
    cmake_parse_arguments(ARG "" "FOLDER;COMPONENT" "SOURCES;USES" ${ARGN})
    if(NOT ARG_FOLDER)
        set(ARG_FOLDER ${LPL_PLUGIN_DIRECTORY})
    endif()
    add_library(plugin_${name} MODULE ${ARG_SOURCES})
    target_link_libraries(plugin_${name} PRIVATE lpl::plugin ${ARG_USES})
    set_target_properties(plugin_${name} PROPERTIES
        OUTPUT_NAME ${name} PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${ARG_FOLDER}
        C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
    lpl_product_flags(plugin_${name})
    if(ARG_COMPONENT)
        install(TARGETS plugin_${name} DESTINATION lib/lplserverd COMPONENT ${ARG_COMPONENT})
        set_property(GLOBAL APPEND PROPERTY LPL_PLUGINS_OF_${ARG_COMPONENT} plugin_${name})
    endif()
endfunction()

# Marks a static library as one that plugins link.
function(lpl_plugin_part target)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
        C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
    lpl_product_flags(${target})
endfunction()

# lpl_embed(TARGET FILE...) compiles files into a target. The bytes of page.js are lpl_page_js, and there are
# lpl_page_js_bytes of them.
function(lpl_embed target)
    foreach(file IN LISTS ARGN)
        cmake_path(ABSOLUTE_PATH file)
        cmake_path(GET file FILENAME name)
        string(MAKE_C_IDENTIFIER lpl_${name} symbol)
        set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
        add_custom_command(OUTPUT ${symbol}.c DEPENDS ${file} ${script} VERBATIM
            COMMAND ${CMAKE_COMMAND} -DFILE=${file} -DSYMBOL=${symbol} -P ${script})
        target_sources(${target} PRIVATE ${symbol}.c)
        lpl_compile_alone(${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
    endforeach()
endfunction()

# The target and the libraries whose headers it may include.
function(lpl_visible_libraries target result)
    set(found ${target})
    get_property(waiting TARGET ${target} PROPERTY LINK_LIBRARIES)
    while(waiting)
        list(POP_FRONT waiting library)
        if(TARGET "${library}" AND NOT library IN_LIST found)
            list(APPEND found ${library})
            get_property(more TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
            list(APPEND waiting ${more})
        endif()
    endwhile()
    set(${result} ${found} PARENT_SCOPE)
endfunction()

# lpl_add_test_program(NAME SOURCES ... USES ...) makes the Catch2 program test_NAME.
function(lpl_add_test_program name)
    cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
    add_executable(test_${name} ${ARG_SOURCES})
    target_link_libraries(test_${name} PRIVATE lpl_test_support ${ARG_USES})
    # Test bodies are mostly Catch2 macros: optimising them costs far more time than it saves.
    target_compile_options(test_${name} PRIVATE -O0)
    # The linker keeps the first copy of an inline function. With the test's, the simulation would run at half speed.
    lpl_visible_libraries(test_${name} libraries)
    foreach(module lpl_world lpl_physics lpl_scene lpl_sim)
        if(module IN_LIST libraries)
            target_link_options(test_${name} PRIVATE LINKER:--whole-archive,$<TARGET_FILE:${module}>,--no-whole-archive)
        endif()
    endforeach()
    set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endfunction()

# lpl_add_test(NAME SOURCES ... USES ... [LABELS ...] [LAUNCHER SCRIPT]) makes that program and
# one ctest entry for it. The label `threads` puts it in the ThreadSanitizer run. The target tests_LABEL builds the
# programs with that label. A launcher runs the program, or exits with 77 to skip it.
function(lpl_add_test name)
    cmake_parse_arguments(ARG "" "LAUNCHER" "SOURCES;USES;LABELS" ${ARGN})
    lpl_add_test_program(${name} SOURCES ${ARG_SOURCES} USES ${ARG_USES})
    add_test(NAME ${name} COMMAND ${ARG_LAUNCHER} $<TARGET_FILE:test_${name}> --warn NoAssertions)
    if(ARG_LAUNCHER)
        set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
    endif()
    set_tests_properties(${name} PROPERTIES LABELS "${ARG_LABELS}" TIMEOUT 900)
    foreach(label IN LISTS ARG_LABELS)
        if(NOT TARGET tests_${label})
            add_custom_target(tests_${label})
        endif()
        add_dependencies(tests_${label} test_${name})
    endforeach()
endfunction()
