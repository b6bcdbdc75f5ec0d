#include "core/maths/random.hpp"
#include "proto/messages/input_batch.h"
#include "proto/messages/packed_rotation.h"
#include "proto/messages/snapshot.h"

#include <catch2/catch.hpp>
#include <rapidcheck/catch.h>

#include <cmath>
#include <cstring>
#include <vector>

namespace {

using Bytes = std::vector<uint8_t>;

lpl_section body_of(const Bytes& section) {
    return {0, section.data() + LPL_SECTION_HEADER_BYTES, section.size() - LPL_SECTION_HEADER_BYTES};
}

} // namespace

TEST_CASE("bit streams") {
    rc::prop("give back what was written, and refuse a buffer that is one byte short",
             [](uint64_t first, std::vector<uint64_t> values) {
                 values.push_back(first);
                 const auto write = [&](Bytes& bytes) {
                     lpl_bit_writer writer = lpl_bits_writer(bytes.data(), bytes.size());
                     for (const uint64_t value : values) {
                         lpl_bits_put(&writer, value, value % 33);
                         lpl_bits_put_small(&writer, value >> 37);
                         lpl_bits_put_sized(&writer, value);
                     }
                     return lpl_bits_finish(&writer);
                 };
                 Bytes bytes(values.size() * 24);
                 bytes.resize(write(bytes));
                 lpl_bit_reader reader = lpl_bits_reader(bytes.data(), bytes.size());
                 for (const uint64_t value : values) {
                     RC_ASSERT(lpl_bits_get(&reader, value % 33) ==
                               (value & ((uint64_t{1} << value % 33) - 1)));
                     RC_ASSERT(lpl_bits_get_small(&reader) == (value >> 37));
                     RC_ASSERT(lpl_bits_get_sized(&reader) == value);
                 }
                 RC_ASSERT(lpl_bits_at_end(&reader) && !reader.failed);
                 lpl_bits_get(&reader, 8);
                 RC_ASSERT(reader.failed);
                 Bytes short_bytes(bytes.size() - 1);
                 RC_ASSERT(write(short_bytes) == 0U);
             });
}

TEST_CASE("an input batch") {
    rc::prop("survives the trip, and is refused when cut short",
             [](uint64_t seed, uint16_t tick, bool dense) {
                 lpl::Random random(seed);
                 lpl_input_batch batch{tick, 1 + random.below(LPL_BATCH_MAX_INPUTS), {}};
                 auto* raw = reinterpret_cast<uint8_t*>(batch.inputs);
                 for (size_t i = 0; i < batch.count * sizeof(lpl_player_input); ++i) {
                     raw[i] = dense || random.below(30) == 0 ? static_cast<uint8_t>(random.next()) : 0;
                 }
                 Bytes bytes(LPL_INPUT_SECTION_MAX_BYTES);
                 bytes.resize(lpl_input_batch_write(bytes.data(), &batch));
                 lpl_section section = body_of(bytes);
                 lpl_input_batch read{};
                 RC_ASSERT(lpl_input_batch_read(&section, &read));
                 RC_ASSERT(read.newest_tick == batch.newest_tick && read.count == batch.count);
                 RC_ASSERT(std::memcmp(read.inputs, batch.inputs, sizeof batch.inputs) == 0);
                 section.body_bytes -= 1;
                 RC_ASSERT_FALSE(lpl_input_batch_read(&section, &read));
             });
}

TEST_CASE("a packed rotation is within a quarter of a degree") {
    lpl::Random random(1);
    double worst_degrees = 0;
    for (int round = 0; round < 5000; ++round) {
        double q[4];
        for (double& component : q) {
            component = random.between(-1000, 1000);
        }
        const double length = std::hypot(std::hypot(q[0], q[1]), std::hypot(q[2], q[3]));
        int32_t sent[4];
        for (int i = 0; i < 4; ++i) {
            sent[i] = static_cast<int32_t>(std::lround(q[i] / length * 65536));
        }
        int32_t got[4];
        lpl_rotation_unpack(lpl_rotation_pack(sent), got);
        double dot = 0;
        for (int i = 0; i < 4; ++i) {
            dot += q[i] / length * got[i];
        }
        dot /= std::hypot(std::hypot(got[0], got[1]), std::hypot(got[2], got[3]));
        worst_degrees = std::max(worst_degrees, 2 * std::acos(std::min(1.0, std::abs(dot))) * 180 / M_PI);
    }
    CHECK(worst_degrees < 0.25);

    int32_t identity[4];
    lpl_rotation_unpack(0, identity);
    CHECK(std::vector(identity, identity + 4) == std::vector{0, 0, 0, 65536});
}

