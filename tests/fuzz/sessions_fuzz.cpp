// The server's sessions against clients that hold real tokens and say whatever the input does.

#include "samples.hpp"
#include "session/sessions.hpp"

#include <bit>

// This replaces liburcu's. With no readers to wait for, a session can be freed at once: ASan then sees any
// later use, and no second thread makes runs slow or different.
struct rcu_head;
extern "C" void urcu_bp_call_rcu(rcu_head* head, void (*reclaim)(rcu_head*)) {
    reclaim(head);
}

namespace lpl::fuzz {
namespace {

enum class Op : uint8_t {
    restart,
    hello,
    section,
    raw_payload,
    answer,
    send,
    raw_datagram,
    tick,
    message,
    kick,
    shut_down,
    count
};

Goal joins("players joined");
Goal leaves("players left");
Goal moves("inputs that moved");
Goal reliable_messages("reliable messages taken");
Goal migrations("changes of address");
Goal replacements("connections replaced");

constexpr uint32_t max_queued_bytes = 16 * 1024;
// One place fewer than there are players, and the last peer is the first player's second device.
constexpr uint32_t max_sessions = 2;
constexpr uint32_t player_count = 3;
constexpr uint32_t peer_count = 4;

struct Peer {
    lpl_netcode_private grant{};
    lpl_hello hello{};
    lpl_connection_keys keys{};
    uint32_t connection_id = 0;
    uint64_t sequence = 0;
    lpl_window received{};
    uint64_t path_secret = 0;
};

/// A port tells the peer, and which of its addresses it is.
Address address_of(uint8_t who) {
    return {{127, 0, 0, 1}, static_cast<uint16_t>(1024 + who % (2 * peer_count)), LPL_FAMILY_IPV4};
}

PlayerId player_of(uint8_t who) {
    return PlayerId{1 + who % peer_count % player_count};
}

uint32_t bit_of(PlayerId player) {
    return 1U << static_cast<uint64_t>(player);
}

class Crowd final : public Transport {
public:
    explicit Crowd(uint32_t tick_rate) {
        SessionSettings settings;
        settings.max_sessions = settings.max_handshakes = max_sessions;
        settings.max_queued_bytes = max_queued_bytes;
        sessions_ = std::move(*Sessions::create(settings, tick_rate, clock_, *this));
        for (const bool spectator : {false, true}) {
            sessions_->set_welcome(spectator, sample_welcome(spectator));
        }
    }
    ~Crowd() override {
        migrations.count += sessions_->counters().migrations;
        replacements.count += sessions_->counters().replacements;
    }

    void perform(Op op, Reader& input) {
        const auto who = input.get<uint8_t>();
        Peer& peer = peers_[who % peer_count];
        switch (op) {
        case Op::restart:
            return restart(who, input.get<uint8_t>());
        case Op::hello: {
            Bytes packet(LPL_WIRE_HELLO_BYTES);
            lpl_hello_write(&peer.hello, peer.grant.configuration.client_to_server_key, packet.data());
            return post(who, std::move(packet));
        }
        case Op::section:
            return draft_.add_section(input);
        case Op::raw_payload:
            return draft_.add(input.blob(64));
        case Op::answer: {
            // What only a client that listens can know.
            uint8_t at[LPL_ACK_SECTION_MAX_BYTES + LPL_PATH_SECTION_BYTES];
            const lpl_ack ack{peer.received, 0};
            const size_t bytes = lpl_ack_write(at, &ack);
            return draft_.add(
                {at, bytes + lpl_path_write(at + bytes, LPL_SECTION_PATH_RESPONSE, peer.path_secret)});
        }
        case Op::send:
            peer.sequence += static_cast<uint64_t>(input.get<int32_t>());
            return post(who, draft_.seal(peer.connection_id, peer.sequence, peer.keys.client_to_server));
        case Op::raw_datagram:
            return post(who, input.blob(max_datagram_bytes));
        case Op::tick:
            clock_.advance(duration_ns(input.get<uint16_t>()));
            return tick(who % 2 == 0);
        case Op::message: {
            const Bytes bytes(input.get<uint16_t>() % 8192);
            return void(sessions_->send_message(player_of(who), bytes.size() % 2 == 0, bytes));
        }
        case Op::kick:
            return sessions_->kick(player_of(who), LPL_CLOSE_KICKED);
        default:
            return sessions_->shut_down();
        }
    }

