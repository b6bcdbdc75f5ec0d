#pragma once

#include "core/containers/bitset.hpp"

namespace lpl {

/// What may have changed since a reader last cleared this. Each reader has its own, so a slow one, such as a
/// checkpoint, misses nothing and holds up no other.
struct Changes {
    /// By Chunk::index(). It includes chunks that are gone.
    Bitset chunks;
    /// Those of `chunks` that may have changed in more than `slots` names, and than the motion and the drive
    /// of awake rows.
    Bitset rewritten;
    /// By slot. It includes slots whose entity is gone.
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
