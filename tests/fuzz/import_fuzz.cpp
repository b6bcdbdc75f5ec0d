// What a designer hands over: models, height maps and cooked levels.

#include "fuzz.hpp"
#include "level/cast.hpp"
#include "level/import/gltf/gltf.hpp"
#include "level/import/importer.hpp"
#include "level/import/level_file.hpp"
#include "level/import/obj.hpp"

namespace lpl::fuzz {
namespace {

enum class Format : uint8_t { obj, gltf, glb, png, raw, cooked, count };

// A few bytes can ask for kilometres of tiles or millions of triangles, and a run should take milliseconds.
constexpr import::ModelLimits small_model{.triangles = 2000, .range_m = 200};
constexpr uint64_t max_samples = 1 << 14;

Goal obj_triangles("OBJ triangles read");
Goal gltf_triangles("glTF triangles read");
Goal png_samples("PNG samples read");
Goal raw_samples("RAW samples read");
Goal cooked_tiles("cooked tiles read");

void check_refusal(const Error& error) {
    FUZZ_REQUIRE(!error.message.empty() && !error.message.contains('\n'));
}

void use(const Level& level) {
    const auto again = read_cooked(write_cooked(level));
    FUZZ_REQUIRE(again && (*again)->hash() == level.hash());
    FUZZ_REQUIRE(import::count_level(level).bounds.has_value() == !level.empty());
    if (!level.empty()) {
        const lpl_tile& tile = *level.tiles().front();
        (void)cast_level(level, origin_of(tile) + WideVec3{0, tile.max_y, 0}, {0.3_fx, 0.9_fx, 0.3_fx},
                         {32_fx, -8_fx, 32_fx});
    }
}

void read_model(Format format, View bytes) {
    LevelBuilder builder;
    const auto no_progress = [](double) {};
    import::ModelSink sink(builder, import::Transform::of_yaw({}, 30, {1, 1, -1}), no_progress, small_model);
    // No folder has this name, so no buffer is read from a file.
    const Result<> read = format == Format::obj ? import::read_obj(import::as_text(bytes), "model", sink)
                                                : import::read_gltf(bytes, "model", "", sink);
    if (!read) {
        check_refusal(read.error());
        return;
    }
    (format == Format::obj ? obj_triangles : gltf_triangles).count += sink.triangles();
    use(*builder.build({}).value());
}

void take_heights(Result<HeightField> field, Goal& goal) {
    if (!field) {
        check_refusal(field.error());
        return;
    }
    FUZZ_REQUIRE(field->samples.size() == size_t{field->columns} * field->rows &&
                 field->samples.size() <= max_samples);
    goal.count += field->samples.size();
}

/// The harness writes the headers, so that a mutation of the JSON leaves them right.
Bytes as_glb(Reader& input) {
    const Bytes binary = input.blob();
    const Bytes json = input.rest();
    const auto binary_bytes = static_cast<uint32_t>(binary.size());
    const auto json_bytes = static_cast<uint32_t>(json.size());
    return Script()
        .text("glTF")
        .put(uint32_t{2}, 28 + json_bytes + binary_bytes, json_bytes)
        .text("JSON")
        .raw(json)
        .put(binary_bytes, uint32_t{0x004e4942})
        .raw(binary)
        .bytes;
}

Bytes cooked_seed() {
    LevelBuilder builder;
    FUZZ_REQUIRE(
        builder.add_triangle({}, {0, 0, metres(40)}, {metres(3), metres(1), 0}) &&
        builder.add_terrain({{}, {metres(8), metres(2), metres(8)}, 3, 2, {0, 9, 900, 65'535, 7, 7}}));
    return write_cooked(*builder.build({.ground = std::nullopt, .spawn_points = {{1, 2, 3}}}).value());
}

} // namespace

void run(Reader input) {
    const auto format = static_cast<Format>(input.get<uint8_t>() % static_cast<uint8_t>(Format::count));
    if (format == Format::png) {
        take_heights(import::read_png_heights(input.rest(), max_samples), png_samples);
    } else if (format == Format::raw) {
        const uint32_t columns = input.get<uint8_t>();
        const uint32_t rows = columns == 0 ? 0 : std::max<uint32_t>(input.get<uint8_t>(), 1);
        const uint32_t kind = input.get<uint8_t>();
        take_heights(
            import::read_raw_heights(input.rest(), {columns, rows, kind % 3, kind > 127}, max_samples),
            raw_samples);
    } else if (format != Format::cooked) {
        read_model(format, format == Format::glb ? as_glb(input) : input.rest());
    } else if (const auto level = read_cooked(input.rest())) {
        cooked_tiles.count += (*level)->tiles().size();
        use(**level);
    } else {
        check_refusal(level.error());
    }
}

std::vector<Bytes> seeds() {
    constexpr std::string_view json = R"({"asset":{"version":"2.0"},"scene":0,"scenes":[{"nodes":[0]}],
"nodes":[{"children":[1,2],"scale":[-1,2,1],"rotation":[0,1,0,1]},{"name":"Spawn"},{"mesh":0,
"matrix":[1,0,0,0,0,1,0,0,0,0,1,0,5,0,0,1],"extensions":{"EXT_mesh_gpu_instancing":{"attributes":{"TRANSLATION":0}}}}],
"meshes":[{"primitives":[{"attributes":{"POSITION":0},"indices":1,"mode":5},{"attributes":{"POSITION":2},"mode":6}]}],
"accessors":[{"bufferView":0,"componentType":5126,"count":4,"type":"VEC3"},
{"bufferView":1,"componentType":5121,"count":4,"type":"SCALAR"},
{"componentType":5122,"normalized":true,"count":4,"type":"VEC3","sparse":{"count":3,
"indices":{"bufferView":1,"componentType":5121},"values":{"bufferView":0,"byteOffset":6}}}],
"bufferViews":[{"buffer":0,"byteLength":48,"byteStride":12},{"buffer":0,"byteOffset":48,"byteLength":4}],
"buffers":[{"byteLength":52}]})";
    const Bytes binary = Script()
                             .put(std::array<float, 12>{0, 0, 0, 0, 0, 9, 9, 1, 0, 9, 0, 9},
                                  std::array<uint8_t, 4>{0, 1, 2, 3})
                             .bytes;
    const Bytes framed = Script().blob(binary).text(json).bytes;
    Reader glb_input(framed);
    // Two by two grey samples of 16 bits.
    constexpr uint8_t png[] = {0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a, 0x00, 0x00, 0x00, 0x0d, 0x49,
                               0x48, 0x44, 0x52, 0x00, 0x00, 0x00, 0x02, 0x00, 0x00, 0x00, 0x02, 0x10, 0x00,
                               0x00, 0x00, 0x00, 0x07, 0x4d, 0x8e, 0xbb, 0x00, 0x00, 0x00, 0x12, 0x49, 0x44,
                               0x41, 0x54, 0x78, 0x9c, 0x63, 0x48, 0x4c, 0x4a, 0x4e, 0x61, 0x48, 0x4d, 0x4b,
                               0xcf, 0x00, 0x00, 0x0f, 0x8c, 0x03, 0x25, 0xa6, 0x4f, 0x0d, 0x9e, 0x00, 0x00,
                               0x00, 0x00, 0x49, 0x45, 0x4e, 0x44, 0xae, 0x42, 0x60, 0x82};
    return {Script()
                .put(Format::obj)
                .text("o a\r\nv 0 0 0\nv 0 0 9\nv 2 1 2\nv 9 0 0 1\nf 1/1 2//1 \\\n-2 4\n"
                      "g b-nocol\nf 1 2 3\no Spawn\nv 1 2e1 3 # c\n")
                .bytes,
            Script().put(Format::glb).raw(framed).bytes,
            Script().put(Format::gltf).raw(as_glb(glb_input)).bytes,
            Script()
                .put(Format::gltf)
                .text(json.substr(0, json.size() - 3))
                .text(R"(,"uri":"data:application/octet-stream;base64,)")
                .text("AAAAAAAAAAAAAAAAAAAAAAAAAAAAABBBAAAQQQAAgD8AAAAAAAAQQQAAAAAAABBBAAECAw==")
                .text(R"("}]})")
                .bytes,
            Script().put(Format::png, png).bytes,
            Script().put(Format::raw, uint8_t{0}, uint8_t{0}).text("123456789012345678").bytes,
            Script().put(Format::raw, uint8_t{3}, uint8_t{2}, uint8_t{200}).text("123456789012").bytes,
            Script().put(Format::cooked).raw(cooked_seed()).bytes};
}

} // namespace lpl::fuzz
