#include "sim/scene_edits/fixtures.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace lpl {
namespace {

// A box or a trigger that has a parent is kinematic, and so is a trigger that is left for a game to move.
bool is_scene_fixture(const BodyDef& body, bool has_parent, bool has_route) {
    const bool is_still_trigger =
        (body.traits & trait::trigger) != 0 && body.velocity == Vec3{} && !has_route;
    return (body.traits & trait::fixed) != 0 ||
           ((body.traits & trait::kinematic) != 0 && (has_parent || is_still_trigger));
}

bool is_same_column(ColumnPlace a, ColumnPlace b) {
    return a.group == b.group && a.offset == b.offset;
}

/// The result's `column` is empty if the schema has no column at that place.
FixtureValue describe_value(const ColumnValue& given, const SimulationSettings& settings) {
    FixtureValue value{.column = {}, .value = given.value, .target = given.text};
    settings.schema.for_each_column(UINT64_MAX, [&](const ColumnSpec& spec) {
        if (is_same_column(spec.place, given.place)) {
            value.column = spec.stored_name();
        }
    });
    for (const ComponentSpec& component : settings.game.components) {
        value.is_component |= is_same_column(component.presence, given.place);
        for (const ComponentSpec::Field& field : component.fields) {
            if (is_same_column(field.place, given.place)) {
                value.former = field.initial;
                value.is_entity = field.form == ComponentSpec::Field::Form::body_name;
            }
        }
    }
    return value;
}

} // namespace

BodyDef SceneFixture::body() const {
    const auto material = [&](int shift) {
        return Fixed32{
            static_cast<int32_t>((traits >> shift & 0xffU) << (LPL_FIXED_BITS - trait::material_bits))};
    };
    BodyDef def;
    def.position = position;
    def.half_size = half_size;
    def.friction = material(trait::friction_shift);
    def.restitution = material(trait::restitution_shift);
    def.traits = traits & trait::chosen;
    def.layers = static_cast<uint16_t>(layers);
    def.collides_with = static_cast<uint16_t>(layers >> 16);
    def.health = health;
    def.rotation = rotation;
    return def;
}

std::vector<SceneFixture> list_fixtures(const Scene& scene, const SimulationSettings& settings) {
    std::map<EntityId, std::string> names;
    for (const auto& [id, name] : scene.names) {
        names[id] = name.text();
    }
    const auto name_of = [&](EntityId id) {
        const auto found = names.find(id);
        return found != names.end() ? found->second : std::string();
    };
    const std::map<EntityId, Attachment> links(scene.attachments.begin(), scene.attachments.end());
    std::set<EntityId> routed;
    for (const Route& route : scene.routes) {
        routed.insert(route.id);
    }
    std::vector<SceneFixture> fixtures;
    for (const PlacedBody& placed : scene.bodies) {
        const BodyDef& body = placed.body;
        const auto link = links.find(placed.id);
        if (!is_scene_fixture(body, link != links.end(), routed.contains(placed.id))) {
            continue;
        }
        fixtures.push_back({placed.id, body.position, body.half_size, body.rotation,
                            body.traits | material_traits(body), pack_layers(body.layers, body.collides_with),
                            body.health, name_of(placed.id)});
        if (link != links.end()) {
            fixtures.back().parent = name_of(link->second.parent);
            fixtures.back().offset = link->second.offset;
        }
    }
    std::ranges::sort(fixtures, {}, &SceneFixture::id);
    for (const ColumnValue& given : scene.values) {
        FixtureValue value = describe_value(given, settings);
        if (value.is_entity) {
            value.target = name_of(static_cast<EntityId>(value.value));
            value.value = 0;
        }
        const EntityId end = World::id_for(0, given.first + given.count);
        for (auto each =
                 std::ranges::lower_bound(fixtures, World::id_for(0, given.first), {}, &SceneFixture::id);
             !value.column.empty() && each != fixtures.end() && each->id < end; ++each) {
            each->values.push_back(value);
        }
    }
    return fixtures;
}

void SceneInventory::add(const Chunk& chunk, const Relations& relations) {
    for (uint32_t row = 0; row < chunk.size(); ++row) {
        const EntityView entity{&chunk, row};
        const EntityId id = entity[column::id];
        if (id >= World::id_for(1, 0)) {
            continue;
        }
        ids.push_back(id);
        if ((entity[column::traits] & trait::fixture) == 0) {
            continue;
        }
        fixtures.push_back({id, entity.position(), entity.half_size(), entity[column::rotation],
                            entity[column::traits] & SceneFixture::scene_traits, entity[column::layers],
                            entity[column::health], std::string(relations.name_of(id))});
        if (const Attachment* link = relations.attachment_of(id)) {
            fixtures.back().parent = relations.name_of(link->parent);
            fixtures.back().offset = link->offset;
        }
    }
}

void SceneInventory::add(const EntityBundle& bundle) {
    for (const Rows& rows : bundle.rows) {
        add(rows.chunk(), bundle.relations);
    }
}

} // namespace lpl
