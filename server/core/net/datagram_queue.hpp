#pragma once

#include "core/containers/scratch.hpp"
#include "core/net/transport.hpp"

namespace lpl {

/// Copies of datagrams on their way from one thread to another, packed end to end. It keeps its memory, and
/// its user bounds its length.
class DatagramQueue {
public:
    /// Up to this many then fit with no allocation. Only the memory that is used is touched.
    void reserve(size_t count) {
        entries_.resize(count);
        bytes_.resize(count * max_datagram_bytes);
        clear();
    }
    void clear() {
        entries_.clear();
        bytes_.clear();
    }
    /// `arrival` is for merging several queues back into one order.
    void add(const Datagram& datagram, uint32_t arrival = 0) {
        entries_.push_back({datagram.peer, datagram.local, bytes_.size(),
                            static_cast<uint32_t>(datagram.bytes.size()), arrival});
        bytes_.append(datagram.bytes);
    }

    [[nodiscard]] size_t size() const { return entries_.size(); }
    [[nodiscard]] bool empty() const { return entries_.empty(); }
    /// Its bytes last until the queue next changes.
    [[nodiscard]] Datagram operator[](size_t index) const {
        const Entry& entry = entries_[index];
        return {entry.peer, {bytes_.data() + entry.offset, entry.byte_count}, entry.local};
    }
    [[nodiscard]] uint32_t arrival(size_t index) const { return entries_[index].arrival; }

private:
    struct Entry {
        Address peer;
        Address local;
        size_t offset;
        uint32_t byte_count;
        uint32_t arrival;
    };

    Scratch<Entry> entries_;
    Scratch<uint8_t> bytes_;
};

} // namespace lpl
