# From here on a target's sources are compiled several to a unit. Most of a file's time goes to its headers and
# their templates, so this makes a cold build, and clang-tidy, some three times as fast. The price is that names
# in unnamed namespaces must differ within a target.

option(LPL_UNITY "Compile several sources as one" ON)
set(CMAKE_UNITY_BUILD ${LPL_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12 CACHE STRING "Sources in a unit; 0 for all of a target")

# For a source that Highway includes again for each instruction set, or that configures a library by macros.
function(lpl_compile_alone)
    set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# lpl_export_modules(FILE MODULE...) is for the builds with other compilers. FILE sets MODULE_sources for each, and
# gives them the units and flags that they have here, for a target whose UNITY_BUILD_MODE is GROUP.
function(lpl_export_modules file)
    set(text "")
    foreach(module IN LISTS ARGN)
        get_target_property(folder lpl_${module} SOURCE_DIR)
        get_target_property(sources lpl_${module} SOURCES)
        list(TRANSFORM sources PREPEND ${folder}/)
        string(APPEND text "set(${module}_sources \"${sources}\")\n")
        foreach(source IN LISTS sources)
            get_property(alone SOURCE ${source} DIRECTORY ${folder} PROPERTY SKIP_UNITY_BUILD_INCLUSION)
            get_property(flags SOURCE ${source} DIRECTORY ${folder} PROPERTY COMPILE_OPTIONS)
            if(flags)
                string(APPEND text "set_property(SOURCE \"${source}\" PROPERTY COMPILE_OPTIONS ${flags})\n")
            elseif(NOT alone)
                string(APPEND text "set_property(SOURCE \"${source}\" PROPERTY UNITY_GROUP ${module})\n")
            endif()
        endforeach()
    endforeach()
    file(CONFIGURE OUTPUT ${file} CONTENT "${text}")
endfunction()
