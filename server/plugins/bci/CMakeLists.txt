find_package(Eigen3 3.4 QUIET NO_MODULE)
find_package(nlohmann_json REQUIRED)
if(NOT Eigen3_FOUND)
    message(STATUS "Without Eigen, the BCI adapter is not built")
    return()
endif()

add_library(lpl_bci STATIC
    blinks.cpp brainflow_source.cpp calibration.cpp covariance.cpp cyton.cpp feed.cpp lsl_source.cpp paced_source.cpp
    processor.cpp recording.cpp spectrum.cpp table.cpp)
target_link_libraries(lpl_bci PUBLIC lpl_senses lpl_text PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json)
lpl_plugin_part(lpl_bci)
lpl_add_plugin(bci COMPONENT adapters
    SOURCES analyze.cpp bci.cpp commands.cpp flags.cpp plot.cpp
    USES lpl_bci lpl_render nlohmann_json::nlohmann_json)
