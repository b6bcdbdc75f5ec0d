#pragma once

// Each reader fills in the samples of a height field, with 8-bit values stretched to 16. It refuses more than
// `max_samples` before it allocates. An error names no file.

#include "level/builder.hpp"

namespace lpl::import {

/// What a RAW file does not say about itself. A zero is worked out from its length.
struct RawFormat {
    uint32_t columns = 0;
    uint32_t rows = 0;
    uint32_t sample_bytes = 0;
    bool big_endian = false;
};

[[nodiscard]] Result<HeightField> read_png_heights(ByteView bytes, uint64_t max_samples);
[[nodiscard]] Result<HeightField> read_raw_heights(ByteView bytes, RawFormat format, uint64_t max_samples);

} // namespace lpl::import
