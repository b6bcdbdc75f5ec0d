#pragma once

#include "proto/connection/packet.h"

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#define FUZZ_REQUIRE(condition) ((condition) ? void() : ::lpl::fuzz::broken(#condition, __FILE__, __LINE__))

namespace lpl::fuzz {

using Bytes = std::vector<uint8_t>;
using View = std::span<const uint8_t>;

[[noreturn]] void broken(const char* condition, const char* file, int line);

/// Takes values from the front of an input. Past its end they are zero.
class Reader {
public:
    explicit Reader(View bytes) : rest_(bytes) {}

    [[nodiscard]] bool empty() const { return rest_.empty(); }

    template <class Value>
    Value get() {
        Value value{};
        fill(&value, sizeof value);
        return value;
    }
    /// Leaves as it was whatever the input is too short for.
    void fill(void* out, size_t byte_count);
    /// A u16 length and the bytes. They get a block of their own, so that ASan sees a read past them.
    Bytes blob(size_t max_bytes = UINT16_MAX);
    Bytes rest() { return take(rest_.size()); }

private:
    Bytes take(size_t byte_count);

    View rest_;
};

/// Writes a seed for a Reader.
struct Script {
    template <class... Values>
    Script& put(const Values&... values) {
        (raw({reinterpret_cast<const uint8_t*>(&values), sizeof values}), ...);
        return *this;
    }
    Script& raw(View more);
    Script& text(std::string_view more);
    Script& blob(View more) { return put(static_cast<uint16_t>(more.size())).raw(more); }
    /// A whole section, as Draft::add_section() reads it.
    Script& section(const uint8_t* at, size_t section_bytes);

    Bytes bytes;
};

/// A payload in the making. The harness writes the sections' headers, so that most mutations leave the
/// framing whole and get to the readers behind it.
struct Draft {
    /// Drops what does not fit.
    void add(View more);
    void add_section(unsigned type, View body);
    void add_section(Reader& input);
    /// Leaves the draft empty.
    Bytes seal(uint32_t connection_id, uint64_t sequence, const uint8_t* key);

    Bytes payload;
};

/// Counts the times that a target got somewhere. A run fails if one stays at zero, so a change of format
/// cannot make a target reject every input unnoticed.
struct Goal {
    explicit Goal(const char* goal_name) noexcept;

    const char* name;
    Goal* next;
    uint64_t count = 0;
};

/// Mostly a few milliseconds, and always under a day.
[[nodiscard]] inline uint64_t duration_ns(uint16_t code) {
    return code < 0xf000 ? (code & 0xff) * uint64_t{1'000'000}
                         : (code & 0xffU) * uint64_t{1000} << (code >> 7 & 28);
}

// Each target defines these two.
void run(Reader input);
std::vector<Bytes> seeds();

} // namespace lpl::fuzz
