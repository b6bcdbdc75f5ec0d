// Expands a plan into bodies. All of it is integer arithmetic, so a file gives the same bits everywhere.

#include "scene/file/site.hpp"

#include "core/check.hpp"
#include "core/maths/random.hpp"
#include "level/import/spawn_search.hpp"

#include <algorithm>

namespace lpl::scene_file {
namespace {

constexpr int max_draws = 256;
/// How far under all that there is to stand on a body has fallen out of the world, unless the file says.
constexpr int64_t default_fall = metres(64);

bool is_dynamic(const BodyDef& body) {
    return (body.traits & trait::fixture) == 0;
}

bool is_wall(const BodyDef& body) {
    return (body.traits & (trait::fixed | trait::trigger)) == trait::fixed;
}

int64_t within(Random& random, int64_t range) {
    return random.between(static_cast<int32_t>(-range), static_cast<int32_t>(range));
}

// Gives each body of a plan its place, and works out the level's spawn points and fall limit.
class Layout {
public:
    Layout(const Plan& plan, const SimulationSettings& settings, Scene& scene, Faults& faults)
        : plan_(plan), settings_(settings), scene_(scene), faults_(faults),
          site_(*scene.level, plan.level.ground.value_or(scene.level->layout().ground)) {}

    Result<LevelLayout> run() {
        const size_t total =
            plan_.entries.empty() ? 0 : plan_.entries.back().first + plan_.entries.back().count;
        const size_t rooms = plan_.spawns.size() + std::max(site_.level().layout().spawn_points.size(),
                                                            import::max_found_spawn_points);
        if (const Result<> reserved = site_.reserve(total + rooms); !reserved) {
            return std::unexpected(reserved.error());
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
        for (const Entry& entry : plan_.entries) {
            if (!site_.level().empty() && is_dynamic(entry.body) &&
                std::holds_alternative<Lattice>(entry.layout)) {
                dig_out(entry);
            }
        }
        LevelLayout layout{.ground = site_.ground(),
                           .spawn_points =
                               place_spawns(plan_, settings_.avatar.half_size, site_, scene_, faults_)};
        layout.fall_limit = fall_limit(layout.spawn_points);
        for (const Entry& entry : plan_.entries) {
            if (entry.count != 0 && std::holds_alternative<Scatter>(entry.layout)) {
                scatter(entry, std::get<Scatter>(entry.layout));
            }
        }
        return layout;
    }

private:
    void add_bodies(const Entry& entry) {
        // Names, parents and components find an entry's bodies by their places in the scene.
        LPL_ASSERT(scene_.bodies.size() == entry.first);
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
        std::vector<int64_t> lifts;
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
            if (entry.on_surface && index < lowest_layer(entry)) {
                const std::optional<int64_t> height = site_.on_top(body);
                if (!height) {
                    faults_.add(entry.line,
                                "{}this [[{}]] has no surface under it (move it, or give 'base' a height)",
                                which_body(entry, index), entry.table);
                    return;
                }
                lifts.push_back(*height - body.position.y);
            }
            body.position.y += entry.on_surface ? lifts[index % lifts.size()] : 0;
            if (!accept(entry, index)) {
                return;
            }
        }
    }

    /// How many of the entry's bodies meet the surface. Each of the others keeps its height over one of
    /// those.
    static uint32_t lowest_layer(const Entry& entry) {
        const auto* lattice = std::get_if<Lattice>(&entry.layout);
        return lattice != nullptr ? static_cast<uint32_t>(lattice->counts.x * lattice->counts.z) : 1;
    }

    void dig_out(const Entry& entry) {
        std::vector<int64_t> lifts;
        for (uint32_t index = 0; index < entry.count; ++index) {
            BodyDef& body = scene_.bodies[entry.first + index].body;
            if (!body_fault(body).empty()) {
                return;
            }
            if (index < lowest_layer(entry)) {
                lifts.push_back(site_.dug_out(body) - body.position.y);
                body.position.y += lifts.back();
            } else {
                body.position.y += lifts[index % lifts.size()];
                body.position.y = site_.dug_out(body);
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
                        "this [[scatter]] finds no room {}among the static boxes for body {} of {} (widen "
                        "'spread', or lower 'count')",
                        site_.level().empty() ? "" : "on the level and ", index + 1, entry.count);
                    return;
                }
                body.position = entry.body.position + WideVec3{within(random, layout.range.x),
                                                               within(random, layout.range.y),
                                                               within(random, layout.range.z)};
            } while (!set_down(entry, layout, body) ||
                     (solid && site_.obstacle_in(starting_box(body).grown(-flush_margin), layers_of(body),
                                                 is_wall(body)) != nullptr));
            if (!accept(entry, index)) {
                return;
            }
        }
    }

