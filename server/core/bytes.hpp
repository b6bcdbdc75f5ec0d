#pragma once

#include "core/containers/scratch.hpp"

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace lpl {

static_assert(std::endian::native == std::endian::little, "values are stored as they lie in memory");

using Bytes = std::vector<uint8_t>;
using ByteView = std::span<const uint8_t>;

/// With no padding, so that its bytes are its value.
template <class T>
concept Plain = std::has_unique_object_representations_v<T>;

/// Appends the building blocks of docs/storage-format.md.
class ByteWriter {
public:
    explicit ByteWriter(Bytes& out) : out_(out) {}

    /// Seven bits to a byte, the lowest first.
    void number(uint64_t value) {
        for (; value >= 0x80; value >>= 7) {
            out_.push_back(static_cast<uint8_t>(value | 0x80));
        }
        out_.push_back(static_cast<uint8_t>(value));
    }
    template <Plain... T>
    void put(const T&... values) {
        (raw(&values, sizeof values), ...);
    }
    /// Its length, and then its items.
    template <class Items>
    void list(const Items& items) {
        static_assert(Plain<std::remove_cvref_t<decltype(*items.data())>>);
        number(items.size());
        raw(items.data(), items.size() * sizeof *items.data());
    }
    void raw(const void* from, size_t count) {
        if (count != 0) {
            std::memcpy(extend(count), from, count);
        }
    }
    /// Room for the caller to fill. It lasts until the next write.
    [[gnu::noinline]] uint8_t* extend(size_t count) {
        out_.resize(out_.size() + count);
        return out_.data() + out_.size() - count;
    }

private:
    Bytes& out_;
};

/// Reads bytes that nobody vouches for. After the first fault all reads give zeros and empty lists, so a
/// caller need only ask at the end. No length is believed unless the bytes for it are there.
class ByteReader {
public:
    explicit ByteReader(ByteView bytes) : rest_(bytes) {}

    [[nodiscard]] bool ok() const { return ok_; }
    [[nodiscard]] bool at_end() const { return rest_.empty(); }
    [[nodiscard]] bool finished() const { return ok_ && at_end(); }
    [[nodiscard]] size_t left() const { return rest_.size(); }

    /// Returns whether all is well so far.
    bool require(bool condition) {
        if (!condition) {
            ok_ = false;
            rest_ = {};
        }
        return ok_;
    }

    uint64_t number(uint64_t most = UINT64_MAX) {
        uint64_t value = 0;
        for (int shift = 0; require(shift < 64); shift += 7) {
            const auto byte = get<uint8_t>();
            value |= uint64_t{byte & 0x7fU} << shift;
            if (byte < 0x80) {
                break;
            }
        }
        return require(value <= most) ? value : 0;
    }
    /// The length of a list whose items take at least this many bytes.
    size_t count(size_t bytes_each) {
        const uint64_t value = number();
        return require(value <= rest_.size() / bytes_each) ? value : 0;
    }
    bool flag() { return number(1) != 0; }

    template <Plain T>
    T get() {
        T value{};
        copy(&value, take(sizeof value));
        return value;
    }
    /// Replaces what the container holds.
    template <class Items>
    void list(Items& items) {
        constexpr size_t each = sizeof *items.data();
        static_assert(Plain<std::remove_cvref_t<decltype(*items.data())>>);
        items.resize(count(each));
        copy(items.data(), take(items.size() * each));
    }
    ByteView bytes() { return take(count(1)); }
    std::string_view text() {
        const ByteView view = bytes();
        return {reinterpret_cast<const char*>(view.data()), view.size()};
    }
    /// Empty if there are not that many.
    ByteView take(size_t count) {
        const ByteView taken = rest_.first(require(count <= rest_.size()) ? count : 0);
        rest_ = rest_.subspan(ok_ ? count : 0);
        return taken;
    }

private:
    static void copy(void* to, ByteView from) {
        if (!from.empty()) {
            std::memcpy(to, from.data(), from.size());
        }
    }

    ByteView rest_;
    bool ok_ = true;
};

} // namespace lpl
