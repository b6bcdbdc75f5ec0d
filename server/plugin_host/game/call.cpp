#include "plugin_host/game/call.hpp"

#include "world/hash.hpp"

namespace lpl {

Routine::Routine(std::string full_name, lpl_instance& owner, size_t place, const SystemPlan* plan)
    : name(std::move(full_name)), plugin(owner), rank(static_cast<SystemId>(place)), system(plan),
      salt(hash_text(name)), site(CallSite::of(owner.name, "'" + name + "'", CallSite::Kind::step)) {}

void Routine::note_mistake(std::string_view function, std::string_view why, std::string_view subject,
                           bool counts) const {
    plugin.mistakes += counts ? 1 : 0;
    if (!complained.test_and_set()) {
        plugin.host.log(LPL_LOG_ERROR, plugin,
                        fmt::format("{} in '{}' was refused: {}{} (its later mistakes are only counted)",
                                    function, name, why, subject));
    }
}

lpl_player to_abi(const Players::Player& player) {
    const auto unit = [](int16_t axis) {
        return std::max<int32_t>(axis, -INT16_MAX) * LPL_FIXED_ONE / INT16_MAX;
    };
    const lpl_player_input& input = player.input;
    lpl_player result{};
    result.size = sizeof result;
    result.id = static_cast<uint64_t>(player.id);
    result.avatar = static_cast<uint64_t>(player.avatar);
    result.buttons = input.buttons;
    result.move_x = unit(input.move_x);
    result.move_z = unit(input.move_z);
    std::ranges::transform(input.axes, result.axes, unit);
    result.yaw = uint32_t{input.yaw} << 16;
    result.pitch = static_cast<uint32_t>(input.pitch) << 16;
    result.jump = (input.flags & LPL_PLAYER_JUMP) != 0;
    result.blink = (input.flags & LPL_PLAYER_BLINK) != 0;
    result.concentration = lpl_concentration_of(&input) * LPL_FIXED_ONE / LPL_FULL_CONCENTRATION;
    result.sprint = (input.flags & LPL_PLAYER_SPRINT) != 0;
    result.crouch = (input.flags & LPL_PLAYER_CROUCH) != 0;
    return result;
}

} // namespace lpl

lpl_result lpl_call::refuse(lpl_result result, std::string_view function, std::string_view why,
                            std::string_view subject) const {
    pass.routine.note_mistake(function, why, subject, pass.kind != lpl::Pass::Kind::trial);
    return result;
}
