#include "level/import/models.hpp"

#include <nlohmann/json.hpp>

#include <sys/stat.h>

using namespace lpl;
using namespace lpl::test;

namespace {

using Json = nlohmann::json;

constexpr int unsigned_byte = 5121;
constexpr int signed_short = 5122;
constexpr int unsigned_short = 5123;
constexpr int unsigned_int = 5125;
constexpr int single_float = 5126;

/// It starts as one node with a square of 2 m that faces up. Accessor 0 has its corners, and 1 its indices.
struct Gltf {
    Gltf() {
        add<float>({0, 0, 0, 0, 0, 2, 2, 0, 2, 2, 0, 0}, single_float, 3);
        add<uint16_t>({0, 1, 2, 0, 2, 3}, unsigned_short, 1);
    }

    template <class Value>
    size_t add_view(const std::vector<Value>& values) {
        json["bufferViews"].push_back(
            {{"buffer", 0}, {"byteOffset", data.size()}, {"byteLength", values.size() * sizeof(Value)}});
        data += bytes_of(values);
        data.resize((data.size() + 3) / 4 * 4);
        json["buffers"][0]["byteLength"] = data.size();
        return json["bufferViews"].size() - 1;
    }

    template <class Value>
    size_t add(const std::vector<Value>& values, int type, size_t components) {
        const size_t view = add_view(values);
        json["accessors"].push_back(
            {{"bufferView", view},
             {"componentType", type},
             {"count", values.size() / components},
             {"type", components == 1 ? "SCALAR" : fmt::format("VEC{}", components)}});
        return json["accessors"].size() - 1;
    }

    Json& primitive() { return json["meshes"][0]["primitives"][0]; }

    [[nodiscard]] std::string glb(std::string text = "") const {
        text = text.empty() ? json.dump() : text;
        text.resize((text.size() + 3) / 4 * 4, ' ');
        const auto text_bytes = static_cast<uint32_t>(text.size());
        const auto data_bytes = static_cast<uint32_t>(data.size());
        return "glTF" + bytes_of<uint32_t>({2, 28 + text_bytes + data_bytes, text_bytes}) + "JSON" + text +
               bytes_of<uint32_t>({data_bytes, 0x004e4942}) + data;
    }

    [[nodiscard]] Imported load() const { return import_model("m.glb", glb()); }

    Json json =
        Json::parse(R"({"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}], "buffers": [{}]})");
    std::string data;
};

void check_is_square(const Imported& imported) {
    CHECK(loaded(imported).counts.triangles == 2);
    CHECK(imported.counts.bounds == Box{{}, place_at(2, 0, 2)});
    CHECK(areas_from_above(*imported.level) == std::pair(4.0, 0.0));
}

} // namespace

