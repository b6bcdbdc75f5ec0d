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
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libhwy libsodium liburcu-bp libxxhash libzstd)

add_compile_options(-O1 -gline-tables-only "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
add_compile_definitions(_GLIBCXX_ASSERTIONS)
include_directories(${root} ${root}/server ${root}/sdk/include)
link_libraries(PkgConfig::libraries fmt::fmt Threads::Threads)

list(TRANSFORM session_sources PREPEND ${root}/server/session/)
set(toml_sources
    core/address.cpp core/check.cpp core/reservation.cpp core/spelling.cpp core/text_file.cpp core/toml.cpp
    daemon/setting_type.cpp daemon/settings.cpp daemon/settings_reader.cpp sim/scene.cpp sim/scene_file.cpp
    sim/scene_file_entry.cpp sim/scene_file_fields.cpp sim/scene_file_layout.cpp sim/scene_file_relations.cpp
    world/body.cpp world/relations.cpp world/resting_index.cpp world/schema.cpp)
list(TRANSFORM toml_sources PREPEND ${root}/server/)
# Optimising these would take longer than their test runs.
set_source_files_properties(${toml_sources} ${store_sources} ../toml_fuzz.cpp ../store_fuzz.cpp
    PROPERTIES COMPILE_OPTIONS -O0)
# So that the linker can drop unused functions, and asks for nothing that only they need.
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)

# Only the product is measured: a path through the harness is no reason to keep an input. The depth of the
# stack is left out because it varies with where the stack starts, and a seed would then not repeat a run.
add_library(product STATIC ${lpl_proto_sources} ${lpl_sdk_sources} ${session_sources} ${toml_sources})
target_compile_options(product PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth)
list(REMOVE_ITEM store_sources ${toml_sources})
# It steps with the scalar back end. The others are only linked, so they are compiled as fast as can be.
set(backend_sources ${store_sources})
list(FILTER backend_sources INCLUDE REGEX "/physics/(cpu|cuda)/")
list(REMOVE_ITEM store_sources ${backend_sources})
add_library(backends OBJECT ${backend_sources})
target_compile_options(backends PRIVATE -fno-sanitize=all -g0)
set_property(SOURCE ${root}/server/physics/cuda/host_device.cpp APPEND PROPERTY COMPILE_OPTIONS -fexceptions -frtti)
target_compile_definitions(backends PRIVATE HWY_COMPILE_ONLY_STATIC)
add_library(store STATIC ${store_sources} $<TARGET_OBJECTS:backends>)
target_compile_options(store PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth)
target_link_libraries(store PRIVATE product)

# The readers borrow a function or two from each. The tables of coverage would keep all the others.
add_library(borrowed STATIC
    ${root}/server/daemon/placement.cpp ${root}/server/sim/wander.cpp ${root}/server/transport/open.cpp ${root}/server/world/hash.cpp)
target_compile_options(borrowed PRIVATE -O0)
target_link_libraries(product PRIVATE borrowed)

add_library(harness OBJECT ../fuzz.cpp ../samples.cpp)
foreach(name IN LISTS fuzzers)
    add_executable(fuzz_${name} ../${name}_fuzz.cpp)
    target_link_libraries(fuzz_${name} PRIVATE harness product)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_libraries(fuzz_store PRIVATE store)
target_include_directories(fuzz_store PRIVATE ${root}/tests)
target_compile_definitions(fuzz_toml PRIVATE LPL_CONFIG_FOLDER="${root}/config")
