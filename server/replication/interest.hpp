#pragma once

#include "replication/view.hpp"

namespace lpl {

/// Chooses, among what is near one viewer, what it sees.
///
/// An entity that is in view counts as being nearer by the margin. So it stays until it is past the radius by
/// that much, and in a crowd a newcomer has to be that much nearer to take its place.
class Interest {
public:
    explicit Interest(const ReplicationSettings& settings);

    /// How far to search from here. In a crowd it is little further than the view reached last time, which
    /// keeps the cost to what is seen.
    [[nodiscard]] int64_t search_radius(WideVec3 centre);
    /// Drops the candidates that the viewer does not see, but never its avatar. True if max_visible forced
    /// out some that were in range.
    bool choose(Scratch<Candidate>& candidates, uint32_t avatar_slot, const View& view,
                const View::Index& index);

private:
    int64_t inner_radius_;
    int64_t outer_radius_;
    size_t max_visible_;
    int64_t search_radius_;
    WideVec3 last_centre_;
};

} // namespace lpl
