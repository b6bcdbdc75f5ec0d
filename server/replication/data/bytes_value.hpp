#pragma once

#include "core/bytes.hpp"
#include "core/function_ref.hpp"
#include "replication/data/block_pool.hpp"

namespace lpl {

/// For versions, which wrap.
constexpr bool is_later_version(uint32_t version, uint32_t than) {
    return static_cast<int32_t>(version - than) > 0;
}

/// The shared copy of one entity's text, bytes or array. For an array it keeps the version in which each
/// element last changed, so one comparison serves every client, whichever version that has.
///
/// It is a plain value whose memory is the pool's. Assigning no bytes gives that back.
class BytesValue {
public:
    /// `element_bytes` is 0 for a value that is always sent whole.
    BytesValue(uint16_t field, uint32_t element_bytes);

    [[nodiscard]] uint16_t field() const { return field_; }
    [[nodiscard]] ByteView bytes() const { return {bytes_, size_}; }
    /// Of the last change.
    [[nodiscard]] uint32_t version() const { return version_; }
    [[nodiscard]] bool has_elements() const { return unit_bytes_ != 0; }

    /// False, with no effect, if the bytes are the same.
    bool assign(BlockPool& pool, ByteView now, uint32_t version);
    /// Visits the runs of elements that have changed or been added since that version, in order.
    void for_each_change(uint32_t since_version,
                         FunctionRef<void(uint32_t offset, uint32_t size)> visit) const;

private:
    static constexpr uint32_t units_per_group = 64;

    [[nodiscard]] uint32_t units_in(uint32_t byte_count) const {
        return has_elements() ? (byte_count + unit_bytes_ - 1) / unit_bytes_ : 0;
    }
    [[nodiscard]] static uint32_t groups_in(uint32_t units) {
        return (units + units_per_group - 1) / units_per_group;
    }
    [[nodiscard]] uint32_t stamp_count(uint32_t capacity) const {
        return units_in(capacity) + groups_in(units_in(capacity));
    }
    void reallocate(BlockPool& pool, uint32_t size);
    void stamp_changes(ByteView now);

    uint8_t* bytes_ = nullptr;
    /// A version for each unit of the capacity, and then the latest of each group of units.
    uint32_t* stamps_ = nullptr;
    uint32_t size_ = 0;
    uint32_t capacity_ = 0;
    uint32_t version_ = 0;
    /// An element, or as many tiny ones as make it worth a version of its own.
    uint32_t unit_bytes_;
    uint16_t field_;
};

} // namespace lpl
