#pragma once

// How light bots, which see nothing, play a game: they copy what full bots have decided.

#include "client/bots/level_probe.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace lpl {

/// One call of a game's bot function.
struct BotDecision {
    /// The heading of the random walk that it was offered.
    float offered_yaw = 0;
    lpl_input input = lpl_input_default();
    std::optional<std::vector<uint8_t>> message;
};

/// The latest decisions of one full bot.
class DecisionLog {
public:
    static constexpr uint32_t capacity = 64;

    void add(BotDecision decision) { ring_[count_++ % capacity] = std::move(decision); }

    /// Of all that were ever added.
    [[nodiscard]] uint64_t count() const { return count_; }
    /// It must be among the last `capacity`.
    [[nodiscard]] const BotDecision& at(uint64_t number) const;

private:
    std::array<BotDecision, capacity> ring_;
    uint64_t count_ = 0;
};

/// Repeats a full bot's decisions in their order, so that presses and pauses are the same.
class Imitator {
public:
    static constexpr uint32_t longest_delay = DecisionLog::capacity / 4;

    /// It stays `delay` decisions behind, so that the imitators of one bot do not act in step.
    Imitator(const DecisionLog& log, uint32_t delay);

    /// Turns a step of the bot's own random walk into the next decision, with aim and movement relative to
    /// that walk's heading. While there is no new decision the last one stands. Gives a message to send, or
    /// null.
    const std::vector<uint8_t>* imitate(lpl_input& input);

private:
    const DecisionLog* log_;
    uint32_t delay_;
    uint64_t next_ = 0;
};

/// The rectangle in which the game has put bots. A game's bot function has goals that keep a bot there, and a
/// copy of its movements would drift away, and thin the crowd.
class PlayingField {
public:
    void include(const Place& place);
    /// The heading toward the middle for a place that is outside, and otherwise nothing.
    [[nodiscard]] std::optional<float> way_back(const Place& place) const;

private:
    bool is_empty_ = true;
    Place low_{};
    Place high_{};
};

} // namespace lpl
