#pragma once

#include <cstddef>
#include <cstdint>

namespace lpl {

/// Calls visit(T{}) with the unsigned integer of that size, so that copies of it are single moves.
template <class Visit>
void with_word(size_t bytes, Visit visit) {
    if (bytes == 4) {
        visit(uint32_t{});
    } else if (bytes == 8) {
        visit(uint64_t{});
    } else if (bytes == 2) {
        visit(uint16_t{});
    } else {
        visit(uint8_t{});
    }
}

} // namespace lpl
