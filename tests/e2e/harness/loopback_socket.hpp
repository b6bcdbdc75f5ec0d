#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <sys/socket.h>

namespace lpl::test {

/// A blocking SOCK_DGRAM or SOCK_STREAM socket, bound to a free port of 127.0.0.1. It can reach no other
/// host.
class LoopbackSocket {
public:
    explicit LoopbackSocket(int type);
    LoopbackSocket(const LoopbackSocket&) = delete;
    LoopbackSocket& operator=(const LoopbackSocket&) = delete;
    ~LoopbackSocket();

    [[nodiscard]] uint16_t port() const;
    [[nodiscard]] std::string address() const;

    [[nodiscard]] bool connect(uint16_t to_port) const;
    [[nodiscard]] bool send(std::string_view bytes) const;
    /// Until the peer closes, or falls silent for a long time.
    [[nodiscard]] std::string receive_all() const;
    /// What one call gives, which is nothing at the end.
    [[nodiscard]] std::string receive() const;

private:
    int descriptor_;
};

struct HttpAnswer {
    /// 0 if there was none.
    int status = 0;
    std::string headers;
    std::string body;
};

/// `line` is like "GET /". Each of `headers` ends with CR LF.
[[nodiscard]] HttpAnswer http(uint16_t port, std::string_view line, std::string_view headers = "",
                              std::string_view body = "");

/// The body of the answer, or nothing if there was none.
[[nodiscard]] std::string http_get(uint16_t port, std::string_view path);

} // namespace lpl::test
