#pragma once

#include "sim/players/players.hpp"

namespace lpl {

void write_anchors(ByteWriter& out, std::span<const Anchor> anchors);
[[nodiscard]] std::vector<Anchor> read_anchors(ByteReader& in);

/// The places that keep the world around them running: the anchors, and the avatars as last seen.
class TierObservers {
public:
    static constexpr size_t max_anchors = 4096;
    static constexpr size_t max_name_bytes = Name::max_bytes;
    /// An avatar that is further than this, on x or z, from where it was last seen has moved far.
    static constexpr int64_t max_drift = metres(8);

    /// Adds, moves or removes an anchor. Gives the reason why it is refused, or nothing.
    [[nodiscard]] std::string_view apply(const AnchorChange& change);
    /// Sorted by name.
    [[nodiscard]] std::span<const Anchor> anchors() const { return anchors_; }

    /// Whether an avatar has come, gone or moved far since the last look.
    [[nodiscard]] bool avatars_changed(const World& world, std::span<const Players::Player> players) const;
    /// Notes and gives where all avatars and anchors are now. The result lasts until the next look().
    [[nodiscard]] std::span<const WideVec3> look(const World& world,
                                                 std::span<const Players::Player> players);

    /// Whether any avatar or anchor was last seen in the box.
    [[nodiscard]] bool any_in(const Box& box) const;

    void save(ByteWriter& out) const;
    void restore(ByteReader& in);

    [[nodiscard]] uint64_t hash() const;

private:
    struct Observer {
        EntityId avatar;
        WideVec3 position;
    };

    std::vector<Anchor> anchors_;
    /// In the order of the players.
    Scratch<Observer> observers_;
    Scratch<WideVec3> positions_;
};

} // namespace lpl
