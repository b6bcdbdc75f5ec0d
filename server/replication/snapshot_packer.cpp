#include "replication/snapshot_packer.hpp"

#include "core/check.hpp"

namespace lpl {
namespace {

constexpr size_t framing_bytes = LPL_WIRE_HEADER_BYTES + LPL_WIRE_TAG_BYTES;
// A spawn with every field at 64 bits.
constexpr size_t longest_record_bytes = (35 + 4 * 70 + LPL_MAX_FIELDS * 73 + 1) / 8 + 1;
static_assert(Session::max_feedback_bytes + LPL_SNAPSHOT_HEADER_MAX_BYTES + longest_record_bytes <=
              LPL_WIRE_MAX_PAYLOAD_BYTES);

} // namespace

void SnapshotPacker::clear() {
    pieces_.clear();
    bytes_.clear();
}

// Returns how many of the handles it wrote.
size_t SnapshotPacker::write(const View& view, std::span<const uint8_t> feedback,
                             const lpl_snapshot_header& header, uint32_t field_count, size_t budget_bytes) {
    const size_t overhead = framing_bytes + feedback.size();
    const size_t start = bytes_.size();
    size_t written = 0;
    for (size_t count = 0; count == 0 || (written < handles_.size() && count < max_datagrams); ++count) {
        const size_t offset = bytes_.size();
        uint8_t* const section =
            std::ranges::copy(feedback, bytes_.extend(max_datagram_bytes) + LPL_WIRE_HEADER_BYTES).out;
        lpl_snapshot_writer writer;
        lpl_snapshot_begin(&writer, section, max_datagram_bytes - overhead, &header, field_count);
        writer.tally = &tally_;
        const std::span<const uint16_t> waiting = std::span(handles_).subspan(written);
        size_t taken = count == 0 && !waiting.empty() ? view.write(writer, waiting.first(1)) : 0;
        if (const size_t spent = offset - start + overhead + LPL_SECTION_HEADER_BYTES;
            spent < budget_bytes && lpl_snapshot_limit(&writer, budget_bytes - spent)) {
            taken += view.write(writer, waiting.subspan(taken));
        }
        if (count != 0 && taken == 0) {
            bytes_.resize(offset);
            break;
        }
        written += taken;
        const size_t payload_bytes = feedback.size() + lpl_snapshot_finish(&writer);
        bytes_.resize(offset + framing_bytes + payload_bytes);
        pieces_.push_back({static_cast<uint32_t>(offset),
                           static_cast<uint32_t>(payload_bytes),
                           static_cast<uint32_t>(written),
                           {}});
    }
    return written;
}

SnapshotPacker::Packed SnapshotPacker::pack(View& view, Session& session, const lpl_snapshot_header& header,
                                            uint32_t field_count, size_t budget_bytes) {
    std::array<uint8_t, Session::max_feedback_bytes> feedback;
    const size_t feedback_bytes = session.write_feedback(feedback.data(), header.tick);
    const size_t start = bytes_.size();
    const lpl_record_tally tally_before = tally_;
    Packed packed{.first = static_cast<uint32_t>(pieces_.size())};
    // Records are coded against each other in order of handle, so their size is known only by writing them.
    // Nearly always all fit. If not, as many of the most urgent are tried, and then a few fewer.
    for (size_t written = 0; (written = write(view, {feedback.data(), feedback_bytes}, header, field_count,
                                              budget_bytes)) < handles_.size();) {
        view.keep_most_urgent(handles_, written - (packed.truncated ? written / 16 : 0));
        packed.truncated = true;
        pieces_.resize(packed.first);
        bytes_.resize(start);
        tally_ = tally_before;
    }

    view.note_contention(packed.truncated);
    packed.bytes = bytes_.size() - start;
    LPL_ASSERT(pieces_.size() > packed.first && pieces_.size() - packed.first <= max_datagrams);
    // Only the one record that always goes may exceed the budget.
    LPL_ASSERT(packed.bytes <= budget_bytes || handles_.size() <= 1);

    Piece& last = pieces_.back();
    const size_t room_bytes = LPL_WIRE_MAX_PAYLOAD_BYTES - last.payload_bytes;
    last.payload_bytes += static_cast<uint32_t>(
        session.write_messages({bytes_.extend(room_bytes) - LPL_WIRE_TAG_BYTES, room_bytes}));
    bytes_.resize(last.offset + framing_bytes + last.payload_bytes);

    uint32_t first_handle = 0;
    for (Piece& piece : std::span(pieces_).subspan(packed.first)) {
        const SealedPacket sealed =
            session.seal(std::span(bytes_).subspan(piece.offset), piece.payload_bytes);
        piece.path = session.path();
        packed.entity_updates += view.note_sent(
            sealed.sequence, std::span(handles_).subspan(first_handle, piece.end - first_handle));
        first_handle = piece.end;
        ++packed.count;
    }
    // Each record that was written is noted under exactly one datagram.
    LPL_ASSERT(first_handle == handles_.size());
    return packed;
}

Datagram SnapshotPacker::datagram(uint32_t index) const {
    const Piece& piece = pieces_[index];
    return {.peer = piece.path.peer,
            .bytes = {bytes_.data() + piece.offset, framing_bytes + piece.payload_bytes},
            .local = piece.path.local};
}

} // namespace lpl