TEST_CASE("a move") {
    rc::prop("decodes from any position within its range", [](int32_t base, bool at_edge, bool negative) {
        const auto range = *rc::gen::inRange<uint32_t>(0, 1U << *rc::gen::inRange(1, LPL_MAX_MOVE_BITS));
        const int64_t error =
            (at_edge ? range : *rc::gen::inRange<int64_t>(0, int64_t{range} + 1)) * (negative ? -1L : 1L);
        const int64_t truth = int64_t{base} * 1000;
        int64_t held[3] = {truth + error, truth, truth - error};

        Bytes bytes(100);
        lpl_snapshot_header header{};
        lpl_snapshot_writer writer;
        lpl_snapshot_begin(&writer, bytes.data(), bytes.size(), &header, LPL_BUILT_IN_FIELDS);
        lpl_record record{
            7, LPL_RECORD_UPDATE, lpl_move_bits(range), 0, 0, {truth, truth, truth}, 0, nullptr, false};
        const auto low = static_cast<uint32_t>(truth);
        const lpl_move move{7, record.horizontal_bits, 0, {low, low, low}};
        const bool put = (base % 2 == 00 ? lpl_snapshot_put(&writer, &record)
                                         : lpl_snapshot_put_moves(&writer, &move, 1) == 1);
        RC_ASSERT(put);
        bytes.resize(lpl_snapshot_finish(&writer));

        const lpl_section section = body_of(bytes);
        lpl_snapshot_reader reader;
        RC_ASSERT(lpl_snapshot_open(&reader, &section, LPL_BUILT_IN_FIELDS, &header));
        RC_ASSERT(lpl_snapshot_get(&reader, &record));
        lpl_record_apply(&record, held, nullptr);
        RC_ASSERT(std::ranges::count(held, truth) == 3);
        RC_ASSERT(!lpl_snapshot_get(&reader, &record) && !reader.bits.failed);
    });
}

TEST_CASE("a static box's place survives the grid") {
    rc::prop("to the bit", [](int32_t x, int32_t y, int32_t z) {
        const uint32_t fine =
            lpl_fine_position(static_cast<uint32_t>(x), static_cast<uint32_t>(y), static_cast<uint32_t>(z));
        RC_ASSERT(lpl_fine_to_q16(lpl_grid_from_q16(x), fine, 0) == x);
        RC_ASSERT(lpl_fine_to_q16(lpl_grid_from_q16(y), fine, 1) == y);
        RC_ASSERT(lpl_fine_to_q16(lpl_grid_from_q16(z), fine, 2) == z);
    });
}

TEST_CASE("the longest snapshot header and the longest record fit one datagram, and survive the trip") {
    lpl_snapshot_header header{LPL_TICK_LIMIT - 1, true, LPL_MAX_EXACT_STATES, {}};
    std::ranges::fill(header.states, lpl_exact_state{{INT64_MIN, INT64_MAX, INT64_MIN},
                                                     {INT32_MIN, INT32_MAX, INT32_MIN},
                                                     LPL_MAX_HANDLES - 1,
                                                     true});
    const std::vector<uint64_t> values(LPL_MAX_FIELDS, UINT64_MAX);
    const lpl_record longest{LPL_MAX_HANDLES - 1,
                             LPL_RECORD_SPAWN,
                             0,
                             0,
                             UINT64_MAX,
                             {INT64_MAX, INT64_MIN, INT64_MAX},
                             0,
                             values.data(),
                             false};
    Bytes bytes(LPL_WIRE_MAX_PAYLOAD_BYTES - LPL_ACK_SECTION_MAX_BYTES - LPL_TIMING_SECTION_MAX_BYTES);
    lpl_snapshot_writer writer;
    lpl_snapshot_begin(&writer, bytes.data(), bytes.size(), &header, LPL_MAX_FIELDS);
    CHECK(lpl_snapshot_finish(&writer) <= LPL_SNAPSHOT_HEADER_MAX_BYTES);
    REQUIRE(lpl_snapshot_put(&writer, &longest));
    bytes.resize(lpl_snapshot_finish(&writer));

    const lpl_section section = body_of(bytes);
    lpl_snapshot_reader reader;
    lpl_snapshot_header read;
    lpl_record record;
    REQUIRE(lpl_snapshot_open(&reader, &section, LPL_MAX_FIELDS, &read));
    CHECK(read.tick == header.tick);
    CHECK(std::ranges::equal(read.states[7].position_q16, header.states[7].position_q16));
    CHECK(std::ranges::equal(read.states[7].velocity_q16, header.states[7].velocity_q16));
    REQUIRE(lpl_snapshot_get(&reader, &record));
    CHECK(std::ranges::equal(record.position, longest.position));
    CHECK(std::equal(values.begin(), values.end(), record.values));
}
