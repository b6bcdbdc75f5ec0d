#include "world/body.hpp"

#include <algorithm>

namespace lpl {
namespace {

uint32_t to_material(Fixed32 value) {
    constexpr int shift = LPL_FIXED_BITS - trait::material_bits;
    return static_cast<uint32_t>(std::min((value.raw + (1 << (shift - 1))) >> shift, 0xff));
}

std::string_view traits_fault(uint32_t traits) {
    if ((traits & ~trait::chosen) != 0) {
        return "it has a trait that only the world may set";
    }
    if ((traits & trait::fixture) == trait::fixture) {
        return "it cannot be both static and kinematic";
    }
    if ((traits & trait::trigger) != 0 && (traits & trait::fixture) == 0) {
        return "a trigger must be static or kinematic";
    }
    if ((traits & (trait::volume | trait::trigger)) == trait::volume) {
        return "a ladder or water must be a trigger";
    }
    if ((traits & trait::steered) != 0 && (traits & trait::fixture) != 0) {
        return "only a dynamic body can be steered";
    }
    if ((traits & trait::steered) == trait::steered) {
        return "a character cannot also be driven";
    }
    return {};
}

} // namespace

std::string_view position_fault(WideVec3 position) {
    if (position.x < -limits::edge || position.x >= limits::edge || position.z < -limits::edge ||
        position.z >= limits::edge) {
        return "its position is past the world's edge, which is 16,000 km out on x and z";
    }
    if (position.y < limits::bottom || position.y > limits::top) {
        return "its height must be from -8,000 to 16,000 m";
    }
    return {};
}

std::string_view size_fault(Vec3 half_size, uint32_t traits) {
    const auto [smallest, largest] = std::minmax({half_size.x.raw, half_size.y.raw, half_size.z.raw});
    if (smallest < limits::min_half_size) {
        return "each side must be at least 5 cm";
    }
    if ((traits & trait::fixture) != 0) {
        return largest > limits::max_fixture_half_size ? "each side must be at most 8,192 m" : "";
    }
    return largest > limits::max_half_size ? "each side of a dynamic body must be at most 1,024 m" : "";
}

std::string_view damping_fault(Fixed32 damping) {
    return damping < 0_fx || damping > 1_fx ? "its damping must be from 0 to 1" : "";
}

std::string_view gravity_scale_fault(Fixed32 scale) {
    return scale < 0_fx || scale.raw > limits::max_gravity_scale ? "its gravity scale must be from 0 to 100"
                                                                 : "";
}

std::string_view body_fault(const BodyDef& body) {
    for (const std::string_view fault :
         {traits_fault(body.traits), position_fault(body.position), size_fault(body.half_size, body.traits),
          damping_fault(body.damping), gravity_scale_fault(body.gravity_scale)}) {
        if (!fault.empty()) {
            return fault;
        }
    }
    if (body.mass.raw < limits::min_mass) {
        return "its mass must be at least 1 g";
    }
    if (body.friction < 0_fx || body.friction > 2_fx) {
        return "its friction must be from 0 to 2";
    }
    if (body.restitution < 0_fx || body.restitution > 1_fx) {
        return "its restitution must be from 0 to 1";
    }
    return {};
}

Fixed32 limit_speed(int64_t speed) {
    return {static_cast<int32_t>(std::clamp<int64_t>(speed, -limits::max_speed, limits::max_speed))};
}

Vec3 limit_speed(WideVec3 velocity) {
    return {limit_speed(velocity.x), limit_speed(velocity.y), limit_speed(velocity.z)};
}

void write_half_size(EntityRow entity, Vec3 half_size) {
    entity.chunk->set_vector(column::half_size, entity.row, half_size);
    const bool large = std::max(half_size.x, half_size.z).raw > limits::small_half_size;
    entity[column::traits] = (entity[column::traits] & ~trait::large) | (large ? trait::large : 0);
}

void write_gravity_scale(EntityRow entity, Fixed32 scale) {
    entity[column::traits] =
        (entity[column::traits] & ~trait::weightless) | (scale == 0_fx ? trait::weightless : 0);
    entity[column::extra_gravity] = scale == 0_fx ? 0 : scale.raw - LPL_FIXED_ONE;
}

Fixed32 gravity_scale_of(EntityView entity) {
    if ((entity[column::traits] & trait::weightless) != 0) {
        return {};
    }
    return {LPL_FIXED_ONE + (entity.chunk->has(ColumnGroup::force) ? entity[column::extra_gravity] : 0)};
}

Fixed32 damping_of(EntityView entity) {
    return {entity.chunk->has(ColumnGroup::force) ? entity[column::damping] : 0};
}

void write_body(EntityRow entity, const BodyDef& body) {
    entity[column::traits] = body.traits | material_traits(body);
    write_half_size(entity, body.half_size);
    if ((body.traits & trait::fixed) == 0) {
        entity.chunk->set_vector(column::velocity, entity.row, limit_speed(widen(body.velocity)));
    }
    entity[column::drive_x] = limit_speed(body.drive_x.raw).raw;
    entity[column::drive_z] = limit_speed(body.drive_z.raw).raw;
    entity[column::mass] = body.mass.raw;
    entity[column::layers] = pack_layers(body.layers, body.collides_with);
    entity[column::rotation] = body.rotation;
    entity[column::health] = body.health;
    if (body.has_own_forces()) {
        entity[column::damping] = body.damping.raw;
        write_gravity_scale(entity, (body.traits & trait::weightless) != 0 ? 0_fx : body.gravity_scale);
    }
}

uint32_t material_traits(const BodyDef& body) {
    return to_material(body.friction) << trait::friction_shift | to_material(body.restitution)
                                                                     << trait::restitution_shift;
}

Partition partition_for(EntityView entity) {
    const uint32_t traits = entity[column::traits];
    if ((traits & trait::kinematic) != 0) {
        return entity.velocity() == Vec3{} ? Partition::dormant : Partition::kinematic;
    }
    if ((traits & (trait::fixed | trait::attached | trait::hibernated)) != 0 ||
        (entity[column::motion] & motion::asleep) != 0) {
        return Partition::dormant;
    }
    return (traits & trait::background) != 0 ? Partition::background : Partition::active;
}

} // namespace lpl
