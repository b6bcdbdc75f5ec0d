#include "plugin_host/adapter/scene_extractor.hpp"

#include "core/check.hpp"
#include "core/maths/wire_rotation.hpp"

namespace lpl {
namespace {

static_assert(static_cast<int>(ValueType::signed_integer) == LPL_FIELD_TYPE_SIGNED &&
              static_cast<int>(ValueType::fixed_point) == LPL_FIELD_TYPE_FIXED &&
              static_cast<int>(ValueType::rotation) == LPL_FIELD_TYPE_ROTATION &&
              static_cast<int>(ValueType::text) == LPL_FIELD_TYPE_TEXT &&
              static_cast<int>(ValueType::bytes) == LPL_FIELD_TYPE_BYTES &&
              static_cast<int>(ValueType::array) == LPL_FIELD_TYPE_ARRAY);

float to_float(Fixed32 value) {
    return static_cast<float>(to_double(value));
}

lpl_entity describe(EntityView entity, EntityId avatar) {
    lpl_entity shown = lpl_entity_default();
    shown.id = static_cast<uint64_t>(entity[column::id]);
    shown.health = entity[column::health];
    shown.is_own_avatar = entity[column::id] == avatar;
    const uint32_t traits = entity[column::traits];
    shown.flags = (traits & (trait::fixture | trait::trigger | trait::character)) |
                  ((entity[column::motion] & motion::asleep) != 0 ? LPL_ENTITY_ASLEEP : 0) |
                  ((traits & trait::background) != 0 ? LPL_ENTITY_BACKGROUND : 0) |
                  ((traits & trait::hibernated) != 0 ? LPL_ENTITY_HIBERNATED : 0);
    const WideVec3 position = entity.position();
    const Vec3 half_size = entity.half_size();
    const Vec3 velocity = entity.velocity();
    const Quat rotation = unpack(entity[column::rotation]);
    for (int axis = 0; axis < 3; ++axis) {
        shown.position_q16[axis] = position[axis];
        shown.position[axis] = to_double(position[axis]);
        shown.half_size[axis] = to_float(half_size[axis]);
        shown.velocity[axis] = to_float(velocity[axis]);
        shown.rotation[axis] = to_float(rotation.v[axis]);
    }
    shown.rotation[3] = to_float(rotation.w);
    return shown;
}

} // namespace

SceneExtractor::SceneExtractor(const World& world, const Players& players, const Declarations& declarations,
                               uint32_t max_entities)
    : world_(world), players_(players), max_entities_(max_entities) {
    LPL_ASSERT(max_entities != 0);
    const auto add = [&](const std::string& name, ColumnPlace place, lpl_type type, uint32_t max_bytes,
                         uint32_t element_bytes) {
        fields_.push_back({sizeof(lpl_field), static_cast<lpl_field_type>(value_type_of(type)), name.c_str(),
                           max_bytes, element_bytes});
        columns_.push_back({place, type});
    };
    for (const Component& component : declarations.components()) {
        add(component.name, component.presence, LPL_TYPE_U8, 0, 0);
        for (const uint32_t index : component.fields) {
            const Field& field = *declarations[lpl_field_id{index}];
            add(field.name, field.place, field.type, field.max_bytes,
                field.type == LPL_TYPE_ARRAY ? field.element_bytes : uint32_t{field.is_blob()});
        }
    }
}

void SceneExtractor::list_chunks(WideVec3 centre, const Box& sight) {
    chunks_.clear();
    const int64_t side = int64_t{1} << world_.chunk_shift();
    world_.for_each_chunk_under(sight, [&](const Chunk& chunk) {
        const WideVec3 corner = chunk.origin() + WideVec3{0, centre.y, 0};
        const Box square{corner, corner + WideVec3{side, 0, side}};
        chunks_.push_back({length_squared(square.nearest_to(centre) - centre), &chunk});
    });
    std::ranges::sort(chunks_, {}, &NearChunk::distance_squared);
}

uint64_t SceneExtractor::keep_nearest() {
    if (found_.size() <= max_entities_) {
        return UINT64_MAX;
    }
    std::ranges::nth_element(found_, found_.begin() + max_entities_ - 1, {},
                             [](const Found& one) { return std::pair(one.distance_squared, one.id); });
    found_.resize(max_entities_);
    return found_.back().distance_squared;
}

std::optional<Viewer> SceneExtractor::viewer_of(EntityId avatar) const {
    const uint32_t slot = world_.registry().slot_of(avatar);
    const std::optional<PlayerId> player = slot != no_index ? players_.player_of(avatar) : std::nullopt;
    return player ? std::optional(Viewer(world_, *player, slot)) : std::nullopt;
}

void SceneExtractor::find(WideVec3 centre, int64_t radius, uint32_t hidden_traits,
                          const std::optional<Viewer>& viewer) {
    found_.clear();
    uint64_t farthest = UINT64_MAX;
    const auto consider = [&](EntityView entity, WideVec3 nearest) {
        if ((entity[column::traits] & hidden_traits) == 0 && within(nearest, centre, radius) &&
            length_squared(nearest - centre) <= farthest && (!viewer || viewer->may_see(entity))) {
            found_.push_back({length_squared(nearest - centre), entity[column::id], entity});
        }
    };
    const Box sight = Box{centre, centre}.grown(radius);
    list_chunks(centre, sight);
    for (const auto [distance_squared, chunk] : chunks_) {
        if (distance_squared > farthest) {
            break;
        }
        for (uint32_t row = 0; row < chunk->size(); ++row) {
            if (((*chunk)[column::traits][row] & trait::large) == 0) {
                consider({chunk, row}, chunk->position(row));
            }
        }
        if (found_.size() > max_entities_ + max_entities_ / 2) {
            farthest = keep_nearest();
        }
    }
    // A large body counts by its nearest point, and its centre may lie far away.
    world_.resting().for_each_near(
        sight,
        [&](uint32_t slot) {
            if (const EntityView entity = world_.at(slot); (entity[column::traits] & trait::large) != 0) {
                consider(entity, entity.box().nearest_to(centre));
            }
        },
        2 * int64_t{limits::small_half_size});
}

void SceneExtractor::extract(Picture& picture, WideVec3 centre, int64_t radius, EntityId avatar,
                             uint32_t contents) {
    const std::optional<Viewer> viewer = viewer_of(avatar);
    // Outward in steps, so that a wide view of a dense world costs what it shows.
    int64_t range = metres(64);
    do {
        range = std::min(2 * range, radius);
        find(centre, range, (contents & LPL_CONTENT_HIBERNATED) != 0 ? 0 : trait::hibernated, viewer);
    } while (range < radius && found_.size() < max_entities_);
    keep_nearest();
    if ((contents & LPL_CONTENT_AVATARS) != 0) {
        for (const Players::Player& player : players_.all()) {
            if (const EntityView entity = world_.find(player.avatar);
                entity && (!viewer || viewer->may_see(entity))) {
                found_.push_back({0, player.avatar, entity});
            }
        }
    }
    std::span<Found> found = found_;
    std::ranges::sort(found, {}, &Found::id);
    // The resting index may name an entity twice, and an avatar may be in sight.
    found = {found.begin(), std::ranges::unique(found, {}, &Found::id).begin()};

    if (!level_ || !level_->shows(world_.level())) {
        level_ = std::make_shared<const PictureLevel>(world_.shared_level());
    }
    picture.level = level_;
    picture.names.clear();
    if ((contents & LPL_CONTENT_NAMES) != 0) {
        for (const Found& one : found) {
            picture.names.add(world_.relations().name_of(one.id));
        }
    }
    picture.avatar = static_cast<uint64_t>(avatar);
    std::ranges::copy(fields_, picture.fields.resize(fields_.size()));
    picture.bytes.clear();
    lpl_entity* shown = picture.entities.resize(found.size());
    int64_t* value = picture.values.resize(found.size() * columns_.size());
    for (const auto& [distance_squared, id, entity] : found) {
        *shown = describe(entity, avatar);
        (shown++)->flags |= world_.registry().is_ghost(entity[column::slot]) ? LPL_ENTITY_GHOST : 0;
        for (const auto [place, type] : columns_) {
            if (is_blob_type(type)) {
                const ByteView bytes = entity.blob(place);
                picture.bytes.add(static_cast<size_t>(value - picture.values.data()), bytes,
                                  type == LPL_TYPE_TEXT);
                *value++ = std::ssize(bytes);
                continue;
            }
            const int64_t stored =
                entity.chunk->has(place.group)
                    ? load_value(type, entity.chunk->raw(place) + size_t{entity.row} * place.bytes)
                    : 0;
            *value++ = type == LPL_TYPE_ROTATION ? to_wire(std::bit_cast<PackedQuat>(stored)) : stored;
        }
    }
}

} // namespace lpl
