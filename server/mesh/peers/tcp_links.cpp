#include "core/check.hpp"
#include "core/host/descriptor.hpp"
#include "core/net/socket_address.hpp"
#include "mesh/peers/links.hpp"
#include "proto/bytes.h"

#include <algorithm>
#include <deque>
#include <list>
#include <netinet/tcp.h>
#include <optional>
#include <poll.h>
#include <sodium.h>

namespace lpl {
namespace {

constexpr uint64_t handshake_ns = ns_per_second;
constexpr uint64_t redial_ns = 50 * ns_per_ms;
// A peer that has acknowledged nothing for this long is dialled anew, rather than waiting out TCP's back-off.
constexpr int unacknowledged_ms = 3000;
constexpr size_t max_unproven = 256;
constexpr size_t length_bytes = sizeof(uint32_t);
constexpr size_t tag_bytes = crypto_aead_chacha20poly1305_ietf_ABYTES;

using Random32 = std::array<uint8_t, 32>;

MeshKey derive(const MeshKey& key, std::string_view purpose, const Random32& challenge,
               const Random32& answer) {
    Bytes text;
    ByteWriter out(text);
    out.list(purpose);
    out.put(challenge, answer);
    MeshKey derived{};
    crypto_generichash(derived.data(), derived.size(), text.data(), text.size(), key.data(), key.size());
    return derived;
}

constexpr std::string_view proof_purpose = "lplserverd mesh 1 proof";
constexpr std::string_view key_purpose = "lplserverd mesh 1 key";

void set_option(const Descriptor& socket, int level, int option, int value) {
    (void)setsockopt(socket.get(), level, option, &value, sizeof value);
}

void tune(const Descriptor& socket) {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, unacknowledged_ms);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 2);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 1);
}

/// One direction's bytes, and its keys once the handshake is over.
struct Stream {
    Descriptor socket{};
    uint64_t deadline_ns = 0;
    Random32 challenge{};
    std::optional<MeshKey> key{};
    uint64_t count = 0;
    Scratch<uint8_t> bytes{};
    size_t done = 0;

    std::array<uint8_t, crypto_aead_chacha20poly1305_ietf_NPUBBYTES> next_nonce() {
        std::array<uint8_t, crypto_aead_chacha20poly1305_ietf_NPUBBYTES> nonce{};
        lpl_store_u64(nonce.data(), count++);
        return nonce;
    }

    /// Reads at most this much. False if the stream has ended.
    bool read(size_t room) {
        const size_t size = bytes.size();
        const ssize_t got = recv(socket.get(), bytes.extend(room), room, 0);
        bytes.resize(size + static_cast<size_t>(std::max<ssize_t>(got, 0)));
        return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
    }

    bool write() {
        while (done < bytes.size()) {
            const ssize_t sent = ::send(socket.get(), bytes.data() + done, bytes.size() - done, MSG_NOSIGNAL);
            if (sent < 0) {
                return errno == EAGAIN || errno == EINTR;
            }
            done += static_cast<size_t>(sent);
        }
        bytes.clear();
        done = 0;
        return true;
    }

    void seal(ByteView message) {
        LPL_ASSERT(key.has_value());
        uint8_t* const frame = bytes.extend(length_bytes + message.size() + tag_bytes);
        lpl_store_u32(frame, static_cast<uint32_t>(message.size()));
        crypto_aead_chacha20poly1305_ietf_encrypt(frame + length_bytes, nullptr, message.data(),
                                                  message.size(), frame, length_bytes, nullptr,
                                                  next_nonce().data(), key->data());
    }

    /// Hands over the messages that are whole. False for one that is forged or too long.
    bool open(FunctionRef<void(Bytes&&)> take) {
        size_t at = 0;
        while (bytes.size() - at >= length_bytes) {
            const uint8_t* const frame = bytes.data() + at;
            const size_t size = lpl_load_u32(frame);
            if (size > Links::max_message_bytes) {
                return false;
            }
            if (bytes.size() - at < length_bytes + size + tag_bytes) {
                break;
            }
            Bytes message(size);
            if (crypto_aead_chacha20poly1305_ietf_decrypt(
                    message.data(), nullptr, nullptr, frame + length_bytes, size + tag_bytes, frame,
                    length_bytes, next_nonce().data(), key->data()) != 0) {
                return false;
            }
            take(std::move(message));
            at += length_bytes + size + tag_bytes;
        }
        if (at != 0) {
            std::copy(bytes.begin() + at, bytes.end(), bytes.begin());
            bytes.resize(bytes.size() - at);
        }
        return true;
    }
};

