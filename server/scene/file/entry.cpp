// The keys of the tables that make bodies.

#include "scene/file/plan.hpp"

#include "core/parsing/spelling.hpp"

#include <algorithm>

namespace lpl::scene_file {
namespace {

constexpr size_t max_waypoints = 1024;
constexpr int64_t most = WorldSettings::most_entities;

constexpr Range dynamic_side{0.05, 2 * to_double(limits::max_half_size), " m"};
constexpr Range fixture_side{0.05, 2 * to_double(limits::max_fixture_half_size), " m"};
constexpr Range any_speed{-to_double(limits::max_speed), to_double(limits::max_speed), " m/s"};
constexpr Range travel_speed{0.01, to_double(Route::max_speed), " m/s"};
constexpr Range extent{0, 32'000, " m"};

enum class BodyKind : uint8_t { box, body, npc, trigger, platform };

/// Rounds down, so that boxes which a file sets side by side do not overlap.
WideVec3 half(WideVec3 size) {
    return {size.x / 2, size.y / 2, size.z / 2};
}

void read_number(Fields& fields, std::string_view key, Range range, Fixed32& value) {
    value = narrow(fields.number(key, range).value_or(value.raw));
}

void read_flag(Fields& fields, std::string_view key, uint32_t flag, BodyDef& body) {
    body.traits |= fields.boolean(key).value_or(false) ? flag : 0;
}

/// What every kind of body has, but for its size and place.
void read_common(Fields& fields, BodyDef& body) {
    read_number(fields, "friction", {0, 2}, body.friction);
    read_number(fields, "restitution", {0, 1}, body.restitution);
    body.layers = fields.mask("layers").value_or(body.layers);
    body.collides_with = fields.mask("collides_with").value_or(body.collides_with);
    body.health = static_cast<int32_t>(fields.integer("health", INT32_MIN, INT32_MAX).value_or(body.health));
    read_flag(fields, "reports_contacts", trait::reports, body);
    read_flag(fields, "rewindable", trait::rewindable, body);
    read_flag(fields, "always_visible", trait::always_visible, body);
    if (const auto degrees = fields.number("yaw", {-360, 360, " degrees"})) {
        body.rotation = pack(Quat::from_yaw({static_cast<uint32_t>(*degrees * LPL_FIXED_ONE / 360)}));
    }
}

void read_velocity(Fields& fields, BodyDef& body) {
    body.velocity = narrow(fields.triple("velocity", any_speed).value_or(WideVec3{}));
}

void read_dynamic(Fields& fields, BodyDef& body) {
    read_number(fields, "mass", {0.001, 32'767, " kg"}, body.mass);
    read_velocity(fields, body);
    read_flag(fields, "sleepless", trait::sleepless, body);
    read_flag(fields, "weightless", trait::weightless, body);
    read_number(fields, "damping", {0.001, 1}, body.damping);
    read_number(fields, "gravity_scale", {0, to_double(limits::max_gravity_scale)}, body.gravity_scale);
    body.traits |= body.gravity_scale == 0_fx ? trait::weightless : 0;
}

void read_body(Fields& fields, BodyKind kind, Entry& entry) {
    BodyDef& body = entry.body;
    if (kind == BodyKind::npc) {
        body.half_size = AvatarSettings{}.half_size;
        body.mass = AvatarSettings{}.mass;
        body.restitution = 0_fx;
        read_number(fields, "speed", travel_speed, entry.wander_speed.emplace(1.5_fx));
    }
    if (kind == BodyKind::body || kind == BodyKind::npc) {
        read_dynamic(fields, body);
    } else {
        body.traits |= kind == BodyKind::platform ? trait::kinematic : trait::fixed;
        body.traits |= kind == BodyKind::trigger ? trait::trigger : 0;
    }
    constexpr std::string_view volumes[] = {"ladder", "water"};
    if (const auto volume = kind == BodyKind::trigger ? fields.choice("volume", volumes) : std::nullopt) {
        body.traits |= *volume == 0 ? trait::ladder : trait::water;
    }
    if (const auto drive = kind == BodyKind::body ? fields.pair("drive", any_speed) : std::nullopt) {
        body.traits |= trait::driven;
        body.drive_x = narrow(drive->x);
        body.drive_z = narrow(drive->z);
    }
    const Range side = (body.traits & trait::fixture) != 0 ? fixture_side : dynamic_side;
    if (const auto size = fields.triple("size", side)) {
        body.half_size = narrow(half(*size));
    }
    read_common(fields, body);
}

void read_place(Fields& fields, Entry& entry) {
    BodyDef& body = entry.body;
    const auto position = fields.point("position");
    const auto base = fields.base("base", entry.on_surface);
    entry.has_base = base.has_value();
    if (!fields.has("base")) {
        fields.require("position", "[0, 0.5, 0]");
    } else if (fields.has("position")) {
        fields.refuse("base", "and 'position' both place the body (remove one)");
    }
    body.position = base ? *base + WideVec3{0, body.half_size.y.raw, 0} : position.value_or(WideVec3{});
}

void read_motion(Fields& fields, Entry& entry) {
    constexpr std::string_view orders[] = {"shuttle", "loop"};
    read_velocity(fields, entry.body);
    Route route{.id = EntityId::none, .waypoints = {}, .speed = 2_fx, .wait = 0_fx};
    read_number(fields, "speed", travel_speed, route.speed);
    read_number(fields, "wait", {0, 3600, " s"}, route.wait);
    const bool shuttles = fields.choice("route", orders).value_or(0) == 0;
    if (fields.has("waypoints") || fields.has("velocity")) {
        entry.body.traits = (entry.body.traits & ~trait::fixed) | trait::kinematic;
    }
    if (!fields.has("waypoints")) {
        read_place(fields, entry);
        for (const std::string_view key : {"speed", "wait", "route"}) {
            if (fields.has(key)) {
                fields.require("waypoints", "[[0, 1, 0], [10, 1, 0]]");
                break;
            }
        }
        return;
    }
    for (const std::string_view key : {"position", "base", "velocity", "parent"}) {
        if (fields.has(key)) {
            fields.refuse(key, "cannot go with 'waypoints', which place and move the body (remove one)");
        }
    }
    if (const auto points = fields.points("waypoints", 2, max_waypoints)) {
        route.waypoints = *points;
        if (shuttles) {
            route.waypoints.insert(route.waypoints.end(), points->rbegin() + 1, points->rend() - 1);
        }
        entry.body.position = points->front();
        entry.route = std::move(route);
    }
}

void read_lattice(Fields& fields, Entry& entry) {
    Lattice lattice;
    lattice.spacing = widen(entry.body.half_size) * 2;
    lattice.jitter = fields.number("jitter", {0, 1000, " m"}).value_or(0);
    if (entry.table == "stack") {
        fields.require("count", "5");
        lattice.counts.y = fields.integer("count", 1, most).value_or(1);
    } else {
        fields.require("count", "[4, 1, 4]");
        lattice.counts = fields.counts("count", most).value_or(lattice.counts);
        lattice.spacing = fields.triple("spacing", extent).value_or(lattice.spacing);
    }
    entry.layout = lattice;
}

void read_scatter(Fields& fields, Entry& entry) {
    fields.require("count", "20");
    fields.require("spread", "[40, 0, 40]");
    entry.layout = Scatter{static_cast<uint32_t>(fields.integer("count", 1, most).value_or(1)),
                           half(fields.triple("spread", extent).value_or(WideVec3{}))};
}

void read_stairs(Fields& fields, Entry& entry) {
    constexpr std::string_view directions[] = {"+x", "-x", "+z", "-z"};
    fields.require("base", "[0, 0, 0]");
    fields.require("direction", "\"+x\"");
    fields.require("steps", "8");
    const size_t direction = fields.choice("direction", directions).value_or(0);
    const int along = direction < 2 ? axis_x : axis_z;
    const int64_t width = fields.number("width", fixture_side).value_or(metres(2));
    WideVec3 size{width, fields.number("rise", fixture_side).value_or((0.25_fx).raw), width};
    size[along] = fields.number("run", fixture_side).value_or((0.5_fx).raw);

    const WideVec3 half_size = half(size);
    WideVec3 advance;
    advance[along] = (direction % 2 == 0 ? 2 : -2) * half_size[along];
    entry.layout = Stairs{static_cast<uint32_t>(fields.integer("steps", 1, 4096).value_or(1)), advance};
    entry.body.traits = trait::fixed;
    entry.body.half_size = narrow(half_size);
    entry.body.position = fields.base("base", entry.on_surface).value_or(WideVec3{}) + half(advance) +
                          WideVec3{0, half_size.y, 0};
    read_common(fields, entry.body);
}

/// Returns false if it cannot tell which other keys are valid.
bool read_generator(Fields& fields, Entry& entry) {
    const auto kind = fields.choice("of", std::span(entry_tables).first(4));
    if (!kind && fields.has("of")) {
        return false;
    }
    read_body(fields, kind ? static_cast<BodyKind>(*kind) : BodyKind::body, entry);
    read_place(fields, entry);
    entry.seed = fields.integer("seed", 0, INT64_MAX);
    if (entry.table == "scatter") {
        read_scatter(fields, entry);
    } else {
        read_lattice(fields, entry);
    }
    return true;
}

} // namespace

Label read_name(Fields& fields, std::string_view key) {
    const std::string_view name = fields.text(key).value_or("");
    if (printable(name) != name || name.size() > Name::max_bytes) {
        fields.refuse(key,
                      fmt::format("must be at most {} bytes, with no control characters", Name::max_bytes));
        return {};
    }
    // It looks like a space, so nobody who read the name could type it.
    if (name.contains("\u00a0")) {
        fields.refuse(key, "has a no-break space in it (replace it with a plain one)");
        return {};
    }
    return {name, fields.line_of(key)};
}

Entry read_entry(std::string_view table, const TomlValue& value, Faults& faults) {
    Fields fields(value, fmt::format("[[{}]]", table), faults);
    const auto kind = static_cast<BodyKind>(std::ranges::find(entry_tables, table) - entry_tables.begin());
    Entry entry;
    entry.line = value.line;
    entry.table = table;
    entry.generator = kind > BodyKind::platform;
    entry.name = read_name(fields, "name");
    entry.parent = read_name(fields, "parent");
    entry.components = fields.table("components");
    if (table == "stairs") {
        read_stairs(fields, entry);
    } else if (entry.generator) {
        if (!read_generator(fields, entry)) {
            return entry;
        }
    } else {
        read_body(fields, kind, entry);
        if (kind == BodyKind::platform || kind == BodyKind::trigger) {
            read_motion(fields, entry);
        } else {
            read_place(fields, entry);
        }
    }
    if (!entry.parent.text.empty() && (entry.body.traits & trait::fixed) != 0) {
        // A child goes where its parent does, and a static box never moves.
        entry.body.traits ^= trait::fixed | trait::kinematic;
    }
    entry.sound = fields.finish();
    return entry;
}

} // namespace lpl::scene_file
