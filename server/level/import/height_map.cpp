#include "level/import/height_map.hpp"

#include "core/parsing/spelling.hpp"

#include <png.h>

#include <algorithm>

namespace lpl::import {
namespace {

Result<> make_room(HeightField& field, uint64_t columns, uint64_t rows, uint64_t max_samples) {
    if (std::min(columns, rows) < 2 || std::max(columns, rows) > LevelBuilder::max_terrain_side) {
        return fail("it has {} by {} samples, and a height map has from 2 to {} on each side (resize it)",
                    columns, rows, LevelBuilder::max_terrain_side);
    }
    if (columns * rows > max_samples) {
        return fail("the level's height maps have more than {} samples in all (use fewer)",
                    LevelBuilder::max_terrain_samples);
    }
    field.columns = static_cast<uint32_t>(columns);
    field.rows = static_cast<uint32_t>(rows);
    field.samples.resize(columns * rows);
    return {};
}

/// libpng reports a fault by longjmp(), so nothing with a destructor is alive in the frames that call it.
class PngReader {
public:
    explicit PngReader(ByteView bytes)
        : file_bytes_(bytes.size()), input_(bytes),
          png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error,
                                      [](png_structp, png_const_charp) {})),
          info_(png_create_info_struct(png_)) {}
    PngReader(const PngReader&) = delete;
    PngReader& operator=(const PngReader&) = delete;
    ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

    Result<HeightField> read(uint64_t max_samples) {
        if (info_ == nullptr || !guarded(&PngReader::read_header)) {
            return damaged();
        }
        if (const Result<> made = make_room(field_, png_get_image_width(png_, info_),
                                            png_get_image_height(png_, info_), max_samples);
            !made) {
            return std::unexpected(made.error());
        }
        row_.resize(png_get_rowbytes(png_, info_) / sizeof(uint16_t));
        if (!guarded(&PngReader::read_rows)) {
            return damaged();
        }
        if (has_colour_ && has_green_or_blue_) {
            return fail("it is in colour, so its heights are not known (save it as greyscale, with 16 bits)");
        }
        return std::move(field_);
    }

private:
    static void on_error(png_structp png, png_const_charp message) {
        static_cast<PngReader*>(png_get_error_ptr(png))->fault_ = message;
        png_longjmp(png, 1);
    }

    static void on_read(png_structp png, png_bytep out, size_t count) {
        const ByteView taken = static_cast<PngReader*>(png_get_io_ptr(png))->input_.take(count);
        if (taken.size() != count) {
            png_error(png, "it is cut short");
        }
        std::ranges::copy(taken, out);
    }

    [[nodiscard]] std::unexpected<Error> damaged() const {
        return fail("it is not a sound PNG file: {} (copy or export it again)", printable(fault_));
    }

    bool guarded(void (PngReader::*step)()) {
        if (setjmp(png_jmpbuf(png_)) != 0) {
            return false;
        }
        (this->*step)();
        return true;
    }

    void read_header() {
        constexpr size_t best_deflate_ratio = 1032;
        png_set_read_fn(png_, this, on_read);
        // Gamma and colour profiles do not apply to heights.
        png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
        png_read_info(png_, info_);
        const size_t height = png_get_image_height(png_, info_);
        if (std::max<size_t>(height, png_get_image_width(png_, info_)) <= LevelBuilder::max_terrain_side &&
            png_get_rowbytes(png_, info_) * height / best_deflate_ratio > file_bytes_) {
            png_error(png_, "it is cut short");
        }
        png_set_expand_16(png_);
        png_set_strip_alpha(png_);
        png_set_swap(png_);
        png_read_update_info(png_, info_);
    }

