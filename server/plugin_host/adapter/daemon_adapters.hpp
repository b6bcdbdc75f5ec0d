#pragma once

#include "plugin_host/adapter/adapters.hpp"
#include "plugin_host/adapter/scene_extractor.hpp"
#include "sim/simulation.hpp"

namespace lpl {

/// Serves adapters from a simulation in the same process. Together they are the player LPL_LOCAL_PLAYER, who
/// joins when one of them first supplies an input.
class DaemonAdapters {
public:
    /// All three must outlive it.
    DaemonAdapters(Adapters& adapters, const Declarations& declarations, const Simulation& simulation,
                   uint32_t view_radius_m, uint32_t max_picture_entities);

    /// Without a gauge, pictures have no load. The gauge must be valid for as long as publish() is called.
    void set_gauge(std::function<void(Load&)> gauge) { gauge_ = std::move(gauge); }

    /// Adds the local player's connection, join, input and messages. The player remains a spectator until
    /// `may_join` says that the store has answered.
    void add_to_frame(Frame& frame, FunctionRef<bool(PlayerId)> may_join);
    /// Passes on a message that is for the local player, and ignores any other effect.
    void release(const Effect& effect, std::span<const uint8_t> bytes);
    /// Call it after each tick, and also while paused, so that a view can still move.
    void publish();

private:
    struct Sphere {
        WideVec3 centre;
        int64_t radius;
    };

    [[nodiscard]] Sphere sphere_of(const lpl_adapter& adapter) const;
    void extract(Picture& picture, const lpl_adapter& adapter);
    void note_touches(lpl_adapter& adapter, std::span<const TouchEvent> events) const;

    Adapters& adapters_;
    const Simulation& simulation_;
    uint32_t view_radius_m_;
    SceneExtractor extractor_;
    std::function<void(Load&)> gauge_;
    bool connected_ = false;
    Tick next_join_tick_ = 0;
    Tick noted_tick_;
};

} // namespace lpl
