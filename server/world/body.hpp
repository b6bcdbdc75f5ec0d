#pragma once

#include "world/chunks/chunk.hpp"

#include <string_view>

namespace lpl {

inline constexpr uint16_t all_layers = 0xffff;

/// All that makes a body. The defaults are a dynamic 1 m cube of 1 kg.
struct BodyDef {
    /// The centre. A dynamic body that would start under the ground is put on it.
    WideVec3 position;
    Vec3 half_size{0.5_fx, 0.5_fx, 0.5_fx};
    /// Cut to limits::max_speed on each axis, like the drive.
    Vec3 velocity;
    Fixed32 drive_x;
    Fixed32 drive_z;
    Fixed32 mass = 1_fx;
    /// From 0 to just under 2, and from 0 to 1, both kept in 128ths. A pair takes the smaller of each.
    Fixed32 friction = 0.5_fx;
    Fixed32 restitution = 0.5_fx;
    /// Any of trait::chosen.
    uint32_t traits = 0;
    uint16_t layers = 1;
    uint16_t collides_with = all_layers;
    int32_t health = 100;
    PackedQuat rotation;
    /// Replaces PhysicsSettings::damping for this body. 0 keeps the world's.
    Fixed32 damping{};
    /// From 0, which makes the body `trait::weightless`, to limits::max_gravity_scale.
    Fixed32 gravity_scale = 1_fx;

    /// Whether the body needs ColumnGroup::force, which also holds its damping and gravity scale.
    [[nodiscard]] bool has_own_forces() const { return damping != 0_fx || gravity_scale != 1_fx; }
};

/// Each function here gives the reason why a value is refused, or an empty text if the value is valid.
[[nodiscard]] std::string_view position_fault(WideVec3 position);
[[nodiscard]] std::string_view size_fault(Vec3 half_size, uint32_t traits);
[[nodiscard]] std::string_view damping_fault(Fixed32 damping);
[[nodiscard]] std::string_view gravity_scale_fault(Fixed32 scale);
[[nodiscard]] std::string_view body_fault(const BodyDef& body);

[[nodiscard]] Fixed32 limit_speed(int64_t speed);
[[nodiscard]] Vec3 limit_speed(WideVec3 velocity);

/// Stores a size, and whether that makes the body `large`.
void write_half_size(EntityRow entity, Vec3 half_size);
/// The chunk must have the group of forces.
void write_gravity_scale(EntityRow entity, Fixed32 scale);
[[nodiscard]] Fixed32 gravity_scale_of(EntityView entity);
/// The body's own damping, or 0 if it has the world's.
[[nodiscard]] Fixed32 damping_of(EntityView entity);
/// Fills a new row with all but the position, which depends on the chunk.
void write_body(EntityRow entity, const BodyDef& body);

/// The body's friction and restitution, as the `traits` column holds them.
[[nodiscard]] uint32_t material_traits(const BodyDef& body);

/// The run of rows that the entity belongs in.
[[nodiscard]] Partition partition_for(EntityView entity);

} // namespace lpl