TEST_CASE("every way in which glTF stores a square gives that square") {
    Gltf gltf;
    SECTION("indices of 16 bits") {
        check_is_square(gltf.load());
    }
    SECTION("indices of 8 bits") {
        gltf.primitive()["indices"] = gltf.add<uint8_t>({0, 1, 2, 0, 2, 3}, unsigned_byte, 1);
        check_is_square(gltf.load());
    }
    SECTION("indices of 32 bits") {
        gltf.primitive()["indices"] = gltf.add<uint32_t>({0, 1, 2, 0, 2, 3}, unsigned_int, 1);
        check_is_square(gltf.load());
    }
    SECTION("a strip") {
        gltf.primitive()["mode"] = 5;
        gltf.primitive()["indices"] = gltf.add<uint8_t>({0, 1, 3, 2}, unsigned_byte, 1);
        check_is_square(gltf.load());
    }
    SECTION("a fan with no indices") {
        gltf.primitive()["mode"] = 6;
        gltf.primitive().erase("indices");
        check_is_square(gltf.load());
    }
    SECTION("interleaved") {
        const size_t view = gltf.add_view<float>({9, 0, 0, 0, 9, 0, 0, 2, 9, 2, 0, 2, 9, 2, 0, 0});
        gltf.json["bufferViews"][view]["byteStride"] = 16;
        gltf.json["accessors"][0].update({{"bufferView", view}, {"byteOffset", 4}});
        check_is_square(gltf.load());
    }
    SECTION("sparse") {
        const size_t accessor = gltf.add<float>({0, 0, 0, 7, 7, 7, 7, 7, 7, 7, 7, 7}, single_float, 3);
        const size_t indices = gltf.add_view<uint8_t>({1, 2, 3});
        gltf.json["accessors"][accessor]["sparse"] = {
            {"count", 3},
            {"indices", {{"bufferView", indices}, {"componentType", unsigned_byte}}},
            {"values", {{"bufferView", 0}, {"byteOffset", 12}}}};
        gltf.primitive()["attributes"]["POSITION"] = accessor;
        if (GENERATE(false, true)) {
            gltf.json["accessors"][accessor].erase("bufferView");
        }
        check_is_square(gltf.load());
    }
    SECTION("quantized") {
        const size_t accessor = gltf.add<int16_t>(
            {-32768, 0, -32767, -32767, 0, 32767, 32767, 0, 32767, 32767, 0, -32767}, signed_short, 3);
        gltf.json["accessors"][accessor]["normalized"] = true;
        gltf.json["extensionsRequired"] = {"KHR_mesh_quantization"};
        gltf.json["nodes"][0]["translation"] = {1, 0, 1};
        gltf.primitive()["attributes"]["POSITION"] = accessor;
        check_is_square(gltf.load());
    }
    SECTION("mirrored by a scale") {
        gltf.json["nodes"][0].update({{"scale", {-1, 1, 1}}, {"translation", {2, 0, 0}}});
        check_is_square(gltf.load());
    }
    SECTION("mirrored twice, by matrices") {
        gltf.json["nodes"] =
            Json::parse(R"([{"children": [1], "matrix": [-1,0,0,0, 0,1,0,0, 0,0,1,0, 2,0,0,1]},
                                             {"mesh": 0, "matrix": [1,0,0,0, 0,1,0,0, 0,0,-1,0, 0,0,2,1]}])");
        check_is_square(gltf.load());
    }
    SECTION("with no scene") {
        gltf.json.erase("scenes");
        check_is_square(gltf.load());
    }
    SECTION("in the second scene") {
        gltf.json.update({{"scene", 1}, {"scenes", Json::parse(R"([{}, {"nodes": [0]}])")}});
        check_is_square(gltf.load());
    }
    SECTION("beside lines, missing textures, broken materials and other extensions") {
        gltf.json.update(
            Json::parse(R"({"images": [{"uri": "../gone.webp"}, {"bufferView": 99}], "materials": [7],
            "animations": [{"channels": 1}], "extensionsRequired": ["EXT_texture_webp", "VENDOR_fog"],
            "extensionsUsed": ["KHR_draco_mesh_compression"]})"));
        gltf.primitive()["material"] = 12;
        gltf.json["meshes"][0]["primitives"].push_back({{"attributes", {{"POSITION", 0}}}, {"mode", 1}});
        check_is_square(gltf.load());
    }
}

TEST_CASE("nodes hand down their transforms and their marks") {
    Gltf gltf;
    gltf.json["scenes"][0]["nodes"] = {0, 2, 4};
    gltf.json["nodes"] = Json::parse(R"([
        {"children": [1], "translation": [8000000.5, 1, 0], "rotation": [0, 0.70710678, 0, 0.70710678], "scale": [2, 2, 2]},
        {"mesh": 0, "translation": [0, 1, 5]},
        {"name": "Plants-nocol", "mesh": 0, "children": [3]}, {"name": "Fern", "mesh": 0},
        {"name": "Spawns", "translation": [0, 3, 0], "children": [5, 6]},
        {"name": "a", "translation": [1, 0, 0]}, {"name": "b", "translation": [2, 0, 0], "mesh": 0}])");
    const Imported imported = loaded(gltf.load());
    CHECK(imported.counts.triangles == 2);
    CHECK(imported.counts.bounds == Box{place_at(8'000'010.5, 3, -4), place_at(8'000'014.5, 3, 0)});
    CHECK(imported.level->layout().spawn_points == std::vector{place_at(1, 3, 0), place_at(2, 3, 0)});
}