    [[nodiscard]] std::string_view name() const override { return "fuzz"; }
    [[nodiscard]] Address local_address() const override {
        return sample_grant(1).configuration.addresses[0];
    }
    [[nodiscard]] TransportCounters counters() const override { return {}; }

    size_t receive_within(std::span<Datagram> out, size_t& budget) override {
        if (read_count_ == posted_.size()) {
            return 0;
        }
        out[0] = {address_of(senders_[read_count_]), posted_[read_count_]};
        ++read_count_;
        --budget;
        return 1;
    }

    void send(std::span<const Datagram> batch) override {
        for (const Datagram& datagram : batch) {
            FUZZ_REQUIRE(datagram.bytes.size() <= max_datagram_bytes);
            hear(peers_[datagram.peer.port % peer_count], datagram.bytes);
        }
    }

private:
    void post(uint8_t who, Bytes packet) {
        senders_.push_back(who);
        posted_.push_back(std::move(packet));
    }

    /// Each bit of `flaws` makes the token unusual in one way.
    void restart(uint8_t who, uint8_t flaws) {
        Peer& peer = peers_[who % peer_count] = {};
        peer.grant = sample_grant(static_cast<uint64_t>(player_of(who)));
        peer.grant.spectator = (flaws & 1) != 0;
        peer.grant.configuration.timeout_seconds = (flaws & 2) != 0 ? -1 : 10;
        peer.grant.configuration.addresses[0].port += flaws & 4;
        uint8_t token[LPL_NETCODE_TOKEN_BYTES];
        lpl_netcode_public outside;
        FUZZ_REQUIRE(lpl_netcode_mint(&peer.grant, flaws & 8, 1,
                                      clock_.unix_seconds() + ((flaws & 16) != 0 ? 0 : 60),
                                      lpl_development_key, token) &&
                     lpl_netcode_read(token, &outside));
        peer.hello = {LPL_PACKET_REQUEST, outside.sealed, {++attempt_count_}, {}, {}};
    }

    static void hear(Peer& peer, View packet) {
        lpl_reply reply;
        lpl_payload payload;
        if (lpl_reply_read(packet.data(), packet.size(), peer.hello.client_random,
                           peer.grant.configuration.server_to_client_key, &reply)) {
            if (reply.type == LPL_PACKET_CHALLENGE) {
                peer.hello.type = LPL_PACKET_RESPONSE;
                std::memcpy(peer.hello.cookie, reply.cookie, sizeof reply.cookie);
            } else if (reply.type == LPL_PACKET_ACCEPT) {
                peer.connection_id = reply.connection_id;
                lpl_connection_keys_derive(&peer.grant.configuration, peer.hello.client_random,
                                           reply.server_random, &peer.keys);
            }
        } else if (lpl_packet_open(packet.data(), packet.size(), peer.keys.server_to_client, &peer.received,
                                   &payload) == LPL_OPENED) {
            check_payload(peer, payload);
        }
    }

    /// Nothing that a client says may make the server send what the SDK would refuse.
    static void check_payload(Peer& peer, const lpl_payload& payload) {
        for (size_t offset = 0; offset < payload.byte_count;) {
            lpl_section section;
            FUZZ_REQUIRE(lpl_section_next(&payload, &offset, &section) && lpl_channel_accepts(&section));
            if (lpl_timing timing; section.type == LPL_SECTION_TIMING) {
                FUZZ_REQUIRE(lpl_timing_read(&section, &timing));
            } else if (section.type == LPL_SECTION_PATH_CHALLENGE) {
                FUZZ_REQUIRE(lpl_path_read(&section, &peer.path_secret));
            }
        }
    }

