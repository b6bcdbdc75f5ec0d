#pragma once

#include "store/store.hpp"

namespace lpl {

/// How much history a store keeps.
struct Retention {
    /// A checkpoint goes once the next is this old too.
    Tick keep_ticks = 0;
    uint64_t max_bytes = 0;
};

/// The records that go with the oldest checkpoint, if it is time for that to go. One checkpoint that shares
/// no piece with the newest always stays, as do all after it. The records can be erased a few at a time, in
/// this order, and each step leaves a sound store.
[[nodiscard]] Result<std::vector<RecordId>> find_expired(Store& store, const Retention& retention);

/// For a store that is damaged where its oldest records lie. It erases some of the expired checkpoints and
/// journal from the newest end, as far back as the damage, so that the store stops growing. False if it could
/// erase none.
[[nodiscard]] bool erase_back_to_damage(Store& store, const Retention& retention);

} // namespace lpl
