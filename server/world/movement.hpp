#pragma once

// How the bodies that players steer move. Their rules and their state are columns of ColumnGroup::movement,
// so they are saved, hashed, rolled back, paged and handed over like any others. A chunk has that group only
// once one of its bodies does more than walk and jump by the usual rules.

#include "proto/movement/character.h"
#include "world/world.hpp"

namespace lpl {

[[nodiscard]] lpl_character_state movement_state_of(EntityView body);
/// The chunk must have the group.
void write_movement_state(EntityRow body, const lpl_character_state& state);

/// The kinematic body that an avatar stands on, or `none`.
[[nodiscard]] inline EntityId ride_of(EntityView entity) {
    return (entity[column::traits] & trait::character) != 0 ? entity.value(column::ride) : EntityId::none;
}

/// `usual` are the rules of a body that has none of its own.
[[nodiscard]] lpl_character_rules movement_rules_of(EntityView body, const lpl_character_rules& usual);
/// The value of column::movement_rules for these rules. Only those that differ from `usual` are kept, so the
/// rest follow a game that changes its usual rules.
[[nodiscard]] BlobId intern_rules(BlobPool& blobs, const lpl_character_rules& rules,
                                  const lpl_character_rules& usual);

/// Of an avatar, the body that its player controls, and of that body, the avatar. Empty if there is none.
[[nodiscard]] EntityView control_partner_of(const World& world, EntityView entity);

/// Whether a character meets the kinematic body: it is solid, or a volume.
[[nodiscard]] constexpr bool is_platform(uint32_t traits) {
    return (traits & trait::kinematic) != 0 && (traits & (trait::trigger | trait::volume)) != trait::trigger;
}

/// How far ahead a client may be predicting, and then some: it starts to draw a platform at its predicted
/// tick before it can reach that platform.
inline constexpr Fixed32 prediction_horizon_seconds = 0.75_fx;

/// A platform's entry in World::platforms(): where it may get within that horizon, and a margin.
[[nodiscard]] Box platform_reach(EntityView platform, uint32_t tick_length);

/// The scenery as one body meets it.
class BodyScenery {
public:
    /// One worker's room for fixtures.
    struct Space {
        Scratch<lpl_solid> solids;
        Scratch<lpl_fixture> details;
    };

    BodyScenery(const World& world, EntityView body, Fixed32 gravity, Space& space);
    BodyScenery(const BodyScenery&) = delete;
    BodyScenery& operator=(const BodyScenery&) = delete;

    [[nodiscard]] const lpl_scenery& get() const { return scenery_; }

private:
    [[nodiscard]] lpl_fixtures gather(WideVec3 centre, Vec3 reach);

    const World& world_;
    EntityView body_;
    Space& space_;
    lpl_scenery scenery_;
};

/// Whether the fixture is in the body's way, or is a volume that acts on it.
[[nodiscard]] bool meets_fixture(const World& world, EntityView body, EntityView fixture);

} // namespace lpl
