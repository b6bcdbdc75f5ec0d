#include "models.hpp"

#include <png.h>

using namespace lpl;
using namespace lpl::test;

namespace {

constexpr uint32_t map_columns = 9;
constexpr uint32_t map_rows = 5;

uint16_t sample_at(uint32_t column, uint32_t row, int bits) {
    const uint32_t byte = 20 * column + 3 * row;
    return static_cast<uint16_t>(bits == 8 ? byte * 257 : byte * 256 + column);
}

/// `tint` is added to each channel after the first.
std::string make_png(int bits, int colour_type, bool interlaced, int tint = 0) {
    std::string file;
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
    png_infop info = png_create_info_struct(png);
    png_set_write_fn(
        png, &file,
        [](png_structp writer, png_bytep bytes, size_t count) {
            static_cast<std::string*>(png_get_io_ptr(writer))
                ->append(reinterpret_cast<const char*>(bytes), count);
        },
        [](png_structp) {});
    png_set_IHDR(png, info, map_columns, map_rows, bits, colour_type,
                 interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_set_gAMA(png, info, 0.45);
    if (colour_type == PNG_COLOR_TYPE_PALETTE) {
        std::array<png_color, 256> greys{};
        for (png_byte grey = 1; grey != 0; ++grey) {
            greys[grey] = {grey, grey, grey};
        }
        png_set_PLTE(png, info, greys.data(), 256);
    }
    png_write_info(png, info);
    std::vector<Bytes> rows(map_rows);
    std::vector<png_bytep> starts;
    for (uint32_t row = 0; row < map_rows; ++row) {
        for (uint32_t column = 0; column < map_columns; ++column) {
            for (int channel = 0; channel < png_get_channels(png, info); ++channel) {
                const int sample = sample_at(column, row, bits) + (channel != 0 ? tint : 0);
                rows[row].push_back(static_cast<uint8_t>(sample >> 8));
                rows[row].insert(rows[row].end(), bits == 16 ? 1 : 0, static_cast<uint8_t>(sample));
            }
        }
        starts.push_back(rows[row].data());
    }
    png_write_image(png, starts.data());
    png_write_end(png, nullptr);
    png_destroy_write_struct(&png, &info);
    return file;
}

Imported import_map(std::string_view name, std::string_view bytes, import::RawFormat raw = {}) {
    const ScratchFolder folder;
    return import_file(
        import::TerrainFile{folder.write(name, bytes), place_at(-30, -5, 7), place_at(80, 100, 20), raw});
}

std::string make_raw(int bits, bool big_endian) {
    std::string bytes;
    for (uint32_t index = 0; index < map_columns * map_rows; ++index) {
        const uint16_t sample = sample_at(index % map_columns, index / map_columns, bits);
        const std::string little{static_cast<char>(sample), static_cast<char>(sample >> 8)};
        bytes += bits == 8 ? little.substr(1) : big_endian ? std::string{little[1], little[0]} : little;
    }
    return bytes;
}

} // namespace

TEST_CASE("a height map's rows run along +x and follow each other along +z, in every format") {
    const int bits = GENERATE(8, 16);
    const Imported raw = loaded(import_map("h.raw", make_raw(bits, false), {map_columns, map_rows}));
    CHECK(raw.counts.triangles == 2 * 8 * 4);
    CHECK(import::count_level(*raw.level).triangles == raw.counts.triangles);
    CHECK(import::count_level(*raw.level).bounds == raw.counts.bounds);
    for (const auto& [column, row] : {std::pair(1U, 1U), std::pair(7U, 1U), std::pair(2U, 3U)}) {
        CHECK(top_at(*raw.level, -30.0 + 10 * column, 7 + 5 * row).value() ==
              Approx(-5 + 100.0 * sample_at(column, row, bits) / 65'535).margin(1e-4).epsilon(0));
    }
    CHECK(loaded(import_map("h.raw", make_raw(bits, true), {map_columns, map_rows, 0, true})).level->hash() ==
          raw.level->hash());
    for (const int type :
         {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA,
          bits == 8 ? PNG_COLOR_TYPE_PALETTE : PNG_COLOR_TYPE_GRAY}) {
        for (const bool interlaced : {false, true}) {
            CAPTURE(bits, type, interlaced);
            CHECK(loaded(import_map("h.png", make_png(bits, type, interlaced))).level->hash() ==
                  raw.level->hash());
        }
    }
}

TEST_CASE("a square RAW file gives its own size and depth") {
    CHECK(loaded(import_map("h.raw", std::string(2 * 33 * 33, 'a'))).counts.terrain_samples == 33 * 33);
    CHECK(loaded(import_map("h.raw", std::string(33 * 33, 'a'))).counts.terrain_samples == 33 * 33);
    CHECK(loaded(import_map("h.r8", std::string(32 * 32, 'a'))).counts.terrain_samples == 32 * 32);
    check_refusal(import_map("h.raw", std::string(32 * 32, 'a')).error, "h.raw", "16 by 16 of 32");
    check_refusal(import_map("h.r16", std::string(33 * 33, 'a')).error, "h.r16", "not a square");
    check_refusal(import_map("h.r16", std::string(100, 'a'), {7, 7}).error, "h.r16", "not 7 by 7");
    check_refusal(import_map("h.r16", "").error, "h.r16", "0 by 0");
    check_refusal(import_map("h.exr", "").error, "h.exr", "must be a .png");
}

TEST_CASE("a PNG file that is damaged, in colour or too large is refused") {
    const std::string sound = make_png(16, PNG_COLOR_TYPE_GRAY, false);
    for (size_t length = 0; length < sound.size(); length += 5) {
        check_refusal(import_map("h.png", sound.substr(0, length)).error, "h.png", "cut short");
    }
    std::string flipped = sound;
    flipped[flipped.find("IDAT") + 12] ^= 1;
    check_refusal(import_map("h.png", flipped).error, "h.png", "not a sound PNG");
    check_refusal(import_map("h.png", make_png(8, PNG_COLOR_TYPE_RGB, false, 40 * 257)).error, "h.png",
                  "in colour");
    const ByteView bytes(reinterpret_cast<const uint8_t*>(sound.data()), sound.size());
    CHECK(import::read_png_heights(bytes, map_columns * map_rows));
    CHECK_THAT(import::read_png_heights(bytes, map_columns * map_rows - 1).error().message,
               Catch::Contains("samples in all"));
}
