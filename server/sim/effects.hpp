#pragma once

#include "core/function_ref.hpp"
#include "core/geometry.hpp"
#include "core/ids.hpp"
#include "core/scratch.hpp"

namespace lpl {

/// Something that a tick does to the outside.
struct Effect {
    enum class Kind : uint8_t { message, message_to_all, message_near, kick, log, measure };

    Kind kind = Kind::message;
    /// 1 for a reliable message.
    uint8_t reliable = 0;
    /// A kick's reason, or a log line's level. On a message, `lost`.
    uint16_t code = 0;
    /// Which plugin logs, or which metric is measured.
    uint32_t source = 0;
    PlayerId player{};
    int64_t value = 0;
    WideVec3 place{};

    /// Marks a reliable message whose bytes found no room. Those whom it was for must be disconnected.
    static constexpr uint16_t lost = 1;

    [[nodiscard]] bool is_message() const { return kind <= Kind::message_near; }
    /// What must remain of it, with no bytes, where there is no room.
    [[nodiscard]] std::optional<Effect> remnant() const {
        Effect kept = *this;
        kept.code = reliable != 0 ? lost : code;
        return reliable != 0 || kind == Kind::kick ? std::optional(kept) : std::nullopt;
    }
};

/// Holds effects until their tick can no longer be undone. They are no part of the state.
class Effects {
public:
    using Sink = FunctionRef<void(const Effect& effect, std::span<const uint8_t> bytes)>;

    /// What one effect counts for, besides its bytes.
    static constexpr size_t overhead_bytes = 64;

    explicit Effects(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

    /// Ticks must not fall. Past the limit only its remnant is kept, and it is counted.
    void add(Tick tick, const Effect& effect, std::span<const uint8_t> bytes);
    /// For those that found no room on their way here.
    void count_dropped(uint64_t count) { dropped_ += count; }
    /// Hands over, in order, the effects of the ticks up to this one.
    void release(Tick final_tick, Sink sink);
    /// Within a sink, the tick of the effect that it has been given.
    [[nodiscard]] Tick releasing() const { return releasing_; }
    /// For ticks that are undone.
    void discard_after(Tick tick);

    /// Whether any of these ticks has effects waiting.
    [[nodiscard]] bool waiting(Tick first, Tick last) const {
        const Held* found = std::ranges::lower_bound(held_, first, {}, &Held::tick);
        return found != held_.end() && found->tick <= last;
    }
    [[nodiscard]] uint64_t dropped() const { return dropped_; }
    [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(held_, bytes_); }

private:
    struct Held {
        Tick tick;
        Effect effect;
        size_t byte_count;
    };
    static_assert(sizeof(Held) <= overhead_bytes);

    Scratch<Held> held_;
    Scratch<uint8_t> bytes_;
    size_t limit_bytes_;
    Tick releasing_ = 0;
    uint64_t dropped_ = 0;
};

} // namespace lpl
