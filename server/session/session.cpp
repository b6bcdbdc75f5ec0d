#include "session/session.hpp"

#include "core/check.hpp"

#include <sodium.h>

#include <algorithm>
#include <cstring>

namespace lpl {
namespace {

static_assert(max_datagram_bytes == LPL_WIRE_MAX_BYTES);

constexpr uint64_t keep_alive_ns = 100 * ns_per_ms;
constexpr uint64_t challenge_interval_ns = 100 * ns_per_ms;
constexpr uint64_t long_silence_ns = ns_per_second;
// Besides an input for each tick: room for acknowledgements, and for messages at several times their usual
// rate.
constexpr uint32_t spare_packets_per_second = 500;

using Packet = std::array<uint8_t, max_datagram_bytes>;

} // namespace

/// A client's payload, checked whole before any of it takes effect.
struct Session::Sections {
    uint16_t close_reason = 0;
    bool has_messages = false;
    std::optional<lpl_ack> ack;
    std::optional<uint64_t> path_secret;
    std::optional<std::array<int64_t, 3>> camera;
    lpl_predicted_handles predicted{};
    bool has_inputs = false;
    bool has_wants = false;
    /// Left unset until they are read, since they are large.
    lpl_input_batch inputs;
    lpl_wants wants;
};

Session::Session(const ConnectionRequest& request, uint32_t slot, uint64_t serial,
                 const SessionConfiguration& configuration, uint64_t now_ns)
    : serial_(serial), max_packets_per_second_(configuration.tick_rate + spare_packets_per_second),
      most_bytes_per_second_(configuration.bandwidth_bytes_per_second), path_(request.path),
      player_(request.player()), timeout_seconds_(request.token.configuration.timeout_seconds),
      spectator_(request.token.spectator), now_ns_(now_ns),
      pacer_(configuration.bandwidth_bytes_per_second, now_ns), inputs_(configuration.tick_rate),
      client_random_(request.client_random), challenge_stamp_ns_(request.challenge_stamp_ns) {
    LPL_CHECK(slot <= slot_mask);
    channel_.metered = true;
    accept_.type = LPL_PACKET_ACCEPT;
    accept_.login = request.login;
    accept_.tick_rate = static_cast<uint16_t>(configuration.tick_rate);
    // The random half is never 0, and lets most strays be dropped without trying to decrypt them.
    accept_.connection_id = connection_id_ = (1 + randombytes_uniform(UINT16_MAX)) << 16 | slot;
    randombytes_buf(accept_.server_random, sizeof accept_.server_random);
    randombytes_buf(path_key_.data(), path_key_.size());
    lpl_connection_keys_derive(&request.token.configuration, client_random_.data(), accept_.server_random,
                               &keys_);
    std::ranges::copy(request.token.user_data, user_data_.begin());
}

Session::~Session() {
    sodium_memzero(&keys_, sizeof keys_);
    lpl_channel_free(&channel_);
}

size_t Session::write_feedback(uint8_t* at, Tick tick) const {
    const lpl_ack ack{received_, now_ns_ - newest_received_ns_};
    lpl_timing timing = inputs_.report(tick);
    timing.pair_inputs = pairs_inputs_;
    size_t bytes = lpl_ack_write(at, &ack);
    bytes += lpl_timing_write(at + bytes, &timing);
    return bytes + (level_told_from_ != 0 ? lpl_level_summary_write(at + bytes, &level_) : 0);
}

void Session::set_level(const lpl_level_summary& level) {
    level_ = level;
    level_told_from_ = sent_sequence_.load(std::memory_order_relaxed) + 1;
}

// The books are kept here, while the session is in the cache, so that flush() need not come back to it.
SealedPacket Session::seal(std::span<uint8_t> packet, size_t payload_bytes) {
    const SealedPacket sealed = encrypt(packet, payload_bytes);
    note_sent(sealed.sequence);
    pacer_.spend(sealed.datagram.bytes.size());
    return sealed;
}

void Session::note_sent(uint64_t sequence) {
    lpl_meter_sent(&meter_, sequence, now_ns_);
    has_sent_ = true;
    last_sent_ns_ = now_ns_;
    inputs_.clear_report();
}

SealedPacket Session::encrypt(std::span<uint8_t> packet, size_t payload_bytes) {
    LPL_CHECK(LPL_WIRE_HEADER_BYTES + payload_bytes + LPL_WIRE_TAG_BYTES <=
              std::min(packet.size(), max_datagram_bytes));
    const uint64_t sequence = sent_sequence_.fetch_add(1, std::memory_order_relaxed) + 1;
    const size_t packet_bytes =
        lpl_packet_seal(packet.data(), payload_bytes, connection_id(), sequence, keys_.server_to_client);
    return {{.peer = path_.peer, .bytes = packet.first(packet_bytes), .local = path_.local}, sequence};
}

bool Session::read_sections(const lpl_payload& payload, Sections& out) const {
    bool valid = true;
    for (size_t offset = 0; valid && offset < payload.byte_count;) {
        lpl_section section;
        if (!lpl_section_next(&payload, &offset, &section)) {
            return false;
        }
        switch (section.type) {
        case LPL_SECTION_CLOSE:
            valid = lpl_close_read(&section, &out.close_reason);
            break;
        case LPL_SECTION_ACK:
            valid = !out.ack && lpl_ack_read(&section, meter_.newest_sent, &out.ack.emplace());
            break;
        case LPL_SECTION_INPUT:
            valid = !std::exchange(out.has_inputs, true) && lpl_input_batch_read(&section, &out.inputs);
            break;
        case LPL_SECTION_PATH_RESPONSE:
            valid = lpl_path_read(&section, &out.path_secret.emplace());
            break;
        case LPL_SECTION_CAMERA:
            valid = lpl_camera_read(&section, out.camera.emplace().data());
            break;
        case LPL_SECTION_PREDICTED:
            lpl_predicted_read(&section, &out.predicted);
            break;
        case LPL_SECTION_WANTS:
            valid = !std::exchange(out.has_wants, true) && lpl_wants_read(&section, &out.wants);
            break;
        default:
            valid = lpl_channel_accepts(&section);
            out.has_messages = true;
        }
    }
    return valid;
}

std::expected<Session::Received, DropReason> Session::receive(const Datagram& datagram,
                                                              const SessionTurn& turn) {
    constexpr Received deferred{.close_reason = 0, .deferred = true};
    deferring_ = deferring_ && turn.is_parallel;
    if (deferring_) {
        return deferred;
    }
    // Only authentic packets are charged, or anyone who saw the connection id could spend the client's share.
    if (!packet_limit_.allows(turn.now_ns, max_packets_per_second_)) {
        return std::unexpected(DropReason::session_rate_limit);
    }
    lpl_payload payload;
    lpl_window window = received_;
    const lpl_open_result opened = lpl_packet_open(datagram.bytes.data(), datagram.bytes.size(),
                                                   keys_.client_to_server, &window, &payload);
    if (opened != LPL_OPENED) {
        return std::unexpected(opened == LPL_OPEN_REPLAYED ? DropReason::replayed
                                                           : DropReason::forged_packet);
    }
    Sections sections;
    const bool is_well_formed = read_sections(payload, sections);
    if (is_well_formed && turn.is_parallel && needs_order(sections, datagram, turn)) {
        deferring_ = true;
        return deferred;
    }
    received_ = window;
    (void)packet_limit_.take(turn.now_ns, max_packets_per_second_);
    if (!is_well_formed) {
        return std::unexpected(DropReason::malformed);
    }
    last_received_ns_ = turn.now_ns;
    if (std::exchange(expected_, false)) {
        path_.local = datagram.local;
    }
    if (payload.sequence == received_.newest) {
        take_newest(sections, datagram, turn);
    }
    lpl_section section;
    for (size_t offset = 0; sections.has_messages && lpl_section_next(&payload, &offset, &section);) {
        lpl_channel_receive(&channel_, &section);
    }
    turn.counters.dropped_messages += std::exchange(channel_.dropped_unreliable, 0);
    return Received{sections.close_reason};
}

// These are rare, so it costs little to decrypt their packets a second time.
bool Session::needs_order(const Sections& sections, const Datagram& datagram, const SessionTurn& turn) const {
    return sections.close_reason != 0 || expected_ || datagram.peer != path_.peer ||
           (turn.amend && sections.has_inputs && !spectator_ && inputs_.has_late(sections.inputs, turn.tick));
}

// All this is repeated in each packet, so one that was overtaken has nothing to add.
void Session::take_newest(const Sections& sections, const Datagram& datagram, const SessionTurn& turn) {
    newest_received_ns_ = turn.now_ns;
    if (sections.ack) {
        if (lpl_meter_acknowledged(&meter_, &*sections.ack, turn.now_ns)) {
            pacer_.add_round_trip(turn.now_ns, meter_.latest_round_trip_us);
        }
        acknowledged_.add(sections.ack->received);
        level_told_from_ = sections.ack->received.newest >= level_told_from_ ? 0 : level_told_from_;
    }
    if (sections.has_inputs && !spectator_) {
        inputs_.add(sections.inputs, turn.tick, [&](Tick tick, const lpl_player_input& input) {
            LPL_ASSERT(!turn.amend || !turn.is_parallel);
            return turn.amend && turn.amend(player_, tick, input);
        });
        turn.counters.late_inputs += inputs_.take_late_count();
    }
    if (sections.camera) {
        camera_ = {(*sections.camera)[0], (*sections.camera)[1], (*sections.camera)[2]};
    }
    predicted_ = sections.predicted;
    wants_.clear();
    if (sections.has_wants) {
        wanted_level_ = sections.wants.level_hash;
        wants_.assign(sections.wants.wants, sections.wants.wants + sections.wants.count);
    }
    if (datagram.peer != path_.peer) {
        follow_path(sections, datagram, turn);
    }
}

uint64_t Session::path_secret(const Address& peer) const {
    static_assert(sizeof path_key_ == crypto_shorthash_KEYBYTES &&
                  sizeof(uint64_t) == crypto_shorthash_BYTES);
    std::array<uint8_t, sizeof peer.ip + 3> text{};
    lpl_store_u16(text.data(), peer.port);
    text[2] = peer.family;
    std::ranges::copy(peer.ip, text.begin() + 3);
    std::array<uint8_t, crypto_shorthash_BYTES> secret{};
    crypto_shorthash(secret.data(), text.data(), text.size(), path_key_.data());
    return lpl_load_u64(secret.data());
}

// A source address can be forged, by the client too. So nothing but a challenge, no longer than the packet
// that it answers, goes to a new one until the client has shown that it receives there.
void Session::follow_path(const Sections& sections, const Datagram& datagram, const SessionTurn& turn) {
    const Path path{datagram.peer, datagram.local};
    const uint64_t secret = path_secret(path.peer);
    if (sections.path_secret == secret) {
        path_ = path;
        randombytes_buf(path_key_.data(), path_key_.size());
        ++turn.counters.migrations;
        return;
    }
    std::array<uint8_t, LPL_WIRE_HEADER_BYTES + LPL_PATH_SECTION_BYTES + LPL_WIRE_TAG_BYTES> packet{};
    if (turn.now_ns >= next_challenge_ns_ && datagram.bytes.size() >= packet.size()) {
        next_challenge_ns_ = turn.now_ns + challenge_interval_ns;
        const size_t payload_bytes =
            lpl_path_write(packet.data() + LPL_WIRE_HEADER_BYTES, LPL_SECTION_PATH_CHALLENGE, secret);
        const SealedPacket sealed = encrypt(packet, payload_bytes);
        turn.outbox.add(path, sealed.datagram.bytes);
        lpl_meter_sent(&meter_, sealed.sequence, turn.now_ns);
        // The acknowledgement of this packet would not show that the client knows the level.
        level_told_from_ = level_told_from_ != 0 ? sealed.sequence + 1 : 0;
    }
}

lpl_player_input Session::start_tick(const SessionTurn& turn) {
    now_ns_ = turn.now_ns;
    pairs_inputs_ = turn.pairs_inputs;
    if (!expected_) {
        if (now_ns_ - sampled_ns_ >= ns_per_second) {
            sample_path(turn);
        }
        pacer_.update(now_ns_, meter_.loss, silence_ns(now_ns_) >= long_silence_ns);
    }
    return inputs_.take(turn.tick);
}

bool Session::may_deliver(uint32_t upload_bytes_per_second) const {
    return !is_announced() || channel_.incoming.size != 0 || channel_.unreliable_in.size != 0 ||
           channel_.held_bits != 0 || channel_.credit_bytes != granted_bytes_ ||
           granted_bytes_ != budget_.reliable.left(now_ns_, upload_bytes_per_second);
}

bool Session::is_keep_alive_due() const {
    return !has_sent_ || now_ns_ - last_sent_ns_ >= keep_alive_ns;
}

bool Session::may_send() const {
    return is_keep_alive_due() || channel_.ack_due || channel_.outgoing.size != 0 ||
           channel_.unreliable_out.size != 0;
}

// The budget works where fragments are confirmed, and not where messages are read. So a client is never told
// that a message has arrived which the budget could still keep from the game.
bool Session::renew_credit(uint64_t now_ns, uint32_t bytes_per_second) {
    LPL_CHECK(channel_.credit_bytes <= granted_bytes_);
    budget_.reliable.spend(now_ns, bytes_per_second,
                           static_cast<uint64_t>(granted_bytes_ - channel_.credit_bytes));
    channel_.credit_bytes = granted_bytes_ = budget_.reliable.left(now_ns, bytes_per_second);
    return granted_bytes_ > 0 || (channel_.held_bits & 1) == 0;
}

bool Session::queue_welcome(std::span<const uint8_t> welcome) {
    // has_welcome() counts on the welcome being the stream's first bytes.
    LPL_ASSERT(channel_.outgoing.size == 0 && channel_.delivered_bytes == 0);
    const lpl_channel_message message{welcome.data(), static_cast<uint32_t>(welcome.size()), LPL_KIND_WELCOME,
                                      true};
    const bool queued = lpl_channel_send(&channel_, &message, 0) == LPL_CHANNEL_OK;
    welcome_bytes_ = channel_.outgoing.size;
    return queued;
}

bool Session::timed_out(uint64_t now_ns) const {
    if (expected_) {
        return silence_ns(now_ns) >= Redirect::lifetime_ns;
    }
    return timeout_seconds_ > 0 &&
           silence_ns(now_ns) >= static_cast<uint64_t>(timeout_seconds_) * ns_per_second;
}

size_t Session::memory_bytes() const {
    return sizeof *this + inputs_.memory_bytes() + lpl_channel_heap_bytes(&channel_) +
           wants_.capacity() * sizeof(lpl_want);
}

void Session::sample_path(const SessionTurn& turn) {
    SessionCounters& counters = turn.counters;
    sampled_ns_ = turn.now_ns;
    counters.judged_packets += meter_.loss.judged - sampled_loss_.judged;
    counters.lost_packets += meter_.loss.lost - sampled_loss_.lost;
    sampled_loss_ = meter_.loss;
    if (meter_.has_round_trip) {
        const auto bound =
            std::ranges::lower_bound(round_trip_bounds_ms, (uint64_t{meter_.round_trip_us} + 999) / 1000);
        ++counters.round_trips[static_cast<size_t>(bound - round_trip_bounds_ms.begin())];
        counters.round_trip_sum_us += meter_.round_trip_us;
    }
}

size_t Session::write_messages(std::span<uint8_t> room) {
    const bool had_backlog = lpl_channel_has_backlog(&channel_);
    const size_t ack_bytes = channel_.ack_due ? LPL_FRAGMENT_ACK_SECTION_BYTES : 0;
    // Any packet with a fragment may be the first to arrive, so each says what the messages wait for.
    const size_t await_bytes = awaited_tick_ != 0 && channel_.outgoing.size != 0
                                   ? std::min<size_t>(LPL_AWAIT_SECTION_BYTES, room.size())
                                   : 0;
    size_t written =
        lpl_channel_write(&channel_, room.data() + await_bytes, room.size() - await_bytes,
                          !pacer_.allows_messages(now_ns_), now_ns_, lpl_meter_timeout_ns(&meter_));
    if (written > (channel_.ack_due ? 0 : ack_bytes)) {
        pacer_.note_messages(now_ns_);
        written += await_bytes != 0 ? lpl_await_write(room.data(), awaited_tick_) : 0;
    } else if (await_bytes != 0) {
        std::memmove(room.data(), room.data() + await_bytes, written);
    }
    if (had_backlog) {
        emptied_ns_ = lpl_channel_has_backlog(&channel_) ? std::nullopt : std::optional(now_ns_);
    }
    return written;
}

// A datagram costs both ends far more than its bytes do. So a message after a quiet spell goes at once, and
// those close behind it go with the next snapshot, unless they fill a datagram before that.
bool Session::messages_can_wait(uint64_t gather_ns) const {
    const size_t unsent_bytes = channel_.outgoing.size - channel_.cut_bytes + channel_.unreliable_out.size;
    return emptied_ns_ && now_ns_ - *emptied_ns_ < gather_ns && unsent_bytes < LPL_CHANNEL_FRAGMENT_BYTES;
}

void Session::send(const SessionTurn& turn, uint64_t gather_ns) {
    LPL_ASSERT(!turn.is_parallel);
    send(turn, gather_ns, [&](const Datagram& sealed) { turn.outbox.add(path_, sealed.bytes); });
}

void Session::send(const SessionTurn& turn, uint64_t gather_ns, FunctionRef<void(const Datagram&)> emit) {
    if (expected_) {
        return;
    }
    now_ns_ = turn.now_ns;
    bool due = is_keep_alive_due();
    while (due || channel_.ack_due ||
           ((channel_.outgoing.size != 0 || channel_.unreliable_out.size != 0) &&
            !messages_can_wait(gather_ns))) {
        Packet packet;
        uint8_t* const payload = packet.data() + LPL_WIRE_HEADER_BYTES;
        const size_t feedback_bytes = write_feedback(payload, turn.tick);
        const size_t message_bytes =
            write_messages({payload + feedback_bytes, LPL_WIRE_MAX_PAYLOAD_BYTES - feedback_bytes});
        if (!std::exchange(due, false) && message_bytes == 0) {
            break;
        }
        emit(seal(packet, feedback_bytes + message_bytes).datagram);
    }
    turn.counters.resent_fragments += std::exchange(channel_.resent_fragments, 0);
}

size_t Session::send_level(const SessionTurn& turn, std::span<const uint8_t> sections) {
    LPL_CHECK(!expected_ && sections.size() <= max_level_bytes);
    Packet packet;
    uint8_t* const payload = packet.data() + LPL_WIRE_HEADER_BYTES;
    const size_t feedback_bytes = write_feedback(payload, turn.tick);
    std::ranges::copy(sections, payload + feedback_bytes);
    const SealedPacket sealed = encrypt(packet, feedback_bytes + sections.size());
    note_sent(sealed.sequence);
    turn.outbox.add(path_, sealed.datagram.bytes);
    return sealed.datagram.bytes.size();
}

void Session::send_close(Outbox& outbox, uint16_t close_reason) {
    for (int copy = 0; copy < LPL_CLOSE_COPIES; ++copy) {
        Packet packet;
        const size_t payload_bytes = lpl_close_write(packet.data() + LPL_WIRE_HEADER_BYTES, close_reason);
        outbox.add(path_, encrypt(packet, payload_bytes).datagram.bytes);
    }
}

} // namespace lpl
