#pragma once

#include "sim/snapshot.hpp"

#include <set>

namespace lpl {

/// The avatars of players who have left, each as the bytes that a store would hold. They are spread over
/// many sections, so that one player's leaving does not have all the others saved again.
class Absentees {
public:
    explicit Absentees(uint32_t limit) : limit_(limit) {}

    void keep(PlayerId player, Tick tick, Bytes avatar);
    /// Over the limit, which may have been lowered since they left, whoever has been away for longest is
    /// forgotten and counted.
    void trim();
    /// Null if there is none.
    [[nodiscard]] const Bytes* find(PlayerId player) const;
    /// The tick in which they left, of a player who is kept.
    [[nodiscard]] Tick since(PlayerId player) const;
    void forget(PlayerId player);

    void save(size_t part, ByteWriter& out) const;
    void restore(size_t part, ByteReader& in);
    [[nodiscard]] uint64_t hash(size_t part) const { return hashes_[part]; }

    [[nodiscard]] uint64_t hash() const;
    [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(by_age_.size()); }
    [[nodiscard]] uint64_t evicted() const { return evicted_; }

private:
    struct Absence {
        Tick since;
        uint64_t hash;
        Bytes avatar;
    };

    uint32_t limit_;
    uint64_t evicted_ = 0;
    std::array<std::map<PlayerId, Absence>, absentee_sections> parts_;
    std::array<uint64_t, absentee_sections> hashes_{};
    std::set<std::pair<Tick, PlayerId>> by_age_;
};

} // namespace lpl
