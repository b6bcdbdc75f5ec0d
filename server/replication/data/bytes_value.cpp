#include "replication/data/bytes_value.hpp"

#include "core/check.hpp"

#include <algorithm>

namespace lpl {

BytesValue::BytesValue(uint16_t field, uint32_t element_bytes)
    : unit_bytes_(element_bytes == 0 ? 0 : (3 + element_bytes) / element_bytes * element_bytes),
      field_(field) {}

bool BytesValue::assign(BlockPool& pool, ByteView now, uint32_t version) {
    if (std::ranges::equal(bytes(), now)) {
        return false;
    }
    const auto size = static_cast<uint32_t>(now.size());
    if (size == 0 || size > capacity_ || BlockPool::rounded(size) < capacity_ / 4) {
        reallocate(pool, size);
    }
    version_ = version;
    stamp_changes(now);
    std::ranges::copy(now, bytes_);
    size_ = size;
    return true;
}

// Keeps as much of the old value as fits.
void BytesValue::reallocate(BlockPool& pool, uint32_t size) {
    const uint32_t capacity = size == 0 ? 0 : static_cast<uint32_t>(BlockPool::rounded(size));
    uint8_t* const new_bytes = pool.allocate<uint8_t>(capacity);
    uint32_t* const new_stamps = pool.allocate<uint32_t>(stamp_count(capacity));
    size_ = std::min(size_, size);
    std::copy_n(bytes_, size_, new_bytes);
    if (const uint32_t units = units_in(size_); units != 0) {
        std::copy_n(stamps_, units, new_stamps);
        std::copy_n(stamps_ + units_in(capacity_), groups_in(units), new_stamps + units_in(capacity));
    }
    pool.release(bytes_, capacity_);
    pool.release(stamps_, stamp_count(capacity_));
    bytes_ = new_bytes;
    stamps_ = new_stamps;
    capacity_ = capacity;
}

void BytesValue::stamp_changes(ByteView now) {
    const auto size = static_cast<uint32_t>(now.size());
    const uint32_t units = units_in(size);
    // What lies past the old end counts as changed whatever it holds, since a client may lack it.
    const auto differ = [&](uint32_t first_unit, uint32_t end_unit) {
        const uint32_t begin = first_unit * unit_bytes_;
        const uint32_t end = std::min(end_unit * unit_bytes_, size);
        return end > size_ || std::memcmp(bytes_ + begin, now.data() + begin, end - begin) != 0;
    };
    for (uint32_t first = 0; first < units; first += units_per_group) {
        const uint32_t last = std::min(first + units_per_group, units);
        if (!differ(first, last)) {
            continue;
        }
        stamps_[units_in(capacity_) + first / units_per_group] = version_;
        for (uint32_t unit = first; unit < last; ++unit) {
            if (differ(unit, unit + 1)) {
                stamps_[unit] = version_;
            }
        }
    }
}

void BytesValue::for_each_change(uint32_t since_version,
                                 FunctionRef<void(uint32_t offset, uint32_t size)> visit) const {
    LPL_ASSERT(has_elements());
    const uint32_t units = units_in(size_);
    const uint32_t* const groups = stamps_ + units_in(capacity_);
    for (uint32_t unit = 0; unit < units;) {
        if (!is_later_version(groups[unit / units_per_group], since_version)) {
            unit = (unit / units_per_group + 1) * units_per_group;
            continue;
        }
        const uint32_t first = unit;
        while (unit < units && is_later_version(stamps_[unit], since_version)) {
            ++unit;
        }
        if (unit != first) {
            visit(first * unit_bytes_, std::min(unit * unit_bytes_, size_) - first * unit_bytes_);
        }
        ++unit;
    }
}

} // namespace lpl
