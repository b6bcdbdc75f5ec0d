#include "e2e/loopback_socket.hpp"

#include "core/check.hpp"

#include <netinet/in.h>
#include <unistd.h>

namespace lpl::test {
namespace {

sockaddr_in loopback(uint16_t port) {
    return {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
}

} // namespace

LoopbackSocket::LoopbackSocket(int type) : descriptor_(socket(AF_INET, type | SOCK_CLOEXEC, 0)) {
    const sockaddr_in any_port = loopback(0);
    LPL_CHECK(bind(descriptor_, reinterpret_cast<const sockaddr*>(&any_port), sizeof any_port) == 0);
    const timeval patience{.tv_sec = 30, .tv_usec = 0};
    setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

LoopbackSocket::~LoopbackSocket() {
    close(descriptor_);
}

uint16_t LoopbackSocket::port() const {
    sockaddr_in bound{};
    socklen_t length = sizeof bound;
    LPL_CHECK(getsockname(descriptor_, reinterpret_cast<sockaddr*>(&bound), &length) == 0);
    return ntohs(bound.sin_port);
}

std::string LoopbackSocket::address() const {
    return "127.0.0.1:" + std::to_string(port());
}

bool LoopbackSocket::connect(uint16_t to_port) const {
    const sockaddr_in peer = loopback(to_port);
    return ::connect(descriptor_, reinterpret_cast<const sockaddr*>(&peer), sizeof peer) == 0;
}

bool LoopbackSocket::send(std::string_view bytes) const {
    return ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

std::string LoopbackSocket::receive_all() const {
    std::string bytes;
    char block[4096];
    for (ssize_t length = 0; (length = recv(descriptor_, block, sizeof block, 0)) > 0;) {
        bytes.append(block, static_cast<size_t>(length));
    }
    return bytes;
}

std::string http_get(uint16_t port, std::string_view path) {
    const LoopbackSocket socket(SOCK_STREAM);
    if (!socket.connect(port) || !socket.send("GET " + std::string(path) + " HTTP/1.0\r\n\r\n")) {
        return {};
    }
    const std::string answer = socket.receive_all();
    const size_t headers_end = answer.find("\r\n\r\n");
    return headers_end == std::string::npos ? "" : answer.substr(headers_end + 4);
}

} // namespace lpl::test
