#include "level/cooked.hpp"

#include "proto/bytes.h"

#include <algorithm>

namespace lpl {

static_assert(sizeof(WideVec3) == LPL_SPAWN_POINT_BYTES);

lpl_cooked_header cooked_header(const Level& level) {
    const LevelLayout& layout = level.layout();
    return {.hash = level.hash(),
            .tile_count = level.table().tile_count,
            .ground = level.floor(),
            .fall_limit = layout.fall_limit.raw,
            .spawn_point_count = static_cast<uint32_t>(layout.spawn_points.size()),
            .spawn_points = reinterpret_cast<const uint8_t*>(layout.spawn_points.data())};
}

void append_tile(const lpl_tile& tile, Bytes& bytes) {
    const size_t start = bytes.size();
    bytes.resize(start + lpl_tile_encoded_bound(&tile));
    bytes.resize(start + lpl_tile_encode(&tile, bytes.data() + start));
}

Bytes write_cooked(const Level& level) {
    const lpl_cooked_header header = cooked_header(level);
    Bytes bytes;
    ByteWriter out(bytes);
    out.raw(LPL_COOKED_MAGIC, LPL_COOKED_MAGIC_BYTES);
    out.put(uint32_t{LPL_COOKED_FORMAT}, header.tile_count, header.hash, header.ground, header.fall_limit,
            header.spawn_point_count);
    out.raw(header.spawn_points, size_t{header.spawn_point_count} * LPL_SPAWN_POINT_BYTES);
    for (const lpl_tile* tile : level.tiles()) {
        out.put(uint32_t{0});
        const size_t start = bytes.size();
        append_tile(*tile, bytes);
        lpl_store_u32(&bytes[start - sizeof(uint32_t)], static_cast<uint32_t>(bytes.size() - start));
    }
    return bytes;
}

Result<std::shared_ptr<const Level>> read_cooked(ByteView bytes) {
    lpl_cooked_header header{};
    lpl_level tiles{};
    switch (lpl_cooked_read(bytes.data(), bytes.size(), &header, &tiles)) {
    case LPL_COOKED_OK:
        break;
    case LPL_COOKED_NOT_A_LEVEL:
        return fail("it is not a cooked level");
    case LPL_COOKED_OTHER_FORMAT:
        return fail("it is a cooked level of a later release");
    case LPL_COOKED_DAMAGED:
        return fail("it is a cooked level that is damaged or cut short");
    }
    LevelLayout layout{.ground = Fixed32{header.ground}, .fall_limit = {header.fall_limit}};
    ByteReader points({header.spawn_points, size_t{header.spawn_point_count} * LPL_SPAWN_POINT_BYTES});
    while (!points.at_end()) {
        layout.spawn_points.push_back(points.get<WideVec3>());
    }
    auto level = std::make_shared<const Level>(std::move(layout), tiles);
    if (!std::ranges::all_of(level->layout().spawn_points,
                             [](WideVec3 point) { return level_space.meets({point, point}); })) {
        return fail("it is a cooked level with a spawn point outside the world");
    }
    return level;
}

} // namespace lpl
