#include "tick/timeline.hpp"

#include "core/check.hpp"
#include "sim/simulation.hpp"
#include "sim/state/ring.hpp"

#include <algorithm>

namespace lpl {

Timeline::Timeline(Simulation& simulation, const RollbackSettings& settings, const Clock& clock)
    : simulation_(simulation), settings_(settings), clock_(clock),
      states_(settings.enabled ? std::make_unique<StateRing>(simulation, settings.window_ticks) : nullptr),
      recent_(settings.enabled ? settings.window_ticks + 1 : 1), final_tick_(simulation.tick()),
      credit_(settings.window_ticks) {}

Timeline::~Timeline() = default;

lpl_player_input* Timeline::input_of(Tick tick, PlayerId player) {
    std::vector<PlayerInput>& inputs = recent(tick).frame.inputs;
    LPL_ASSERT(tick > final_tick_ && tick <= simulation_.tick());
    const auto found = std::ranges::lower_bound(inputs, player, {}, &PlayerInput::player);
    return found != inputs.end() && found->player == player ? &found->input : nullptr;
}

bool Timeline::amend(Tick tick, const PlayerInput& late) {
    const Tick now = simulation_.tick();
    if (tick <= final_tick_ || tick > now || input_of(tick, late.player) == nullptr) {
        return false;
    }
    const auto meant_for = [&](Tick each) {
        lpl_player_input input = late.input;
        input.flags = each == tick ? input.flags : 0;
        return input;
    };
    const auto is_as_meant = [&](Tick each) {
        const lpl_player_input* used = input_of(each, late.player);
        const lpl_player_input meant = meant_for(each);
        return used == nullptr || std::memcmp(used, &meant, sizeof meant) == 0;
    };
    Tick from = tick;
    while (from <= now && is_as_meant(from)) {
        ++from;
    }
    if (from <= now && !afford(from, late.player)) {
        ++counters_.unaffordable_inputs;
        return false;
    }
    for (; from <= now; ++from) {
        if (lpl_player_input* used = input_of(from, late.player)) {
            *used = meant_for(from);
        }
    }
    ++counters_.amended_inputs;
    return true;
}

bool Timeline::afford(Tick from, PlayerId player) {
    if (amended_ && from >= *amended_) {
        return true;
    }
    const Tick now = simulation_.tick();
    const Tick depth = now + 1 - from;
    const EntityId key{static_cast<uint64_t>(player)};
    if (const Cooldown* cooldown = cooldowns_.find(key);
        depth > credit_ || depth * tick_ns_ > spare_ns_ || (cooldown != nullptr && now < cooldown->until)) {
        return false;
    }
    // With this cooldown, a player who is always late takes about half of the budget, and leaves the rest to
    // the others.
    cooldowns_[key].until = now + 2 * (depth - 1) / settings_.budget_ticks;
    amended_ = from;
    return true;
}

void Timeline::repeat_amended() {
    const uint64_t start_ns = clock_.now_ns();
    if (const std::optional<Tick> from = std::exchange(amended_, std::nullopt)) {
        const Tick now = simulation_.tick();
        // A final tick may be in the journal, and its messages may have been sent.
        LPL_CHECK(*from > final_tick_ && *from <= now);
        LPL_ASSERT(now + 1 - *from <= credit_);
        states_->go_back_to(*from - 1);
        for (Tick tick = *from; tick <= now; ++tick) {
            simulation_.advance(recent(tick).frame);
            record(recent(tick).frame);
        }
        LPL_ASSERT(simulation_.tick() == now);
        credit_ -= static_cast<uint32_t>(now + 1 - *from);
        counters_.rollbacks += 1;
        counters_.repeated_ticks += now + 1 - *from;
    }
    repeat_ns_ = clock_.now_ns() - start_ns;
}

void Timeline::record(const Frame& frame) {
    TickRecord& made = recent(simulation_.tick()).record;
    made.tick = simulation_.tick();
    made.frame = &frame;
    made.pages = simulation_.pages().moves();
    made.players = simulation_.offline_players().moves();
    made.hash.reset();
    if (states_) {
        states_->capture();
    }
    time_storage([&] { storage_.stepped(made); });
}

void Timeline::step(Frame& frame) {
    counters_.last_storage_ns = 0;
    if (!states_) {
        time_storage([&] { storage_.add_to_frame(frame); });
        simulation_.step(frame);
        record(frame);
        return finalise(simulation_.tick());
    }
    const uint64_t start_ns = stopwatch_ns();
    repeat_amended();
    counters_.last_rollback_ns = stopwatch_ns() - start_ns;

    time_storage([&] { storage_.add_to_frame(frame); });
    // The ring's next place must hold a tick that is final.
    LPL_ASSERT(simulation_.tick() - final_tick_ < recent_.size());
    Frame& kept = recent(simulation_.tick() + 1).frame = frame;
    std::ranges::sort(kept.inputs, {}, &PlayerInput::player);
    LPL_ASSERT(std::ranges::adjacent_find(kept.inputs, {}, &PlayerInput::player) == kept.inputs.end());
    const uint64_t before_ns = clock_.now_ns();
    simulation_.advance(kept);
    const uint64_t made_ns = stopwatch_ns();
    record(kept);
    counters_.last_rollback_ns += stopwatch_ns() - made_ns;
    counters_.last_rollback_ns -= std::min(counters_.last_rollback_ns, counters_.last_storage_ns);
    tick_ns_ = clock_.now_ns() - before_ns;
    simulation_.publish(kept);

    const Tick now = simulation_.tick();
    finalise(now - std::min<Tick>(now, settings_.window_ticks));
    credit_ = std::min(credit_ + settings_.budget_ticks, settings_.window_ticks);
    for (size_t index = cooldowns_.all().size(); index-- > 0;) {
        if (const Cooldown cooldown = cooldowns_.all()[index]; cooldown.until <= now) {
            cooldowns_.erase(cooldown.id);
        }
    }
}

void Timeline::settle() {
    repeat_amended();
    finalise(simulation_.tick());
}

void Timeline::finalise(Tick last) {
    while (final_tick_ < last) {
        Recent& done = recent(++final_tick_);
        time_storage([&] { storage_.finalised(done.record); });
        // Pages and levels are large, so the ring does not keep them alive.
        done.frame.level_change.reset();
        done.frame.scene_edit.reset();
        done.frame.page_ins.clear();
        done.record.pages.out.clear();
    }
}

Tick Timeline::between_ticks(bool paused) {
    Tick released = final_tick_;
    time_storage([&] { released = storage_.between_ticks(final_tick_, paused); });
    return released;
}

Hold Timeline::hold() const {
    return simulation_.effects().is_full()          ? Hold::reliable_messages
           : storage_.is_full && storage_.is_full() ? Hold::journal
                                                    : Hold::none;
}

void Timeline::time_storage(FunctionRef<void()> work) {
    if (storage_.stepped) {
        const uint64_t start_ns = stopwatch_ns();
        work();
        counters_.last_storage_ns += stopwatch_ns() - start_ns;
    }
}

} // namespace lpl
