// Expands a plan into bodies. All of it is integer arithmetic, so a file gives the same bits everywhere.

#include "sim/scene_file_plan.hpp"

#include "core/random.hpp"

#include <algorithm>

namespace lpl::scene_file {
namespace {

constexpr int max_draws = 256;
/// Rounding to Q.16 can sink a box that the file sets flush into its neighbour, but never by this much.
constexpr int64_t flush_margin = (0.001_fx).raw;

uint32_t layers_of(const BodyDef& body) {
    return pack_layers(body.layers, body.collides_with);
}

bool is_wall(const BodyDef& body) {
    return (body.traits & (trait::fixed | trait::trigger)) == trait::fixed;
}

int64_t within(Random& random, int64_t reach) {
    return random.between(static_cast<int32_t>(-reach), static_cast<int32_t>(reach));
}

class Layout {
public:
    Layout(const Plan& plan, const SimulationSettings& settings, Scene& scene, Faults& faults)
        : plan_(plan), settings_(settings), scene_(scene), faults_(faults) {}

    Result<> run() {
        const size_t total =
            plan_.entries.empty() ? 0 : plan_.entries.back().first + plan_.entries.back().count;
        if (const Result<> reserved = index_.reserve(static_cast<uint32_t>(total + plan_.spawns.size()));
            !reserved) {
            return reserved;
        }
        scene_.bodies.reserve(total);
        for (const Entry& entry : plan_.entries) {
            add_bodies(entry);
        }
        // Scattered bodies get their places last, so that they avoid walls from anywhere in the file.
        for (const Entry& entry : plan_.entries) {
            if (entry.count != 0 && !std::holds_alternative<Scatter>(entry.layout)) {
                arrange(entry);
            }
        }
        for (const Spawn& spawn : plan_.spawns) {
            add_spawn(spawn);
        }
        for (const Entry& entry : plan_.entries) {
            if (entry.count != 0 && std::holds_alternative<Scatter>(entry.layout)) {
                scatter(entry, std::get<Scatter>(entry.layout));
            }
        }
        return {};
    }

private:
    /// A static box, or the room that a spawn area needs, which only walls have to keep out of.
    struct Obstacle {
        Box box;
        uint32_t layers;
        /// Null for a spawn area.
        const Entry* entry;
    };

    void add_bodies(const Entry& entry) {
        for (uint32_t index = 0; index < entry.count; ++index) {
            if (entry.wander_speed) {
                scene_.add_wanderer(entry.body, *entry.wander_speed, settings_.scene.seed);
            } else {
                scene_.add(entry.body);
            }
        }
        if (entry.route && entry.count != 0) {
            scene_.routes.push_back(*entry.route);
            scene_.routes.back().id = scene_.bodies.back().id;
            for (const WideVec3& waypoint : entry.route->waypoints) {
                if (const std::string_view fault = position_fault(waypoint); !fault.empty()) {
                    faults_.add(entry.line, "a waypoint of this [[{}]] is refused: {}", entry.table, fault);
                    break;
                }
            }
        }
    }

    [[nodiscard]] Random random_for(const Entry& entry) const {
        return entry.seed ? Random(*entry.seed) : Random(settings_.scene.seed, 0, entry.first);
    }

    void arrange(const Entry& entry) {
        Random random = random_for(entry);
        for (uint32_t index = 0; index < entry.count; ++index) {
            BodyDef& body = scene_.bodies[entry.first + index].body;
            if (const auto* stairs = std::get_if<Stairs>(&entry.layout)) {
                const int64_t taller = int64_t{body.half_size.y.raw} * index;
                body.position = body.position + stairs->advance * index + WideVec3{0, taller, 0};
                body.half_size.y.raw = lpl_saturate(body.half_size.y.raw + taller);
            } else {
                const auto& [counts, spacing, jitter] = std::get<Lattice>(entry.layout);
                body.position.x += index % counts.x * spacing.x + within(random, jitter);
                body.position.z += index / counts.x % counts.z * spacing.z + within(random, jitter);
                body.position.y += index / (counts.x * counts.z) * spacing.y;
            }
            if (!accept(entry, index)) {
                return;
            }
        }
    }