/// Sends over a connection that it dials to each peer, and receives over those that the peers dial.
class TcpLinks final : public Links {
public:
    TcpLinks(Descriptor listener, const Address& address, const MeshKey& key, const Clock& clock)
        : listener_(std::move(listener)), address_(address), key_(key), clock_(clock) {}

    void keep_only(std::span<const Address> peers) override {
        outgoing_.remove_if(
            [&](const Outgoing& link) { return std::ranges::find(peers, link.to) == peers.end(); });
    }

    void send(const Address& to, Bytes message, bool vital) override {
        const auto known = std::ranges::find(outgoing_, to, &Outgoing::to);
        Outgoing& link = known != outgoing_.end() ? *known : outgoing_.emplace_back(to);
        if (link.stream.key && (vital || link.stream.bytes.empty())) {
            link.stream.seal(message);
            if (!link.stream.write()) {
                hang_up(link);
            }
        }
        if (vital) {
            link.recent.push_back(std::move(message));
        }
        if (link.recent.size() > repeated_messages) {
            link.recent.pop_front();
        }
    }

    bool poll(uint64_t deadline_ns, FunctionRef<void(Bytes&&)> take) override {
        const uint64_t now_ns = clock_.now_ns();
        incoming_.remove_if(
            [&](const Stream& stream) { return !stream.key && now_ns >= stream.deadline_ns; });
        watched_.assign(1, {listener_.get(), POLLIN, 0});
        for (Outgoing& link : outgoing_) {
            if (!link.stream.key && now_ns >= link.stream.deadline_ns) {
                dial(link, now_ns);
            }
            const bool has_output = link.stream.key && !link.stream.bytes.empty();
            watched_.push_back(
                {link.stream.socket.get(), has_output ? short{POLLIN | POLLOUT} : short{POLLIN}, 0});
        }
        for (const Stream& stream : incoming_) {
            watched_.push_back({stream.socket.get(), POLLIN, 0});
        }
        const uint64_t wait_ns = deadline_ns - std::min(deadline_ns, now_ns);
        const timespec wait{static_cast<time_t>(wait_ns / ns_per_second),
                            static_cast<long>(wait_ns % ns_per_second)};
        if (ppoll(watched_.data(), watched_.size(), &wait, nullptr) <= 0) {
            return false;
        }
        const pollfd* next = watched_.data() + 1;
        for (Outgoing& link : outgoing_) {
            if (const short events = (next++)->revents; events != 0 && !serve(link, events)) {
                hang_up(link);
            }
        }
        for (auto stream = incoming_.begin(); stream != incoming_.end();) {
            stream =
                (next++)->revents == 0 || serve(*stream, take) ? std::next(stream) : incoming_.erase(stream);
        }
        if (watched_.front().revents != 0) {
            accept_all();
        }
        return wait_ns != 0;
    }

    [[nodiscard]] bool is_flushed() const override {
        return std::ranges::all_of(
            outgoing_, [](const Outgoing& link) { return !link.stream.key || link.stream.bytes.empty(); });
    }

    [[nodiscard]] Address local_address() const override { return address_; }

private:
    struct Outgoing {
        explicit Outgoing(const Address& peer) : to(peer) {}

        Address to;
        Stream stream;
        std::deque<Bytes> recent;
    };

    void hang_up(Outgoing& link) const { link.stream = {.deadline_ns = clock_.now_ns() + redial_ns}; }