TEST_CASE("GPU instances are placed inside their node") {
    Gltf gltf;
    const size_t translations = gltf.add<float>({0, 0, 0, 10, 1, 0}, single_float, 3);
    const size_t rotations = gltf.add<float>({0, 0, 0, 1, 0, 1, 0, 0}, single_float, 4);
    const size_t scales = gltf.add<float>({1, 1, 1, -2, 1, 1}, single_float, 3);
    gltf.json["nodes"][0]["scale"] = {1, 3, 1};
    gltf.json["nodes"][0]["extensions"]["EXT_mesh_gpu_instancing"]["attributes"] = {
        {"TRANSLATION", translations}, {"ROTATION", rotations}, {"SCALE", scales}};
    const Imported imported = loaded(gltf.load());
    CHECK(imported.counts.triangles == 4);
    CHECK(imported.counts.bounds == Box{place_at(0, 0, -2), place_at(14, 3, 2)});
    CHECK(areas_from_above(*imported.level) == std::pair(12.0, 0.0));
}

TEST_CASE("a faulty glTF file gets one message with the cause and a remedy") {
    const auto [pointer, value, cause] = GENERATE(table<std::string, std::string, std::string>({
        {"/asset/version", R"("1.0")", "version 2"},
        {"/extensionsRequired", R"(["KHR_draco_mesh_compression"])", "compressed with KHR_draco"},
        {"/extensionsRequired", R"(["EXT_meshopt_compression"])", "compressed with EXT_meshopt"},
        {"/accessors/0/bufferView", "null", "has no data"},
        {"/accessors/0/count", "3", "index 3 is out of range"},
        {"/accessors/0/count", "5", "does not fit"},
        {"/accessors/0/count", "1e19", "accessors[0].count must be an integer"},
        {"/accessors/0/type", R"("VEC2")", "wrong type"},
        {"/accessors/0/bufferView", "9", "bufferViews[9]"},
        {"/accessors/1/componentType", "5122", "not unsigned"},
        {"/accessors/0/sparse",
         R"({"count": 4, "indices": {"bufferView": 1, "componentType": 5123}, "values": {"bufferView": 0}})",
         "sparse index"},
        {"/bufferViews/0/byteOffset", "4000", "outside its buffer"},
        {"/buffers/0/byteLength", "4000", "cut short"},
        {"/buffers/0/byteLength", "0", "outside its buffer"},
        {"/buffers/0/uri", R"("data:application/octet-stream;base64,AAAA")", "base64"},
        {"/meshes/0/primitives/0/attributes/POSITION", "7", "accessors[7]"},
        {"/meshes/0/primitives/0/attributes", "[]", "meshes[0].primitives[0].attributes must be an object"},
        {"/meshes/0/primitives/0/mode", "7", "unknown mode"},
        {"/nodes/0/mesh", "1", "meshes[1]"},
        {"/nodes/0/children", "[0]", "cycle"},
        {"/nodes/0/children", "[5]", "nodes[5]"},
        {"/nodes/0/translation", "[1, null, 0]", "nodes[0].translation[1] must be a finite number"},
        {"/nodes/0/matrix", "[1, 0, 0]", "16 numbers"},
        {"/nodes/0/scale", "[1e308, 1, 1]", "NaN or infinite"},
        {"/nodes/0/translation", "[0, 20000, 0]", "outside the world"},
        {"/scene", "3", "default scene"},
    }));
    Gltf gltf;
    gltf.json[Json::json_pointer(pointer)] = Json::parse(value);
    check_refusal(gltf.load().error, "m.glb: ", cause);
}

