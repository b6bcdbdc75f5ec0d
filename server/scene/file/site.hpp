#pragma once

#include "scene/file/plan.hpp"

namespace lpl::scene_file {

/// Rounding to Q.16 can sink a box that the file sets flush into its neighbour, but never by this much.
inline constexpr int64_t flush_margin = (0.001_fx).raw;

/// What a scene's bodies are set down among: the level, the ground plane, and the fixtures so far.
class Site {
public:
    /// A static box, or the room that players need to appear, which only walls have to keep out of.
    struct Obstacle {
        /// Its bounds.
        Box box;
        uint32_t layers;
        /// Null for the room that players need.
        const Entry* entry;
        /// Null unless it is a box with a yaw.
        const BodyDef* turned = nullptr;

        [[nodiscard]] bool meets(const Box& other) const;
    };

    /// The level must outlive it. Its own ground plane does not count.
    Site(const Level& level, std::optional<Fixed32> ground) : level_(level), ground_(ground) {}

    [[nodiscard]] Result<> reserve(size_t obstacles) {
        return index_.reserve(static_cast<uint32_t>(obstacles));
    }
    void add(const Obstacle& obstacle);
    /// A platform is in nobody's way, but a body may start on it.
    void add_platform(const Box& box) { platforms_.push_back(box); }

    [[nodiscard]] const Level& level() const { return level_; }
    [[nodiscard]] std::optional<Fixed32> ground() const { return ground_; }
    [[nodiscard]] std::span<const Obstacle> obstacles() const { return obstacles_; }
    /// Of the obstacles that meet the box, the one that was added first, or null.
    [[nodiscard]] const Obstacle* obstacle_in(const Box& box, uint32_t layers, bool spawns_too) const;

    // These give a height for the middle of the body.

    /// Where it would come to rest if it fell.
    [[nodiscard]] std::optional<int64_t> landing(const BodyDef& body) const;
    /// On the highest part of the level or the ground plane, or where there is neither, on a fixture.
    [[nodiscard]] std::optional<int64_t> on_top(BodyDef body) const;
    /// Out of the level if it is in it, and on the first surface above if it is buried. Otherwise where it
    /// is.
    [[nodiscard]] int64_t dug_out(BodyDef body) const;
    /// Dug out, and then landed. Nothing if it is over nothing, or in one of the level's walls.
    [[nodiscard]] std::optional<int64_t> stood(BodyDef body) const;

private:
    [[nodiscard]] std::optional<int64_t> landing_on_level(const BodyDef& body) const;
    [[nodiscard]] std::optional<int64_t> landing_on_fixture(const BodyDef& body) const;
    [[nodiscard]] std::optional<int64_t> landing_on_ground(const BodyDef& body) const;

    const Level& level_;
    std::optional<Fixed32> ground_;
    std::vector<Obstacle> obstacles_;
    RestingIndex index_;
    int64_t lowest_top_ = INT64_MAX;
    int64_t highest_top_ = INT64_MIN;
    std::vector<Box> platforms_;
};

/// The bounds of the body as it collides, which for a fixture is as it is turned.
[[nodiscard]] Box bounds_of(const BodyDef& body);

[[nodiscard]] inline uint32_t layers_of(const BodyDef& body) {
    return pack_layers(body.layers, body.collides_with);
}

/// Makes the scene's spawn areas, or where it has none and has a level, gives the level's spawn points. It
/// adds the room that they need to the site.
[[nodiscard]] std::vector<WideVec3> place_spawns(const Plan& plan, Vec3 avatar_half_size, Site& site,
                                                 Scene& scene, Faults& faults);

} // namespace lpl::scene_file
