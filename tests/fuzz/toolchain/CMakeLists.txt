# Builds the fuzzers and no more than they need, with clang. ../CMakeLists.txt runs it.
cmake_minimum_required(VERSION 3.25)
project(fuzzers LANGUAGES C CXX)

get_filename_component(root ${PROJECT_SOURCE_DIR}/../../.. ABSOLUTE)
set(LPL_SANITIZE address,undefined)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
include(${root}/cmake/Toolchain.cmake)
include(${root}/proto/sources.cmake)
include(${root}/sdk/src/sources.cmake)
include(${LPL_SOURCE_LIST})
find_package(fmt REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libhwy libpng libsodium liburcu-bp libxxhash libzstd sqlite3
                  tinygltf)

add_compile_options(-O1 -gline-tables-only "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
add_compile_definitions(_GLIBCXX_ASSERTIONS)
include_directories(${root} ${root}/server ${root}/sdk/include)
link_libraries(PkgConfig::libraries fmt::fmt Threads::Threads)

# So that the linker can drop unused functions, and asks for nothing that only they need.
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)

set(daemon_sources admin/bans.cpp config/setting_table.cpp config/setting_type.cpp config/settings_reader.cpp)
list(TRANSFORM daemon_sources PREPEND ${root}/server/daemon/)
set(mesh_sources partition_map.cpp exchange/piece_codec.cpp peers/tick_message.cpp)
list(TRANSFORM mesh_sources PREPEND ${root}/server/mesh/)
set_property(SOURCE ${daemon_sources} PROPERTY UNITY_GROUP daemon)
set_property(SOURCE ${mesh_sources} PROPERTY UNITY_GROUP mesh)

# Only the product is measured: a path through the harness is no reason to keep an input. The depth of the
# stack is left out because it varies with where the stack starts, and a seed would then not repeat a run.
add_library(product STATIC ${lpl_proto_sources} ${lpl_sdk_sources} ${text_sources} ${core_sources} ${jobs_sources}
            ${level_sources} ${import_sources} ${world_sources} ${scene_sources} ${sim_sources} ${scene_file_sources}
            ${store_sources} ${session_sources} ${mesh_sources} ${daemon_sources})
target_compile_options(product PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth)
# Optimising these would take longer than it saves.
set_property(SOURCE ../toml_fuzz.cpp ../store_fuzz.cpp PROPERTY COMPILE_OPTIONS -O0)

# No reader is in these. Physics has the sanitizers, for the states that a store can lead it into. Of the rest the
# readers borrow a function or two, and the tables of coverage would keep all the others.
set(borrowed
    daemon/admin/task_queue.cpp daemon/config/cpu_placement.cpp daemon/config/secret_file.cpp
    daemon/output/json_output.cpp daemon/output/report.cpp)
list(TRANSFORM borrowed PREPEND ${root}/server/)
add_library(unmeasured STATIC ${physics_sources} ${borrowed})
target_compile_options(unmeasured PRIVATE -O0)
target_compile_definitions(unmeasured PRIVATE HWY_COMPILE_ONLY_STATIC)
target_link_libraries(product PRIVATE unmeasured)
target_link_libraries(unmeasured PRIVATE product)
set_target_properties(product unmeasured PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

add_library(harness OBJECT ../fuzz.cpp ../samples.cpp)
separate_arguments(LPL_FUZZERS)
foreach(name IN LISTS LPL_FUZZERS)
    add_executable(fuzz_${name} ../${name}_fuzz.cpp)
    target_link_libraries(fuzz_${name} PRIVATE harness product)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_include_directories(fuzz_mesh PRIVATE ${root}/tests)
target_include_directories(fuzz_store PRIVATE ${root}/tests)
target_include_directories(fuzz_toml PRIVATE ${root}/tests)
target_compile_definitions(fuzz_toml PRIVATE LPL_CONFIG_FOLDER="${root}/config")