TEST_CASE("damage to a glTF file's bytes is refused") {
    Gltf gltf;
    const std::string whole = gltf.glb();
    for (size_t length = 0; length < whole.size(); length += 7) {
        check_refusal(import_model("m.glb", whole.substr(0, length)).error, "m.glb: ", "cut short");
    }
    check_refusal(import_model("m.gltf", "{\n\"asset\": NaN}").error, "m.gltf: ", "line 2");
    gltf.data.replace(0, 4, bytes_of<float>({std::numeric_limits<float>::quiet_NaN()}));
    check_refusal(gltf.load().error, "m.glb: nodes[0]", "NaN");
}

TEST_CASE("a small glTF file cannot ask for much time, memory or stack") {
    Gltf gltf;
    SECTION("instances of instances") {
        gltf.primitive()["indices"] = gltf.add(std::vector<uint8_t>(30'000), unsigned_byte, 1);
        gltf.json["nodes"][0]["extensions"]["EXT_mesh_gpu_instancing"]["attributes"]["SCALE"] =
            gltf.add(std::vector<uint8_t>(30'000, 1), unsigned_byte, 3);
        check_refusal(gltf.load().error, "m.glb", "more than 32000000 triangles");
    }
    SECTION("nodes that each have the next twice") {
        for (size_t node = 0; node < 60; ++node) {
            gltf.json["nodes"][node] = {{"children", {node + 1, node + 1}}};
        }
        gltf.json["nodes"][60] = {{"mesh", 0}};
        check_refusal(gltf.load().error, "m.glb", "two parents");
    }
    SECTION("extras that nest deeply") {
        const std::string nest = std::string(100'000, '[') + std::string(100'000, ']');
        check_is_square(
            import_model("m.glb", gltf.glb("{\"extras\": " + nest + "," + gltf.json.dump().substr(1))));
    }
    SECTION("JSON that nests without end") {
        check_refusal(import_model("m.glb", gltf.glb("{\"extras\": " + std::string(200'000, '['))).error,
                      "m.glb", "nests more than");
    }
}

TEST_CASE("buffers are read from the model's folder or below, and from nowhere else") {
    namespace fs = std::filesystem;
    Gltf gltf;
    const ScratchFolder folder;
    fs::create_directories(folder.path("model/data"));
    fs::create_directories(folder.path("model2"));
    for (const char* name : {"outside.bin", "model2/b.bin", "model/a+b é.bin", "model/data/b.bin"}) {
        folder.write(name, gltf.data + "padding");
    }
    fs::create_symlink("../outside.bin", folder.path("model/out.bin"));
    fs::create_symlink("../model2", folder.path("model/out"));
    fs::create_symlink("data/b.bin", folder.path("model/in.bin"));
    REQUIRE(mkfifo(folder.path("model/pipe.bin").c_str(), 0600) == 0);
    const auto with_uri = [&](const std::string& uri) {
        gltf.json["buffers"][0]["uri"] = uri;
        return import_file(import::MeshFile{folder.write("model/m.gltf", "\xef\xbb\xbf" + gltf.json.dump())});
    };
    const char* const embedded =
        "data:application/"
        "gltf-buffer;base64,AAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAQAAAAAAAAABAAAAAQAAAAAAAAAAA"
        "AAABAAIAAAACAAMA";
    for (const char* uri :
         {"a+b é.bin", "a+b%20%C3%A9.bin", "./data/b.bin", "data\\b.bin", "in.bin", embedded}) {
        INFO(uri);
        check_is_square(with_uri(uri));
    }
    for (const std::string& uri : std::vector<std::string>{
             "../outside.bin", "%2e%2e/outside.bin", "data/../../model2/b.bin", "out.bin", "out/b.bin",
             folder.path("outside.bin"), "file://" + folder.path("outside.bin")}) {
        INFO(uri);
        check_refusal(with_uri(uri).error, "m.gltf", "outside the model's folder");
    }
    check_refusal(with_uri("gone.bin").error, "m.gltf", "'gone.bin'");
    CHECK_THAT(with_uri("pipe.bin").error, Catch::Contains("not a regular file"));
}
