#include "world/hash.hpp"

#include "core/maths/random.hpp"

#include <algorithm>
#include <cstring>

namespace lpl {
namespace {

constexpr uint32_t block_rows = 512;

// Each column is weighed by its own odd constant, so any one changed value changes the sum.
template <class Word, bool is_blob>
void add_column(uint64_t* sums, const std::byte* values, uint32_t count, uint64_t weight) {
    for (uint32_t row = 0; row < count; ++row) {
        Word word;
        std::memcpy(&word, values + row * sizeof word, sizeof word);
        // A product forgets high bits, so those of a wide value are folded down first.
        const uint64_t wide = is_blob ? blob_digest(word) : uint64_t{word};
        sums[row] += (wide ^ wide >> 32) * weight;
    }
}

} // namespace

uint64_t hash_text(std::string_view text) {
    uint64_t hash = text.size();
    for (const char letter : text) {
        hash = mix64(hash + static_cast<unsigned char>(letter));
    }
    return hash;
}

uint64_t hash_chunk(const Chunk& chunk, const Schema& schema) {
    const auto weight_of = [](std::string_view name) { return hash_text(name) | 1U; };
    // Offsets on x and z are never negative, so with the origin they sum to the world coordinate.
    const uint64_t origin = static_cast<uint64_t>(chunk.origin().x) * weight_of("position.x") +
                            static_cast<uint64_t>(chunk.origin().z) * weight_of("position.z");
    uint64_t total = 0;
    for (uint32_t first = 0; first < chunk.size(); first += block_rows) {
        const uint32_t count = std::min(block_rows, chunk.size() - first);
        uint64_t sums[block_rows];
        std::fill_n(sums, count, origin);
        for (size_t group = 0; group < schema.group_count(); ++group) {
            for (const ColumnSpec& spec : schema.columns(static_cast<ColumnGroup>(group))) {
                if (!spec.hashed || !chunk.has(spec.place.group)) {
                    continue;
                }
                const size_t bytes = spec.place.bytes;
                const auto add = spec.is_blob ? add_column<BlobId, true>
                                 : bytes == 8 ? add_column<uint64_t, false>
                                 : bytes == 4 ? add_column<uint32_t, false>
                                 : bytes == 2 ? add_column<uint16_t, false>
                                              : add_column<uint8_t, false>;
                add(sums, chunk.raw(spec.place) + first * bytes, count, weight_of(spec.stored_name()));
            }
        }
        for (uint32_t row = 0; row < count; ++row) {
            total += mix64(sums[row]);
        }
    }
    return total;
}

} // namespace lpl
