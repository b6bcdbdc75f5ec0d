#pragma once

#include "world/serial/entity_bundle.hpp"

namespace lpl {

/// OfflinePlayer::avatar, decoded.
struct SavedAvatar {
    EntityId id;
    /// The avatar and its children.
    EntityBundle bundle;
    /// For Timers::resume(). It points into the bytes that were read.
    ByteView timers;
    /// What the avatar was attached to. The bundle has it detached.
    std::optional<Attachment> ride;
};

/// Ends the bytes of an avatar that is attached.
void write_ride(ByteWriter& out, const Attachment& ride);

/// How many entities read_avatar() would give.
[[nodiscard]] uint64_t count_avatar_rows(ByteView bytes);
/// The bytes name their columns as a page's do, so they may have been written under another schema.
[[nodiscard]] Result<SavedAvatar> read_avatar(ByteView bytes, const RowConfiguration& configuration);

} // namespace lpl
