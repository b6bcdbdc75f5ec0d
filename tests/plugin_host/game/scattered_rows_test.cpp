#include "core/maths/random.hpp"
#include "plugin_host/game/scattered_rows.hpp"

#include <catch2/catch.hpp>

#include <vector>

using namespace lpl;

TEST_CASE("scattered rows are copied out and back as if one by one, and no other row is touched") {
    const size_t value_bytes = GENERATE(1U, 2U, 4U, 8U);
    const uint32_t percent = GENERATE(10U, 60U, 93U, 100U);
    constexpr uint32_t row_count = 64;
    Random random(percent);
    const auto noise = [&](size_t count) {
        std::vector<std::byte> bytes(count * value_bytes);
        std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random.below(256)); });
        return bytes;
    };
    ScatteredRows scattered(row_count);
    int wrong = 0;
    for (uint32_t end = 0; end <= row_count; ++end) {
        std::vector<uint32_t> rows;
        for (uint32_t row = 0; row < end; ++row) {
            if (random.below(100) < percent) {
                rows.push_back(row);
            }
        }
        // The determinism check lists them backwards.
        if (end % 5 == 0) {
            std::ranges::reverse(rows);
        }
        scattered.assign(rows);
        std::vector<std::byte> column = noise(end);
        std::vector<std::byte> dense = noise(rows.size());
        const std::vector<std::byte> written = noise(rows.size());
        std::vector<std::byte> expected_dense = dense;
        std::vector<std::byte> expected_column = column;
        for (size_t index = 0; index < rows.size(); ++index) {
            std::memcpy(&expected_dense[index * value_bytes], &column[rows[index] * value_bytes],
                        value_bytes);
            std::memcpy(&expected_column[rows[index] * value_bytes], &written[index * value_bytes],
                        value_bytes);
        }
        scattered.gather(column.data(), value_bytes, dense.data());
        scattered.scatter(written.data(), value_bytes, column.data());
        wrong += dense != expected_dense || column != expected_column;
    }
    CHECK(wrong == 0);
}
