#include "session/handoff/redirect.hpp"

#include <algorithm>
#include <sodium.h>

namespace lpl {
namespace {

using HopPacket = std::array<uint8_t, LPL_WIRE_HEADER_BYTES + LPL_HOP_SECTION_BYTES + LPL_WIRE_TAG_BYTES>;

} // namespace

Departure::Departure(const Path& path, uint32_t connection_id, const lpl_connection_keys& keys,
                     uint64_t sent_sequence, uint64_t now_ns)
    : path_(path), connection_id_(connection_id), sent_sequence_(sent_sequence), began_ns_(now_ns) {
    std::ranges::copy(keys.server_to_client, key_.begin());
}

Departure::~Departure() {
    sodium_memzero(key_.data(), key_.size());
    if (hop_) {
        sodium_memzero(&hop_->keys, sizeof hop_->keys);
    }
}

void Departure::redirect(const lpl_hop& hop, uint64_t now_ns) {
    hop_ = hop;
    began_ns_ = heard_ns_ = now_ns;
    answered_ns_ = 0;
}

void Departure::seal(Outbox& outbox, std::span<uint8_t> packet, size_t payload_bytes) {
    outbox.add(path_, packet.first(lpl_packet_seal(packet.data(), payload_bytes, connection_id_,
                                                   ++sent_sequence_, key_.data())));
}

void Departure::close(Outbox& outbox, uint16_t close_reason) {
    for (int copy = 0; copy < LPL_CLOSE_COPIES; ++copy) {
        HopPacket packet;
        seal(outbox, packet, lpl_close_write(packet.data() + LPL_WIRE_HEADER_BYTES, close_reason));
    }
}

void Departure::send(Outbox& outbox) {
    if (std::exchange(answered_ns_, heard_ns_) != heard_ns_) {
        HopPacket packet;
        seal(outbox, packet, hop_ ? lpl_hop_write(packet.data() + LPL_WIRE_HEADER_BYTES, &*hop_) : 0);
    }
}

} // namespace lpl
