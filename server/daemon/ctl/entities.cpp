// The commands that look at the world and change it. Changes go through the frame, so replays have them.

#include "daemon/ctl/admin.hpp"

#include "core/parsing/spelling.hpp"
#include "daemon/run/tick_loop.hpp"
#include "sim/state/difference.hpp"
#include "world/sight.hpp"

#include <charconv>
#include <ranges>

namespace lpl {
namespace {

using Parts = Admin::Parts;

// Limits the edits that can pile up in the next frame while the world is paused.
constexpr size_t most_edits = 4096;

Result<EntityView> find_entity(const Simulation& simulation, std::string_view text) {
    constexpr std::string_view player_lead = "player:";
    const World& world = simulation.world();
    EntityId id = world.relations().named(text);
    if (text.starts_with(player_lead)) {
        const Result<uint64_t> player = read_argument("PLAYER", text.substr(player_lead.size()));
        id = player ? simulation.avatar_of(PlayerId{*player}) : id;
    } else if (const Result<uint64_t> number = read_argument("", text);
               number && world.find(EntityId{*number})) {
        id = EntityId{*number};
    }
    const EntityView entity = world.find(id);
    if (!entity) {
        return fail("no entity in memory is '{}' (give an id, a name or player:ID)", text);
    }
    return entity;
}

std::vector<double> in_metres(const auto& vector) {
    return {rounded(to_double(vector.x)), rounded(to_double(vector.y)), rounded(to_double(vector.z))};
}

std::string kind_of(uint32_t traits) {
    return (traits & trait::character) != 0   ? "avatar"
           : (traits & trait::trigger) != 0   ? "trigger"
           : (traits & trait::fixed) != 0     ? "static"
           : (traits & trait::kinematic) != 0 ? "kinematic"
                                              : "dynamic";
}

/// Lists the fields of the plugins' components that the entity has.
Report::Table fields_of(const World& world, EntityView entity) {
    Report::Table table{"fields", {"field", "value"}};
    const Schema built_in;
    world.schema().for_each_column(UINT64_MAX, [&](const ColumnSpec& spec) {
        const std::optional<ColumnPlace>& presence = spec.watching.where;
        if (built_in.find(spec.name) != nullptr || !entity.chunk->has(spec.place.group) || !presence ||
            entity.chunk->raw(*presence)[entity.row] == std::byte{0}) {
            return;
        }
        if (spec.is_blob) {
            // A report escapes what a terminal must not be sent.
            const ByteView bytes = entity.blob(spec.place);
            table.rows.push_back({spec.name, Report::Value(spec.sharing.type == ValueType::text
                                                               ? std::string(bytes.begin(), bytes.end())
                                                               : describe_bytes(bytes))});
            return;
        }
        const int64_t value = value_of(world, entity, spec.name);
        table.rows.push_back({spec.name, presence->offset == spec.place.offset ? Report::Value(true)
                                         : spec.sharing.type == ValueType::fixed_point
                                             ? Report::Value(rounded(to_double(value)))
                                         : spec.keeping.is_signed ? Report::Value(value)
                                         : spec.place.bytes == 8
                                             ? Report::Value(Report::id_text(value))
                                             : Report::Value(static_cast<uint64_t>(value))});
    });
    return table;
}

/// Adds the rules of who sees what that the game has set for the entity.
void add_sight_rules(Report& report, EntityView entity) {
    const auto add_number = [&](const char* key, Column<int32_t> place) {
        if (const int32_t value = entity.value(place); value != 0) {
            report.add(key, rounded(to_double(value)));
        }
    };
    const auto add_list = [&](const char* key, Column<uint64_t> place) {
        const IdSet members(entity.blob(place));
        std::vector<std::string> ids(members.size());
        for (size_t index = 0; index < ids.size(); ++index) {
            ids[index] = Report::id_text(members[index]);
        }
        if (!ids.empty()) {
            report.add(key, std::move(ids));
        }
    };
    add_number("view_distance", column::view_distance);
    add_number("priority", column::view_priority);
    if (const uint64_t group = entity.value(column::shown_only_to); group != 0) {
        report.add_id("shown_only_to", group);
    }
    add_list("hidden_from_players", column::hidden_from_players);
    add_list("hidden_from_groups", column::hidden_from_groups);
    add_list("groups", column::groups);
    add_number("view_radius", column::view_radius);
}

Report inspect(const World& world, EntityView entity) {
    const EntityId id = entity[column::id];
    const uint32_t traits = entity[column::traits];
    const Vec3 half = entity.chunk->vector(column::half_size, entity.row);
    const Attachment* attachment = world.relations().attachment_of(id);
    Report report;
    report.add_id("id", id)
        .add("name", std::string(world.relations().name_of(id)))
        .add("kind", kind_of(traits));
    report.add("position", in_metres(entity.position())).add("velocity", in_metres(entity.velocity()));
    report.add("size", in_metres(half + half)).add("mass", rounded(to_double(entity[column::mass])));
    report.add("health", int64_t{entity[column::health]});
    report.add("tier", std::string((traits & trait::hibernated) != 0   ? "hibernated"
                                   : (traits & trait::background) != 0 ? "background"
                                                                       : "active"));
    report.add("asleep", (entity[column::motion] & motion::asleep) != 0);
    report.add_id("parent", attachment != nullptr ? attachment->parent : EntityId::none);
    add_sight_rules(report, entity);
    return report.add(fields_of(world, entity));
}

/// Q16 values with commas between them, each at most `limit` either way.
template <size_t count>
Result<std::array<int64_t, count>> read_numbers(std::string_view what, std::string_view text, double limit) {
    std::array<int64_t, count> numbers{};
    size_t found = 0;
    bool valid = true;
    for (const auto part : text | std::views::split(',')) {
        double value = 0;
        const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), value);
        const std::optional<int64_t> raw = to_q16(value, limit);
        valid = valid && found < count && error == std::errc{} && end == part.data() + part.size() && raw;
        if (valid) {
            numbers.at(found++) = *raw;
        }
    }
    if (!valid || found != count) {
        return fail("{} must be {} up to {}, not '{}'", what,
                    count == 1 ? "a number" : "three numbers with commas between them, each", limit, text);
    }
    return numbers;
}

