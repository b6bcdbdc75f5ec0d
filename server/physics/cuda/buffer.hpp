#pragma once

#include "physics/cuda/device.hpp"

#include <utility>

namespace lpl::gpu {

/// A device, and how much of its memory has been taken.
struct Heap {
    Device& device;
    size_t device_bytes = 0;
    size_t pinned_bytes = 0;
};

/// An array in a device's or in pinned memory. The array only grows, so a steady tick allocates nothing.
template <class T, Memory memory = Memory::device>
class Buffer {
public:
    explicit Buffer(Heap& heap) : heap_(heap) {}
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() { release(data_, room_); }

    [[nodiscard]] T* data() const { return data_; }
    [[nodiscard]] uint32_t room() const { return room_; }
    [[nodiscard]] List<T> list() const { return {data_, room_}; }

    /// Makes room for this many, and may lose what it held. On failure the device has a fault.
    T* fit(size_t count) {
        if (count > room_) {
            release(data_, room_);
            allocate(count);
        }
        return data_;
    }

    /// The same, but it keeps what it held, and the new room holds zeros.
    T* extend(size_t count) {
        if (count > room_) {
            T* const old = data_;
            const uint32_t old_room = room_;
            allocate(count);
            heap_.device.fill(data_, 0, room_ * sizeof(T));
            heap_.device.copy(data_, old, old_room * sizeof(T));
            release(old, old_room);
        }
        return data_;
    }

private:
    [[nodiscard]] size_t& bytes_taken() {
        return memory == Memory::device ? heap_.device_bytes : heap_.pinned_bytes;
    }

    void allocate(size_t count) {
        const size_t room = count + count / 4 + 64;
        data_ = static_cast<T*>(heap_.device.allocate(memory, room * sizeof(T)));
        room_ = data_ != nullptr ? static_cast<uint32_t>(room) : 0;
        bytes_taken() += room_ * sizeof(T);
    }

    void release(T* block, uint32_t room) {
        if (block != nullptr) {
            heap_.device.release(memory, block);
            bytes_taken() -= room * sizeof(T);
        }
    }

    Heap& heap_;
    T* data_ = nullptr;
    uint32_t room_ = 0;
};

template <class T>
using PinnedBuffer = Buffer<T, Memory::pinned>;

} // namespace lpl::gpu
