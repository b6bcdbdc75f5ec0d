// Each section's reader, on a body in a block of its own: inside a payload, a read past the end would land in
// the next section and go unseen. Whatever a reader accepts must survive being written and read again.

#include "proto/connection/channel.h"
#include "proto/messages/game_data.h"
#include "proto/messages/input_batch.h"
#include "proto/messages/level_stream.h"
#include "proto/messages/packed_rotation.h"
#include "samples.hpp"

#include <algorithm>
#include <cstdlib>

namespace lpl::fuzz {
namespace {

// No section has these types.
constexpr uint8_t as_welcome = 0;
constexpr uint8_t as_rotation = 30;
constexpr uint8_t as_payload = 31;

Goal round_trips("sections written and read again");
Goal records("snapshot records");
Goal welcomes("welcomes");
Goal value_heads("heads of values");
Goal runs("runs of patches");
Goal entries("entries of tables");

// A writer may take more room than the fuzzer did.
using Buffer = uint8_t[4 * LPL_WIRE_MAX_BYTES];

lpl_section body_of(const uint8_t* at, size_t section_bytes) {
    return {at[0] % 32U, at + LPL_SECTION_HEADER_BYTES, section_bytes - LPL_SECTION_HEADER_BYTES};
}

/// Compares what is written and not the values, since a writer may round and a struct may have padding.
template <class Value, class Read, class Write>
void round_trip(const lpl_section& section, Read read, Write write) {
    Value value{};
    if (!read(&section, &value)) {
        return;
    }
    Buffer first;
    Buffer second;
    const size_t first_bytes = write(first, &value);
    const lpl_section written = body_of(first, first_bytes);
    Value again{};
    FUZZ_REQUIRE(read(&written, &again));
    FUZZ_REQUIRE(write(second, &again) == first_bytes && std::memcmp(first, second, first_bytes) == 0);
    ++round_trips.count;
}

/// Returns the length of the copy, or 0 if the snapshot is malformed.
size_t copy_snapshot(const lpl_section& section, uint32_t field_count, Buffer& out) {
    lpl_snapshot_reader reader;
    lpl_snapshot_header header{};
    if (!lpl_snapshot_open(&reader, &section, field_count, &header)) {
        return 0;
    }
    lpl_snapshot_writer writer;
    lpl_snapshot_begin(&writer, out, sizeof out, &header, field_count);
    uint32_t next_handle = 0;
    for (lpl_record record{}; lpl_snapshot_get(&reader, &record); ++records.count) {
        FUZZ_REQUIRE(record.handle >= next_handle && record.handle < LPL_MAX_HANDLES);
        FUZZ_REQUIRE(record.field_count == 0 || record.fields[record.field_count - 1].field < field_count);
        FUZZ_REQUIRE(lpl_snapshot_put(&writer, &record));
        next_handle = record.handle + 1;
    }
    return reader.bits.failed ? 0 : lpl_snapshot_finish(&writer);
}

void read_snapshot(const lpl_section& section, uint32_t field_count) {
    Buffer first;
    Buffer second;
    if (const size_t bytes = copy_snapshot(section, field_count, first); bytes != 0) {
        FUZZ_REQUIRE(copy_snapshot(body_of(first, bytes), field_count, second) == bytes &&
                     std::memcmp(first, second, bytes) == 0);
    }
}

/// Empty if the welcome is malformed.
Bytes copy_welcome(View bytes) {
    lpl_welcome* welcome = nullptr;
    if (!lpl_welcome_parse(bytes.data(), bytes.size(), &welcome)) {
        return {};
    }
    FUZZ_REQUIRE(welcome != nullptr);
    Bytes written(LPL_WELCOME_MAX_BYTES);
    written.resize(lpl_welcome_write(written.data(), welcome));
    std::free(welcome);
    return written;
}

void read_welcome(View bytes) {
    if (const Bytes first = copy_welcome(bytes); !first.empty()) {
        FUZZ_REQUIRE(copy_welcome(first) == first);
        ++welcomes.count;
    }
}

void read_value(View body) {
    lpl_data_reader reader{body.data(), body.size(), false};
    lpl_value_head head;
    if (!lpl_value_head_read(&reader, &head)) {
        return;
    }
    FUZZ_REQUIRE(head.handle < LPL_MAX_HANDLES && head.field < LPL_MAX_FIELDS &&
                 head.size <= LPL_MAX_VALUE_BYTES);
    FUZZ_REQUIRE(head.kind != LPL_VALUE_WHOLE || head.size == reader.left_bytes);
    ++value_heads.count;
    Bytes value(head.size);
    for (lpl_value_run run{}; head.kind == LPL_VALUE_PATCH && lpl_value_run_read(&reader, head.size, &run);
         ++runs.count) {
        FUZZ_REQUIRE(uint64_t{run.offset} + run.size <= head.size);
        std::copy_n(run.bytes, run.size, value.data() + run.offset);
    }
}

void read_table(View body, uint32_t max_bytes) {
    lpl_data_reader reader{body.data(), body.size(), false};
    uint32_t table = 0;
    uint8_t flags = 0;
    if (!lpl_table_head_read(&reader, &table, &flags)) {
        return;
    }
    FUZZ_REQUIRE(table < LPL_MAX_SHARED_TABLES);
    for (lpl_wire_entry entry{}; lpl_wire_entry_read(&reader, max_bytes, &entry); ++entries.count) {
        Buffer written;
        lpl_data_reader copy{written, lpl_wire_entry_write(written, max_bytes, &entry), false};
        lpl_wire_entry again{};
        FUZZ_REQUIRE(entry.size <= max_bytes && lpl_wire_entry_read(&copy, max_bytes, &again));
        FUZZ_REQUIRE(copy.left_bytes == 0 && again.key == entry.key && again.erased == entry.erased &&
                     again.value == entry.value && again.size == entry.size);
    }
}

void read_rotation(uint32_t packed) {
    int32_t q16[4];
    lpl_rotation_unpack(packed, q16);
    // The SDK divides by its length.
    FUZZ_REQUIRE(std::abs(q16[0]) + std::abs(q16[1]) + std::abs(q16[2]) + std::abs(q16[3]) >= 65000);
    (void)lpl_rotation_pack(q16);
}

void read_payload(View bytes) {
    lpl_payload payload{1, bytes.size(), {}};
    std::copy(bytes.begin(), bytes.end(), payload.bytes);
    lpl_section section;
    for (size_t offset = 0; lpl_section_next(&payload, &offset, &section);) {
        FUZZ_REQUIRE(section.body + section.body_bytes <= payload.bytes + payload.byte_count);
    }
}

struct Camera {
    int64_t position_q16[3];
};

} // namespace

void run(Reader input) {
    const auto context = input.get<uint64_t>();
    const unsigned type = input.get<uint8_t>() % 32;
    const Bytes body = input.blob(LPL_WIRE_MAX_PAYLOAD_BYTES);
    const lpl_section section{type, body.data(), body.size()};
    switch (type) {
    case as_welcome:
        return read_welcome(body);
    case as_rotation:
        return read_rotation(static_cast<uint32_t>(context));
    case as_payload:
        return read_payload(body);
    case LPL_SECTION_SNAPSHOT:
        return read_snapshot(section,
                             LPL_BUILT_IN_FIELDS + context % (LPL_MAX_FIELDS - LPL_BUILT_IN_FIELDS + 1));
    case LPL_SECTION_CLOSE:
        return round_trip<uint16_t>(section, lpl_close_read,
                                    [](uint8_t* at, auto* reason) { return lpl_close_write(at, *reason); });
    case LPL_SECTION_ACK:
        return round_trip<lpl_ack>(
            section, [&](auto* from, lpl_ack* ack) { return lpl_ack_read(from, context, ack); },
            lpl_ack_write);
    case LPL_SECTION_INPUT:
        return round_trip<lpl_input_batch>(section, lpl_input_batch_read, lpl_input_batch_write);
    case LPL_SECTION_TIMING:
        return round_trip<lpl_timing>(section, lpl_timing_read, lpl_timing_write);
    case LPL_SECTION_PATH_CHALLENGE:
    case LPL_SECTION_PATH_RESPONSE:
        return round_trip<uint64_t>(section, lpl_path_read, [&](uint8_t* at, auto* secret) {
            return lpl_path_write(at, type, *secret);
        });
    case LPL_SECTION_CAMERA:
        return round_trip<Camera>(
            section, [](auto* from, Camera* camera) { return lpl_camera_read(from, camera->position_q16); },
            [](uint8_t* at, Camera* camera) { return lpl_camera_write(at, camera->position_q16); });
    case LPL_SECTION_PREDICTED:
        return round_trip<lpl_predicted_handles>(
            section,
            [](auto* from, lpl_predicted_handles* handles) {
                lpl_predicted_read(from, handles);
                return true;
            },
            lpl_predicted_write);
    case LPL_SECTION_LEVEL:
        return round_trip<lpl_level_summary>(section, lpl_level_summary_read, lpl_level_summary_write);
    case LPL_SECTION_WANTS:
        return round_trip<lpl_wants>(section, lpl_wants_read, lpl_wants_write);
    case LPL_SECTION_REGION:
        return round_trip<lpl_region>(section, lpl_region_read, lpl_region_write);
    case LPL_SECTION_PIECE:
        return round_trip<lpl_piece>(section, lpl_piece_read, lpl_piece_write);
    case LPL_SECTION_VALUE:
        return read_value(body);
    case LPL_SECTION_TABLE:
        read_table(body, 0);
        return read_table(body, static_cast<uint32_t>(1 + context % LPL_MAX_VALUE_BYTES));
    case LPL_SECTION_PART:
        return round_trip<lpl_part>(section, lpl_part_read, lpl_part_write);
    default:
        if (lpl_channel_accepts(&section)) {
            lpl_channel channel{};
            lpl_channel_receive(&channel, &section);
            lpl_channel_free(&channel);
        }
    }
}

std::vector<Bytes> seeds() {
    const uint64_t context = sample_field_count - LPL_BUILT_IN_FIELDS;
    std::vector<Bytes> sections = sample_sections();
    for (const Bytes& section : sample_data_sections()) {
        sections.push_back(section);
    }
    sections.push_back(sample_snapshot(100, true));
    sections.push_back(sample_snapshot(101, false));
    std::vector<Bytes> all{Script().put(context, as_welcome).blob(sample_welcome(false)).bytes,
                           Script().put(context, as_rotation).bytes,
                           Script().put(context, as_payload).blob(sections[0]).bytes};
    for (const Bytes& section : sections) {
        all.push_back(Script().put(context).section(section.data(), section.size()).bytes);
    }
    return all;
}

} // namespace lpl::fuzz