    /// The world relies on what Sessions::receive() and PresenceChanges promise.
    void check(const PresenceChanges& changes) {
        const uint32_t before = playing_;
        for (const PlayerId player : changes.joins()) {
            FUZZ_REQUIRE((playing_ & bit_of(player)) == 0);
            playing_ |= bit_of(player);
            ++joins.count;
        }
        for (const PresenceChanges::Leave& leave : changes.leaves()) {
            FUZZ_REQUIRE((before & playing_ & bit_of(leave.player)) != 0 && leave.close_reason != 0);
            playing_ &= ~bit_of(leave.player);
            ++leaves.count;
        }
        uint32_t steering = 0;
        for (const PlayerInput& given : inputs_) {
            steering |= bit_of(given.player);
            moves.count += given.input.move_x != 0 ? 1 : 0;
        }
        FUZZ_REQUIRE(steering == playing_ && std::ssize(inputs_) == std::popcount(playing_));
    }

    void tick(bool takes_messages) {
        sessions_->receive(++tick_, inputs_);
        check(sessions_->presence_changes());
        sessions_->presence_changes().clear();
        if (takes_messages) {
            sessions_->take_messages([](const Session&) {},
                                     [](PlayerId, const lpl_channel_message& message) {
                                         const Bytes copy(message.bytes, message.bytes + message.size);
                                         FUZZ_REQUIRE(copy.size() <= LPL_CHANNEL_MAX_RELIABLE_BYTES);
                                         reliable_messages.count += message.reliable ? 1 : 0;
                                     });
        }
        sessions_->flush();
        FUZZ_REQUIRE(sessions_->counters().sessions <= max_sessions);
    }

    SimulatedClock clock_;
    Peer peers_[peer_count];
    uint8_t attempt_count_ = 0;
    Draft draft_;
    std::vector<Bytes> posted_;
    Bytes senders_;
    size_t read_count_ = 0;
    Tick tick_ = 0;
    uint32_t playing_ = 0;
    std::vector<PlayerInput> inputs_;
    std::unique_ptr<Sessions> sessions_;
};

void tick(Script& script) {
    script.put(Op::tick, uint8_t{0}, uint16_t{60});
}

void send(Script& script, uint8_t who) {
    tick(script.put(Op::send, who, int32_t{1}));
}

void join(Script& script, uint8_t who, uint8_t flaws) {
    tick(script.put(Op::restart, who, flaws, Op::hello, who));
    tick(script.put(Op::hello, who));
    send(script, who);
}

} // namespace

void run(Reader input) {
    Crowd crowd(10 + input.get<uint16_t>() % 991);
    while (!input.empty()) {
        crowd.perform(static_cast<Op>(input.get<uint8_t>() % static_cast<uint8_t>(Op::count)), input);
    }
}

std::vector<Bytes> seeds() {
    constexpr uint8_t first = 0;
    const Script start = Script().put(uint16_t{50});
    std::vector<Bytes> all;
    for (const uint8_t flaws : {0, 1}) {
        Script talk = start;
        join(talk, first, flaws);
        talk.put(Op::message, first, uint16_t{3000}, Op::section, first, uint8_t{LPL_SECTION_FRAGMENT});
        talk.blob(sample_fragment(0, LPL_KIND_GAME, Bytes(5)));
        for (const Bytes& section : sample_sections()) {
            send(talk.put(Op::section, first).section(section.data(), section.size()), first);
        }
        all.push_back(talk.bytes);
    }
    Script roam = start;
    join(roam, first, 0);
    for (int round = 0; round < 3; ++round) {
        send(roam.put(Op::answer, first), first + peer_count);
    }
    Script throng = start;
    for (uint8_t who = 0; who < peer_count; ++who) {
        join(throng, who, 0);
    }
    all.push_back(roam.bytes);
    all.push_back(throng.bytes);
    return all;
}

} // namespace lpl::fuzz
