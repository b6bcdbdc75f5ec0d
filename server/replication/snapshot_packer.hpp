#pragma once

#include "replication/view.hpp"
#include "session/session.hpp"

namespace lpl {

/// Turns what views owe into sealed datagrams, and holds those until they are sent. Each worker has one.
class SnapshotPacker {
public:
    /// The most datagrams in one snapshot, however large the budget.
    static constexpr size_t max_datagrams = 32;

    struct Packed {
        uint32_t entity_updates = 0;
        size_t bytes = 0;
        bool truncated = false;
        /// The snapshot's run of indices for datagram().
        uint32_t first = 0;
        uint32_t count = 0;
    };

    void clear();
    /// For View::observe() to fill before each pack().
    [[nodiscard]] Scratch<uint16_t>& handles() { return handles_; }
    /// Makes at least one datagram, with at least one record if any is owed. Within that it keeps to
    /// `budget_bytes`. The session's waiting messages fill the room that is left in the last.
    [[nodiscard]] Packed pack(View& view, Session& session, const lpl_snapshot_header& header,
                              uint32_t field_count, size_t budget_bytes);
    /// Valid until the next pack() or clear().
    [[nodiscard]] Datagram datagram(uint32_t index) const;
    /// Where the bits of all records so far have gone.
    [[nodiscard]] const lpl_record_tally& tally() const { return tally_; }

private:
    /// One datagram in `bytes_`.
    struct Piece {
        uint32_t offset;
        uint32_t payload_bytes;
        /// The end of the datagram's run in `handles_`.
        uint32_t end;
        Path path;
    };

    [[nodiscard]] size_t write(const View& view, std::span<const uint8_t> feedback,
                               const lpl_snapshot_header& header, uint32_t field_count, size_t budget_bytes);

    lpl_record_tally tally_{};
    Scratch<uint16_t> handles_;
    Scratch<Piece> pieces_;
    Scratch<uint8_t> bytes_;
};

} // namespace lpl
