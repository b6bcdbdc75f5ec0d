#pragma once

#include "proto/bits.h"
#include "proto/connection/packet.h"

#include <array>

namespace lpl {

/// Which of the last few thousand packets the client has. One acknowledgement covers only 64, and messages
/// can take more than that between one snapshot and the next.
class AckHistory {
public:
    /// For the acknowledgement in the client's newest packet.
    void add(const lpl_window& window) {
        if (window.newest < latest_.newest) {
            return;
        }
        const uint64_t advance = window.newest - latest_.newest;
        for (uint64_t age = 0; age < advance && age < size; ++age) {
            word_of(window.newest - age) &= ~bit_of(window.newest - age);
        }
        const uint64_t known = advance < LPL_WINDOW_PACKETS ? latest_.seen << advance : 0;
        for (uint64_t news = window.seen & ~known; news != 0; news &= news - 1) {
            const uint64_t sequence = window.newest - lpl_lowest_bit(news);
            word_of(sequence) |= bit_of(sequence);
        }
        latest_ = window;
    }

    [[nodiscard]] bool has(uint64_t sequence) const {
        return latest_.newest - sequence < size && (words_[sequence % size / 64] & bit_of(sequence)) != 0;
    }
    /// Whether the sequence is too old for any later acknowledgement to cover.
    [[nodiscard]] bool has_passed(uint64_t sequence) const {
        return sequence + LPL_WINDOW_PACKETS <= latest_.newest;
    }

private:
    /// Two seconds' worth at the largest budget.
    static constexpr uint64_t size = 8192;

    static uint64_t bit_of(uint64_t sequence) { return uint64_t{1} << sequence % 64; }
    uint64_t& word_of(uint64_t sequence) { return words_[sequence % size / 64]; }

    lpl_window latest_{};
    std::array<uint64_t, size / 64> words_{};
};

} // namespace lpl
