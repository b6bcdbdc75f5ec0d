#pragma once

#include "core/ids.hpp"
#include "world/chunks/chunk.hpp"

#include <span>

namespace lpl {

class World;

/// Keeps data about entities outside their columns, and so must hear when entities come, go or jump. The
/// world calls it on the thread that changes the world. An observer must not change the world.
///
/// World::restore() notifies nobody, because an observer's data is restored along with the entities.
class FlushObserver {
public:
    virtual ~FlushObserver() = default;

    /// Entities may be about to be spawned, removed or teleported. after_flush() follows.
    virtual void before_flush(const World& /*world*/) {}
    /// World::spawned() and World::despawned() say what the commands did. Entities that World::take_out()
    /// has removed are in neither list.
    virtual void after_flush(const World& /*world*/) {}
    // A flush calls these three as it applies a command. The entity and its ancestors can be read.
    /// The entity is being teleported, or attached.
    virtual void before_jump(const World& /*world*/, EntityView /*entity*/) {}
    virtual void before_despawn(const World& /*world*/, EntityView /*entity*/) {}
    /// See edit::PredictedBy.
    virtual void on_predicted(const World& /*world*/, EntityView /*entity*/, PlayerId /*player*/,
                              uint32_t /*tag*/) {}
    /// The bodies are now where this tick's physics has moved them.
    virtual void after_swap(const World& /*world*/) {}
    /// World::mirror() is about to run. after_mirror() follows.
    virtual void before_mirror(const World& world) { before_flush(world); }
    /// World::mirror() has corrected some entities, removed some, and added those in `added`.
    virtual void after_mirror(const World& /*world*/, std::span<const EntityId> /*added*/) {}
    /// World::load() or World::put_back() has added entities, and has touched no other.
    virtual void after_insert(const World& /*world*/, std::span<const EntityId> /*added*/) {}
};

} // namespace lpl
