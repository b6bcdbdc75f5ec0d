#pragma once

#include "core/containers/reservation.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace lpl {

/// Like a ReservedArray, for a limit that is far above what is likely: it takes address space a block at a
/// time. Its elements start as zero bytes, and never move.
template <class T>
class GrowingArray {
    static_assert(std::is_trivially_destructible_v<T>);

public:
    static constexpr uint32_t block_size = 1U << 16;

    /// Takes the first block.
    [[nodiscard]] Result<> reserve(size_t limit) {
        const Result<> listed = starts_.reserve(size_t{UINT32_MAX} / block_size + 1);
        return then(listed, [&] {
            return then(Reservation::create(std::min<size_t>(limit, block_size) * sizeof(T)),
                        [&](Reservation block) { add(std::move(block)); });
        });
    }

    /// Makes room up to an index that is under the limit.
    void grow_to(uint32_t index) {
        while (index / block_size >= blocks_.size()) {
            add(Reservation::extend(block_size * sizeof(T), block_size * sizeof(T)));
        }
    }

    T& operator[](uint32_t index) { return starts_[index / block_size][index % block_size]; }
    const T& operator[](uint32_t index) const { return starts_[index / block_size][index % block_size]; }

private:
    void add(Reservation block) {
        starts_[blocks_.size()] = reinterpret_cast<T*>(block.data());
        blocks_.push_back(std::move(block));
    }

    ReservedArray<T*> starts_;
    std::vector<Reservation> blocks_;
};

} // namespace lpl