    void read_rows() {
        const bool interlaced = png_get_interlace_type(png_, info_) == PNG_INTERLACE_ADAM7;
        const size_t channels = png_get_channels(png_, info_);
        for (uint32_t pass = 0; pass < (interlaced ? PNG_INTERLACE_ADAM7_PASSES : 1U); ++pass) {
            const size_t first_column = interlaced ? PNG_PASS_START_COL(pass) : 0;
            const size_t column_step = size_t{1} << (interlaced ? PNG_PASS_COL_SHIFT(pass) : 0);
            const size_t row_step = size_t{1} << (interlaced ? PNG_PASS_ROW_SHIFT(pass) : 0);
            for (size_t row = interlaced ? PNG_PASS_START_ROW(pass) : 0;
                 row < field_.rows && first_column < field_.columns; row += row_step) {
                png_read_row(png_, reinterpret_cast<png_bytep>(row_.data()), nullptr);
                const uint16_t* pixel = row_.data();
                for (size_t column = first_column; column < field_.columns; column += column_step) {
                    field_.samples[row * field_.columns + column] = pixel[0];
                    note_colour({pixel, channels});
                    pixel += channels;
                }
            }
        }
        png_read_end(png_, nullptr);
    }

    /// Heights are in the red channel, of a picture that is grey or has no other.
    void note_colour(std::span<const uint16_t> pixel) {
        // Dithering and colour profiles leave a tint.
        constexpr int tint = 8 * 257;
        for (const uint16_t other : pixel.subspan(1)) {
            has_colour_ = has_colour_ || std::abs(other - pixel[0]) > tint;
            has_green_or_blue_ = has_green_or_blue_ || other != 0;
        }
    }

    size_t file_bytes_;
    ByteReader input_;
    std::string fault_ = "there is not enough memory";
    png_structp png_;
    png_infop info_;
    HeightField field_;
    std::vector<uint16_t> row_;
    bool has_colour_ = false;
    bool has_green_or_blue_ = false;
};

Result<RawFormat> complete(RawFormat format, uint64_t length) {
    const auto allows = [&](uint32_t bytes) {
        return format.sample_bytes == 0 || format.sample_bytes == bytes;
    };
    for (const uint32_t bytes : {2U, 1U}) {
        const uint32_t side = lpl_isqrt(length / bytes);
        const RawFormat tried{format.columns != 0 ? format.columns : side,
                              format.rows != 0 ? format.rows : side, bytes, format.big_endian};
        if (!allows(bytes) || uint64_t{tried.columns} * tried.rows * bytes != length) {
            continue;
        }
        if (bytes == 1 && format.sample_bytes == 0 && format.columns == 0 && side % 2 == 0 && side != 0) {
            return fail("it could have {0} by {0} samples of 8 bits, or {1} by {1} of 32 (export it with 16 "
                        "bits, or if it has 8, set samples = [{0}, {0}])",
                        side, side / 2);
        }
        return tried;
    }
    const std::string_view depth = !allows(1) ? "16" : !allows(2) ? "8" : "8 or 16";
    if (format.columns != 0) {
        return fail(
            "its {} bytes are not {} by {} samples of {} bits (correct 'samples', or export it again)",
            length, format.columns, format.rows, depth);
    }
    return fail(
        "its {} bytes are not a square of samples of {} bits (set samples = [columns, rows], or if it "
        "is cut short, export it again)",
        length, depth);
}

} // namespace

Result<HeightField> read_png_heights(ByteView bytes, uint64_t max_samples) {
    return PngReader(bytes).read(max_samples);
}

Result<HeightField> read_raw_heights(ByteView bytes, RawFormat format, uint64_t max_samples) {
    return then(complete(format, bytes.size()), [&](RawFormat whole) {
        HeightField field;
        return then(make_room(field, whole.columns, whole.rows, max_samples), [&] {
            // With one byte it is both halves, which stretches 255 to 65,535.
            const size_t high = whole.big_endian ? 0 : whole.sample_bytes - 1;
            const size_t low = whole.sample_bytes - 1 - high;
            const uint8_t* at = bytes.data();
            for (uint16_t& sample : field.samples) {
                sample = static_cast<uint16_t>(at[high] << 8 | at[low]);
                at += whole.sample_bytes;
            }
            return std::move(field);
        });
    });
}

} // namespace lpl::import
