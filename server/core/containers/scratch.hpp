#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <type_traits>

namespace lpl {

/// Memory on a cache line's border. It is no template, since a `unique_ptr` for each type of Scratch takes a
/// second to compile in every file.
class ScratchBlock {
public:
    [[nodiscard]] void* get() const { return bytes_.get(); }

    /// Moves the first `kept` bytes to a new block.
    void replace(size_t bytes, size_t kept) {
        std::unique_ptr<void, Free> larger(::operator new(bytes, alignment));
        if (kept != 0) {
            std::memcpy(larger.get(), get(), kept);
        }
        bytes_ = std::move(larger);
    }

private:
    static constexpr std::align_val_t alignment{64};

    struct Free {
        void operator()(void* block) const { ::operator delete(block, alignment); }
    };

    std::unique_ptr<void, Free> bytes_;
};

/// A vector of plain values that is refilled every tick. It keeps its memory, and grows with room to
/// spare, so a steady tick allocates nothing; and it never initialises what is about to be overwritten.
template <class T>
class Scratch {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    Scratch() = default;
    Scratch(Scratch&& other) noexcept { *this = std::move(other); }
    Scratch& operator=(Scratch&& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
        return *this;
    }

    [[nodiscard]] size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] T* data() { return static_cast<T*>(data_.get()); }
    [[nodiscard]] const T* data() const { return static_cast<const T*>(data_.get()); }
    [[nodiscard]] T* begin() { return data(); }
    [[nodiscard]] T* end() { return data() + size_; }
    [[nodiscard]] const T* begin() const { return data(); }
    [[nodiscard]] const T* end() const { return data() + size_; }
    T& operator[](size_t index) { return data()[index]; }
    const T& operator[](size_t index) const { return data()[index]; }
    [[nodiscard]] T& back() { return data()[size_ - 1]; }

    void clear() { size_ = 0; }

    /// New elements have no defined value.
    T* resize(size_t count) {
        if (count > capacity_) [[unlikely]] {
            grow(count);
        }
        size_ = count;
        return data();
    }

    T* assign(size_t count, const T& value) {
        std::fill_n(resize(count), count, value);
        return data();
    }

    /// Adds `count` elements with no defined value, and returns the first.
    T* extend(size_t count) {
        const size_t first = size_;
        return resize(first + count) + first;
    }

    void push_back(const T& value) { *extend(1) = value; }
    void append(std::span<const T> values) { std::copy(values.begin(), values.end(), extend(values.size())); }

    [[nodiscard]] size_t memory_bytes() const { return capacity_ * element_bytes; }

private:
    static constexpr size_t element_bytes = sizeof(T[1]);

    [[gnu::noinline]] void grow(size_t count) {
        // Small counts swing widely from tick to tick, and large ones do not.
        capacity_ = std::max<size_t>(count + std::max(count / 4, std::min<size_t>(count, 4096)), 256);
        data_.replace(memory_bytes(), size_ * element_bytes);
    }

    ScratchBlock data_;
    size_t size_ = 0;
    size_t capacity_ = 0;
};

template <class... Parts>
size_t total_memory_bytes(const Parts&... parts) {
    return (parts.memory_bytes() + ...);
}

} // namespace lpl
