#pragma once

#include "peers/peer.hpp"
#include "scene/scene.hpp"
#include "sim/settings.hpp"

namespace lpl::bench {

[[nodiscard]] Float3 to_floats(WideVec3 value);

/// A built-in scene as a peer takes it: boxes and a level, all of one material.
[[nodiscard]] PeerScene to_peer_scene(const Scene& scene, const SimulationSettings& settings);

/// Works out what our simulation does to a scene's wanderers, for a peer to do the same.
class SceneSteering {
public:
    SceneSteering(const Scene& scene, uint64_t seed);

    /// For the step that makes `tick`.
    void update(Tick tick);
    [[nodiscard]] std::span<const PeerSteering> current() const { return steering_; }

private:
    uint64_t seed_;
    std::vector<Wanderer> wanderers_;
    std::vector<PeerSteering> steering_;
};

} // namespace lpl::bench
