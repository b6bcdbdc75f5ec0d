#include "world/blobs/blob_pool.hpp"

#include "core/check.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <bitset>
#include <utility>

namespace lpl {
namespace {

constexpr size_t ids_per_digest = 256;
// Names and short lines of text share one capacity, so that they can take each other's memory.
constexpr size_t least_blob_bytes = 32;
// The number of short values in use swings from tick to tick, so their memory is taken with room to spare.
constexpr int short_blobs_per_batch = 16;

// SipHash-2-4, by Aumasson and Bernstein, with a key of zeros. Players choose some of the content, and with a
// mere mixing function they could give any number of values one digest.
uint64_t sip_hash(std::span<const uint8_t> bytes) {
    uint64_t v0 = 0x736f6d6570736575;
    uint64_t v1 = 0x646f72616e646f6d;
    uint64_t v2 = 0x6c7967656e657261;
    uint64_t v3 = 0x7465646279746573;
    const auto sip_round = [&] {
        v0 += v1;
        v2 += v3;
        v1 = std::rotl(v1, 13) ^ v0;
        v3 = std::rotl(v3, 16) ^ v2;
        v0 = std::rotl(v0, 32) + v3;
        v2 += v1;
        v1 = std::rotl(v1, 17) ^ v2;
        v3 = std::rotl(v3, 21) ^ v0;
        v2 = std::rotl(v2, 32);
    };
    const auto absorb = [&](uint64_t word) {
        v3 ^= word;
        sip_round();
        sip_round();
        v0 ^= word;
    };
    size_t at = 0;
    for (; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
        uint64_t word = 0;
        std::memcpy(&word, bytes.data() + at, sizeof word);
        absorb(word);
    }
    uint64_t last = uint64_t{bytes.size()} << 56;
    for (int shift = 0; at < bytes.size(); ++at, shift += 8) {
        last |= uint64_t{bytes[at]} << shift;
    }
    absorb(last);
    v2 ^= 0xff;
    for (int count = 0; count < 4; ++count) {
        sip_round();
    }
    return v0 ^ v1 ^ v2 ^ v3;
}

// The logarithm of a blob's capacity, which is a power of two so that a freed blob suits the next value.
size_t blob_size_class(size_t byte_count) {
    return static_cast<size_t>(std::bit_width(std::max(byte_count, least_blob_bytes) - 1));
}

} // namespace

/// The bytes and their zero byte follow it.
struct alignas(16) BlobPool::Blob {
    std::atomic<uint32_t> pools = 1;
    uint32_t size = 0;
    Blob* next_spare = nullptr;

