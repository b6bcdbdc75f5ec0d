find_package(Eigen3 3.4 QUIET NO_MODULE)
find_package(Boost QUIET NO_MODULE)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
if(NOT Eigen3_FOUND OR NOT Boost_FOUND)
    message(STATUS "Without Eigen and Boost's headers, the BCI adapter is not built")
    return()
endif()

add_library(lpl_bci STATIC
    feed.cpp
    signal/blinks.cpp signal/calibration.cpp signal/covariance.cpp signal/processor.cpp signal/spectrum.cpp
    sources/brainflow.cpp sources/cyton.cpp sources/lsl.cpp sources/paced.cpp sources/recording.cpp sources/table.cpp)
target_link_libraries(lpl_bci PUBLIC lpl_senses lpl_text PRIVATE Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json)
lpl_plugin_part(lpl_bci)
# Boost's tokenizer has throw statements.
set_source_files_properties(sources/table.cpp PROPERTIES COMPILE_OPTIONS "-fexceptions;-frtti")
lpl_add_plugin(bci COMPONENT adapters
    SOURCES bci.cpp cli/analyze.cpp cli/command_line.cpp cli/commands.cpp cli/plot.cpp
    USES lpl_bci lpl_render CLI11::CLI11 nlohmann_json::nlohmann_json)
# CLI11 throws, and optimising it would take longer than all the rest.
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fexceptions;-frtti")
