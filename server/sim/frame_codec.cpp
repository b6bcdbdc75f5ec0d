#include "sim/frame_codec.hpp"

#include "sim/players/spawn_places.hpp"
#include "sim/scene_edits/edit.hpp"
#include "sim/scene_edits/level_change.hpp"

#include <array>
#include <bit>

namespace lpl {
namespace {

// The parts that few frames have.
constexpr uint64_t has_radii = 1;
constexpr uint64_t has_edits = 2;
constexpr uint64_t has_level = 4;
constexpr uint64_t has_offline_players = 8;
constexpr uint64_t has_scene_edit = 16;

template <class Item, class Write>
void write_each(ByteWriter& out, const std::vector<Item>& items, Write write) {
    out.number(items.size());
    std::ranges::for_each(items, write);
}

template <class Read>
void read_each(ByteReader& in, size_t least_bytes, Read read) {
    for (size_t left = in.count(least_bytes); left != 0 && in.ok(); --left) {
        read();
    }
}

// Transposes 8 by 8 bytes, a row in each word, by swapping the two off-diagonal quarters of squares of 2, 4
// and 8 bytes.
void transpose_bytes(std::array<uint64_t, 8>& rows) {
    const auto swap_quarters = [&](size_t upper, size_t side, uint64_t left_half) {
        const uint64_t difference = ((rows[upper] >> 8 * side) ^ rows[upper + side]) & left_half;
        rows[upper] ^= difference << 8 * side;
        rows[upper + side] ^= difference;
    };
#pragma GCC unroll 4
    for (size_t pair = 0; pair < 4; ++pair) {
        swap_quarters(2 * pair, 1, 0x00ff00ff00ff00ff);
    }
#pragma GCC unroll 4
    for (size_t pair = 0; pair < 4; ++pair) {
        swap_quarters(pair / 2 * 4 + pair % 2, 2, 0x0000ffff0000ffff);
    }
#pragma GCC unroll 4
    for (size_t pair = 0; pair < 4; ++pair) {
        swap_quarters(pair, 4, 0x00000000ffffffff);
    }
}

// Transposed, so that the nth bytes of all inputs lie together. Most are the same for all players, and so
// compress well.
void write_inputs(ByteWriter& out, std::span<const PlayerInput> inputs) {
    static_assert(Plain<PlayerInput> && sizeof(PlayerInput) % 8 == 0);
    static_assert(std::endian::native == std::endian::little);
    const size_t count = inputs.size();
    out.number(count);
    const auto* const from = reinterpret_cast<const uint8_t*>(inputs.data());
    uint8_t* const to = out.extend(inputs.size_bytes());
    size_t index = 0;
    for (; index + 8 <= count; index += 8) {
        for (size_t byte = 0; byte < sizeof(PlayerInput); byte += 8) {
            std::array<uint64_t, 8> square{};
#pragma GCC unroll 8
            for (size_t row = 0; row < 8; ++row) {
                std::memcpy(&square[row], from + (index + row) * sizeof(PlayerInput) + byte, 8);
            }
            transpose_bytes(square);
#pragma GCC unroll 8
            for (size_t row = 0; row < 8; ++row) {
                std::memcpy(to + (byte + row) * count + index, &square[row], 8);
            }
        }
    }
    for (; index < count; ++index) {
        for (size_t byte = 0; byte < sizeof(PlayerInput); ++byte) {
            to[byte * count + index] = from[index * sizeof(PlayerInput) + byte];
        }
    }
}

void read_inputs(ByteReader& in, std::vector<PlayerInput>& inputs) {
    inputs.resize(in.count(sizeof(PlayerInput)));
    const uint8_t* from = in.take(inputs.size() * sizeof(PlayerInput)).data();
    auto* to = reinterpret_cast<uint8_t*>(inputs.data());
    for (size_t byte = 0; byte < sizeof(PlayerInput); ++byte) {
        for (size_t index = 0; index < inputs.size(); ++index) {
            to[index * sizeof(PlayerInput) + byte] = *from++;
        }
    }
}

} // namespace

void write_frame(ByteWriter& out, const Frame& frame) {
    out.list(frame.leaves);
    out.list(frame.joins);
    write_inputs(out, frame.inputs);
    write_each(out, frame.connections, [&](const NewConnection& connection) {
        out.put(connection.player, connection.spectator);
        out.list(frame.bytes_of(connection));
    });
    write_each(out, frame.disconnections,
               [&](const EndedConnection& ended) { out.put(ended.player, ended.reason); });
    write_each(out, frame.messages, [&](const PlayerMessage& message) {
        out.put(message.player, message.reliable);
        out.list(frame.bytes_of(message));
    });
    write_each(out, frame.anchors, [&](const AnchorChange& change) {
        out.list(change.name);
        out.put(change.position.has_value(), change.position.value_or(WideVec3{}));
    });
    const bool edited = !frame.despawns.empty() || !frame.spawns.empty();
    const bool offline =
        !frame.player_ins.empty() || !frame.deleted_players.empty() || !frame.player_outs.empty();
    out.number((frame.tier_radii ? has_radii : 0) | (edited ? has_edits : 0) |
               (frame.level_change ? has_level : 0) | (offline ? has_offline_players : 0) |
               (frame.scene_edit ? has_scene_edit : 0));
    if (frame.scene_edit) {
        frame.scene_edit->write(out);
    }
    if (frame.tier_radii) {
        out.put(*frame.tier_radii);
    }
    if (edited) {
        out.list(frame.despawns);
        out.list(frame.spawns);
    }
    if (frame.level_change) {
        out.put(frame.level_change->hash);
        out.list(frame.level_change->spawn_areas);
    }
    if (offline) {
        write_each(out, frame.player_ins, [&](const OfflinePlayer& player) {
            out.put(player.id, player.since);
            out.list(player.avatar);
        });
        out.list(frame.deleted_players);
        out.list(frame.player_outs);
    }
    write_each(out, frame.page_ins,
               [&](const Page& page) { out.put(page.tile, page.tick, page.bundle != nullptr); });
    out.list(frame.page_outs);
}

void read_frame(ByteReader& in, Frame& frame, const std::shared_ptr<const EntityBundle>& placeholder) {
    frame.clear();
    in.list(frame.leaves);
    in.list(frame.joins);
    read_inputs(in, frame.inputs);
    read_each(in, 10, [&] {
        const auto player = in.get<PlayerId>();
        const bool spectator = in.flag();
        frame.add_connection(player, spectator, in.bytes());
    });
    read_each(in, 10, [&] { frame.disconnections.push_back({in.get<PlayerId>(), in.get<uint16_t>()}); });
    read_each(in, 10, [&] {
        const auto player = in.get<PlayerId>();
        const bool reliable = in.flag();
        frame.add_message(player, reliable, in.bytes());
    });
    read_each(in, 26, [&] {
        const std::string_view name = in.text();
        const bool stays = in.flag();
        const auto position = in.get<WideVec3>();
        frame.anchors.push_back({std::string(name), stays ? std::optional(position) : std::nullopt});
    });
    const uint64_t parts =
        in.number(has_radii | has_edits | has_level | has_offline_players | has_scene_edit);
    if ((parts & has_scene_edit) != 0) {
        frame.scene_edit = std::make_shared<const SceneEdit>(SceneEdit::read(in));
    }
    if ((parts & has_radii) != 0) {
        frame.tier_radii = in.get<TierRadii>();
    }
    if ((parts & has_edits) != 0) {
        in.list(frame.despawns);
        in.list(frame.spawns);
    }
    if ((parts & has_level) != 0) {
        LevelChange change{in.get<uint64_t>()};
        read_spawn_areas(in, change.spawn_areas);
        frame.level_change = std::make_shared<const LevelChange>(std::move(change));
    }
    if ((parts & has_offline_players) != 0) {
        read_each(in, 17, [&] {
            frame.player_ins.push_back({in.get<PlayerId>(), in.get<Tick>()});
            in.list(frame.player_ins.back().avatar);
        });
        in.list(frame.deleted_players);
        in.list(frame.player_outs);
    }
    read_each(in, 17, [&] {
        frame.page_ins.push_back(
            {in.get<TierMap::TileCoord>(), in.get<Tick>(), in.flag() ? placeholder : nullptr});
    });
    in.list(frame.page_outs);
}

} // namespace lpl
