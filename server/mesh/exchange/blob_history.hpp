#pragma once

#include "world/blobs/blob_pool.hpp"
#include "world/chunks/id_map.hpp"

#include <array>
#include <memory>
#include <optional>

namespace lpl {

/// The blobs that one piece had in its last round, so that those which have not changed are not sent again.
/// The sender and the receiver each keep one. Both go by the sender's ids.
class BlobHistory {
public:
    /// Call it before each writing or reading of the piece.
    void begin_round() {
        if (rounds_) {
            now_ ^= 1;
            (*rounds_)[now_].pool.clear();
            (*rounds_)[now_].ids.clear();
        }
    }

    struct Held {
        const BlobPool* pool;
        BlobId id;
    };

    /// What the id has stood for in this round, or else in the last.
    [[nodiscard]] std::optional<Held> find(BlobId senders_id) const {
        for (size_t age = 0; rounds_ && age < 2; ++age) {
            const Round& round = (*rounds_)[now_ ^ age];
            if (const Link* link = round.ids.find(EntityId{senders_id})) {
                return Held{&round.pool, link->own};
            }
        }
        return std::nullopt;
    }

    void note(BlobId senders_id, const BlobPool& pool, BlobId id) {
        if (!rounds_) {
            rounds_ = std::make_unique<std::array<Round, 2>>();
        }
        Round& round = (*rounds_)[now_];
        round.ids[EntityId{senders_id}].own = round.pool.adopt(pool, id);
    }

private:
    struct Link {
        /// The sender's id, as the type that IdMap needs.
        EntityId id;
        BlobId own = 0;
    };

    struct Round {
        BlobPool pool;
        IdMap<Link> ids;
    };

    std::unique_ptr<std::array<Round, 2>> rounds_;
    size_t now_ = 0;
};

} // namespace lpl