Result<> read_option(std::string_view word, NewBody& body) {
    constexpr double limit = 30'000;
    const std::string_view key = word.substr(0, word.find('='));
    const std::string_view value = word.substr(std::min(key.size() + 1, word.size()));
    const auto to_vector = [](const std::array<int64_t, 3>& raw, int divisor) {
        const auto axis = [&](size_t index) {
            return Fixed32{static_cast<int32_t>(raw.at(index) / divisor)};
        };
        return Vec3{axis(0), axis(1), axis(2)};
    };
    if (key == "size") {
        return then(read_numbers<3>(key, value, limit),
                    [&](const auto& raw) { body.half_size = to_vector(raw, 2); });
    }
    if (key == "velocity") {
        return then(read_numbers<3>(key, value, to_double(limits::max_speed)),
                    [&](const auto& raw) { body.velocity = to_vector(raw, 1); });
    }
    if (key == "mass") {
        return then(read_numbers<1>(key, value, limit),
                    [&](const auto& raw) { body.mass = Fixed32{static_cast<int32_t>(raw[0])}; });
    }
    if (word != "static") {
        return fail("'spawn' does not know '{}' (it takes size=W,H,D, velocity=X,Y,Z, mass=KG and static)",
                    word);
    }
    body.traits = trait::fixed;
    return {};
}

Result<NewBody> read_body(std::span<const std::string> words) {
    const BodyDef usual;
    NewBody body{{}, usual.half_size, usual.velocity, usual.mass};
    Result<> read = then(read_numbers<3>("the position", words[1], to_double(limits::edge)),
                         [&](const auto& raw) { body.position = {raw[0], raw[1], raw[2]}; });
    for (const std::string& word : words.subspan(2)) {
        read = then(read, [&] { return read_option(word, body); });
    }
    return then(read, [&]() -> Result<NewBody> {
        const std::string_view fault = body_fault(to_body_def(body));
        return fault.empty() ? Result<NewBody>(body) : fail("that body cannot be: {}", fault);
    });
}

/// Answers with `outcome` right after the tick that has the edit, or at once if the world is paused or held
/// before it.
AdminAnswer after_next_tick(const Parts& parts, AdminRequest& request,
                            std::function<Result<Report>()> outcome) {
    request.later = [&parts, tick = parts.simulation.tick() + 1, done = std::move(outcome)]() -> AdminAnswer {
        if (parts.simulation.tick() >= tick) {
            return done();
        }
        return parts.loop.paused() || parts.loop.is_held() ? Report().add("waits_for_tick", tick)
                                                           : AdminAnswer();
    };
    return request.later();
}

AdminAnswer spawn(const Parts& parts, AdminRequest& request) {
    const Result<NewBody> body = read_body(request.words);
    const Result<Frame*> frame = open_frame(parts);
    if (!body || !frame) {
        return std::unexpected(body ? frame.error() : body.error());
    }
    (*frame)->spawns.push_back(*body);
    return after_next_tick(parts, request, [&parts, index = (*frame)->spawns.size() - 1]() -> Result<Report> {
        const Result<EntityId> made = parts.server.driver().spawned(index);
        if (!made) {
            return std::unexpected(made.error());
        }
        const EntityId id = *made;
        if (id == EntityId::none) {
            return fail("the world has no room for it (see world.max_entities)");
        }
        parts.log.info("an operator spawned entity {}", Report::id_text(id));
        return Report().add_id("spawned", id).add("tick", parts.simulation.tick());
    });
}