    [[nodiscard]] uint8_t* data() { return reinterpret_cast<uint8_t*>(this + 1); }
    [[nodiscard]] std::span<const uint8_t> bytes() { return {data(), size}; }
    [[nodiscard]] static size_t footprint(size_t byte_count) {
        return sizeof(Blob) + (size_t{1} << blob_size_class(byte_count)) + 1;
    }
};

BlobPool::~BlobPool() {
    clear();
    for (Blob* blob : spare_) {
        while (blob != nullptr) {
            ::operator delete(std::exchange(blob, blob->next_spare));
        }
    }
}

uint64_t BlobPool::digest_of(std::span<const uint8_t> bytes) {
    return bytes.empty() ? 0 : std::max<uint64_t>(blob_digest(sip_hash(bytes)), 1);
}

size_t BlobPool::place_of(BlobId id) const {
    LPL_CHECK(size_ != 0);
    size_t place = first_place(blob_digest(id));
    for (; entries_[place].id != id; place = next_place(place)) {
        LPL_CHECK(entries_[place].id != 0);
    }
    return place;
}

std::span<const uint8_t> BlobPool::get(BlobId id) const {
    alignas(16) static constexpr uint8_t nothing[1] = {};
    return id != 0 ? entries_[place_of(id)].blob->bytes() : std::span<const uint8_t>(nothing, size_t{0});
}

void BlobPool::grow() {
    const size_t places = std::max<size_t>(2 * entries_.size(), 16);
    const std::vector<Entry> old = std::exchange(entries_, std::vector<Entry>(places));
    for (const Entry& entry : old) {
        if (entry.id != 0) {
            size_t place = first_place(blob_digest(entry.id));
            while (entries_[place].id != 0) {
                place = next_place(place);
            }
            entries_[place] = entry;
        }
    }
}

BlobPool::Entry& BlobPool::entry_for(std::span<const uint8_t> bytes, uint64_t digest) {
    LPL_ASSERT(!bytes.empty() && digest != 0 && blob_digest(digest << 8) == digest);
    if (2 * (size_ + 1) > entries_.size()) {
        grow();
    }
    std::bitset<ids_per_digest> taken;
    size_t place = first_place(digest);
    for (; entries_[place].id != 0; place = next_place(place)) {
        Entry& entry = entries_[place];
        if (blob_digest(entry.id) != digest) {
            continue;
        }
        if (const std::span<const uint8_t> held = entry.blob->bytes();
            held.size() == bytes.size() &&
            (held.data() == bytes.data() || std::memcmp(held.data(), bytes.data(), held.size()) == 0)) {
            ++entry.uses;
            return entry;
        }
        taken.set(entry.id % ids_per_digest);
    }
    // To find that many values with one digest takes some 2^63 tries.
    LPL_CHECK(!taken.all());
    size_t number = 0;
    while (taken.test(number)) {
        ++number;
    }
    ++size_;
    longest_bytes_ = std::max(longest_bytes_, bytes.size());
    held_bytes_ += Blob::footprint(bytes.size());
    added_bytes_ += Blob::footprint(bytes.size());
    return entries_[place] = {.id = digest << 8 | number, .uses = 1};
}

BlobId BlobPool::intern(std::span<const uint8_t> bytes, uint64_t digest) {
    if (bytes.empty()) {
        return 0;
    }
    Entry& entry = entry_for(bytes, digest);
    if (entry.blob == nullptr) {
        entry.blob = make(bytes);
        entry.is_home = true;
    }
    return entry.id;
}

BlobId BlobPool::patch(BlobId id, size_t offset, std::span<const uint8_t> bytes) {
    const std::span<const uint8_t> before = get(id);
    patched_.assign(before.begin(), before.end());
    patched_.resize(std::max(before.size(), offset + bytes.size()));
    std::ranges::copy(bytes, patched_.data() + offset);
    return intern(patched_);
}

BlobId BlobPool::adopt(const BlobPool& from, BlobId id) {
    if (id == 0) {
        return 0;
    }
    Blob* const blob = from.entries_[from.place_of(id)].blob;
    Entry& entry = entry_for(blob->bytes(), blob_digest(id));
    if (entry.blob == nullptr) {
        blob->pools.fetch_add(1, std::memory_order_relaxed);
        entry.blob = blob;
    }
    return entry.id;
}

BlobPool::Blob* BlobPool::make(std::span<const uint8_t> bytes) {
    LPL_CHECK(bytes.size() <= UINT32_MAX);
    Blob*& spare = spare_[blob_size_class(bytes.size())];
    if (spare == nullptr && bytes.size() <= least_blob_bytes) {
        for (int count = 0; count < short_blobs_per_batch; ++count) {
            Blob* const blob = new (::operator new(Blob::footprint(least_blob_bytes))) Blob;
            blob->next_spare = std::exchange(spare, blob);
            spare_bytes_ += Blob::footprint(least_blob_bytes);
        }
    }
    void* memory = nullptr;
    if (spare != nullptr) {
        memory = std::exchange(spare, spare->next_spare);
        spare_bytes_ -= Blob::footprint(bytes.size());
    } else {
        memory = ::operator new(Blob::footprint(bytes.size()));
    }
    Blob* const blob = new (memory) Blob;
    blob->size = static_cast<uint32_t>(bytes.size());
    std::memcpy(blob->data(), bytes.data(), bytes.size());
    blob->data()[bytes.size()] = 0;
    return blob;
}

void BlobPool::drop(Blob* blob) {
    // Another pool may free the blob as soon as this one has let go of it.
    const size_t byte_count = blob->size;
    held_bytes_ -= Blob::footprint(byte_count);
    --size_;
    if (blob->pools.fetch_sub(1, std::memory_order_acq_rel) != 1) {
        return;
    }
    if (spare_bytes_ >= 2 * sweep_period_bytes_) {
        ::operator delete(blob);
        return;
    }
    blob->next_spare = std::exchange(spare_[blob_size_class(byte_count)], blob);
    spare_bytes_ += Blob::footprint(byte_count);
}

bool BlobPool::try_erase(size_t place) {
    if (entries_[place].is_home && entries_[place].blob->pools.load(std::memory_order_relaxed) != 1) {
        return false;
    }
    drop(entries_[place].blob);
    // Each later entry of the run moves into the hole, unless that would put it before its first place.
    const size_t mask = entries_.size() - 1;
    for (size_t next = next_place(place); entries_[next].id != 0; next = next_place(next)) {
        if (((next - first_place(blob_digest(entries_[next].id))) & mask) >= ((next - place) & mask)) {
            entries_[place] = entries_[next];
            place = next;
        }
    }
    entries_[place] = {};
    return true;
}

void BlobPool::release(BlobId id) {
    if (id == 0) {
        return;
    }
    const size_t place = place_of(id);
    LPL_CHECK(entries_[place].uses != 0);
    const size_t footprint = Blob::footprint(entries_[place].blob->size);
    if (--entries_[place].uses == 0 && try_erase(place)) {
        added_bytes_ -= std::min(added_bytes_, footprint);
    }
}

void BlobPool::mark(BlobId id) {
    if (id != 0) {
        entries_[place_of(id)].is_marked = true;
    }
}

void BlobPool::sweep() {
    size_t live_bytes = 0;
    for (size_t place = 0; place < entries_.size();) {
        const bool is_erased = entries_[place].id != 0 && !entries_[place].is_marked && try_erase(place);
        place += is_erased ? 0 : 1;
    }
    for (Entry& entry : entries_) {
        live_bytes += std::exchange(entry.is_marked, false) ? Blob::footprint(entry.blob->size) : 0;
    }
    added_bytes_ = 0;
    sweep_period_bytes_ = std::max(least_sweep_period_bytes, live_bytes / 2);
}

void BlobPool::clear() {
    for (size_t place = 0; size_ != 0; ++place) {
        if (entries_[place].id != 0) {
            drop(std::exchange(entries_[place], {}).blob);
        }
    }
    added_bytes_ = 0;
}

size_t BlobPool::memory_bytes() const {
    return entries_.capacity() * sizeof(Entry) + held_bytes_ + spare_bytes_ + patched_.capacity() +
           draft_.capacity();
}

} // namespace lpl
