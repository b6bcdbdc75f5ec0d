#pragma once

#include "core/error.hpp"

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace lpl::bench {

struct Float3 {
    float x = 0;
    float y = 0;
    float z = 0;
};

struct PeerBody {
    Float3 position;
    Float3 velocity;
    Float3 half_extents;
    float mass = 1;
    bool frictionless = false;
    bool may_sleep = true;
};

/// A square of heights. Each cell is split from its lowest x and z to its highest.
struct PeerHeightField {
    Float3 origin;
    float spacing = 0;
    uint32_t side = 0;
    /// Rows run along x.
    std::vector<float> heights{};
};

/// One of our scenes in metres, seconds and kilograms: boxes that cannot rotate, and what they stand on.
struct PeerScene {
    std::vector<PeerBody> bodies;
    /// Of a plane at y = 0, or 0 for none. A peer's plane has an edge, which no body may reach.
    float ground_half_extent = 0;
    std::vector<PeerBody> static_boxes{};
    std::optional<PeerHeightField> terrain{};
    /// Their corners run anticlockwise as seen from outside.
    std::vector<std::array<Float3, 3>> triangles{};
    float tick_seconds = 0;
    float gravity = 0;
    float damping_per_tick = 1; ///< The factor on a velocity.
    float restitution = 0;      ///< Of a contact, however the peer combines its two bodies' values.
    float restitution_min_speed = 0;
    float friction = 0; ///< Likewise.
    unsigned iterations = 0;
    float sleep_speed = 0;
    float sleep_seconds = 0;
};

/// Sets a body's horizontal velocity, and wakes it.
struct PeerSteering {
    uint32_t body;
    float x;
    float z;
};

struct BodyMotion {
    Float3 position;
    Float3 velocity;
    bool awake = true;
};

/// Another physics engine, running one of our scenes.
class Peer {
public:
    virtual ~Peer() = default;

    [[nodiscard]] virtual std::string version() const = 0;
    /// How many it really uses.
    [[nodiscard]] virtual unsigned threads() const = 0;
    /// Fails if the engine left work out, which would make its time too good.
    [[nodiscard]] virtual Result<> step(std::span<const PeerSteering> steering) = 0;
    [[nodiscard]] virtual BodyMotion state(uint32_t body) const = 0;
};

/// The best peer that can run here, if any.
[[nodiscard]] std::optional<std::string> default_peer();

/// `name` is jolt or bullet. For one that is not built in, the error says what to install.
[[nodiscard]] Result<std::unique_ptr<Peer>> make_peer(std::string_view name, const PeerScene& scene,
                                                      unsigned threads);

} // namespace lpl::bench