AdminAnswer despawn(const Parts& parts, AdminRequest& request) {
    const Result<EntityView> entity = find_entity(parts.simulation, request.words[1]);
    const Result<Frame*> frame = open_frame(parts);
    if (!entity || !frame) {
        return std::unexpected(entity ? frame.error() : entity.error());
    }
    if (((*entity)[column::traits] & trait::character) != 0) {
        return fail("an avatar goes only with its player (see 'ctl kick')");
    }
    const EntityId id = (*entity)[column::id];
    (*frame)->despawns.push_back(id);
    parts.log.info("an operator removes entity {}", Report::id_text(id));
    return after_next_tick(parts, request, [&parts, id]() -> Result<Report> {
        if (parts.simulation.world().find(id)) {
            return fail("the world refused it (see world.max_commands)");
        }
        return Report().add_id("despawned", id).add("tick", parts.simulation.tick());
    });
}

Report list_anchors(const Tiers& tiers) {
    Report::Table table{"anchors", {"name", "x", "y", "z"}};
    for (const auto& [name, at] : tiers.anchors()) {
        table.rows.push_back({name, to_double(at.x), to_double(at.y), to_double(at.z)});
    }
    return Report().add(std::move(table));
}

Result<AnchorChange> read_anchor(std::span<const std::string> words) {
    const std::string& name = words[1];
    if (name.empty() || name.size() > Name::max_bytes || printable(name) != name) {
        return fail("an anchor's name is 1 to {} bytes, with no control characters", Name::max_bytes);
    }
    if (words.front() == "unanchor") {
        return AnchorChange{name, std::nullopt};
    }
    return then(read_numbers<3>("the position", words[2], to_double(limits::edge)),
                [&](const auto& raw) -> Result<AnchorChange> {
                    const WideVec3 position{raw[0], raw[1], raw[2]};
                    const std::string_view fault = position_fault(position);
                    return fault.empty() ? Result<AnchorChange>({name, position})
                                         : fail("that anchor cannot be: {}", fault);
                });
}

AdminAnswer anchors(const Parts& parts, AdminRequest& request) {
    const Tiers* tiers = parts.simulation.tiers();
    if (tiers == nullptr) {
        return fail("with tiers.enabled = false the whole world runs, and has no anchors");
    }
    if (request.words.size() == 1) {
        return list_anchors(*tiers);
    }
    const Result<AnchorChange> change = read_anchor(request.words);
    const Result<Frame*> frame = open_frame(parts);
    if (!change || !frame) {
        return std::unexpected(change ? frame.error() : change.error());
    }
    const auto exists = [tiers, name = change->name] {
        return std::ranges::binary_search(tiers->anchors(), name, {}, &Anchor::name);
    };
    const bool removes = !change->position;
    if (removes && !exists()) {
        return fail("there is no anchor '{}' (see 'ctl anchors')", change->name);
    }
    (*frame)->anchors.push_back(*change);
    parts.log.info("an operator {} the anchor '{}'", removes ? "removes" : "sets", change->name);
    return after_next_tick(parts, request,
                           [&parts, exists, removes, name = change->name]() -> Result<Report> {
                               if (!removes && !exists()) {
                                   return fail("a world has at most {} anchors", TierObservers::max_anchors);
                               }
                               return Report()
                                   .add(removes ? "unanchored" : "anchored", name)
                                   .add("tick", parts.simulation.tick());
                           });
}

AdminAnswer inspect_entity(const Parts& parts, AdminRequest& request) {
    return then(find_entity(parts.simulation, request.words[1]),
                [&](EntityView entity) { return inspect(parts.simulation.world(), entity); });
}

} // namespace

Result<Frame*> open_frame(const Parts& parts) {
    if (const Result<> editable = parts.server.driver().check_editable(); !editable) {
        return std::unexpected(editable.error());
    }
    Frame* frame = parts.server.next_frame();
    if (frame->edit_count() >= most_edits) {
        return fail("{} edits are waiting for the next tick already (run 'ctl step' or 'ctl resume')",
                    most_edits);
    }
    return frame;
}

std::span<const Admin::Declaration> entity_commands() {
    static constexpr Admin::Declaration declared[] = {
        {"inspect", "ID|NAME|player:ID", "Show an entity", 1, 1, inspect_entity},
        {"spawn", "X,Y,Z [size=W,H,D] [velocity=X,Y,Z] [mass=KG] [static]", "Add a box", 1, 5, spawn},
        {"despawn", "ID|NAME", "Remove an entity", 1, 1, despawn},
        {"anchors", "", "List the anchors", 0, 0, anchors},
        {"anchor", "NAME X,Y,Z", "Keep a place running with no player near", 2, 2, anchors},
        {"unanchor", "NAME", "Remove an anchor", 1, 1, anchors},
    };
    return declared;
}

} // namespace lpl
