#include "samples.hpp"

#include "proto/connection/channel.h"
#include "proto/geometry/cooked_level.h"
#include "proto/messages/game_data.h"
#include "proto/messages/input_batch.h"
#include "proto/messages/level_stream.h"

#include <algorithm>
#include <cstdlib>

namespace lpl::fuzz {
namespace {

constexpr int32_t metre = 65536;
constexpr uint32_t text_field = LPL_BUILT_IN_FIELDS + 2;
constexpr uint32_t array_field = LPL_BUILT_IN_FIELDS + 3;
constexpr uint32_t title_bytes = 64;

} // namespace

Bytes sample_welcome(bool spectator) {
    lpl_welcome welcome{};
    welcome.spectator = spectator;
    welcome.snapshot_rate = 30;
    welcome.avatar = {lpl_usual_rules(), {metre / 4, metre, metre / 4}};
    welcome.gravity = 10 * metre;
    welcome.field_count = sample_field_count;
    lpl_field_spec fields[sample_field_count]{};
    fields[LPL_FIELD_ROTATION].type = LPL_WIRE_ROTATION;
    fields[LPL_BUILT_IN_FIELDS] = {LPL_WIRE_FIXED, 4, "fuel", 0, 0};
    fields[text_field] = {LPL_WIRE_TEXT, 0, "name", 32, 1};
    fields[array_field] = {LPL_WIRE_ARRAY, 0, "slots", LPL_MAX_VALUE_BYTES, 4};
    const lpl_table_spec tables[] = {{0, "scores"}, {title_bytes, "titles"}};
    welcome.fields = fields;
    welcome.table_count = 2;
    welcome.tables = tables;
    Bytes bytes(LPL_WELCOME_MAX_BYTES);
    bytes.resize(lpl_welcome_write(bytes.data(), &welcome));
    return bytes;
}

Bytes sample_snapshot(uint64_t tick, bool spawns) {
    const lpl_snapshot_header header{
        tick,
        true,
        2,
        {{{0, metre, 0}, {metre, 0, 0}, 0, false}, {{0, metre, metre}, {0, 0, metre}, 1, true}},
        {}};
    Bytes bytes(LPL_WIRE_MAX_PAYLOAD_BYTES);
    lpl_snapshot_writer writer;
    lpl_snapshot_begin(&writer, bytes.data(), bytes.size(), &header, sample_field_count);
    const int64_t places[4][3] = {{0, 512, 0}, {0, 512, 512}, {0, 512, 520}, {520, -200, 0}};
    for (uint32_t handle = 0; handle < (spawns ? 4 : 2); ++handle) {
        const uint64_t traits = handle == 0 ? LPL_TRAIT_CHARACTER : handle == 1 ? 0 : LPL_TRAIT_STATIC;
        const uint64_t built_in[LPL_BUILT_IN_FIELDS] = {metre / 2, metre, metre / 2, traits, 0x10001, 0, 100};
        const lpl_field_value fuel{LPL_BUILT_IN_FIELDS, tick + 1};
        lpl_keyframe keyframe{};
        std::ranges::transform(places[handle], keyframe.position_q16, lpl_grid_to_q16);
        keyframe.velocity_q16[0] = handle < 2 ? 1024 : 0;
        keyframe.rotation = static_cast<uint32_t>(tick << 4);
        keyframe.tick = static_cast<uint32_t>(tick) - handle;
        lpl_record record{};
        record.handle = handle;
        record.kind = spawns        ? LPL_RECORD_SPAWN
                      : handle == 0 ? LPL_RECORD_KEYFRAME
                                    : LPL_RECORD_KEYFRAME_AND_FIELDS;
        record.keyframe = &keyframe;
        record.fields = &fuel;
        record.field_count = 1;
        record.end_field = sample_field_count;
        record.id = handle + 1;
        record.built_in = built_in;
        FUZZ_REQUIRE(lpl_snapshot_put(&writer, &record));
    }
    if (spawns) {
        lpl_record removal{};
        removal.handle = 70;
        removal.kind = LPL_RECORD_REMOVE;
        FUZZ_REQUIRE(lpl_snapshot_put(&writer, &removal));
    }
    bytes.resize(lpl_snapshot_finish(&writer));
    return bytes;
}

Bytes sample_fragment(uint16_t number, uint8_t kind, View message) {
    return Script()
        .put(number, static_cast<uint32_t>(message.size() | uint32_t{kind} << 24))
        .raw(message)
        .bytes;
}

std::vector<Bytes> sample_data_sections() {
    std::vector<Bytes> sections;
    uint8_t at[LPL_WIRE_MAX_PAYLOAD_BYTES];
    const auto keep = [&](unsigned type, const Script& body) {
        std::copy(body.bytes.begin(), body.bytes.end(), at + LPL_SECTION_HEADER_BYTES);
        sections.emplace_back(at, at + lpl_section_finish(at, type, body.bytes.size()));
    };
    const auto value = [&](const lpl_value_head& head) {
        Script body;
        body.raw({at, lpl_value_head_write(at, &head)});
        return body;
    };
    const auto keep_table = [&](uint32_t table, uint8_t flags,
                                std::initializer_list<lpl_wire_entry> entries) {
        Script body;
        body.raw({at, lpl_table_head_write(at, table, flags)});
        for (const lpl_wire_entry& entry : entries) {
            body.raw({at, lpl_wire_entry_write(at, table == 0 ? 0 : title_bytes, &entry)});
        }
        keep(LPL_SECTION_TABLE, body);
    };
    keep(LPL_SECTION_VALUE, value({0, text_field, LPL_VALUE_WHOLE, 3, 1}).text("Ann"));

    const Bytes array = value({1, array_field, LPL_VALUE_WHOLE, 100, 2}).raw(Bytes(100, 7)).bytes;
    const auto array_bytes = static_cast<uint32_t>(array.size());
    for (const uint32_t unit : {1U, 0U}) {
        const uint32_t offset = unit * LPL_DATA_UNIT_BYTES;
        const uint32_t size = std::min<uint32_t>(array_bytes - offset, LPL_DATA_UNIT_BYTES);
        const lpl_part part{3, LPL_SECTION_VALUE, 1, array_bytes, unit, size, array.data() + offset};
        sections.emplace_back(at, at + lpl_part_write(at, &part));
    }
    Script patch = value({1, array_field, LPL_VALUE_PATCH, 104, 0});
    for (const uint32_t gap_bytes : {8U, 88U}) {
        patch.raw({at, lpl_value_run_head_write(at, gap_bytes, 4)}).text("slot");
    }
    keep(LPL_SECTION_VALUE, patch);

    const uint8_t title[] = {'a', 'c', 'e'};
    keep_table(0, LPL_TABLE_FIRST, {{1, false, 300, nullptr, 0}, {UINT64_MAX, false, -1, nullptr, 0}});
    keep_table(0, LPL_TABLE_LAST, {{2, false, 0, nullptr, 0}});
    keep_table(0, 0, {{1, true, 0, nullptr, 0}});
    keep_table(1, LPL_TABLE_FIRST | LPL_TABLE_LAST, {{1, false, 0, title, sizeof title}});
    keep(LPL_SECTION_VALUE, value({0, text_field, LPL_VALUE_EMPTY, 0, 0}));
    keep(LPL_SECTION_VALUE, Script());
    return sections;
}

std::vector<Bytes> sample_sections() {
    std::vector<Bytes> sections;
    uint8_t at[LPL_WIRE_MAX_PAYLOAD_BYTES];
    const auto keep = [&](size_t section_bytes) { sections.emplace_back(at, at + section_bytes); };
    const auto keep_body = [&](unsigned type, View body) {
        std::memcpy(at + LPL_SECTION_HEADER_BYTES, body.data(), body.size());
        keep(lpl_section_finish(at, type, body.size()));
    };
    const lpl_ack ack{{1, 1}, 1'000'000};
    keep(lpl_ack_write(at, &ack));
    const lpl_input_batch batch{8, 6, {{}, {100, -100, 7, 7, 1, {}, LPL_PLAYER_JUMP, 0, 64}}};
    keep(lpl_input_batch_write(at, &batch));
    const lpl_timing timing{110, true, 112, 111, 1, true};
    keep(lpl_timing_write(at, &timing));
    keep(lpl_path_write(at, LPL_SECTION_PATH_CHALLENGE, 7));
    keep(lpl_path_write(at, LPL_SECTION_PATH_RESPONSE, 7));
    const int64_t camera[3] = {metre, -metre, 0};
    keep(lpl_camera_write(at, camera));
    const lpl_predicted_handles predicted{2, {1, 5}};
    keep(lpl_predicted_write(at, &predicted));
    const uint8_t message[] = {1, 2, 3};
    const lpl_level_summary level{5, 6, 2, LPL_LEVEL_BOTTOM, 40};
    keep(lpl_level_summary_write(at, &level));
    const lpl_wants wants{5, 2, {{-1, 0, true, 0, {}}, {3, 4, false, 2, {6, 0, 1}}}};
    keep(lpl_wants_write(at, &wants));
    const lpl_region region{5, 0, 0, 3, {2, 4}, {5000, 200}};
    keep(lpl_region_write(at, &region));
    const lpl_piece piece{2, LPL_PIECE_BYTES + sizeof message, 1, message};
    keep(lpl_piece_write(at, &piece));
    keep_body(LPL_SECTION_MESSAGE, message);
    keep_body(LPL_SECTION_FRAGMENT, sample_fragment(2, LPL_KIND_GAME, message));
    keep_body(LPL_SECTION_FRAGMENT, sample_fragment(1, LPL_KIND_GAME, message));
    keep_body(LPL_SECTION_FRAGMENT_ACK, Script().put(uint16_t{1}, uint64_t{2}).bytes);
    keep(lpl_close_write(at, LPL_CLOSE_QUIT));
    return sections;
}

Bytes encode_tile(const lpl_tile& tile) {
    Bytes bytes(lpl_tile_encoded_bound(&tile));
    bytes.resize(lpl_tile_encode(&tile, bytes.data()));
    return bytes;
}

Bytes sample_tile(bool with_mesh, bool with_terrain) {
    std::vector<lpl_triangle> triangles{
        {{{-9 * metre, 0, -9 * metre}, {-9 * metre, 0, 90 * metre}, {90 * metre, 0, -9 * metre}}}};
    for (int32_t z = 0; z < 18 * metre; z += 2 * metre) {
        triangles.push_back(
            {{{17 * metre, 0, z}, {17 * metre, metre / 2, z}, {18 * metre, 0, z + 2 * metre}}});
    }
    const lpl_patch patch{{0, -metre, 0}, 16 * metre, 16 * metre, 4 * metre, 3, 3, 0, 0, 0, {}, 0};
    const uint16_t heights[9] = {9000, 0, 500, 30'000, 20'000, 65'535, 7, 8, 9};
    const uint16_t* const samples = heights;
    lpl_tile* tile =
        lpl_tile_make(0, 0, triangles.data(), with_mesh ? static_cast<uint32_t>(triangles.size()) : 0, &patch,
                      &samples, with_terrain ? 1 : 0);
    FUZZ_REQUIRE(tile != nullptr);
    Bytes bytes = encode_tile(*tile);
    std::free(tile);
    return bytes;
}

Bytes sample_cooked_level() {
    const Bytes encoded = sample_tile(true, false);
    lpl_tile* tile = lpl_tile_decode(encoded.data(), encoded.size());
    const lpl_cooked_header header{0, 1, LPL_LEVEL_BOTTOM, -50 * metre, 0, nullptr};
    const uint64_t hash = lpl_cooked_hash(&header, tile->hash);
    std::free(tile);
    return Script()
        .text(LPL_COOKED_MAGIC)
        .put(uint32_t{LPL_COOKED_FORMAT}, header.tile_count, hash, header.ground, header.fall_limit,
             header.spawn_point_count, static_cast<uint32_t>(encoded.size()))
        .raw(encoded)
        .bytes;
}

lpl_netcode_private sample_grant(uint64_t player) {
    lpl_netcode_private grant{player, {10, 2, {}, {1}, {2}}, {}, false};
    FUZZ_REQUIRE(lpl_address_parse(sample_server, &grant.configuration.addresses[0]));
    FUZZ_REQUIRE(lpl_address_parse("[::1]:7777", &grant.configuration.addresses[1]));
    return grant;
}

} // namespace lpl::fuzz
