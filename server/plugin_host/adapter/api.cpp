// The host's functions that take an lpl_adapter.

#include "plugin_host/abi.hpp"
#include "plugin_host/adapter/adapter.hpp"
#include "world/chunks/traits.hpp"

#include <cmath>

namespace lpl {
namespace {

constexpr double max_radius_m = 4096;

lpl_result refuse(lpl_adapter* adapter, lpl_result result) {
    ++adapter->plugin().mistakes;
    return result;
}

lpl_result look(lpl_adapter* adapter, const double centre[3], double radius) {
    std::optional<std::array<double, 3>> place;
    bool valid = radius >= 0 && radius <= max_radius_m;
    if (centre != nullptr) {
        place = {centre[0], centre[1], centre[2]};
        valid &= std::ranges::all_of(*place,
                                     [](double part) { return std::abs(part) <= to_double(limits::edge); });
    }
    if (!valid) {
        return refuse(adapter, LPL_ERROR_ARGUMENT);
    }
    adapter->look(place, radius);
    return LPL_OK;
}

// A NaN is refused here, since it would spoil the sum with the other adapters' inputs.
lpl_result supply_input(lpl_adapter* adapter, const lpl_input* given) {
    const auto is_finite = [](float value) { return std::isfinite(value); };
    std::optional<lpl_input> input = read_sized(given);
    if (!input || !std::ranges::all_of(input->axes, is_finite) ||
        !std::ranges::all_of(
            std::array{input->move_x, input->move_z, input->yaw, input->pitch, input->concentration},
            is_finite)) {
        return refuse(adapter, LPL_ERROR_ARGUMENT);
    }
    input->size = sizeof(lpl_input);
    adapter->supply_input(*input);
    return LPL_OK;
}

} // namespace

void add_adapter_functions(lpl_host& host) {
    host.next_picture = [](lpl_adapter* adapter, uint32_t timeout_ms) {
        return adapter->next_picture(timeout_ms);
    };
    host.is_stopping = [](const lpl_adapter* adapter) { return adapter->is_stopping(); };
    host.look = look;
    host.ask_for = [](lpl_adapter* adapter, uint32_t contents) {
        if (contents >= 2 * LPL_CONTENT_LOAD) {
            return refuse(adapter, LPL_ERROR_ARGUMENT);
        }
        adapter->ask_for(contents);
        return LPL_OK;
    };
    host.quit = [](lpl_adapter* adapter, const char* why) {
        if (why != nullptr) {
            host_table().log_now(&adapter->plugin(), LPL_LOG_ERROR, why);
        }
        adapter->quit(text_of(why));
    };
    host.supply_input = supply_input;
    host.supply_message = [](lpl_adapter* adapter, lpl_delivery delivery, const void* bytes,
                             size_t byte_count) {
        if (const lpl_result fault = message_fault(delivery, bytes, byte_count); fault != LPL_OK) {
            return refuse(adapter, fault);
        }
        return adapter->supply_message(delivery, {static_cast<const uint8_t*>(bytes), byte_count})
                   ? LPL_OK
                   : LPL_ERROR_FULL;
    };
}

} // namespace lpl