    /// Brings a scattered body to the surface. Returns false if its place is no good.
    bool set_down(const Entry& entry, const Scatter& layout, BodyDef& body) const {
        std::optional<int64_t> height = body.position.y;
        if (!position_fault(body.position).empty()) {
            return true;
        }
        if (entry.on_surface) {
            // A spread on y goes up from the surface.
            const int64_t over = body.position.y - entry.body.position.y + layout.range.y;
            height = site_.on_top(body);
            height = height ? std::optional(*height + over) : std::nullopt;
        } else if (!site_.level().empty() && entry.has_base && layout.range.y == 0 &&
                   (body.traits & trait::weightless) == 0) {
            height = site_.stood(body);
        } else if (!site_.level().empty() && is_dynamic(body)) {
            height = site_.dug_out(body);
        }
        body.position.y = height.value_or(body.position.y);
        return height.has_value();
    }

    /// The world puts a dynamic body that would start under the ground on it.
    [[nodiscard]] Box starting_box(BodyDef body) const {
        if (is_dynamic(body) && site_.ground()) {
            body.position.y = std::max(body.position.y, int64_t{site_.ground()->raw} + body.half_size.y.raw);
        }
        return bounds_of(body);
    }

    static std::string which_body(const Entry& entry, uint32_t index) {
        return entry.generator ? fmt::format("body {} of ", index + 1) : "";
    }

    bool accept(const Entry& entry, uint32_t index) {
        BodyDef& body = scene_.bodies[entry.first + index].body;
        if (const std::string_view fault = body_fault(body); !fault.empty()) {
            faults_.add(entry.line, "{}this [[{}]] is refused: {}", which_body(entry, index), entry.table,
                        fault);
            return false;
        }
        const Box box = starting_box(body);
        body.position.y = (box.min.y + box.max.y) / 2;
        if (is_wall(body)) {
            site_.add({box, layers_of(body), &entry, body.rotation.turns() ? &body : nullptr});
        } else if (entry.table == "platform") {
            site_.add_platform(box);
        }
        return true;
    }

    /// Scattered bodies have no places yet, so the seed has no part in it.
    [[nodiscard]] int64_t lowest_fixture() const {
        int64_t lowest = INT64_MAX;
        for (const Entry& entry : plan_.entries) {
            const auto* scattered = std::get_if<Scatter>(&entry.layout);
            if (is_dynamic(entry.body) || (scattered != nullptr && entry.on_surface)) {
                continue;
            }
            const int64_t range = scattered != nullptr ? scattered->range.y : 0;
            for (const PlacedBody& placed : std::span(scene_.bodies).subspan(entry.first, entry.count)) {
                lowest = std::min(lowest, placed.body.position.y - placed.body.half_size.y.raw - range);
            }
            for (const WideVec3& waypoint :
                 entry.route ? entry.route->waypoints : std::span<const WideVec3>()) {
                lowest = std::min(lowest, waypoint.y - entry.body.half_size.y.raw);
            }
        }
        return lowest;
    }

    Fixed32 fall_limit(std::span<const WideVec3> spawn_points) {
        int64_t lowest_spawn = INT64_MAX;
        for (const SpawnArea& area : scene_.spawn_areas) {
            lowest_spawn = std::min(lowest_spawn, area.centre.y);
        }
        for (const WideVec3& point : spawn_points) {
            lowest_spawn = std::min(lowest_spawn, point.y);
        }
        if (plan_.level.fall_limit) {
            const auto [line, given] = *plan_.level.fall_limit;
            if (given.raw > lowest_spawn) {
                faults_.add(line, "'fall_limit' is above a place where players appear, at {:.4f} (lower it)",
                            to_double(lowest_spawn));
            }
            return given;
        }
        const Level& level = site_.level();
        const int64_t lowest =
            std::min({lowest_spawn, lowest_fixture(), level.empty() ? INT64_MAX : level.bounds().min.y});
        // A cooked level keeps its own fall limit, and so its hash, unless the scene needs a lower one.
        if (plan_.level.cooked && level.layout().fall_limit.raw <= std::min(lowest_spawn, lowest_fixture()) &&
            site_.ground() == level.layout().ground) {
            return level.layout().fall_limit;
        }
        return site_.ground()
                   ? LevelLayout{}.fall_limit
                   : narrow(std::clamp<int64_t>(lowest - default_fall, limits::bottom, limits::top));
    }

    const Plan& plan_;
    const SimulationSettings& settings_;
    Scene& scene_;
    Faults& faults_;
    Site site_;
};

} // namespace

Result<> lay_out(const Plan& plan, const SimulationSettings& settings, Scene& scene, Faults& faults) {
    return then(then(Layout(plan, settings, scene, faults).run(),
                     [&](LevelLayout layout) { return import::with_layout(scene.level, std::move(layout)); }),
                [&](std::shared_ptr<const Level> level) { scene.level = std::move(level); });
}

} // namespace lpl::scene_file
