#include "netcode/flooder.hpp"

#include "core/check.hpp"
#include "network/udp_exchange.hpp"
#include "proto/connection/handshake.h"
#include "proto/connection/packet.h"

namespace lpl::bench {
namespace {

constexpr uint32_t datagrams_of_a_kind = 512;

Bytes random_bytes(Random& random, uint32_t least) {
    Bytes bytes(least + random.below(uint32_t{max_datagram_bytes} - least + 1));
    std::ranges::generate(bytes, [&] { return static_cast<uint8_t>(random.next()); });
    return bytes;
}

/// The first datagram that the SDK would send with this token.
Bytes hello_for(const Bytes& token) {
    Bytes hello;
    lpl_client_def def = lpl_client_def_default();
    def.user = &hello;
    def.receive = [](void*, uint8_t*, size_t) { return size_t{0}; };
    def.send = [](void* user, const lpl_endpoint*, const uint8_t* bytes, size_t byte_count) {
        if (auto& first = *static_cast<Bytes*>(user); first.empty()) {
            first.assign(bytes, bytes + byte_count);
        }
        return true;
    };
    lpl_client* client = nullptr;
    if (lpl_client_create(&def, &client) == LPL_OK &&
        lpl_client_connect(client, token.data(), token.size(), 0) == LPL_OK) {
        lpl_client_update(client, 0);
    }
    lpl_client_destroy(client);
    LPL_CHECK(hello.size() == LPL_WIRE_HELLO_BYTES);
    return hello;
}

Bytes forged_data(Random& random, uint32_t connection_id) {
    // Ahead of the replay window, so that the server has to check the tag.
    constexpr uint32_t unseen_sequence = 1 << 24;
    Bytes bytes = random_bytes(random, LPL_WIRE_HEADER_BYTES + LPL_WIRE_TAG_BYTES);
    lpl_header_write(bytes.data(), LPL_PACKET_DATA, connection_id,
                     unseen_sequence + random.below(unseen_sequence));
    return bytes;
}

std::vector<Bytes> make_mix(const LoopbackServer& host, const Overheard& overheard) {
    constexpr uint64_t first_stranger = 1'000'000;
    constexpr uint64_t day_seconds = 86'400;
    const uint64_t now = host.clock.unix_seconds();
    Random random(1);
    std::vector<Bytes> mix;
    for (uint32_t i = 0; i < datagrams_of_a_kind; ++i) {
        mix.push_back(random_bytes(random, 1));
        mix.push_back(hello_for(host.mint(first_stranger + i, now, development_key())));
        mix.push_back(hello_for(host.mint(first_stranger + i, now - day_seconds, host.key)));
        mix.push_back(overheard.hellos[i % overheard.hellos.size()]);
        mix.push_back(forged_data(random, overheard.connection_ids[i % overheard.connection_ids.size()]));
    }
    return mix;
}

} // namespace

void Overheard::hear(std::span<const uint8_t> datagram) {
    lpl_header header;
    if (!lpl_header_read(datagram.data(), datagram.size(), &header)) {
        return;
    }
    if (header.type != LPL_PACKET_DATA) {
        hellos.emplace_back(datagram.begin(), datagram.end());
    } else if (std::ranges::find(connection_ids, header.connection_id) == connection_ids.end()) {
        connection_ids.push_back(header.connection_id);
    }
}

Result<std::unique_ptr<Flooder>> Flooder::start(const LoopbackServer& host, const Overheard& overheard,
                                                uint32_t per_second, uint32_t seconds) {
    LPL_CHECK(!overheard.hellos.empty() && !overheard.connection_ids.empty());
    auto socket = UdpSocket::open(loopback);
    if (!socket) {
        return std::unexpected(socket.error());
    }
    auto flooder = std::make_unique<Flooder>();
    Flooder& self = *flooder;
    self.socket_ = std::move(*socket);
    self.datagrams_ = make_mix(host, overheard);
    self.envelopes_.resize(self.datagrams_.size());
    self.messages_.resize(self.datagrams_.size());
    for (size_t i = 0; i < self.datagrams_.size(); ++i) {
        const bool packed = self.socket_->pack({host.transport().local_address(), self.datagrams_[i]},
                                               self.envelopes_[i], self.messages_[i].msg_hdr);
        LPL_CHECK(packed);
    }
    self.thread_ = std::jthread(
        [&self, per_second, seconds](const std::stop_token& stop) { self.run(stop, per_second, seconds); });
    return flooder;
}

void Flooder::run(const std::stop_token& stop, uint32_t per_second, uint32_t seconds) {
    // A longer stall is not made up, or the burst after it would be far above the rate.
    const uint64_t longest_burst = per_second / 100 + 1;
    LinuxClock clock;
    const uint64_t start_ns = clock.now_ns();
    uint64_t settled = 0;
    for (uint64_t elapsed_ms = 0; elapsed_ms < uint64_t{seconds} * 1000 && !stop.stop_requested();
         elapsed_ms = (clock.now_ns() - start_ns) / ns_per_ms) {
        const uint64_t due = (elapsed_ms + 1) * per_second / 1000;
        for (uint64_t owed = std::min(due - settled, longest_burst); owed != 0;) {
            const size_t next = sent_ % messages_.size();
            const auto count = static_cast<unsigned>(std::min<uint64_t>(owed, messages_.size() - next));
            const int sent = sendmmsg(socket_->descriptor(), &messages_[next], count, MSG_DONTWAIT);
            if (sent <= 0) {
                break;
            }
            sent_ += static_cast<uint64_t>(sent);
            owed -= static_cast<uint64_t>(sent);
        }
        settled = due;
        clock.sleep_until(start_ns + (elapsed_ms + 1) * ns_per_ms);
    }
}

} // namespace lpl::bench