    void scatter(const Entry& entry, const Scatter& layout) {
        Random random = random_for(entry);
        for (uint32_t index = 0; index < entry.count; ++index) {
            BodyDef& body = scene_.bodies[entry.first + index].body;
            const bool solid = (body.traits & trait::trigger) == 0;
            int draws = 0;
            do {
                if (draws++ == max_draws) {
                    faults_.add(
                        entry.line,
                        "this [[scatter]] finds no room among the static boxes for body {} of {} (widen "
                        "'spread', or lower 'count')",
                        index + 1, entry.count);
                    return;
                }
                body.position = entry.body.position + WideVec3{within(random, layout.reach.x),
                                                               within(random, layout.reach.y),
                                                               within(random, layout.reach.z)};
            } while (solid && obstacle_in(starting_box(body).grown(-flush_margin), layers_of(body),
                                          is_wall(body)) != nullptr);
            if (!accept(entry, index)) {
                return;
            }
        }
    }

    /// The world puts a dynamic body that would start under the ground on it.
    static Box starting_box(const BodyDef& body) {
        WideVec3 centre = body.position;
        if ((body.traits & trait::fixture) == 0) {
            centre.y = std::max<int64_t>(centre.y, body.half_size.y.raw);
        }
        return Box::around(centre, body.half_size);
    }

    bool accept(const Entry& entry, uint32_t index) {
        BodyDef& body = scene_.bodies[entry.first + index].body;
        if (const std::string_view fault = body_fault(body); !fault.empty()) {
            faults_.add(entry.line, "{}this [[{}]] is refused: {}",
                        entry.generator ? fmt::format("body {} of ", index + 1) : "", entry.table, fault);
            return false;
        }
        body.position = starting_box(body).min + widen(body.half_size);
        if (is_wall(body)) {
            add_obstacle({starting_box(body), layers_of(body), &entry});
        }
        return true;
    }

    void add_spawn(const Spawn& spawn) {
        SpawnArea area = spawn.area;
        const uint32_t layers = layers_of(BodyDef{});
        const Obstacle* wall = obstacle_in(room_for(area), layers, false);
        // An avatar must start on a floor, not in it, however slightly.
        while (wall != nullptr && wall->box.max.y <= spawn.area.centre.y + flush_margin) {
            area.centre.y = wall->box.max.y;
            wall = obstacle_in(room_for(area), layers, false);
        }
        const Box room = room_for(area);
        if (area.centre.y < 0 || !position_fault(room.min).empty() || !position_fault(room.max).empty()) {
            faults_.add(spawn.line, "this [[spawn]] reaches under the ground or out of the world (move it)");
        } else if (wall == nullptr) {
            add_obstacle({room, layers, nullptr});
        } else if (spawn.line == 0) {
            faults_.add(
                wall->entry->line,
                "players appear at the origin, which is inside this [[{}]] (add a [[spawn]] elsewhere)",
                wall->entry->table);
        } else {
            faults_.add(
                spawn.line,
                "a player could appear inside the [[{}]] of line {} (move or shrink this [[spawn]], or "
                "raise its base to the top at {:.4f})",
                wall->entry->table, wall->entry->line, to_double(wall->box.max.y));
        }
        scene_.spawn_areas.push_back(area);
    }

    /// The inside of all that an avatar can fill as it appears.
    [[nodiscard]] Box room_for(const SpawnArea& area) const {
        const Vec3 avatar = settings_.avatar.half_size;
        return Box::around(area.centre + WideVec3{0, avatar.y.raw, 0},
                           avatar + Vec3{area.half_width, {}, area.half_depth})
            .grown(-1);
    }

    void add_obstacle(const Obstacle& obstacle) {
        index_.insert(static_cast<uint32_t>(obstacles_.size()), obstacle.box);
        obstacles_.push_back(obstacle);
    }

    /// The earliest one, or null.
    [[nodiscard]] const Obstacle* obstacle_in(const Box& box, uint32_t layers, bool spawns_too) const {
        uint32_t earliest = no_index;
        index_.for_each_near(box, [&](uint32_t near) {
            const Obstacle& other = obstacles_[near];
            if ((other.entry != nullptr || spawns_too) && layers_meet(layers, other.layers) &&
                other.box.meets(box)) {
                earliest = std::min(earliest, near);
            }
        });
        return earliest == no_index ? nullptr : &obstacles_[earliest];
    }

    const Plan& plan_;
    const SimulationSettings& settings_;
    Scene& scene_;
    Faults& faults_;
    std::vector<Obstacle> obstacles_;
    RestingIndex index_;
};

} // namespace

Result<> lay_out(const Plan& plan, const SimulationSettings& settings, Scene& scene, Faults& faults) {
    return Layout(plan, settings, scene, faults).run();
}

} // namespace lpl::scene_file
