// The client against a server that says what the test does.
#include "lpl/level.h"
#include "proto/messages/level_stream.h"
#include "proto/messages/welcome.h"
#include "session/session_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::testing;

namespace {

struct TileRig : SessionRig {
    /// Leaves a spectator waiting for the tile (0, 0), which has one triangle.
    TileRig() {
        const lpl_triangle triangle{{{0, 0, 0}, {0, 0, 65536}, {65536, 0, 0}}};
        const std::unique_ptr<lpl_tile, void (*)(void*)> tile(
            lpl_tile_make(0, 0, &triangle, 1, nullptr, nullptr, 0), std::free);
        encoded.resize(lpl_tile_encoded_bound(tile.get()));
        encoded.resize(lpl_tile_encode(tile.get(), encoded.data()));
        hash = tile->hash;

        lpl_welcome welcome{};
        welcome.spectator = true;
        welcome.snapshot_rate = 20;
        welcome.avatar = {lpl_usual_rules(), {16384, 65536, 16384}};
        const std::array<lpl_field_spec, LPL_BUILT_IN_FIELDS> fields{};
        welcome.field_count = LPL_BUILT_IN_FIELDS;
        welcome.fields = fields.data();
        Bytes bytes(LPL_WELCOME_MAX_BYTES);
        bytes.resize(lpl_welcome_write(bytes.data(), &welcome));
        sessions->set_welcome(false, bytes);
        sessions->set_level({7, hash, 1, LPL_LEVEL_BOTTOM, 32});
        client = &admit(1);
        const lpl_region region{7, 0, 0, 1, {hash}, {tile->memory_bytes}};
        say([&](uint8_t* at) { return lpl_region_write(at, &region); });
    }

    void say(FunctionRef<size_t(uint8_t*)> write) {
        Bytes section(Session::max_level_bytes);
        section.resize(write(section.data()));
        {
            const SessionTable::Editor editor(sessions->table());
            (void)sessions->send_level(*editor.find(0), section);
        }
        run(3);
    }

    void say_piece(uint64_t tile_hash, uint32_t tile_bytes, uint32_t index = 0) {
        encoded.resize(std::max<size_t>(encoded.size(), LPL_PIECE_BYTES));
        const lpl_piece piece{tile_hash, tile_bytes, index, encoded.data()};
        say([&](uint8_t* at) { return lpl_piece_write(at, &piece); });
    }

    [[nodiscard]] bool holds_tile() const {
        lpl_tile_info tile = lpl_tile_info_default();
        return lpl_client_find_tile(client->handle, 0, 0, &tile);
    }

    Bytes encoded;
    uint64_t hash = 0;
    VirtualClient* client = nullptr;
};

} // namespace

TEST_CASE_METHOD(TileRig, "a client takes the tile that it was promised, and passes over any other") {
    const auto tile_bytes = static_cast<uint32_t>(encoded.size());
    say_piece(hash + 1, tile_bytes);
    CHECK_FALSE(holds_tile());
    say_piece(hash, tile_bytes);
    CHECK(holds_tile());
    CHECK(client->connected());
}

TEST_CASE_METHOD(TileRig, "a tile that is not as it was promised ends the connection") {
    const auto tile_bytes = static_cast<uint32_t>(encoded.size());
    const auto check_refused = [&] {
        CHECK(client->reason() == LPL_REASON_PROTOCOL_ERROR);
        CHECK_FALSE(holds_tile());
    };
    SECTION("one with a byte changed") {
        const size_t place = GENERATE_COPY(range<size_t>(0, tile_bytes));
        encoded[place] ^= 0x42;
        say_piece(hash, tile_bytes);
        check_refused();
    }
    SECTION("one that is cut short, or runs on") {
        say_piece(hash, tile_bytes + GENERATE(-1, 1));
        check_refused();
    }
    SECTION("one that claims gigabytes") {
        say_piece(hash, UINT32_MAX);
        check_refused();
    }
    SECTION("a piece past the end") {
        say_piece(hash, tile_bytes, 1);
        check_refused();
    }
}
