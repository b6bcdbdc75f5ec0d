#include "core/maths/quat.hpp"
#include "plugin_host/abi.hpp"
#include "proto/messages/packed_rotation.h"

#include <bit>

namespace lpl {
namespace {

void add_maths_functions(lpl_host& host) {
    host.sin_cos = [](lpl_angle angle, lpl_fixed* sine, lpl_fixed* cosine) {
        const SinCos both = sin_cos({angle});
        if (sine != nullptr) {
            *sine = both.sin.raw;
        }
        if (cosine != nullptr) {
            *cosine = both.cos.raw;
        }
    };
    host.atan2 = lpl_atan2;
    host.sqrt = [](lpl_fixed value) { return sqrt(Fixed32{value}).raw; };
    host.length = [](lpl_vec vec) { return length(from_abi(vec)).raw; };
    host.normalise = [](lpl_vec vec) { return to_abi(normalized(from_abi(vec))); };
    host.direction = [](lpl_angle yaw, lpl_angle pitch) {
        const SinCos around = sin_cos({yaw});
        const SinCos up = sin_cos({pitch});
        return to_abi(Vec3{around.sin * up.cos, up.sin, around.cos * up.cos});
    };
    host.rotation = [](lpl_vec axis, lpl_angle angle) {
        return std::bit_cast<int64_t>(pack(Quat::about(from_abi(axis), {angle})));
    };
    host.rotate = [](int64_t rotation, lpl_vec vec) {
        return to_abi(unpack(std::bit_cast<PackedQuat>(rotation)).rotate(from_abi(vec)));
    };
    host.unpack_rotation = [](int64_t value, float rotation[4]) {
        int32_t parts[4];
        lpl_rotation_unpack(static_cast<uint32_t>(value), parts);
        std::ranges::transform(parts, rotation,
                               [](int32_t part) { return static_cast<float>(to_double(part)); });
    };
}

} // namespace

const lpl_host& host_table() {
    static const lpl_host table = [] {
        lpl_host host{};
        host.size = sizeof host;
        host.abi = LPL_PLUGIN_ABI;
        add_setup_functions(host);
        add_bytes_functions(host);
        add_read_functions(host);
        add_command_functions(host);
        add_maths_functions(host);
        add_adapter_functions(host);
        add_sight_functions(host);
        add_movement_functions(host);
        return host;
    }();
    return table;
}

} // namespace lpl
