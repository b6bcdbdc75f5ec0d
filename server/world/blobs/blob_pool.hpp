#pragma once

#include "core/bytes.hpp"

#include <array>
#include <span>
#include <vector>

namespace lpl {

/// Names an immutable string of bytes in a pool. 0 is the empty string. The high 56 bits are a hash of the
/// content, and the low 8 are 0 unless the pool has other content with the same hash.
using BlobId = uint64_t;

/// The most that a game's field or a table's entry holds.
inline constexpr uint32_t max_blob_bytes = 65536;

/// The part of an id that follows from the content alone, for the state hash.
constexpr uint64_t blob_digest(BlobId id) {
    return id >> 8;
}

/// The bytes behind the ids of one holder: a world with its tables, or a copy of some rows.
///
/// Pools share bytes by counting references, so a copy costs the same for any length, and may go to another
/// thread. Any number of threads may read a pool, or adopt from it, while none changes it.
class BlobPool {
public:
    BlobPool() = default;
    BlobPool(const BlobPool&) = delete;
    BlobPool& operator=(const BlobPool&) = delete;
    ~BlobPool();

    /// The pool must have the id. The bytes are aligned for any number, are followed by a zero byte, and stay
    /// where they are until release(), sweep() or clear() frees them.
    [[nodiscard]] std::span<const uint8_t> get(BlobId id) const;

    // Each of these gives an id for one place to keep, such as a cell of a column. Never copy an id from one
    // place to another.

    BlobId intern(std::span<const uint8_t> bytes) { return intern(bytes, digest_of(bytes)); }
    /// With a digest that is known already, which must not be 0 unless `bytes` is empty.
    BlobId intern(std::span<const uint8_t> bytes, uint64_t digest);
    /// The blob `id` with `bytes` written at `offset`, after growing it with zeros as needed.
    BlobId patch(BlobId id, size_t offset, std::span<const uint8_t> bytes);
    /// This pool's id for a blob of another pool.
    BlobId adopt(const BlobPool& from, BlobId id);

    /// Says that one place no longer keeps the id, which may free the bytes at once. It is optional, since
    /// sweep() finds them too.
    void release(BlobId id);

    /// Whether so much has been added since the last sweep that another repays its cost.
    [[nodiscard]] bool wants_sweep() const { return added_bytes_ >= sweep_period_bytes_; }
    void mark(BlobId id);
    /// Frees what has not been marked since the last sweep.
    void sweep();
    void clear();

    /// Room for a value that arrives in parts. The pool itself does not touch it.
    [[nodiscard]] Bytes& draft() { return draft_; }

    [[nodiscard]] static uint64_t digest_of(std::span<const uint8_t> bytes);
    [[nodiscard]] size_t size() const { return size_; }
    /// The length of the longest blob that the pool has ever had.
    [[nodiscard]] size_t longest_bytes() const { return longest_bytes_; }
    [[nodiscard]] size_t memory_bytes() const;

private:
    struct Blob;

    struct Entry {
        BlobId id = 0;
        Blob* blob = nullptr;
        /// No fewer than the places that keep the id.
        uint64_t uses = 0;
        bool is_marked = false;
        /// This pool made the blob, and keeps it until no other does, to use its memory again.
        bool is_home = false;
    };

    static constexpr size_t least_sweep_period_bytes = size_t{256} << 10;

    [[nodiscard]] size_t first_place(uint64_t digest) const { return digest & (entries_.size() - 1); }
    [[nodiscard]] size_t next_place(size_t place) const { return (place + 1) & (entries_.size() - 1); }
    [[nodiscard]] size_t place_of(BlobId id) const;
    /// The entry with this content. If it is new, the caller must give it a blob.
    Entry& entry_for(std::span<const uint8_t> bytes, uint64_t digest);
    void grow();
    /// False if the entry must stay. Otherwise a later entry may have moved into its place.
    bool try_erase(size_t place);
    [[nodiscard]] Blob* make(std::span<const uint8_t> bytes);
    void drop(Blob* blob);

    /// Open addressing with linear probing, at most half full.
    std::vector<Entry> entries_;
    size_t size_ = 0;
    size_t longest_bytes_ = 0;
    size_t held_bytes_ = 0;
    size_t added_bytes_ = 0;
    size_t sweep_period_bytes_ = least_sweep_period_bytes;
    /// Lists of unused blobs, by the logarithm of their capacity.
    std::array<Blob*, 33> spare_{};
    size_t spare_bytes_ = 0;
    Bytes patched_;
    Bytes draft_;
};

} // namespace lpl
