#include "core/random.hpp"
#include "proto/input_batch.h"
#include "proto/packed_rotation.h"
#include "proto/snapshot.h"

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
                         lpl_bits_put_small(&writer, value & INT32_MAX);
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
                     RC_ASSERT(lpl_bits_get_small(&reader) == (value & INT32_MAX));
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
             [](uint64_t seed, uint32_t sequence, bool dense) {
                 lpl::Random random(seed);
                 lpl_input_batch batch{sequence, 1 + random.below(LPL_BATCH_MAX_INPUTS), {}};
                 auto* raw = reinterpret_cast<uint8_t*>(batch.inputs);
                 for (size_t i = 0; i < batch.count * sizeof(lpl_player_input); ++i) {
                     raw[i] = dense || random.below(30) == 0 ? static_cast<uint8_t>(random.next()) : 0;
                 }
                 Bytes bytes(LPL_INPUT_SECTION_MAX_BYTES);
                 bytes.resize(lpl_input_batch_write(bytes.data(), &batch));
                 lpl_section section = body_of(bytes);
                 lpl_input_batch read{};
                 RC_ASSERT(lpl_input_batch_read(&section, &read));
                 RC_ASSERT(std::memcmp(&read, &batch, sizeof batch) == 0);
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
    rc::prop("decodes from any position within its reach", [](int32_t base, bool at_edge, bool negative) {
        const auto reach = *rc::gen::inRange<uint32_t>(0, 1U << *rc::gen::inRange(1, 32));
        const int64_t error =
            (at_edge ? reach : *rc::gen::inRange<int64_t>(0, int64_t{reach} + 1)) * (negative ? -1L : 1L);
        lpl_replica truth{};
        truth.position[0] = truth.position[1] = truth.position[2] = int64_t{base} * 1000;
        lpl_replica held = truth;
        held.position[0] += error;
        held.position[2] -= error;

        Bytes bytes(100);
        lpl_snapshot_header header{};
        lpl_snapshot_writer writer;
        lpl_snapshot_begin(&writer, bytes.data(), bytes.size(), &header);
        lpl_record record{7, LPL_RECORD_UPDATE, 0, lpl_move_bits(reach), 0};
        RC_ASSERT(lpl_snapshot_put(&writer, &record, &truth));
        bytes.resize(lpl_snapshot_finish(&writer));

        const lpl_section section = body_of(bytes);
        lpl_snapshot_reader reader;
        lpl_replica values{};
        RC_ASSERT(lpl_snapshot_open(&reader, &section, &header));
        RC_ASSERT(lpl_snapshot_get(&reader, &record, &values));
        lpl_replica_apply(&held, &record, &values);
        RC_ASSERT(std::ranges::equal(held.position, truth.position));
        RC_ASSERT(!lpl_snapshot_get(&reader, &record, &values) && !reader.bits.failed);
    });
}

TEST_CASE("the longest snapshot header fits in 64 bytes and survives the trip") {
    const lpl_snapshot_header header{UINT64_MAX,
                                     UINT32_MAX,
                                     LPL_NO_HANDLE,
                                     {INT64_MIN, INT64_MAX, INT64_MIN},
                                     {INT32_MIN, INT32_MAX, INT32_MIN}};
    Bytes bytes(64);
    lpl_snapshot_writer writer;
    lpl_snapshot_begin(&writer, bytes.data(), bytes.size(), &header);
    bytes.resize(lpl_snapshot_finish(&writer));
    const lpl_section section = body_of(bytes);
    lpl_snapshot_reader reader;
    lpl_snapshot_header read;
    REQUIRE(lpl_snapshot_open(&reader, &section, &read));
    CHECK(read.tick == header.tick);
    CHECK(std::ranges::equal(read.position_q16, header.position_q16));
    CHECK(std::ranges::equal(read.velocity_q16, header.velocity_q16));
}

TEST_CASE("random bytes yield only records that are in range and in order") {
    lpl::Random random(2);
    int records = 0;
    bool valid = true;
    for (int round = 0; round < 20'000; ++round) {
        Bytes bytes(1 + random.below(200));
        std::ranges::generate(bytes, [&] { return static_cast<uint8_t>(random.next()); });
        const lpl_section section{LPL_SECTION_SNAPSHOT, bytes.data(), bytes.size()};
        lpl_snapshot_reader reader;
        lpl_snapshot_header header;
        lpl_record record;
        lpl_replica values{};
        lpl_replica replica{};
        const bool opened = lpl_snapshot_open(&reader, &section, &header);
        for (uint32_t next = 0; opened && lpl_snapshot_get(&reader, &record, &values);
             next = record.handle + 1) {
            valid = valid && record.handle >= next && record.handle < LPL_MAX_HANDLES &&
                    std::max(record.horizontal_bits, record.vertical_bits) <= LPL_MAX_MOVE_BITS;
            lpl_replica_apply(&replica, &record, &values);
            ++records;
        }
    }
    CHECK(valid);
    CHECK(records > 1000);
}
