#pragma once

#include "core/containers/bitset.hpp"

namespace lpl {

/// What may have changed since a reader last cleared this. Each reader has its own, so a slow one, such as a
/// checkpoint, misses nothing and holds up no other.
struct Changes {
    /// By Chunk::index(). Chunks that are gone are included.
    Bitset chunks;
    /// The members of `chunks` that a copy must take whole. In the others, only the entities in `slots` have
    /// changed, and the motion and the drive of awake rows.
    Bitset rewritten;
    /// By slot. Slots whose entity is gone are included.
    Bitset slots;
    /// False leaves out the slots that were only steered. See World::mark_steered().
    bool with_steering = true;

    void clear() {
        chunks.clear();
        rewritten.clear();
        slots.clear();
    }
};

} // namespace lpl
