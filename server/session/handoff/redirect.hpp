#pragma once

#include "core/host/clock.hpp"
#include "proto/messages/control.h"
#include "session/outbox.hpp"

#include <optional>

namespace lpl {

/// What remains of a session that has gone to another server: enough to tell its client where. It sends only
/// in answer to the client's packets, so it falls silent once the client has followed.
class Redirect {
public:
    static constexpr uint64_t lifetime_ns = 10 * ns_per_second;

    Redirect(const Path& path, uint32_t connection_id, const lpl_connection_keys& keys,
             uint64_t sent_sequence, uint64_t now_ns);
    Redirect(Redirect&&) = default;
    Redirect& operator=(Redirect&&) = default;
    ~Redirect();

    [[nodiscard]] uint32_t connection_id() const { return connection_id_; }
    /// For a datagram with that id. It need not be authentic, since the answer goes to the proven address.
    void hear(uint64_t now_ns) { heard_ns_ = now_ns; }
    /// Says where the client is to go, once the other server has answered.
    void set_target(const lpl_redirect& target, uint64_t now_ns);
    void close(Outbox& outbox, uint16_t close_reason);
    /// Call it once a tick. Until there is somewhere to go, it keeps the client waiting.
    void send(Outbox& outbox);

    [[nodiscard]] bool has_ended(uint64_t now_ns) const { return now_ns - began_ns_ >= lifetime_ns; }
    /// The client seems to have followed.
    [[nodiscard]] bool is_quiet(uint64_t now_ns) const {
        return target_ && now_ns >= heard_ns_ + ns_per_second / 2;
    }

private:
    void seal(Outbox& outbox, std::span<uint8_t> packet, size_t payload_bytes);

    Path path_;
    uint32_t connection_id_;
    std::array<uint8_t, LPL_KEY_BYTES> key_{};
    uint64_t sent_sequence_;
    uint64_t began_ns_;
    uint64_t heard_ns_ = 0;
    uint64_t answered_ns_ = 0;
    std::optional<lpl_redirect> target_;
};

} // namespace lpl
