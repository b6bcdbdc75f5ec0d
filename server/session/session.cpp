#include "session/session.hpp"

#include "core/check.hpp"

#include <sodium.h>

#include <algorithm>

namespace lpl {
namespace {

static_assert(max_datagram_bytes == LPL_WIRE_MAX_BYTES);

constexpr uint64_t keep_alive_ns = 100 * ns_per_ms;
constexpr uint32_t input_hold_ms = 250;

/// A client's payload, checked whole before any of it takes effect.
struct Sections {
    uint16_t close_reason = 0;
    std::optional<lpl_window> acknowledged;
    std::optional<lpl_input_batch> inputs;
};

bool read_sections(const lpl_payload& payload, uint64_t newest_sent, Sections& out) {
    bool valid = true;
    for (size_t offset = 0; valid && offset < payload.byte_count;) {
        lpl_section section;
        if (!lpl_section_next(&payload, &offset, &section)) {
            return false;
        }
        if (section.type == LPL_SECTION_CLOSE) {
            valid = lpl_close_read(&section, &out.close_reason);
        } else if (section.type == LPL_SECTION_ACK) {
            valid = !out.acknowledged && lpl_ack_read(&section, newest_sent, &out.acknowledged.emplace());
        } else if (section.type == LPL_SECTION_INPUT) {
            valid = !out.inputs && lpl_input_batch_read(&section, &out.inputs.emplace());
        }
    }
    return valid;
}

} // namespace

Session::Session(const Applicant& applicant, uint32_t slot, uint64_t serial, uint32_t tick_rate,
                 uint64_t now_ns)
    : serial_(serial), player_(applicant.player()), path_(applicant.path),
      client_random_(applicant.client_random), challenge_stamp_ns_(applicant.challenge_stamp_ns),
      timeout_seconds_(applicant.token.terms.timeout_seconds), last_received_ns_(now_ns),
      inputs_(tick_rate * input_hold_ms / 1000) {
    LPL_CHECK(slot <= slot_mask);
    accept_.type = LPL_PACKET_ACCEPT;
    accept_.tick_rate = static_cast<uint16_t>(tick_rate);
    // The random half is never 0, and lets most strays be dropped without trying to decrypt them.
    accept_.connection_id = (1 + randombytes_uniform(UINT16_MAX)) << 16 | slot;
    randombytes_buf(accept_.server_random, sizeof accept_.server_random);
    lpl_connection_keys_derive(&applicant.token.terms, client_random_.data(), accept_.server_random, &keys_);
    std::ranges::copy(applicant.token.user_data, user_data_.begin());
}

Session::~Session() {
    sodium_memzero(&keys_, sizeof keys_);
}

SealedPacket Session::seal(std::span<uint8_t> packet, size_t payload_bytes) const {
    LPL_CHECK(LPL_WIRE_HEADER_BYTES + payload_bytes + LPL_WIRE_TAG_BYTES <=
              std::min(packet.size(), max_datagram_bytes));
    const uint64_t sequence = sent_sequence_.fetch_add(1, std::memory_order_relaxed) + 1;
    const size_t packet_bytes =
        lpl_packet_seal(packet.data(), payload_bytes, connection_id(), sequence, keys_.server_to_client);
    return {{.peer = path_.peer, .bytes = packet.first(packet_bytes), .local = path_.local}, sequence};
}

std::expected<Session::Received, DropReason> Session::receive(const Datagram& datagram, uint64_t now_ns) {
    if (datagram.peer != path_.peer) {
        return std::unexpected(DropReason::wrong_address);
    }
    lpl_payload payload;
    const lpl_open_result opened = lpl_packet_open(datagram.bytes.data(), datagram.bytes.size(),
                                                   keys_.client_to_server, &received_, &payload);
    if (opened != LPL_OPENED) {
        return std::unexpected(opened == LPL_OPEN_REPLAYED ? DropReason::replayed
                                                           : DropReason::forged_packet);
    }
    Sections sections;
    if (!read_sections(payload, sent_sequence_.load(std::memory_order_relaxed), sections)) {
        return std::unexpected(DropReason::malformed);
    }
    last_received_ns_ = now_ns;
    if (sections.acknowledged && payload.sequence == received_.newest) {
        acknowledged_ = *sections.acknowledged;
    }
    if (sections.inputs) {
        inputs_.add(*sections.inputs);
    }
    return Received{sections.close_reason};
}

bool Session::timed_out(uint64_t now_ns) const {
    return timeout_seconds_ > 0 &&
           silence_ns(now_ns) >= static_cast<uint64_t>(timeout_seconds_) * ns_per_second;
}

void Session::keep_alive(Outbox& outbox, uint64_t now_ns) {
    uint64_t sequence = sent_sequence_.load(std::memory_order_relaxed);
    if (sequence == 0 || (sequence == noticed_sequence_ && now_ns - last_sent_ns_ >= keep_alive_ns)) {
        std::array<uint8_t, Outbox::max_bytes> packet{};
        const SealedPacket sealed = seal(packet, 0);
        outbox.add(path_, sealed.datagram.bytes);
        sequence = sealed.sequence;
    }
    if (sequence != noticed_sequence_) {
        noticed_sequence_ = sequence;
        last_sent_ns_ = now_ns;
    }
}

void Session::send_close(Outbox& outbox, uint16_t close_reason) const {
    for (int copy = 0; copy < LPL_CLOSE_COPIES; ++copy) {
        std::array<uint8_t, Outbox::max_bytes> packet{};
        const size_t payload_bytes = lpl_close_write(packet.data() + LPL_WIRE_HEADER_BYTES, close_reason);
        outbox.add(path_, seal(packet, payload_bytes).datagram.bytes);
    }
}

} // namespace lpl