    void dial(Outgoing& link, uint64_t now_ns) const {
        SocketAddress peer{};
        const socklen_t size = to_socket_address(link.to, link.to.family, peer);
        link.stream = {Descriptor(socket(peer.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
                       now_ns + handshake_ns};
        tune(link.stream.socket);
        if (connect(link.stream.socket.get(), &peer.any, size) != 0 && errno != EINPROGRESS) {
            hang_up(link);
        }
    }

    // All that an outgoing link receives is the challenge, or the end of the stream.
    bool serve(Outgoing& link, short events) const {
        Stream& stream = link.stream;
        if (stream.key) {
            return events == POLLOUT && stream.write();
        }
        if (!stream.read(stream.challenge.size() - stream.bytes.size())) {
            return false;
        }
        if (stream.bytes.size() < stream.challenge.size()) {
            return true;
        }
        std::ranges::copy(stream.bytes, stream.challenge.begin());
        Random32 answer;
        randombytes_buf(answer.data(), answer.size());
        stream.key = derive(key_, key_purpose, stream.challenge, answer);
        stream.bytes.clear();
        stream.bytes.append(answer);
        stream.bytes.append(derive(key_, proof_purpose, stream.challenge, answer));
        for (const Bytes& message : link.recent) {
            stream.seal(message);
        }
        return stream.write();
    }

    bool serve(Stream& stream, FunctionRef<void(Bytes&&)> take) const {
        constexpr size_t hello_bytes = sizeof(Random32) + sizeof(MeshKey);
        constexpr size_t read_bytes = size_t{256} << 10;
        if (!stream.key) {
            if (!stream.read(hello_bytes - stream.bytes.size())) {
                return false;
            }
            if (stream.bytes.size() < hello_bytes) {
                return true;
            }
            const auto answer = ByteReader(stream.bytes).get<Random32>();
            if (crypto_verify_32(derive(key_, proof_purpose, stream.challenge, answer).data(),
                                 stream.bytes.data() + answer.size()) != 0) {
                return false;
            }
            stream.key = derive(key_, key_purpose, stream.challenge, answer);
            stream.bytes.clear();
        }
        bool alive = true;
        for (size_t expected = stream.bytes.size(); alive && stream.bytes.size() == expected;
             expected += read_bytes) {
            alive = stream.read(read_bytes);
        }
        return stream.open(take) && alive;
    }

    void accept_all() {
        for (size_t turn = 0; turn < max_unproven; ++turn) {
            Stream stream{
                Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)),
                clock_.now_ns() + handshake_ns};
            if (!stream.socket) {
                return;
            }
            // The oldest makes room, so that strangers who say nothing cannot keep a node out.
            if (const auto is_unproven = [](const Stream& each) { return !each.key; };
                std::cmp_greater_equal(std::ranges::count_if(incoming_, is_unproven), max_unproven)) {
                incoming_.erase(std::ranges::find_if(incoming_, is_unproven));
            }
            tune(stream.socket);
            randombytes_buf(stream.challenge.data(), stream.challenge.size());
            if (::send(stream.socket.get(), stream.challenge.data(), stream.challenge.size(), MSG_NOSIGNAL) ==
                std::ssize(stream.challenge)) {
                incoming_.push_back(std::move(stream));
            }
        }
    }

    Descriptor listener_;
    Address address_;
    MeshKey key_;
    const Clock& clock_;
    std::list<Outgoing> outgoing_;
    std::list<Stream> incoming_;
    std::vector<pollfd> watched_;
};

} // namespace

Result<std::unique_ptr<Links>> open_tcp_links(const Address& listen, const MeshKey& key, const Clock& clock) {
    SocketAddress name{};
    socklen_t size = to_socket_address(listen, listen.family, name);
    Descriptor listener(socket(name.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
    if (sodium_init() < 0 || bind(listener.get(), &name.any, size) != 0 ||
        ::listen(listener.get(), SOMAXCONN) != 0 || getsockname(listener.get(), &name.any, &size) != 0) {
        return fail("cannot listen for other nodes on {}: {}", to_string(listen), std::strerror(errno));
    }
    Address bound = listen;
    bound.port = from_socket_address(name).port;
    return std::make_unique<TcpLinks>(std::move(listener), bound, key, clock);
}

} // namespace lpl
