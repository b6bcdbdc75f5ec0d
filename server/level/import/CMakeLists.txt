find_package(nlohmann_json REQUIRED)
pkg_check_modules(libpng REQUIRED IMPORTED_TARGET GLOBAL libpng)
pkg_check_modules(tinygltf REQUIRED IMPORTED_TARGET GLOBAL tinygltf)

lpl_add_module(import
    SOURCES height_map.cpp importer.cpp level_file.cpp model.cpp obj.cpp polygon.cpp spawn_search.cpp surface.cpp
            transform.cpp
            gltf/accessor.cpp gltf/document.cpp gltf/gltf.cpp
    USES lpl_level
    PRIVATE_USES nlohmann_json::nlohmann_json PkgConfig::libpng PkgConfig::tinygltf)
# A fused multiply-add rounds once where other machines round twice, which would change a level's hash.
target_compile_options(lpl_import PRIVATE -ffp-contract=off)
# The parser of JSON throws, and so does tinygltf.
set_source_files_properties(gltf/document.cpp PROPERTIES COMPILE_OPTIONS "-fexceptions;-frtti")
