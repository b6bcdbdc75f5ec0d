#include "e2e/harness/loopback_socket.hpp"

#include "core/check.hpp"

#include <cstring>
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
    const timeval timeout{.tv_sec = 30, .tv_usec = 0};
    setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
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

std::string LoopbackSocket::receive() const {
    char block[16384];
    return {block, static_cast<size_t>(std::max<ssize_t>(recv(descriptor_, block, sizeof block, 0), 0))};
}

std::string LoopbackSocket::receive_all() const {
    std::string bytes;
    for (std::string more = receive(); !more.empty(); more = receive()) {
        bytes += more;
    }
    return bytes;
}

HttpAnswer http(uint16_t port, std::string_view line, std::string_view headers, std::string_view body) {
    std::string request = std::string(line) + " HTTP/1.1\r\nConnection: close\r\n" + std::string(headers);
    request += headers.contains("Host:") ? "" : "Host: 127.0.0.1\r\n";
    request += "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + std::string(body);
    const LoopbackSocket socket(SOCK_STREAM);
    if (!socket.connect(port) || !socket.send(request)) {
        return {};
    }
    HttpAnswer answer;
    // Not every server closes when it is asked to.
    for (size_t length = SIZE_MAX; answer.body.size() < length;) {
        const std::string more = socket.receive();
        if (more.empty()) {
            break;
        }
        answer.body += more;
        if (const size_t end = answer.body.find("\r\n\r\n"); answer.status == 0 && end != std::string::npos) {
            answer = {std::stoi(answer.body.substr(answer.body.find(' '))), answer.body.substr(0, end),
                      answer.body.substr(end + 4)};
            const char* given = strcasestr(answer.headers.c_str(), "Content-Length:");
            length = given != nullptr ? std::stoul(std::strchr(given, ':') + 1) : length;
        }
    }
    return answer;
}

std::string http_get(uint16_t port, std::string_view path) {
    return http(port, "GET " + std::string(path)).body;
}

} // namespace lpl::test
