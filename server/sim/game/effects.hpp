#pragma once

#include "core/containers/scratch.hpp"
#include "core/function_ref.hpp"
#include "core/ids.hpp"
#include "core/maths/geometry.hpp"

#include <array>
#include <utility>

namespace lpl {

/// Something that a tick does to the outside.
struct Effect {
    enum class Kind : uint8_t { message, message_to_all, message_near, kick, log, measure };

    /// Each lane has its own buffer, so a burst in one takes no room from another. Kicks go with the reliable
    /// messages, whose order they keep.
    enum class Lane : uint8_t { unreliable, log, measure, reliable };
    static constexpr size_t lane_count = 4;

    Kind kind = Kind::message;
    /// 1 for a reliable message.
    uint8_t reliable = 0;
    /// A kick's reason, or a log line's level.
    uint16_t code = 0;
    /// The index of the plugin that logs, or the handle of the metric that is measured.
    uint32_t source = 0;
    PlayerId player{};
    int64_t value = 0;
    WideVec3 place{};

    [[nodiscard]] bool is_message() const { return kind <= Kind::message_near; }
    [[nodiscard]] Lane lane() const {
        return kind == Kind::log                     ? Lane::log
               : kind == Kind::measure               ? Lane::measure
               : kind == Kind::kick || reliable != 0 ? Lane::reliable
                                                     : Lane::unreliable;
    }
};

/// Holds effects until their tick can no longer be undone. Effects are no part of the state.
///
/// The reliable lane drops nothing, since the game has been told that those effects will happen. Whoever
/// steps the simulation bounds that lane, by making no tick while is_full().
class Effects {
public:
    using Sink = FunctionRef<void(const Effect& effect, std::span<const uint8_t> bytes)>;

    /// What one effect counts for, besides its bytes.
    static constexpr size_t overhead_bytes = 64;

    /// The limit is for each lane.
    explicit Effects(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

    /// Ticks must not fall. In any lane but the reliable one, an effect past the limit is dropped and
    /// counted.
    void add(Tick tick, const Effect& effect, std::span<const uint8_t> bytes);
    /// Counts effects that were dropped or refused before they reached add().
    void count_dropped(uint64_t count) { dropped_ += count; }
    /// Hands over the reliable lane up to `durable_tick` and the others up to `final_tick`, each in order.
    void release(Tick final_tick, Tick durable_tick, Sink sink);
    void release(Tick last, Sink sink) { release(last, last, sink); }
    /// Within a sink, the tick of the effect that it has been given.
    [[nodiscard]] Tick releasing() const { return releasing_; }
    /// Forgets the effects of later ticks, which a rollback undoes.
    void discard_after(Tick tick);

    /// Whether any of these ticks has effects that wait for the disk.
    [[nodiscard]] bool has_reliable(Tick first, Tick last) const {
        const Held* found = std::ranges::lower_bound(reliable().held, first, {}, &Held::tick);
        return found != reliable().held.end() && found->tick <= last;
    }
    [[nodiscard]] size_t reliable_bytes() const { return reliable().counted_bytes(); }
    [[nodiscard]] bool is_full() const { return reliable_bytes() >= limit_bytes_; }
    [[nodiscard]] uint64_t dropped() const { return dropped_; }
    [[nodiscard]] size_t memory_bytes() const;

private:
    struct Held {
        Tick tick;
        Effect effect;
        size_t byte_count;
    };
    static_assert(sizeof(Held) <= overhead_bytes);

    struct Queue {
        Scratch<Held> held;
        Scratch<uint8_t> bytes;

        [[nodiscard]] size_t counted_bytes() const { return held.size() * overhead_bytes + bytes.size(); }
    };

    [[nodiscard]] const Queue& reliable() const { return lanes_[std::to_underlying(Effect::Lane::reliable)]; }

    std::array<Queue, Effect::lane_count> lanes_;
    size_t limit_bytes_;
    Tick releasing_ = 0;
    uint64_t dropped_ = 0;
};

} // namespace lpl
