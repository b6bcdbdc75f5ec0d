#pragma once

#include <cstdint>
#include <expected>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <sys/socket.h>
#include <utility>
#include <variant>
#include <vector>

namespace lpl {

/// Headers or query arguments, by name. A name that is given twice keeps its first value.
using HttpFields = std::map<std::string, std::string>;

/// A request, without its body: no handler reads one.
struct HttpRequest {
    std::string method;
    std::string path;
    /// The arguments after the `?`, percent-decoded.
    HttpFields query{};
    /// The names of headers are in lower case.
    HttpFields headers{};

    /// Empty if there is no such header. `name` must be in lower case.
    [[nodiscard]] std::string_view header(const std::string& name) const;
};

struct HttpReply {
    unsigned status = 200;
    std::string body;
    std::string_view type = "text/plain; charset=utf-8";
    HttpFields headers{};
};

/// The HTTP server of the metrics and the spectator. One thread polls all connections, so a client that is
/// silent, or slow to send or to read, holds up no other.
class HttpServer {
public:
    /// A connection past this limit closes the one that has gone longest without a request.
    static constexpr unsigned max_connections = 128;
    static constexpr unsigned idle_timeout_seconds = 10;

    /// A reply, or work that may wait and is therefore given a thread of its own.
    using Answer = std::variant<HttpReply, std::function<HttpReply()>>;
    /// Called on the polling thread, so it must not wait.
    using Handler = std::function<Answer(const HttpRequest&)>;

    /// The error is only the cause. The server's threads inherit the caller's priority and signal mask.
    [[nodiscard]] static std::expected<std::unique_ptr<HttpServer>, std::string>
    open(const sockaddr* address, socklen_t address_bytes, Handler handler);
    /// Waits for the work that has begun.
    ~HttpServer();

    /// The real port, where port 0 was asked for.
    [[nodiscard]] uint16_t port() const;

private:
    class Loop;

    explicit HttpServer(std::unique_ptr<Loop> loop);

    std::unique_ptr<Loop> loop_;
};

} // namespace lpl
