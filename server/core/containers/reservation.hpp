#pragma once

#include "core/error.hpp"

#include <cstddef>
#include <type_traits>
#include <utility>

namespace lpl {

/// Zeroed address space that takes memory only where it is touched. A table can thus be sized for its
/// limit at start, never move, and still cost only what it holds. Past its first 2 MiB it asks for huge
/// pages, which spare a large world most of its TLB misses and would only waste a small one's memory.
class Reservation {
public:
    [[nodiscard]] static Result<Reservation> create(size_t bytes);
    /// More room for what is already large, so all of it asks for huge pages. If `wanted_bytes` are refused,
    /// it settles for `least_bytes`. If those are refused too, it prints why and ends the process, since a
    /// tick cannot be left half done.
    [[nodiscard]] static Reservation extend(size_t wanted_bytes, size_t least_bytes);

    Reservation() = default;
    Reservation(Reservation&& other) noexcept { *this = std::move(other); }
    Reservation& operator=(Reservation&& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~Reservation();

    [[nodiscard]] std::byte* data() const { return data_; }
    [[nodiscard]] size_t size() const { return bytes_; }

private:
    std::byte* data_ = nullptr;
    size_t bytes_ = 0;
};

/// An array in a Reservation. Its elements start as zero bytes.
template <class T>
class ReservedArray {
    static_assert(std::is_trivially_destructible_v<T>);

public:
    [[nodiscard]] Result<> reserve(size_t count) {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): the elements may be pointers.
        auto memory = Reservation::create(count * sizeof(T));
        if (!memory) {
            return std::unexpected(memory.error());
        }
        memory_ = std::move(*memory);
        return {};
    }

    T& operator[](size_t index) { return reinterpret_cast<T*>(memory_.data())[index]; }
    const T& operator[](size_t index) const { return reinterpret_cast<const T*>(memory_.data())[index]; }

private:
    Reservation memory_;
};

} // namespace lpl
