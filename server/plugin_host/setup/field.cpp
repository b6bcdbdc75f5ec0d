#include "plugin_host/setup/field.hpp"

#include "core/check.hpp"

#include <limits>

namespace lpl {
namespace {

// Calls visit(T{}) with the type of a column.
template <class Visit>
auto with_type(lpl_type type, Visit visit) {
    switch (type) {
    case LPL_TYPE_I8:
        return visit(int8_t{});
    case LPL_TYPE_U8:
        return visit(uint8_t{});
    case LPL_TYPE_I16:
        return visit(int16_t{});
    case LPL_TYPE_U16:
        return visit(uint16_t{});
    case LPL_TYPE_I32:
    case LPL_TYPE_FIXED:
        return visit(int32_t{});
    case LPL_TYPE_U32:
        return visit(uint32_t{});
    case LPL_TYPE_I64:
        return visit(int64_t{});
    default:
        return visit(uint64_t{});
    }
}

// Wakes the sleepers that touch the fixture before it turns. The flush wakes those that touch it afterwards.
void wake_sleepers_on(World& world, unsigned worker, EntityView fixture) {
    const Box region = fixture.bounds().grown((0.004_fx).raw);
    world.resting().for_each_near(RestingIndex::Kind::sleeper, region, [&](uint32_t slot) {
        if (world.at(slot).box().meets(region)) {
            world.wake(worker, slot);
        }
    });
}

} // namespace

uint8_t bytes_of(lpl_type type) {
    return type < LPL_TYPE_I8 || type > LPL_TYPE_ARRAY
               ? 0
               : with_type(type, [](auto value) { return uint8_t{sizeof value}; });
}

std::string name_of(lpl_type type) {
    if (type == LPL_TYPE_FIXED || type == LPL_TYPE_ROTATION || type == LPL_TYPE_ENTITY) {
        return type == LPL_TYPE_FIXED ? "fixed" : type == LPL_TYPE_ROTATION ? "rotation" : "entity";
    }
    return fmt::format("{}{}", value_type_of(type) == ValueType::signed_integer ? 'i' : 'u',
                       8 * bytes_of(type));
}

std::string type_name_of(const Field& field) {
    if (field.type == LPL_TYPE_ARRAY) {
        return fmt::format("array of {}-byte elements up to {}", field.element_bytes, field.max_bytes);
    }
    return field.is_blob()
               ? fmt::format("{} up to {}", field.type == LPL_TYPE_TEXT ? "text" : "bytes", field.max_bytes)
               : name_of(field.type);
}

ValueType value_type_of(lpl_type type) {
    if (is_blob_type(type)) {
        return type == LPL_TYPE_TEXT    ? ValueType::text
               : type == LPL_TYPE_BYTES ? ValueType::bytes
                                        : ValueType::array;
    }
    if (type == LPL_TYPE_FIXED || type == LPL_TYPE_ROTATION) {
        return type == LPL_TYPE_FIXED ? ValueType::fixed_point : ValueType::rotation;
    }
    return with_type(type, []<class T>(T) {
        return std::is_signed_v<T> ? ValueType::signed_integer : ValueType::unsigned_integer;
    });
}

int64_t limit_to(lpl_type type, int64_t value) {
    return with_type(type, [&]<class T>(T) {
        if constexpr (sizeof(T) == 8) {
            return value;
        } else {
            return std::clamp<int64_t>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
        }
    });
}

int64_t add_within(lpl_type type, int64_t value, int64_t amount) {
    return with_type(type, [&]<class T>(T sum) {
        using Limits = std::numeric_limits<T>;
        const bool overflowed = __builtin_add_overflow(static_cast<T>(value), amount, &sum);
        return static_cast<int64_t>(!overflowed ? sum : amount < 0 ? Limits::min() : Limits::max());
    });
}

int64_t load_value(lpl_type type, const std::byte* at) {
    return with_type(type, [&](auto value) {
        std::memcpy(&value, at, sizeof value);
        return static_cast<int64_t>(value);
    });
}

void write_field(World& world, unsigned worker, EntityRow entity, const Field& field, int64_t value) {
    LPL_ASSERT(field.is_writable() && entity.chunk->has(field.place.group));
    const uint32_t slot = entity[column::slot];
    const uint32_t traits = entity[column::traits];
    switch (field.kind) {
    case Field::Kind::velocity:
        if ((traits & (trait::fixed | trait::attached)) != 0) {
            return;
        }
        value = limit_speed(value).raw;
        // Physics rewrites the other buffer only of an active row. For the rest a flush must.
        if (entity.row >= entity.chunk->end(Partition::active) || (traits & trait::parent) != 0) {
            world.wake(worker, slot);
        }
        world.mark_written(worker, slot);
        break;
    case Field::Kind::drive:
        value = limit_speed(value).raw;
        if ((entity[column::motion] & motion::asleep) != 0 && (traits & trait::driven) != 0) {
            world.wake(worker, slot);
        }
        world.mark_steered(worker, slot);
        break;
    case Field::Kind::rotation:
        if ((traits & trait::fixture) != 0 && value != std::bit_cast<int64_t>(entity[column::rotation])) {
            wake_sleepers_on(world, worker, entity);
            world.revisit(worker, slot);
        } else if ((traits & (trait::parent | trait::attached)) != 0) {
            world.revisit(worker, slot);
        }
        [[fallthrough]];
    default:
        if (field.shared) {
            world.mark_written(worker, slot);
        }
    }
    std::byte* const at = entity.chunk->raw(field.place) + size_t{entity.row} * field.place.bytes;
    with_type(field.type, [&]<class T>(T) {
        const auto narrow = static_cast<T>(value);
        std::memcpy(at, &narrow, sizeof narrow);
    });
    world.mark_changed(worker, *entity.chunk);
}

} // namespace lpl
