#pragma once

#include "core/bytes.hpp"
#include "core/function_ref.hpp"
#include "core/ids.hpp"
#include "proto/messages/control.h"
#include "proto/messages/input_batch.h"

#include <optional>
#include <utility>
#include <vector>

namespace lpl {

/// Holds a client's inputs until the ticks that they are for. There is one place for each tick, so sending
/// more gains nothing.
///
/// How long an input waits here is the client's doing: report() tells it how near to being late its inputs
/// come, and it keeps its clock just far enough ahead for its connection.
class InputBuffer {
public:
    explicit InputBuffer(uint32_t tick_rate);

    /// Offers a late input for a tick that has been taken. True if that tick will be resimulated with it.
    using Amend = FunctionRef<bool(Tick tick, const lpl_player_input& input)>;

    /// For the batch of the client's newest packet. `next_tick` is the first that has not been taken. Of a
    /// late input that cannot be amended, the presses are carried into the next tick.
    void add(
        const lpl_input_batch& batch, Tick next_tick,
        Amend amend = [](Tick, const lpl_player_input&) { return false; });
    /// Whether add() would find a late input in the batch.
    [[nodiscard]] bool has_late(const lpl_input_batch& batch, Tick next_tick) const;
    [[gnu::always_inline]] void prefetch(Tick tick) const {
        __builtin_prefetch(&ring_[tick % ring_.size()], 1);
    }
    /// Gives the tick's input. Where there is none, the last is repeated for a quarter of a second, and then
    /// the player stands still.
    [[nodiscard]] lpl_player_input take(Tick tick);

    /// How near to being late the inputs since the last clear_report() were.
    [[nodiscard]] lpl_timing report(Tick tick) const;
    void clear_report() { report_.has_inputs = false; }

    /// Returns how many came after their tick since the last call.
    [[nodiscard]] uint32_t take_late_count() { return std::exchange(late_count_, 0); }
    /// The inputs that wait, and the one in force, for another server at the same rate.
    void pack(ByteWriter& out) const;
    void unpack(ByteReader& in);

    [[nodiscard]] size_t memory_bytes() const { return ring_.size() * sizeof(Stored); }

private:
    struct Stored {
        Tick tick = 0;
        lpl_player_input input{};
    };

    struct Presses {
        uint32_t buttons = 0;
        uint8_t flags = 0;

        void add(Presses more) {
            buttons |= more.buttons;
            flags |= more.flags;
        }
    };

    void add_late(Tick tick, const lpl_player_input& input, Amend amend);

    /// A second's worth, by the tick.
    std::vector<Stored> ring_;
    Tick newest_tick_ = 0;
    lpl_timing report_{};

    lpl_player_input held_{};
    /// From inputs that came late, so that a press is late and not lost.
    Presses pressed_;
    /// Buttons that went up in a late input, and those that take() last gave as down.
    uint32_t released_buttons_ = 0;
    uint32_t taken_buttons_ = 0;
    /// The late presses that were carried into guessed ticks up to `carried_tick_`. Amending those ticks
    /// would wipe them out, so they are then carried again.
    Presses carried_;
    Tick carried_tick_ = 0;
    /// The client has had its say on the ticks up to this one, or was not here yet.
    std::optional<Tick> spoken_tick_;
    uint32_t late_count_ = 0;
    uint32_t starved_ticks_ = 0;
};

} // namespace lpl
